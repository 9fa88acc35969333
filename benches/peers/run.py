"""Times this crate and its peers on the same inputs, and prints a Markdown table."""

import argparse
import os
import platform
import re
import signal
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from cases import Case, all_cases
from protocol import Job
from results import Results
from table import duration, markdown
from workers import HERE, OURS, PEERS, Worker

BUDGET = 0.3
QUICK_BUDGET = 0.02
QUICK_ROWS = 300


def peer_names(text: str) -> list[str]:
    known = {name.lower(): name for name in PEERS}
    try:
        return [known[name] for name in text.lower().split(",") if name]
    except KeyError as name:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(PEERS)}") from None


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", default="", metavar="REGEX", help="rows whose name has a match")
    add("--peers", type=peer_names, default=list(PEERS), metavar="A,B", help=", ".join(PEERS))
    add("--data", type=Path, metavar="FOLDER", help="add the rows on real data")
    add("--reuse-peers", type=Path, metavar="FILE", help="time only us, against these results")
    add("--quick", action="store_true", help=f"few repeats, and only n ≤ {QUICK_ROWS}")
    add("--output", type=Path, default=HERE / "results.json", metavar="FILE", help="raw results")
    add("--list", action="store_true", help="print the rows' names and stop")
    return parser.parse_args()


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    vectors = [flag for flag in ("avx2", "avx512f") if flag in text.split()]
    name = model[1] if model else platform.machine()
    return ", ".join([name, f"{os.cpu_count()} cores", *vectors, platform.system()])


def flops_per_second(scipy: Worker, budget: float) -> float:
    side = 2000
    answer = scipy.ask(Job("multiply", np.empty((0, 0)), np.zeros(side), budget=5 * budget))
    if answer.seconds is None:
        sys.exit(f"could not time a matrix product: {answer.error}")
    return 2 * side**3 / answer.seconds


def time_cases(cases: list[Case], options: argparse.Namespace, stack: ExitStack) -> Results:
    @cache
    def worker(library: str) -> Worker:
        return stack.enter_context(closing(Worker(library)))

    budget = QUICK_BUDGET if options.quick else BUDGET
    if not worker(OURS).version:
        sys.exit(f"the worker for {OURS} did not start")
    if options.reuse_peers:
        results = Results.read(options.reuse_peers)
    else:
        results = Results(hardware(), flops_per_second(worker("SciPy"), budget))
        results.versions = {OURS: worker(OURS).version, "SciPy": worker("SciPy").version}

    for index, case in enumerate(cases, 1):
        print(f"[{index}/{len(cases)}] {case.name}", file=sys.stderr)
        cells = [(column, OURS, job) for column, job in case.our_jobs().items()]
        if not options.reuse_peers:
            cells += [(peer, peer, case.job) for peer in case.peers if peer in options.peers]
        row = results.rows.setdefault(case.name, {})
        for column, library, job in cells:
            answer = row[column] = worker(library).ask(replace(job, budget=budget))
            results.versions[library] = worker(library).version
            count = f", {answer.evaluations} evaluations" if answer.evaluations else ""
            print(f"  {column}: {answer.error or duration(answer.seconds)}{count}", file=sys.stderr)
        results.write(options.output)
    return results


def main() -> None:
    options = arguments()
    cases = [
        case
        for case in all_cases(options.data)
        if re.search(options.only, case.name) and not (options.quick and case.n > QUICK_ROWS)
    ]
    if not cases:
        sys.exit("no row matches; --list prints the names")
    if options.list:
        print("\n".join(case.name for case in cases))
        return
    # Suspended workers cannot end themselves, so leave through the stack on SIGTERM too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        print(markdown(cases, time_cases(cases, options, stack)))


if __name__ == "__main__":
    main()
