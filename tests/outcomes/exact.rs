//! Expectation propagation against quadrature, against GPy, and across the solvers.

use std::f64::consts::TAU;

use gaussian_process::kernel::{Constant, Matern, Rbf, White};
use gaussian_process::nalgebra::{Matrix3, Vector3};
use gaussian_process::{
    Builder, Censored, GaussianProcessRegressor, Inducing, Likelihood, Mean, Route, Solver,
};

use crate::common::{assert_all_near, assert_near};
use crate::data::Random;
use crate::{normal_below, poisson};

const X: [f64; 3] = [0.0, 0.6, 1.5];

fn builder() -> Builder<'static> {
    GaussianProcessRegressor::builder(Constant::new(1.5) * Rbf::new(1.0)).mean(Mean::Zero)
}

/// The log evidence, and the posterior mean of `function` at the first row, on a grid over all three.
fn by_quadrature(likelihood: impl Fn(usize, f64) -> f64, function: fn(f64) -> f64) -> [f64; 2] {
    let covariance = |i: usize, j: usize| 1.5 * (-0.5 * (X[i] - X[j]).powi(2)).exp();
    let root = Matrix3::from_fn(covariance).cholesky().unwrap().l();
    let (grid, mut sums) = (Vec::from_iter((-36..=36).map(|i| f64::from(i) / 7.0)), [0.0; 2]);
    for (&a, &b) in grid.iter().flat_map(|a| grid.iter().map(move |b| (a, b))) {
        for white in grid.iter().map(|&c| Vector3::new(a, b, c)) {
            let f = root * white;
            let prior = (-0.5 * white.norm_squared()).exp() / (TAU.sqrt() * 7.0).powi(3);
            let weight = prior * (0..3).map(|row| likelihood(row, f[row])).product::<f64>();
            sums = [sums[0] + weight, sums[1] + weight * function(f[0])];
        }
    }
    [sums[0].ln(), sums[1] / sums[0]]
}

fn found(gp: &GaussianProcessRegressor, point: &[f64]) -> [f64; 2] {
    [gp.log_marginal_likelihood(), gp.predict_one(point).unwrap().mean()]
}

fn factorial(count: f64) -> f64 {
    libm::tgamma(count + 1.0)
}

#[test]
fn yes_or_no_agrees_with_quadrature() {
    let y = [1.0, 0.0, 1.0];
    let gp = builder().likelihood(Likelihood::Bernoulli).condition(&X, &y).unwrap();
    let exact = by_quadrature(|row, f| normal_below((2.0 * y[row] - 1.0) * f), normal_below);
    assert_all_near("the evidence and the probability", &found(&gp, &X[..1]), &exact, 3e-3);
}

#[test]
fn successes_in_trials_agree_with_quadrature() {
    let (y, trials) = ([1.0, 4.0, 7.0], [1.0, 10.0, 7.0]);
    let x = [0, 1, 2].map(|row| [X[row], trials[row]]);
    let gp = builder().likelihood(Likelihood::Bernoulli).exposure(1).condition(&x, &y).unwrap();
    let likelihood = |row: usize, f: f64| {
        let (successes, failures) = (y[row], trials[row] - y[row]);
        factorial(trials[row]) / (factorial(successes) * factorial(failures))
            * normal_below(f).powf(successes)
            * normal_below(-f).powf(failures)
    };
    assert_all_near(
        "the results",
        &found(&gp, &x[0]),
        &by_quadrature(likelihood, normal_below),
        5e-3,
    );
}

#[test]
fn counts_agree_with_quadrature() {
    let (y, exposures) = ([3.0, 0.0, 8.0], [1.0, 0.5, 3.0]);
    let x = [0, 1, 2].map(|row| [exposures[row], X[row]]);
    let gp = builder().likelihood(Likelihood::Poisson).exposure(0).condition(&x, &y).unwrap();
    let likelihood = |row: usize, f: f64| {
        let mean = exposures[row] * f.exp();
        mean.powf(y[row]) * (-mean).exp() / factorial(y[row])
    };
    let [evidence, rate] = by_quadrature(likelihood, f64::exp);
    assert_near("the evidence", found(&gp, &x[0])[0], evidence, 5e-3);
    assert_near("the rate", found(&gp, &x[0])[1] / rate, 1.0, 0.02);
}

