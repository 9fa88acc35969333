//! Each target of the default fit gets error bars of its own size.

use gaussian_process::{GaussianProcessRegressor, Mean};

use crate::common::assert_all_relative;
use crate::data::Random;

/// The predicted deviation of an observation of each target, whose true deviations are `noise`.
fn deviations(mean: Mean, signals: [fn(f64) -> f64; 2], noise: [f64; 2]) -> [f64; 2] {
    let mut random = Random::new(0);
    let x = random.uniform(200, 10.0);
    let [first, second] = [0, 1].map(|j| random.observe(&x, noise[j], |&x| signals[j](x)));
    let y = Vec::from_iter(first.into_iter().zip(second).map(<[f64; 2]>::from));
    let gp = GaussianProcessRegressor::automatic().mean(mean).fit(&x, &y).unwrap();
    let prediction = gp.predict(&[5.0]).unwrap();
    [0, 1].map(|j| prediction.target(j).unwrap().observation_variance()[0].sqrt())
}

#[test]
fn targets_may_differ_in_noise() {
    for noise in [[0.02, 0.5], [0.5, 0.02]] {
        let found = deviations(Mean::Constant, [f64::sin, f64::cos], noise);
        assert_all_relative("the deviations", &found, &noise, 0.2);
    }
}

#[test]
fn a_slope_that_the_mean_explains_does_not_count() {
    let sloping = |x: f64| x.cos() + 100.0 * x;
    for signals in [[f64::sin, sloping], [sloping, f64::sin]] {
        let found = deviations(Mean::Linear, signals, [0.1; 2]);
        assert_all_relative("the deviations", &found, &[0.1; 2], 0.15);
    }
}

#[test]
fn a_constant_target_does_not_shrink_the_others() {
    let [_, found] = deviations(Mean::Constant, [|_| 3.0, f64::cos], [0.0, 0.1]);
    assert_all_relative("the deviation", &[found], &[0.1], 0.15);
}
