//! A row with a vast known noise says nothing, so the model must be the one without it.

use gaussian_process::kernel::{Constant, Periodic, Rbf, White};
use gaussian_process::{Builder, GaussianProcessRegressor, Mean};

use crate::common::{assert_all_near, assert_near};
use crate::data::{grid, map, plain_kernel, rough_sine};

fn without(row: usize, values: &[f64]) -> Vec<f64> {
    [&values[..row], &values[row + 1..]].concat()
}

/// Some means, and then their deviations.
fn predictions(gp: &GaussianProcessRegressor) -> Vec<f64> {
    let p = gp.predict(&[0.1, 2.1, 9.0, 17.5]).unwrap();
    [p.mean().as_slice(), p.latent_variance().map(f64::sqrt).as_slice()].concat()
}

#[test]
fn a_wild_value_within_its_known_noise_changes_nothing() {
    let builders: [fn() -> Builder<'static>; 5] = [
        GaussianProcessRegressor::automatic,
        || GaussianProcessRegressor::builder(plain_kernel()),
        || GaussianProcessRegressor::builder(plain_kernel()).mean(Mean::Zero),
        || GaussianProcessRegressor::builder(plain_kernel()).mean(Mean::Linear),
        || {
            let cycle = Constant::new(1.0) * Periodic::new(1.0, 1.0);
            GaussianProcessRegressor::builder(cycle + White::new(1.0))
        },
    ];
    let (x, mut y) = rough_sine(60, 0.3);
    let mut noise = vec![1e-3; 60];
    for builder in builders {
        let rest = builder().known_noise(&without(7, &noise));
        let rest = rest.fit(&without(7, &x), &without(7, &y)).unwrap();
        for (value, variance) in [(0.0, 1e200), (1e6, 1e12), (-1e20, 1e40), (1e37, 1e80)] {
            (y[7], noise[7]) = (value, variance);
            let gp = builder().known_noise(&noise).fit(&x, &y).unwrap();
            assert_all_near("the predictions", &predictions(&gp), &predictions(&rest), 1e-4);
            assert_eq!(gp.report().findings, rest.report().findings);
        }
    }
}

#[test]
fn known_noise_does_not_raise_the_jitter() {
    let x = grid(60, 0.1);
    let mut noise = vec![0.0; 60];
    noise[7] = 1e30;
    let builder = GaussianProcessRegressor::builder(Rbf::new(2.0)).known_noise(&noise);
    let gp = builder.condition(&x, &map(&x, |x| x.sin())).unwrap();
    assert_eq!(gp.jitter() as f32, 1e-12);
    assert_near("the mean", gp.predict_one(&[0.7]).unwrap().mean(), 0.7f64.sin(), 1e-5);
}
