"""GPBoost on the Argo floats: python maps.py FOLDER.

Our side is `cargo bench --bench accuracy -- FOLDER maps`. GPBoost has no distance on the sphere, so
it gets each place as a point in three dimensions.
"""

import argparse
import time
from pathlib import Path

import gpboost
import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--smoothness", type=float, default=0.5)
    options = parser.parse_args()
    table = np.loadtxt(options.folder / "suites/spatial/argo.csv", delimiter=",", skiprows=1)
    test, (latitude, longitude), y = table[:, 0] == 1, np.radians(table[:, 1:3]).T, table[:, 3]
    ring = np.cos(latitude)
    x = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
    centre = y[~test].mean()
    start, processor = time.perf_counter(), time.process_time()
    model = gpboost.GPModel(
        gp_coords=x[~test],
        cov_function="matern",
        cov_fct_shape=options.smoothness,
        gp_approx="vecchia",
    )
    model.fit(y[~test] - centre)
    mean = centre + model.predict(gp_coords_pred=x[test], predict_var=True)["mu"]
    seconds, processor = time.perf_counter() - start, time.process_time() - processor
    rmse = np.sqrt(np.mean((mean - y[test]) ** 2))
    print(f"RMSE {rmse:.4f}  seconds {seconds:.1f}  processor seconds {processor:.1f}")


if __name__ == "__main__":
    main()
