"""Classes, counts and censored values, beside the usual peers for each.

Usage: python benches/peers/outcomes.py FOLDER
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, stats

from tables import ROOT, THREADS, split

Array = NDArray[np.float64]
Peer = Callable[[pd.DataFrame, pd.DataFrame], float]


def standardised(train: pd.DataFrame, test: pd.DataFrame, *without: str) -> list[Array]:
    """The inputs, with a column for each level but the first."""
    both = pd.concat([train, test]).iloc[:, :-1].drop(columns=list(without), errors="ignore")
    x = pd.get_dummies(both, drop_first=True).to_numpy(dtype=float)
    known = x[: len(train)]
    x = (x - known.mean(axis=0)) / np.maximum(known.std(axis=0), 1e-12)
    return [x[: len(train)], x[len(train) :]]


def with_intercept(x: Array) -> Array:
    return np.column_stack([np.ones(len(x)), x])


def catboost_settings(train: pd.DataFrame) -> dict[str, object]:
    return {
        "cat_features": list(train.iloc[:, :-1].select_dtypes(exclude="number")),
        "one_hot_max_size": 10,
        "thread_count": THREADS,
        "verbose": False,
        "allow_writing_files": False,
    }


def catboost_classes(train: pd.DataFrame, test: pd.DataFrame) -> float:
    from catboost import CatBoostClassifier
    from sklearn.metrics import log_loss

    model = CatBoostClassifier(**catboost_settings(train))
    model.fit(train.iloc[:, :-1], train.iloc[:, -1])
    found = model.predict_proba(test.iloc[:, :-1])
    return float(log_loss(test.iloc[:, -1], found, labels=model.classes_))


def scikit_learn(train: pd.DataFrame, test: pd.DataFrame) -> float:
    from sklearn.gaussian_process import GaussianProcessClassifier, kernels
    from sklearn.metrics import log_loss

    x, queries = standardised(train, test)
    model = GaussianProcessClassifier(1.0 * kernels.RBF(1.0)).fit(x, train.iloc[:, -1])
    return float(log_loss(test.iloc[:, -1], model.predict_proba(queries), labels=model.classes_))


def exposures(rows: pd.DataFrame) -> Array:
    return np.asarray(rows.get("holders", np.ones(len(rows))), dtype=float)


def deviance(test: pd.DataFrame, means: Array) -> float:
    from sklearn.metrics import mean_poisson_deviance

    return float(mean_poisson_deviance(test.iloc[:, -1], means))


def negative_binomial(train: pd.DataFrame, test: pd.DataFrame) -> float:
    from statsmodels.api import NegativeBinomial

    x, queries = map(with_intercept, standardised(train, test, "holders"))
    model = NegativeBinomial(train.iloc[:, -1].to_numpy(), x, exposure=exposures(train))
    fitted = model.fit(disp=False, maxiter=500)
    return deviance(test, fitted.predict(queries, exposure=exposures(test)))


def catboost_counts(train: pd.DataFrame, test: pd.DataFrame) -> float:
    from catboost import CatBoostRegressor

    x, queries = (it.iloc[:, :-1].drop(columns="holders", errors="ignore") for it in (train, test))
    model = CatBoostRegressor(loss_function="Poisson", **catboost_settings(train))
    model.fit(x, train.iloc[:, -1] / exposures(train), sample_weight=exposures(train))
    return deviance(test, model.predict(queries) * exposures(test))


def censored_regression(train: pd.DataFrame, test: pd.DataFrame) -> float:
    """Log-normal where a column says which values are observed, and otherwise Tobit's at 0."""

    def loss(parameters: Array, x: Array, rows: pd.DataFrame) -> float:
        y = rows.iloc[:, -1].to_numpy(dtype=float)
        z, log_slope = (np.log(y), -np.log(y)) if "observed" in rows else (y, 0.0)
        is_exact = rows["observed"] == 1 if "observed" in rows else y > 0
        scores = (z - x @ parameters[1:]) / np.exp(parameters[0])
        side = -1 if "time" in rows.columns[-1] else 1
        of_exact = stats.norm.logpdf(scores) - parameters[0] + log_slope
        return -float(np.mean(np.where(is_exact, of_exact, stats.norm.logcdf(side * scores))))

    x, queries = map(with_intercept, standardised(train, test, "observed"))
    fitted = optimize.minimize(loss, np.r_[2.0, np.zeros(x.shape[1])], args=(x, train))
    return loss(fitted.x, queries, test)


PEERS: dict[str, list[Peer]] = {
    "binary": [catboost_classes, scikit_learn],
    "multiclass": [catboost_classes, scikit_learn],
    "counts": [negative_binomial, catboost_counts],
    "censored": [censored_regression],
}


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    command = ["cargo", "bench", "--quiet", "--bench", "accuracy", "--", str(folder), "outcomes"]
    text = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    for name, loss, seconds in map(str.split, text.splitlines()):
        print(f"{name:22} ours {loss} in {seconds} s", end="")
        train, test = split(folder / "suites" / f"{name}.csv")
        for peer in PEERS[name.split("/")[0]]:
            start = time.perf_counter()
            print(f", {peer.__name__} {peer(train, test):.4f}", end="")
            print(f" in {time.perf_counter() - start:.2f} s", end="", flush=True)
        print()


if __name__ == "__main__":
    main()
