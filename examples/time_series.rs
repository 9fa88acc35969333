//! Finds the period of a variable star from 100,000 measurements with gaps, and forecasts it.
//!
//! `cargo run --release --features plot --example time_series`
//!
//! The star is simulated: an oscillator that noise drives, seen only at night.

use std::error::Error;
use std::f64::consts::TAU;

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::kernel::{Constant, Oscillator, White};
use gaussian_process::plot::{self, Slice};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const PERIOD: f64 = 1.7;
const QUALITY: f64 = 8.0;
const ROWS: usize = 100_000;

struct LightCurve {
    days: Vec<f64>,
    brightness: Vec<f64>,
}

fn observe(rows: usize) -> LightCurve {
    const STEP: f64 = 0.002;
    let (mut random, frequency) = (Xoshiro256PlusPlus::seed_from_u64(1), TAU / PERIOD);
    let (mut day, mut position, mut speed) = (0.0, 1.0, 0.0);
    let mut curve = LightCurve { days: Vec::new(), brightness: Vec::new() };
    while curve.days.len() < rows {
        let [kick, error]: [f64; 2] = [(); 2].map(|()| random.sample(StandardNormal));
        let friction = frequency * STEP / QUALITY;
        speed += (2.0 * friction).sqrt() * kick - friction * speed - frequency * STEP * position;
        position += frequency * STEP * speed;
        day += STEP;
        if day % 1.0 < 0.4 && random.random_bool(0.1) {
            curve.days.push(day);
            curve.brightness.push(12.0 + position + 0.3 * error);
        }
    }
    curve
}

fn fit(curve: &LightCurve) -> gaussian_process::Result<GaussianProcessRegressor> {
    let kernel = Constant::new(1.0) * Oscillator::new(1.0, 1.0) + White::new(1.0);
    GaussianProcessRegressor::builder(kernel).restarts(0).fit(&curve.days, &curve.brightness)
}

fn main() -> Result<(), Box<dyn Error>> {
    let curve = observe(ROWS);
    let gp = fit(&curve)?;
    println!("{}\n{}", gp.route(), gp.kernel());

    // Each night has about 20 measurements. Forecast that many at a time, from all before them.
    let first = ROWS / 2;
    let scores = gp.rolling_origin(first, 20)?.score(&curve.brightness[first..])?;
    println!("The 95% intervals of forecasts cover {:.1}%", 100.0 * scores.coverage(0.95)?);

    let last = curve.days[ROWS - 1];
    plot::fit(Slice::of(&gp).range(last - 8.0..=last + 4.0))?
        .title("The last nights of 100,000 measurements, and a forecast")
        .x_label("day")
        .y_label("brightness")
        .save("time_series.svg")?;
    println!("Wrote time_series.svg");
    Ok(())
}

#[test]
fn the_fit_recovers_the_period_and_the_quality() {
    let gp = fit(&observe(20_000)).unwrap();
    let found = |name| gp.hyperparameter(name).unwrap();
    // About three standard errors, for 600 cycles.
    approx::assert_relative_eq!(found("Oscillator.period"), PERIOD, max_relative = 0.02);
    approx::assert_relative_eq!(found("Oscillator.quality"), QUALITY, max_relative = 0.25);
}
