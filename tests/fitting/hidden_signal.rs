//! Signals that a smooth fit with much noise would pass over. The search must do as well as a run
//! that starts from the truth, and find the true noise.

use std::f64::consts::TAU;

use gaussian_process::kernel::{
    Constant, Hyperparameter, Kernel, Matern, Periodic, Rbf, Sum, White, fixed,
};
use gaussian_process::{Builder, GaussianProcessRegressor};

use crate::common::{assert_near, values};
use crate::data::{Random, map, rmse};

#[track_caller]
fn assert_found(
    builder: impl Fn() -> Builder<'static>,
    truth: &Sum,
    inputs: impl Fn(&mut Random) -> Vec<Vec<f64>>,
    signal: impl Fn(&[f64]) -> f64,
) {
    for seed in 0..3 {
        let mut random = Random::new(seed);
        let x = inputs(&mut random);
        let y = random.observe(&x, 0.1, |point| signal(point));
        let gp = builder().fit(&x, &y).unwrap();
        // The run from the truth gets the same priors, if there are any.
        let mut truth = truth.clone();
        for (p, found) in truth.hyperparameters_mut().into_iter().zip(gp.kernel().hyperparameters())
        {
            *p = found.prior().into_iter().fold(p.clone(), |p, prior| p.with_prior(prior.clone()));
        }
        let best = GaussianProcessRegressor::builder(truth).restarts(0).fit(&x, &y).unwrap();
        let shortfall = best.log_marginal_likelihood() - gp.log_marginal_likelihood();
        assert!(shortfall < 0.5, "sample {seed} is {shortfall} short with {}", gp.kernel());
        assert_near("the noise", values(gp.kernel()).last().unwrap().sqrt(), 0.1, 0.03);
    }
}

/// The default fit with the kernel of the truth, so that their likelihoods can be compared.
fn plain_default() -> Builder<'static> {
    GaussianProcessRegressor::automatic().structure(false)
}

fn matern(lengths: &[f64]) -> Sum {
    Constant::new(1.0) * Matern::ard(2.5, lengths.to_vec()) + White::new(0.01)
}

fn times(count: usize, end: f64) -> impl Fn(&mut Random) -> Vec<Vec<f64>> {
    move |random| map(&random.uniform(count, end), |&time| vec![time])
}

fn cycle(period: impl Into<Hyperparameter>) -> impl Kernel {
    Constant::new(1.0) * Periodic::new(1.0, period)
}

#[test]
fn variation_within_clusters() {
    let clusters = |random: &mut Random| {
        let offsets = random.uniform(150, 10.0).into_iter().zip(0..);
        offsets.map(|(offset, i)| vec![f64::from(i % 5) * 1e4 + offset]).collect()
    };
    let signal = |x: &[f64]| x[0].sin() + x[0] / 1e4;
    assert_found(plain_default, &matern(&[2.0]), clusters, signal);
}

#[test]
fn a_column_with_one_far_value() {
    let points = |random: &mut Random| {
        let mut points = random.points(150, 3);
        points[0][0] = 9999.0;
        points
    };
    let signal = |x: &[f64]| (10.0 * x[0]).sin() + (5.0 * x[1]).cos() + x[2];
    assert_found(plain_default, &matern(&[0.2, 0.4, 10.0]), points, signal);
}

#[test]
fn a_fast_column_beside_a_slope() {
    let signal = |x: &[f64]| (8.0 * TAU * x[0]).sin() + 3.0 * x[1];
    let points = |random: &mut Random| random.points(200, 3);
    assert_found(plain_default, &matern(&[0.04, 2.0, 100.0]), points, signal);
}

#[test]
fn a_small_fast_wave_on_a_large_slow_one() {
    let kernel = |variance: f64, slow: f64, fast: f64, noise: f64| {
        Constant::new(variance) * Rbf::new(slow)
            + Constant::new(1.0) * Rbf::new(fast)
            + White::new(noise)
    };
    let builder = || GaussianProcessRegressor::builder(kernel(1.0, 1.0, 1.0, 1.0));
    let signal = |x: &[f64]| (x[0] / 4.0).sin() + 30.0 * (x[0] / 200.0).sin();
    assert_found(builder, &kernel(900.0, 400.0, 8.0, 0.01), times(250, 1000.0), signal);
}

#[test]
fn a_weak_cycle_beside_a_strong_one() {
    let kernel = |a: f64, b: f64, noise: f64| cycle(a).boxed() + cycle(b) + White::new(noise);
    let builder = || GaussianProcessRegressor::builder(kernel(1.0, 1.0, 1.0));
    let signal = |x: &[f64]| 3.0 * (TAU * x[0] / 3.1).sin() + 0.3 * (TAU * x[0] / 11.7).sin();
    assert_found(builder, &kernel(3.1, 11.7, 0.01), times(150, 100.0), signal);
}

#[test]
fn a_period_shorter_than_the_gaps_between_uneven_times() {
    let builder = || GaussianProcessRegressor::builder(cycle(1.0).boxed() + White::new(1.0));
    let truth = cycle(fixed(2.3)).boxed() + White::new(0.01);
    assert_found(builder, &truth, times(150, 1000.0), |x| (TAU * x[0] / 2.3).sin());
}

#[test]
fn a_stiff_period_does_not_hold_the_other_values_back() {
    let builder =
        || GaussianProcessRegressor::builder(cycle(1.3).boxed() + White::new(0.1)).restarts(0);
    let truth = cycle(fixed(1.3)).boxed() + White::new(0.01);
    assert_found(builder, &truth, times(150, 3000.0), |x| (TAU * x[0] / 1.3).sin());
}

#[test]
fn two_columns_are_found_among_more_idle_ones_than_rows() {
    let mut random = Random::new(0);
    let (x, queries) = (random.points(120, 250), random.points(200, 250));
    let f = |x: &Vec<f64>| (5.0 * x[7]).sin() + 2.0 * x[90];
    let gp = GaussianProcessRegressor::fit(&x, &random.observe(&x, 0.05, f)).unwrap();
    // The function's own deviation is 0.9.
    let error = rmse(&gp.predict_mean(&queries).unwrap(), &map(&queries, f));
    assert!(error < 0.25, "{error}");
}

#[test]
fn a_lone_fast_column_is_found_among_ten_idle_ones() {
    let mut random = Random::new(1);
    let (x, queries) = (random.points(200, 11), random.points(200, 11));
    let f = |x: &Vec<f64>| (120.0 * x[4]).sin();
    let gp = GaussianProcessRegressor::fit(&x, &random.observe(&x, 0.1, f)).unwrap();
    let error = rmse(&gp.predict_mean(&queries).unwrap(), &map(&queries, f));
    assert!(error < 0.15, "{error}");
}

#[test]
fn the_default_model_finds_the_noise_beside_a_far_value_and_a_fast_column() {
    let signals: [fn(&Vec<f64>) -> f64; 2] = [
        |x| (10.0 * x[0]).sin() + (5.0 * x[1]).cos() + x[2],
        |x| (8.0 * TAU * x[0]).sin() + 3.0 * x[1],
    ];
    for (seed, (f, first)) in (0..).zip(signals.into_iter().zip([9999.0, 0.5])) {
        let mut random = Random::new(seed);
        let (mut x, queries) = (random.points(200, 3), random.points(200, 3));
        x[0][0] = first;
        let gp = GaussianProcessRegressor::fit(&x, &random.observe(&x, 0.1, f)).unwrap();
        let error = rmse(&gp.predict_mean(&queries).unwrap(), &map(&queries, f));
        assert!(error < 0.08, "{error}\n{}", gp.report());
    }
}
