"""Forecasting competitions on one core, beside statsforecast's AutoETS, which is told the season.

Usage: python benches/peers/forecasts.py FILE...

Each line of a file holds a name, the season, the number of values to forecast, and all the values.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from statsforecast.models import AutoETS

from benches import build_bench


def scaled_error(line: str) -> float:
    numbers = np.array(line.split(",")[1:], dtype=float)
    season, horizon = int(numbers[0]), int(numbers[1])
    past, future = numbers[2:-horizon], numbers[-horizon:]
    forecast = AutoETS(season_length=season).forecast(past, horizon, level=[95])["mean"]
    return float(np.abs(forecast - future).mean() / np.abs(past[season:] - past[:-season]).mean())


def main() -> None:
    ours = build_bench("forecasts")
    for path in sys.argv[1:]:
        subprocess.run([ours, path], check=True, env=os.environ | {"RAYON_NUM_THREADS": "1"})
        lines = Path(path).read_text().splitlines()
        # The first call may compile code.
        scaled_error(lines[0])
        start = time.perf_counter()
        mase = np.mean([scaled_error(line) for line in lines])
        print(f"AutoETS  MASE {mase:.3f}  seconds {time.perf_counter() - start:.2f}", flush=True)


if __name__ == "__main__":
    main()
