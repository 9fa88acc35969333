"""The inputs. The same arguments always give the same numbers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from protocol import Array

MAUNA_LOA = Path(__file__).resolve().parents[2] / "examples" / "data" / "mauna_loa.csv"


def points(n: int, d: int, seed: int) -> Array:
    return np.random.default_rng(seed).uniform(0, 10, (n, d))


def waves(n: int, d: int) -> tuple[Array, Array]:
    """A noisy sum of sines on [0, 10]ᵈ, with a wavelength that varies by column."""
    x = points(n, d, seed=0)
    y = np.sin(x / (1 + np.arange(d) % 4)).sum(axis=1) / np.sqrt(d)
    y += np.random.default_rng(1).normal(0, 0.1, n)
    return x, y - y.mean()


def noisy_sine(n: int) -> tuple[Array, Array]:
    x = np.linspace(0, 10, n)
    return x[:, None], np.sin(x) + np.random.default_rng(0).normal(0, 0.1, n)


def mauna_loa() -> tuple[Array, Array]:
    year, month, co2 = np.loadtxt(MAUNA_LOA, delimiter=",", skiprows=1).T
    return (year + (month - 1) / 12)[:, None], co2 - co2.mean()


@dataclass(frozen=True)
class Split:
    x: Array
    y: Array
    test_x: Array
    test_y: Array

    def standardised(self) -> "Split":
        def like(values: Array, training: Array) -> Array:
            return np.asarray((values - training.mean(axis=0)) / training.std(axis=0))

        x, y = self.x, self.y
        return Split(like(x, x), like(y, y), like(self.test_x, x), like(self.test_y, y))


def splits(folder: Path, name: str) -> list[Split]:
    """NAME.csv has a header and the target last; a line of NAME.test_rows lists rows from 0."""
    table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)

    def split(line: str) -> Split:
        rows = [int(row) for row in line.replace(",", " ").split()]
        train, test = np.delete(table, rows, axis=0), table[rows]
        return Split(train[:, :-1], train[:, -1], test[:, :-1], test[:, -1])

    return [split(line) for line in (folder / f"{name}.test_rows").read_text().splitlines()]
