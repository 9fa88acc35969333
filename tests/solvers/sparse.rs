use approx::assert_relative_eq;
use gaussian_process::kernel::{Constant, Matern, Rbf, White};
use gaussian_process::nalgebra::DVector;
use gaussian_process::report::Finding;
use gaussian_process::{Error, GaussianProcessRegressor, Inducing, Route, Solver};

use crate::{Data, waves};

fn sparse(count: usize) -> Solver {
    Solver::Sparse(Inducing::Count(count))
}

#[test]
fn the_reported_bounds_close_in_on_the_exact_likelihood() {
    let Data { x, y } = waves(300, 2, 0.3, 0);
    let model = |solver| {
        GaussianProcessRegressor::builder(Matern::new(2.5, 4.0) + White::new(0.1))
            .solver(solver)
            .condition(&x, &y)
            .unwrap()
    };
    let exact = model(Solver::Dense).log_marginal_likelihood();
    let mut gap = f64::INFINITY;
    for count in [5, 30, 120, 300] {
        let findings = model(sparse(count)).report().findings;
        let Some(&Finding::Approximate { lower, upper }) = findings.last() else {
            panic!("{findings:?}")
        };
        assert!(
            lower <= exact + 1e-8 && exact <= upper + 1e-8 && upper - lower < gap,
            "{lower} {exact} {upper}"
        );
        gap = upper - lower;
    }
    assert!(gap < 1e-6);
}

#[test]
fn a_sparse_fit_with_enough_points_finds_the_exact_optimum() {
    let Data { x, y } = waves(500, 2, 0.1, 1);
    let fit = |solver| {
        let kernel = Constant::new(1.0) * Rbf::ard([0.3, 30.0]) + White::new(1.0);
        GaussianProcessRegressor::builder(kernel).solver(solver).restarts(1).fit(&x, &y).unwrap()
    };
    let (approximate, exact) = (fit(sparse(150)), fit(Solver::Dense));
    assert_relative_eq!(
        approximate.log_marginal_likelihood(),
        exact.log_marginal_likelihood(),
        epsilon = 0.05
    );
}

#[test]
fn the_users_own_points_are_kept_and_repeats_among_them_do_no_harm() {
    let Data { x, y } = waves(200, 1, 0.1, 2);
    let points = x.select_rows(&[0, 1, 2, 3, 4, 5, 6, 7, 0, 1]);
    let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(1.0));
    let gp = builder.solver(Solver::Sparse(Inducing::Points(points.clone()))).fit(&x, &y).unwrap();
    assert_eq!(gp.inducing_points(), Some(&points));
    assert_eq!(gp.route(), Route::Sparse { inducing_points: 8 });
}

#[test]
fn the_sparse_solver_needs_noise() {
    let Data { x, y } = waves(50, 1, 0.1, 3);
    let result = GaussianProcessRegressor::builder(Rbf::new(1.0)).solver(sparse(10)).fit(&x, &y);
    assert_eq!(result.unwrap_err(), Error::SparseNeedsNoise { row: 0 });
}

#[test]
fn drawn_functions_have_the_mean_and_the_deviation_of_the_predictions() {
    const DRAWS: usize = 300;
    let Data { x, y } = waves(100, 1, 0.1, 7);
    let points = x.rows(0, 8).into_owned();
    let builder = GaussianProcessRegressor::builder(Matern::new(1.5, 1.5) + White::new(0.01));
    let gp = builder.solver(Solver::Sparse(Inducing::Points(points))).condition(&x, &y).unwrap();
    let functions = Vec::from_iter((0..DRAWS as u64).map(|seed| gp.draw_function(seed).unwrap()));
    for point in [x[0], x[5], x[50], 12.0] {
        let values = DVector::from_fn(DRAWS, |i, _| functions[i].value(&[point]).unwrap());
        let (expected, found) = (gp.predict_one(&[point]).unwrap(), values.variance().sqrt());
        let deviation = expected.latent_std();
        assert!((found / deviation - 1.0).abs() < 0.15, "{found} against {deviation}");
        assert!((values.mean() - expected.mean()).abs() < 0.25 * deviation);
    }
}

#[test]
fn a_refit_keeps_the_inducing_points_that_its_hyperparameters_suit() {
    for seed in 0..3 {
        let Data { x, y } = waves(600, 3, 0.05, seed);
        let kernel = Constant::new(1.0) * Rbf::ard([1.0; 3]) + White::new(1.0);
        let mut gp =
            GaussianProcessRegressor::builder(kernel).solver(sparse(15)).fit(&x, &y).unwrap();
        let before = gp.log_marginal_likelihood();
        gp.refit().unwrap();
        let start = gp.runs()[0].trajectory().evaluations()[0].log_marginal_likelihood();
        assert!(start > before - 1e-6, "it started at {start}, below {before}");
    }
}

#[test]
fn a_refit_with_two_evaluations_keeps_the_bound() {
    let Data { x, y } = waves(300, 2, 0.1, 0);
    let kernel = Constant::new(1.0) * Rbf::ard([1.0; 2]) + White::new(1.0);
    let builder = GaussianProcessRegressor::builder(kernel).solver(sparse(15));
    let mut gp = builder.max_evaluations(2).fit(&x, &y).unwrap();
    let before = gp.log_marginal_likelihood();
    gp.refit().unwrap();
    assert!(gp.log_marginal_likelihood() >= before && gp.evaluations() <= 2);
}
