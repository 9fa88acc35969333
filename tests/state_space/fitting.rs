//! Fits of long series with cycles.

use std::f64::consts::TAU;

use approx::assert_relative_eq;
use gaussian_process::GaussianProcessRegressor;
use gaussian_process::kernel::{Constant, Oscillator, Sum, White};
use rand::{RngExt, SeedableRng};

use crate::cases::Random;

/// Fits all but the last 50 rows of a pattern with noise, and forecasts the pattern there.
fn forecast_error(rows: u32, pattern: impl Fn(f64) -> f64) -> f64 {
    let mut random = Random::seed_from_u64(3);
    let times = Vec::from_iter((0..rows).map(f64::from));
    let y =
        Vec::from_iter(times.iter().map(|&time| pattern(time) + random.random_range(-0.5..0.5)));
    let (past, future) = times.split_at(times.len() - 50);
    let gp = GaussianProcessRegressor::fit(past, &y[..past.len()]).unwrap();
    let truth = Vec::from_iter(future.iter().map(|&time| pattern(time)));
    gp.predict(future).unwrap().score(&truth).unwrap().rmse
}

#[test]
fn a_weekly_pattern_is_told_from_a_slow_level_and_from_noise() {
    let week = [0.0, 0.2, 0.3, 0.3, 1.0, 2.5, 1.5];
    let error = forecast_error(600, |day| week[day as usize % 7] + (day / 150.0).sin());
    assert!(error < 0.15, "{error}");
}

#[test]
fn a_series_too_long_for_harmonics_keeps_its_main_cycle() {
    let error = forecast_error(16_000, |hour| (hour * TAU / 24.0).sin());
    assert!(error < 0.05, "{error}");
}

/// Fits an oscillator to each of some waves whose phases wander by this much at each step, from
/// starts that know nothing of them.
fn fitted_periods(periods: &[f64], wander: f64) -> Vec<f64> {
    let (mut random, mut phases) = (Random::seed_from_u64(5), vec![0.0; periods.len()]);
    let times = Vec::from_iter((0..5000).map(|i| f64::from(i) + random.random_range(0.0..0.9)));
    let y = Vec::from_iter(times.iter().map(|time| {
        phases.iter_mut().for_each(|phase| *phase += wander * random.random_range(-1.0..1.0));
        let wave = |(period, phase): (&f64, &f64)| (TAU * time / period + phase).sin();
        periods.iter().zip(&phases).map(wave).sum::<f64>() + random.random_range(-1.0..1.0)
    }));
    let kernel = Sum::new(periods.iter().map(|_| Constant::new(1.0) * Oscillator::new(1.0, 1.0)));
    let gp = GaussianProcessRegressor::builder(kernel + White::new(1.0)).fit(&times, &y).unwrap();
    let all = gp.kernel().hyperparameters();
    let mut found = Vec::from_iter(all.iter().filter(|p| p.name() == "period").map(|p| p.value()));
    found.sort_by(f64::total_cmp);
    found
}

#[test]
fn oscillators_find_their_periods_whether_or_not_the_phase_holds() {
    for wander in [0.0, 0.1] {
        for periods in [&[17.0][..], &[3.3], &[7.0, 40.0]] {
            assert_relative_eq!(&fitted_periods(periods, wander)[..], periods, max_relative = 0.02);
        }
    }
}
