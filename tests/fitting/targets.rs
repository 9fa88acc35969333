//! Each target of the default fit gets error bars of its own size.

use gaussian_process::report::Finding;
use gaussian_process::{GaussianProcessRegressor, Mean};

use crate::common::{assert_all_relative, assert_near};
use crate::data::{Random, long_sine, plain_kernel, short_sine};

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

#[test]
fn the_model_has_the_scales_that_the_search_found() {
    let mut random = Random::new(0);
    let x = random.uniform(80, 10.0);
    let y = random.observe(&x, 0.1, |x| (3.0 * x).sin());
    let y = Vec::from_iter(x.iter().zip(y).map(|(x, y)| [x.cos(), y]));
    let gp = GaussianProcessRegressor::automatic().known_noise(&[1e-3; 80]).fit(&x, &y).unwrap();
    let searched = gp.trajectory().steps().last().unwrap().log_marginal_likelihood();
    assert_near("the likelihood", gp.log_marginal_likelihood(), searched, 1e-6);
}

#[test]
fn a_target_that_the_mean_explains_keeps_its_own_units() {
    let (x, y) = short_sine();
    let [small, large] = [1.0, 1e4].map(|unit| {
        let y = Vec::from_iter(x.iter().zip(&y).map(|(x, y)| [unit * y, 0.3 * x + 1.0]));
        let gp = GaussianProcessRegressor::automatic().mean(Mean::Linear).fit(&x, &y).unwrap();
        gp.predict(&[2.5]).unwrap().target(1).unwrap().observation_variance()[0]
    });
    assert_all_relative("the variance", &[large], &[small], 1e-4);
}

#[test]
fn unlike_targets_are_reported() {
    let (x, y) = long_sine();
    let is_reported = |unit: f64| {
        let y = Vec::from_iter(y.iter().zip(y.iter().rev()).map(|(a, b)| [*a, unit * b]));
        let gp = GaussianProcessRegressor::builder(plain_kernel()).fit(&x, &y).unwrap();
        gp.report().findings.contains(&Finding::UnlikeTargets)
    };
    assert_eq!([1.0, 1.2, 10.0].map(is_reported), [false, false, true]);
}

#[test]
fn error_bars_about_an_exact_line_follow_its_units() {
    let [small, large] = [1.0, 1e7].map(|unit| {
        let builder = GaussianProcessRegressor::automatic().mean(Mean::Linear);
        let gp = builder.fit(&[0.1, 0.7], &[0.3 * unit, 1.1 * unit]).unwrap();
        gp.predict_one(&[2.0]).unwrap().observation_variance().sqrt() / unit
    });
    assert!(small > 0.1, "two points cannot show that the line is exact, but gave {small}");
    assert_all_relative("the deviation", &[large], &[small], 1e-4);
}
