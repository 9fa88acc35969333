//! Periods are found from a wrong start, on uneven times.

use std::f64::consts::TAU;

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::kernel::{
    Constant, Cosine, Kernel, Kind, Oscillator, Periodic, Rbf, SpectralComponent, White,
    spectral_mixture,
};
use gaussian_process::nalgebra::Complex;
use gaussian_process::report::Finding;

use crate::common::assert_all_relative;
use crate::data::{Random, grid, map};

fn wave(time: f64, period: f64) -> f64 {
    (TAU * time / period).sin()
}

fn periods(gp: &GaussianProcessRegressor) -> Vec<f64> {
    let mut all = gp.kernel().hyperparameters();
    all.retain(|p| matches!(p.kind(), Kind::Period { .. }));
    all.sort_by(|a, b| a.value().total_cmp(&b.value()));
    map(&all, |p| p.value())
}

/// Fits several samples of `signal` at 80 random times up to `span`.
#[track_caller]
fn assert_finds(expected: &[f64], kernel: impl Kernel, span: f64, signal: impl Fn(f64) -> f64) {
    for seed in 0..4 {
        let mut random = Random::new(seed);
        let times = random.uniform(80, span);
        let y = random.observe(&times, 0.1, |&time| signal(time));
        let builder = GaussianProcessRegressor::builder(kernel.boxed() + White::new(1.0));
        let gp = builder.fit(&times, &y).unwrap();
        let what = format!("the periods of {} for sample {seed}", gp.kernel());
        assert_all_relative(&what, &periods(&gp), expected, 0.01);
        // A sharp peak must not be mistaken for a rough likelihood.
        assert!(!gp.report().findings.contains(&Finding::RoundingError), "{what}");
    }
}

fn periodic() -> impl Kernel {
    Constant::new(1.0) * Periodic::new(1.0, 1.0)
}

#[test]
fn periodic_finds_a_cycle_that_is_no_sinusoid() {
    assert_finds(&[7.3], periodic(), 50.0, |t| wave(t, 7.3).exp());
}

#[test]
fn periodic_finds_a_cycle_whose_overtone_is_stronger() {
    assert_finds(&[7.3], periodic(), 50.0, |t| 0.4 * wave(t, 7.3) + wave(t, 3.65));
}

#[test]
fn periodic_finds_a_cycle_on_a_trend() {
    let kernel = Constant::new(1.0) * Rbf::new(1.0) + periodic();
    assert_finds(&[4.1], kernel, 50.0, |t| wave(t, 4.1).exp() + 0.5 * t + 0.01 * t * t);
}

#[test]
fn periodic_finds_one_of_many_cycles() {
    assert_finds(&[86_400.0], periodic(), 40.0 * 86_400.0, |t| wave(t, 86_400.0).exp());
}

#[test]
fn cosine_finds_a_sinusoid() {
    for period in [1.3, 23.0] {
        assert_finds(&[period], Constant::new(1.0) * Cosine::new(5.0), 60.0, |t| wave(t, period));
    }
}

#[test]
fn a_spectral_mixture_finds_two_sinusoids() {
    let kernel =
        spectral_mixture([1.0, 1.0].map(|period| SpectralComponent::new(1.0, 1.0, period)));
    assert_finds(&[2.9, 11.0], kernel, 60.0, |t| wave(t, 11.0) + 0.6 * wave(t, 2.9));
}

#[test]
fn a_grid_with_gaps_does_not_give_an_alias() {
    let mut random = Random::new(0);
    let days = map(&random.uniform(80, 400.0), |day| day.floor());
    let y = random.observe(&days, 0.1, |&day| wave(day, 7.3));
    let gp = GaussianProcessRegressor::builder(periodic().boxed() + White::new(1.0)).fit(&days, &y);
    assert_all_relative("the period", &periods(&gp.unwrap()), &[7.3], 0.01);
}

#[test]
fn a_period_is_sought_along_its_own_column() {
    let mut random = Random::new(0);
    let x = random.points(80, 2);
    let y = random.observe(&x, 0.1, |p| wave(p[1], 0.13).exp());
    let kernel = periodic().on_columns(&[1]) + White::new(1.0);
    let gp = GaussianProcessRegressor::builder(kernel).fit(&x, &y).unwrap();
    assert_all_relative("the period", &periods(&gp), &[0.13], 0.01);
}

#[test]
fn an_oscillator_is_found_in_heavy_noise() {
    let x = grid(2000, 1.0);
    let model = |period, quality, noise| {
        let kernel = Constant::new(1.0) * Oscillator::new(period, quality) + White::new(noise);
        GaussianProcessRegressor::builder(kernel)
    };
    let (turn, decay) = (TAU / 40.0, (-TAU / 400.0).exp());
    for seed in 0..6 {
        // The real part of a rotation that decays, and that noise drives.
        let mut random = Random::new(seed);
        let mut state = Complex::new(1.0, 0.0);
        let kicks = [0; 2].map(|_| random.observe(&x, (1.0 - decay * decay).sqrt(), |_| 0.0));
        let motion = Vec::from_iter(kicks[0].iter().zip(&kicks[1]).map(|(&re, &im)| {
            state = state * Complex::new(turn.cos(), turn.sin()) * decay + Complex::new(re, im);
            state.re
        }));
        let y = random.observe(&motion, 2.0, |value| *value);
        let [found, from_truth] = [model(1.0, 1.0, 1.0), model(40.0, 5.0, 4.0).restarts(0)]
            .map(|builder| builder.fit(&x, &y).unwrap().log_marginal_likelihood());
        assert!(found > from_truth - 0.1, "seed {seed}: {found} against {from_truth}");
    }
}
