//! One more row takes the default fit off the dense route, and must hardly raise its error.

use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{GaussianProcessRegressor, Route};

use crate::{Data, observe, rmse, surface, uniform};

/// The memory holds a dense factor of this many rows, and of no more.
const ROWS: usize = 1013;
const MEMORY: u64 = 8 * 1032 * 1032;

fn smooth(x: &DMatrix<f64>) -> DVector<f64> {
    DVector::from_fn(x.nrows(), |i, _| x.row(i).map(|value| (4.0 * value).sin()).sum())
}

fn creased(x: &DMatrix<f64>) -> DVector<f64> {
    surface(x).map(f64::abs)
}

/// The model with one row more than the dense route takes.
#[track_caller]
fn beyond(
    columns: usize,
    truth: fn(&DMatrix<f64>) -> DVector<f64>,
    noise: f64,
) -> GaussianProcessRegressor {
    let (Data { x, y }, queries) =
        (observe(uniform(ROWS + 1, columns, 0)), uniform(300, columns, 1));
    let y = truth(&x) + (y - surface(&x)) * (noise / 0.1);
    let builder = GaussianProcessRegressor::automatic().memory_limit(MEMORY).restarts(0);
    let mut gp = builder.fit(&x.rows(0, ROWS), &y.rows(0, ROWS)).unwrap();
    let error =
        |gp: &GaussianProcessRegressor| rmse(&gp.predict_mean(&queries).unwrap(), &truth(&queries));
    let before = error(&gp);
    assert_eq!(gp.route(), Route::Dense);
    gp.add_observations(&x.rows(ROWS, 1), &y.rows(ROWS, 1)).unwrap();
    assert!(error(&gp) < 1.15 * before, "{} against {before} by {}", error(&gp), gp.route());
    gp
}

#[test]
fn a_smooth_noisy_function_takes_inducing_points() {
    let mut gp = beyond(4, smooth, 0.3);
    assert!(matches!(gp.route(), Route::Sparse { .. }), "{}", gp.route());
    assert!(gp.inducing_points().is_some());
    let at_own = gp.log_marginal_likelihood_at(&gp.kernel().theta()).unwrap().0;
    assert!((at_own - gp.log_marginal_likelihood()).abs() < 1e-6);
    gp.add_observations(&[[0.5; 4]], &[3.6]).unwrap();
    #[cfg(feature = "serde")]
    {
        let loaded: GaussianProcessRegressor =
            postcard::from_bytes(&postcard::to_allocvec(&gp).unwrap()).unwrap();
        assert_eq!(loaded.route(), gp.route());
        let [found, expected] = [loaded, gp].map(|gp| gp.predict_mean(&uniform(20, 4, 2)).unwrap());
        assert!(rmse(&found, &expected) < 1e-9);
    }
}

#[test]
fn a_rough_map_takes_neighbours() {
    assert_eq!(beyond(2, creased, 0.02).route(), Route::Neighbors { neighbors: 30 });
}

#[test]
fn a_function_without_noise_stays_accurate() {
    assert_ne!(beyond(4, smooth, 0.0).route(), Route::Dense);
}
