//! Low ranks that are easy to overlook, where the dense route does not fit.

use std::f64::consts::TAU;

use gaussian_process::kernel::{Cosine, Kernel, Matern, Periodic, White};
use gaussian_process::{GaussianProcessRegressor, Route};

use crate::{Data, waves};

const ROWS: usize = 30_000;

fn rank(gp: &GaussianProcessRegressor) -> usize {
    match gp.route() {
        Route::LowRank { rank } => rank,
        other => panic!("the route is {other:?}"),
    }
}

#[test]
fn repeated_inputs_have_the_rank_of_the_distinct_ones() {
    for (seed, levels) in [(0, 50), (1, 100), (2, 200), (3, 700)] {
        let Data { x, y } = waves(ROWS, 1, 1.0, seed);
        let x = x.map(|x| (x * levels as f64 / 10.0).floor());
        let builder = GaussianProcessRegressor::builder(Matern::new(2.4, 2.0) + White::new(1.0));
        assert_eq!(rank(&builder.condition(&x, &y).unwrap()), levels);
    }
}

#[test]
fn many_cycles_have_the_rank_and_the_likelihood_of_one() {
    let Data { x, y: noise } = waves(ROWS, 1, 1.0, 0);
    let hours = x * 1e4;
    let y = hours.map(|hour| (TAU * hour / 24.0).sin()) + 0.05 * noise;
    for cycle in [Periodic::new(1.0, 24.0).boxed(), Cosine::new(24.0).boxed()] {
        let builder = || GaussianProcessRegressor::builder(cycle.clone() + White::new(0.01));
        let mut gp = builder().condition(&hours, &y).unwrap();
        let folded = builder().condition(&hours.map(|hour| hour % 24.0), &y).unwrap();
        assert!(rank(&gp) < 40);
        let difference = gp.log_marginal_likelihood() - folded.log_marginal_likelihood();
        assert!(difference.abs() < 1e-5, "{difference}");
        gp.remove_observations(&[0]).unwrap();
        assert!(rank(&gp) < 40);
    }
}

#[cfg(feature = "serde")]
#[test]
fn a_loaded_model_has_the_route_that_its_updates_left() {
    let Data { x, y } = waves(250, 1, 0.1, 0);
    let builder = || {
        GaussianProcessRegressor::builder(gaussian_process::kernel::Rbf::new(3.0) + White::new(0.1))
    };
    assert!(matches!(builder().condition(&x, &y).unwrap().route(), Route::LowRank { .. }));
    let mut gp = builder().condition(&x.rows(0, 150), &y.rows(0, 150)).unwrap();
    gp.add_observations(&x.rows(150, 100), &y.rows(150, 100)).unwrap();
    let loaded: GaussianProcessRegressor =
        postcard::from_bytes(&postcard::to_allocvec(&gp).unwrap()).unwrap();
    assert_eq!([loaded.route(), gp.route()], [Route::Dense; 2]);
}
