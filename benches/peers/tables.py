"""The default fit beside CatBoost on tables with categories, and beside GPBoost on pupils in schools.

Usage: python benches/peers/tables.py FOLDER
"""

import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
THREADS = 2


@dataclass
class Result:
    rmse: float
    seconds: float


@dataclass
class Ours(Result):
    coverage: float
    log_loss: float


def ours(folder: Path, path: Path) -> Ours:
    command = ["cargo", "bench", "--quiet", "--bench", "accuracy", "--", str(folder), str(path)]
    text = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    figures = dict(re.findall(r"(RMSE|seconds|coverage|log loss) (\S+)", text))
    return Ours(*(float(figures[name]) for name in ["RMSE", "seconds", "coverage", "log loss"]))


def split(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = pd.read_csv(path)
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].fillna("")
    is_test = table.pop("test") == 1
    return table[~is_test], table[is_test]


def rmse(predicted: object, test: pd.DataFrame) -> float:
    return float(np.sqrt(np.mean((np.asarray(predicted) - test.iloc[:, -1].to_numpy()) ** 2)))


def catboost(path: Path) -> Result:
    """With its defaults, and the text columns as categories."""
    from catboost import CatBoostRegressor

    train, test = split(path)
    model = CatBoostRegressor(
        cat_features=list(train.select_dtypes(exclude="number")),
        one_hot_max_size=10,
        thread_count=THREADS,
        verbose=False,
        allow_writing_files=False,
    )
    start = time.perf_counter()
    model.fit(train.iloc[:, :-1], train.iloc[:, -1])
    seconds = time.perf_counter() - start
    return Result(rmse(model.predict(test.iloc[:, :-1]), test), seconds)


def mixed_model(path: Path) -> Result:
    """Random intercepts and slopes for pupils and schools, around a line."""
    import gpboost

    train, test = split(path)
    groups = ["pupil", "school"]
    lines = [np.column_stack([np.ones(len(rows)), rows["year"]]) for rows in (train, test)]
    start = time.perf_counter()
    model = gpboost.GPModel(
        group_data=train[groups].to_numpy(),
        group_rand_coef_data=train[["year", "year"]].to_numpy(),
        ind_effect_group_rand_coef=[1, 2],
    )
    model.fit(y=train["score"].to_numpy(), X=lines[0])
    seconds = time.perf_counter() - start
    predicted = model.predict(
        group_data_pred=test[groups].to_numpy(),
        group_rand_coef_data_pred=test[["year", "year"]].to_numpy(),
        X_pred=lines[1],
    )
    return Result(rmse(predicted["mu"], test), seconds)


def print_row(name: str, own: Ours, peer: Result) -> None:
    print(
        f"{name:14} RMSE {own.rmse:10.4f} {peer.rmse:10.4f}"
        f"  seconds {own.seconds:6.2f} {peer.seconds:6.2f}"
        f"  log loss {own.log_loss:6.3f}  coverage {own.coverage:.3f}",
        flush=True,
    )


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    print("Ours first, and then the peer's")
    pairs = []
    for path in sorted((folder / "suites/tables").glob("*.csv")):
        pairs.append((ours(folder, path), catboost(path)))
        print_row(path.stem, *pairs[-1])
    print(
        f"Over CatBoost's: RMSE {geometric_mean(a.rmse / b.rmse for a, b in pairs):.3f},"
        f" time {geometric_mean(a.seconds / b.seconds for a, b in pairs):.2f}."
        f" Log loss {fmean(a.log_loss for a, _ in pairs):.3f},"
        f" coverage {fmean(a.coverage for a, _ in pairs):.3f}."
    )
    pupils = folder / "suites/other/pupils.csv"
    print_row(pupils.stem, ours(folder, pupils), mixed_model(pupils))


if __name__ == "__main__":
    main()
