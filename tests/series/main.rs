//! The default fit of series: trends, seasons, shifts and forecasts.

#[path = "../kernels/common.rs"]
#[allow(dead_code)]
mod common;
#[allow(dead_code, reason = "the tests of the noise use the rest")]
#[path = "../noise/data.rs"]
mod data;
mod levels;
mod seasons;
mod settings;

use data::{Random, Table};
use gaussian_process::GaussianProcessRegressor;

/// Observed at the times 0, 1, and so on, with normal noise of this deviation.
fn series(rows: usize, seed: u64, noise: f64, truth: impl Fn(f64) -> f64) -> Table {
    let x = (0..rows).map(|t| vec![t as f64]).collect();
    Random::new(seed).observe(x, |x, random| truth(x[0]) + noise * random.normal())
}

/// Against the truth, over this many steps after the last.
fn forecast_rmse(gp: &GaussianProcessRegressor, steps: usize, truth: impl Fn(f64) -> f64) -> f64 {
    let x = Vec::from_iter((1..=steps).map(|step| vec![gp.x().column(0).max() + step as f64]));
    Table { y: x.iter().map(|x| truth(x[0])).collect(), x }.rmse(gp)
}

/// In increasing order.
fn periods(gp: &GaussianProcessRegressor) -> Vec<f64> {
    let all = gp.kernel().hyperparameters().into_iter().filter(|p| p.name() == "period");
    let mut periods = Vec::from_iter(all.map(|p| p.value()));
    periods.sort_by(f64::total_cmp);
    periods.dedup();
    periods
}
