"""Serves jobs with one module of `libraries`, which has a function for each operation it can do."""

import json
import os
import sys
import warnings
from dataclasses import asdict
from importlib import import_module
from types import ModuleType

from protocol import Answer, Job
from timing import Unsupported, measure


def answer(library: ModuleType, job: Job) -> Answer:
    if not hasattr(library, job.operation):
        return Answer()
    try:
        return measure(getattr(library, job.operation)(job), job)
    except Unsupported:
        return Answer()
    except Exception as error:  # noqa: BLE001 - the table reports it
        return Answer(error=f"{type(error).__name__}: {error}")


def main() -> None:
    # Whatever a library prints goes to stderr, clear of the answers.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    library = import_module(f"libraries.{sys.argv[1]}")
    warnings.simplefilter("ignore")
    print(library.VERSION, file=answers)
    for line in sys.stdin:
        print(json.dumps(asdict(answer(library, Job.from_json(line)))), file=answers)


if __name__ == "__main__":
    main()
