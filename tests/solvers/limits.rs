//! How a search meets its limits and bounds.

use gaussian_process::kernel::{Constant, Rbf, White, bounded};
use gaussian_process::report::Finding;
use gaussian_process::{Error, GaussianProcessRegressor, Inducing, Solver};

use crate::{Data, waves};

#[test]
fn a_budget_spent_on_screening_still_gives_the_best_candidate() {
    let Data { x, y } = waves(2100, 1, 0.05, 0);
    let fit = |evaluations| {
        let builder =
            GaussianProcessRegressor::automatic().solver(Solver::Sparse(Inducing::Count(40)));
        builder.max_evaluations(evaluations).fit(&x, &y).unwrap().log_marginal_likelihood()
    };
    assert!(fit(16) > fit(0) + 100.0);
}

#[test]
fn a_limit_is_not_blamed_on_an_earlier_shortage_of_memory() {
    let Data { x, y } = waves(1000, 1, 0.1, 2);
    let (x, y) = (&x * 4.0, y + (&x * 4.0).map(f64::sin));
    let builder = || {
        GaussianProcessRegressor::builder(Rbf::new(8.0) + White::new(1.0))
            .memory_limit(128 << 10)
            .restarts(0)
    };
    let whole = builder().fit(&x, &y).unwrap();
    let trials = whole.trajectory().evaluations();
    let first_failure =
        trials.iter().position(|step| step.log_marginal_likelihood().is_infinite()).unwrap();
    let cut = builder().max_evaluations(first_failure + 2).fit(&x, &y).unwrap();
    assert!(!cut.report().findings.contains(&Finding::ShortOfMemory));
}

#[test]
fn refitting_does_not_ratchet_a_default_bound_down() {
    let Data { x, y } = waves(40, 1, 0.0, 1);
    let kernel = Constant::new(1.0) * Rbf::new(1.0) + White::new(1.0);
    let mut gp =
        GaussianProcessRegressor::builder(kernel).fit(&x.rows(0, 20), &y.rows(0, 20)).unwrap();
    for row in 20..40 {
        gp.add_observations(&x.rows(row, 1), &y.rows(row, 1)).unwrap();
        gp.refit().unwrap();
    }
    assert!(gp.kernel().noise(&[0.0]) > 0.5e-10 * y.variance(), "{}", gp.kernel());
}

#[test]
fn a_free_variance_of_zero_below_its_bounds_is_refused() {
    let builder =
        GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(bounded(0.0, 0.01, 1.0)));
    assert!(matches!(
        builder.fit(&[0.0, 1.0], &[0.0, 1.0]),
        Err(Error::InvalidValue { value: 0.0, .. })
    ));
}
