use approx::assert_relative_eq;
use gaussian_process::kernel::{Constant, Matern, Rbf, White};
use gaussian_process::nalgebra::DMatrix;
use gaussian_process::report::Finding;
use gaussian_process::{Error, GaussianProcessRegressor, Inducing, Route, Solver};

use crate::{Data, waves};

#[test]
fn data_that_fit_neither_route_are_refused_with_the_size_and_the_remedy() {
    let Data { x, y } = waves(40_000, 6, 0.1, 0);
    let builder = || GaussianProcessRegressor::builder(Matern::new(1.5, 1.0) + White::new(0.01));
    for result in [
        builder().condition(&x, &y),
        builder().fit(&x, &y),
        builder().solver(Solver::Dense).condition(&x, &y),
    ] {
        let error = result.unwrap_err();
        assert!(matches!(
            error,
            Error::ModelTooLarge {
                rows: 40_000,
                needed: 12_800_000_000..13_500_000_000,
                limit: 0x1_0000_0000
            }
        ));
        let message = error.to_string();
        assert!(
            message.contains("Solver::Sparse")
                && message.contains("4.0 GiB")
                && message.contains("12.3 GiB"),
            "{message}"
        );
    }
}

#[test]
fn a_start_that_needs_too_much_does_not_end_the_fit() {
    let Data { x, y } = waves(1000, 1, 0.1, 1);
    let builder = || {
        GaussianProcessRegressor::builder(Constant::new(1.0) * Rbf::new(0.001) + White::new(1.0))
    };
    let limited = builder().memory_limit(1 << 20).fit(&x, &y).unwrap();
    assert!(matches!(limited.route(), Route::LowRank { .. }));
    let free = builder().solver(Solver::Dense).restarts(1).fit(&x, &y).unwrap();
    assert_relative_eq!(
        limited.log_marginal_likelihood(),
        free.log_marginal_likelihood(),
        epsilon = 1e-4
    );
}

#[test]
fn a_search_that_the_limit_blocks_says_so() {
    let Data { x, y } = waves(1000, 1, 0.1, 2);
    // The best length scale is about 2 in these units, which needs a rank of about 50.
    let x = x.map(|x| 4.0 * x);
    let y = y + x.map(f64::sin);
    let builder = GaussianProcessRegressor::builder(Rbf::new(8.0) + White::new(1.0));
    let gp = builder.memory_limit(128 << 10).restarts(0).fit(&x, &y).unwrap();
    assert!(
        gp.log_marginal_likelihood() > gp.trajectory().evaluations()[0].log_marginal_likelihood()
    );
    assert!(gp.report().findings.contains(&Finding::ShortOfMemory), "{}", gp.report());
}

#[test]
fn too_many_inducing_points_are_refused() {
    let Data { x, y } = waves(30_000, 2, 0.1, 3);
    let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(1.0));
    let result = builder.solver(Solver::Sparse(Inducing::Count(usize::MAX))).fit(&x, &y);
    assert!(matches!(result, Err(Error::RequestTooLarge { .. })));
}

#[test]
fn a_model_that_grows_from_a_few_rows_finds_its_low_rank() {
    let Data { x, y } = waves(1100, 1, 0.1, 4);
    let builder = || GaussianProcessRegressor::builder(Rbf::new(2.0) + White::new(0.01));
    let mut gp = builder().condition(&x.rows(0, 100), &y.rows(0, 100)).unwrap();
    for first in (100..1100).step_by(50) {
        gp.add_observations(&x.rows(first, 50), &y.rows(first, 50)).unwrap();
    }
    assert!(matches!(gp.route(), Route::LowRank { .. }));
    let dense = builder().solver(Solver::Dense).condition(&x, &y).unwrap();
    assert_relative_eq!(
        gp.log_marginal_likelihood(),
        dense.log_marginal_likelihood(),
        epsilon = 1e-6
    );
}

#[test]
fn holding_out_a_group_keeps_to_the_limit() {
    let Data { x, y } = waves(300, 3, 0.1, 5);
    let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.01));
    let gp = builder.memory_limit(1 << 20).condition(&x, &y).unwrap();
    let labels = Vec::from_iter((0..300).map(|row| row < 290));
    // The large group's own matrix would not fit, but a model of the other ten rows does.
    let rest = GaussianProcessRegressor::builder(gp.kernel().boxed());
    let rest = rest.condition(&x.rows(290, 10), &y.rows(290, 10)).unwrap();
    let expected = rest.predict_mean(&x.rows(0, 1)).unwrap()[0];
    assert_relative_eq!(gp.leave_groups_out(&labels).unwrap().mean()[0], expected, epsilon = 1e-10);
    assert!(gp.k_fold(5, 0).is_ok());
}

#[test]
fn a_group_whose_matrix_exceeds_the_limit_is_refused() {
    let Data { x, y } = waves(3000, 3, 0.1, 5);
    let builder = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(0.01));
    let builder = builder.solver(Solver::Sparse(Inducing::Points(x.rows(0, 100).into_owned())));
    let gp = builder.memory_limit(1_500_000).condition(&x, &y).unwrap();
    let groups_of = |size: usize| Vec::from_iter((0..3000).map(|row| row / size));
    assert!(matches!(gp.leave_groups_out(&groups_of(450)), Err(Error::RequestTooLarge { .. })));
    assert!(gp.leave_groups_out(&groups_of(100)).is_ok());
}

#[test]
fn a_gross_value_is_discounted_whether_or_not_the_limit_has_room_for_two_factors() {
    let Data { x, y } = waves(300, 3, 0.1, 6);
    let targets = DMatrix::from_columns(&[y.clone(), -y]);
    let [tight, roomy] = [2_400_000, 1 << 30].map(|limit| {
        let builder = GaussianProcessRegressor::automatic().solver(Solver::Dense).restarts(0);
        // The limit would otherwise also change how many basis functions the model has.
        let mut gp = builder.structure(false).memory_limit(limit).fit(&x, &targets).unwrap();
        gp.add_observations(&[[5.0; 3]], &[[1e9, 2.9]]).unwrap();
        assert!(gp.outliers().contains(&300), "with {limit} bytes");
        gp.predict_means(&[[5.0; 3]]).unwrap()
    });
    assert_relative_eq!(tight, roomy, epsilon = 1e-3);
    assert!((tight[0] - 3.0 * 5f64.sin()).abs() < 0.5);
}
