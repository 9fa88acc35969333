//! The default fit of long series with a season.

use gaussian_process::{GaussianProcessRegressor, Route};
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
    assert!(matches!(gp.route(), Route::StateSpace { .. }), "{}", gp.kernel());
    let truth = Vec::from_iter(future.iter().map(|&time| pattern(time)));
    gp.predict(future).unwrap().score(&truth).unwrap().rmse
}

#[test]
fn a_weekly_pattern_is_told_from_a_slow_level_and_from_noise() {
    let week = [0.0, 0.2, 0.3, 0.3, 1.0, 2.5, 1.5];
    let error = forecast_error(1500, |day| week[day as usize % 7] + (day / 150.0).sin());
    assert!(error < 0.15, "{error}");
}

#[test]
fn a_series_too_long_for_harmonics_keeps_its_main_cycle() {
    let error = forecast_error(16_000, |hour| (hour * std::f64::consts::TAU / 24.0).sin());
    assert!(error < 0.05, "{error}");
}
