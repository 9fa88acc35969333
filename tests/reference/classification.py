"""Writes classification.json, with GPy's expectation propagation. Run it in this folder."""

import json
from pathlib import Path

import GPy
import numpy as np


def main() -> None:
    random = np.random.default_rng(0)
    x = np.round(random.uniform(0, 8, 30), 3)
    y = (2 * np.sin(x) + random.normal(size=30) > 0).astype(float)
    queries = np.array([0.5, 2.0, 4.5, 12.0])
    model = GPy.core.GP(
        x[:, None],
        y[:, None],
        kernel=GPy.kern.RBF(1, variance=1.5, lengthscale=1.0),
        likelihood=GPy.likelihoods.Bernoulli(),
        inference_method=GPy.inference.latent_function_inference.EP(epsilon=1e-16),
    )
    reference = {
        "x": x,
        "y": y,
        "queries": queries,
        "evidence": model.log_likelihood(),
        # With respect to the logarithms.
        "gradient": model.kern.gradient * model.kern.param_array,
        "probabilities": model.predict(queries[:, None])[0],
    }
    lists = {name: np.ravel(values).tolist() for name, values in reference.items()}
    Path("classification.json").write_text(json.dumps(lists) + "\n")


if __name__ == "__main__":
    main()