#[test]
fn censored_values_agree_with_quadrature() {
    let (lower, upper) = ([0.5, f64::NEG_INFINITY, -1.0], [f64::INFINITY, 0.8, -0.2]);
    let kernel = Constant::new(1.5) * Rbf::new(1.0) + White::new(0.25);
    let builder = GaussianProcessRegressor::builder(kernel).mean(Mean::Zero);
    let gp = builder.condition(&X, &Censored::between(&lower, &upper)).unwrap();
    let likelihood = |row: usize, f: f64| {
        normal_below((upper[row] - f) / 0.5) - normal_below((lower[row] - f) / 0.5)
    };
    assert_all_near("the results", &found(&gp, &X[..1]), &by_quadrature(likelihood, |f| f), 5e-3);
}

#[test]
fn yes_or_no_agrees_with_gpy() {
    let reference: serde_json::Value =
        serde_json::from_str(include_str!("../reference/classification.json")).unwrap();
    let numbers = |name: &str| serde_json::from_value::<Vec<f64>>(reference[name].clone()).unwrap();
    let gp = builder()
        .likelihood(Likelihood::Bernoulli)
        .condition(&numbers("x"), &numbers("y"))
        .unwrap();
    let (evidence, gradient) = gp.log_marginal_likelihood_at(&gp.kernel().theta()).unwrap();
    assert_all_near("the evidence", &[evidence], &numbers("evidence"), 1e-5);
    assert_all_near("its gradient", &gradient, &numbers("gradient"), 1e-4);
    let probabilities = gp.predict_mean(&numbers("queries")).unwrap();
    assert_all_near("the probabilities", probabilities.as_slice(), &numbers("probabilities"), 1e-5);
}

#[test]
fn a_fit_ends_at_a_peak_of_the_evidence() {
    let table =
        Random::new(0).table(80, 1, |x, random| poisson((2.0 * (6.0 * x[0]).sin()).exp(), random));
    let gp = builder().likelihood(Likelihood::Poisson).fit(&table.x, &table.y).unwrap();
    for (entry, step) in [(0, 0.05), (0, -0.05), (1, 0.05), (1, -0.05)] {
        let mut theta = gp.kernel().theta();
        theta[entry] += step;
        assert!(gp.log_marginal_likelihood_at(&theta).unwrap().0 < gp.log_marginal_likelihood());
    }
}

#[test]
fn every_solver_agrees_with_the_dense_one() {
    let table =
        Random::new(0).table(600, 1, |x, random| poisson((1.0 + (9.0 * x[0]).sin()).exp(), random));
    let fit = |solver| {
        let builder = GaussianProcessRegressor::builder(Constant::new(1.0) * Matern::new(2.5, 0.2));
        builder
            .likelihood(Likelihood::Poisson)
            .solver(solver)
            .condition(&table.x, &table.y)
            .unwrap()
    };
    let queries = [0.1, 0.35, 0.6, 0.9];
    let dense = fit(Solver::Dense).predict_mean(&queries).unwrap();
    assert!(matches!(fit(Solver::Auto).route(), Route::StateSpace { .. }));
    for (solver, tolerance) in [
        (Solver::Auto, 1e-6),
        (Solver::Sparse(Inducing::Count(60)), 1e-3),
        (Solver::Neighbors(100), 0.1),
    ] {
        let ratios = fit(solver).predict_mean(&queries).unwrap().component_div(&dense);
        assert_all_near("the rates", ratios.as_slice(), &[1.0; 4], tolerance);
    }
}
