//! Draws without a covariance matrix.

use gaussian_process::kernel::{Kernel, Rbf, White};
use gaussian_process::nalgebra::DMatrix;
use gaussian_process::{Error, Mean, Solver};

use crate::{both, builder, matern, observe, uniform};

/// The mean product of the draws' errors at each pair of queries.
fn covariance(draws: &DMatrix<f64>, means: &[f64]) -> DMatrix<f64> {
    let errors = draws.map_with_location(|i, _, value| value - means[i]);
    &errors * errors.transpose() / draws.ncols() as f64
}

#[test]
fn draws_have_the_dense_posterior() {
    let data = observe(uniform(800, 2, 0));
    // Far from the data, most of the variance is that of the mean's coefficients.
    let queries =
        uniform(80, 2, 1).map_with_location(|i, _, v| if i < 70 { 0.9 + 0.2 * v } else { 9.0 * v });
    let [near, dense] = [Solver::Neighbors(30), Solver::Dense].map(|solver| {
        builder(&*matern(), solver).mean(Mean::Linear).condition(&data.x, &data.y).unwrap()
    });
    let joint = dense.predict_joint(&queries).unwrap();
    let expected = joint.latent_covariance();
    let found = covariance(&near.draws(&queries, 20_000, 0).unwrap(), joint.mean().as_slice());
    let errors = (found - expected)
        .map_with_location(|i, j, e| e / (expected[(i, i)] * expected[(j, j)]).sqrt());
    assert!(errors.amax() < 0.12, "{}", errors.amax());
    assert_eq!(dense.draws(&queries, 3, 7).unwrap(), joint.draws(3, 7).unwrap());
}

#[test]
fn many_close_queries_keep_their_variance_even_under_a_smooth_kernel() {
    let (data, queries) = (observe(uniform(300, 2, 0)), uniform(6000, 2, 1) * 1.3);
    for kernel in [matern(), (Rbf::new(0.2) + White::new(0.01)).boxed()] {
        let [gp, _] = both(&*kernel, 20, &data);
        let (draws, alone) = (gp.draws(&queries, 200, 0).unwrap(), gp.predict(&queries).unwrap());
        let squares = draws.map_with_location(|i, _, v| {
            (v - alone.mean()[i]).powi(2) / alone.latent_variance()[i]
        });
        let ratios = squares.column_mean();
        assert!((ratios.mean() - 1.0).abs() < 0.15, "{kernel}: {}", ratios.mean());
        assert!(ratios.max() < 2.0, "{kernel}: {}", ratios.max());
    }
}

#[test]
fn draws_fit_in_memory_that_a_covariance_does_not() {
    let (data, queries) = (observe(uniform(500, 2, 0)), uniform(20_000, 2, 1));
    let gp = builder(&*matern(), Solver::Neighbors(5))
        .memory_limit(1 << 24)
        .condition(&data.x, &data.y)
        .unwrap();
    assert!(gp.predict_joint(&queries).is_err());
    let draws = gp.draws(&queries, 3, 4).unwrap();
    assert_eq!(draws.columns(0, 2), gp.draws(&queries, 2, 4).unwrap());
    assert_ne!(draws, gp.draws(&queries, 3, 5).unwrap());
    assert!(matches!(gp.draws(&queries, usize::MAX, 0), Err(Error::RequestTooLarge { .. })));
    assert_eq!(gp.draws(&queries.rows(0, 9).into_owned(), 0, 0).unwrap().shape(), (9, 0));
    assert_eq!(gp.draws(&DMatrix::zeros(0, 2), 2, 0).unwrap().shape(), (0, 2));
}
