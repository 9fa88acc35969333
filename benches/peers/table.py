"""The results as Markdown."""

from collections.abc import Iterable

from cases import Case
from comparison import OUR_COLUMNS, compare
from results import Results
from targets import floor_flops, target

HEADER = [
    "Operation",
    "Kernel",
    "n",
    "d",
    "Ours, dense",
    "Ours, default",
    "Fastest peer",
    "Ratio",
    "To scikit-learn",
    "Floor",
    "Target",
    "Result",
]
LEGEND = (
    "A ratio is the peer's time over ours: the dense solver's on `lml` rows, the default's on the "
    "others. On `sparse` rows the default column holds the sparse solver."
)
NONE = "–"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    unit, size = next(
        (pair for pair in (("s", 1.0), ("ms", 1e-3)) if seconds >= 0.9995 * pair[1]), ("µs", 1e-6)
    )
    return f"{seconds / size:.3g} {unit}"


def times(ratio: float | None) -> str:
    return NONE if ratio is None else f"{ratio:.{2 if ratio < 10 else 0}f}×"


def quotient(a: float | None, b: float | None) -> float | None:
    return a / b if a and b else None


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def row(case: Case, results: Results) -> tuple[list[str], list[str]]:
    """A row's cells and its notes."""
    answers, goal = results.rows[case.name], target(case)
    seconds = {name: answer.seconds for name, answer in answers.items() if answer.seconds}
    comparison = compare(case, answers, goal.column)
    fastest = min(comparison.rivals, key=lambda name: seconds[name], default="")
    ours = seconds.get(goal.column)
    floor = quotient(floor_flops(case), results.flops_per_second)
    to_peer = quotient(seconds.get(fastest), ours)
    to_sklearn = quotient(seconds.get("scikit-learn"), ours)
    verdict = goal.verdict(to_peer, to_sklearn, quotient(ours, floor))
    optimiser = case.job.operation == "minimize"
    cells = [
        case.operation,
        case.kernel,
        NONE if optimiser else str(case.n),
        str(case.d),
        *(duration(seconds.get(column)) for column in OUR_COLUMNS),
        f"{fastest} {duration(seconds.get(fastest))}".strip(),
        times(to_peer),
        times(to_sklearn),
        duration(floor),
        str(goal),
        verdict if comparison.sound else "**missed**, see note",
    ]
    return cells, comparison.notes


def markdown(cases: list[Case], results: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    rate = f"{results.flops_per_second / 1e9:.0f} GFLOP/s in an f64 matrix product"
    lines = [f"{results.hardware}; {rate}.", "", f"{versions}.", "", LEGEND, ""]
    lines += [line(HEADER), line("---" for _ in HEADER)]
    notes = []
    for case in cases:
        cells, remarks = row(case, results)
        lines.append(line(cells))
        notes += [f"- `{case.name}`: {remark}" for remark in remarks]
    return "\n".join([*lines, "", *notes])
