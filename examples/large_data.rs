//! Fits a rough surface from 200,000 noisy points, with no settings. No exact solver could hold so
//! many, so the default fit conditions each row on its nearest neighbours, and says so.
//!
//! `cargo run --release --example large_data`

use std::error::Error;
use std::ops::ControlFlow;
use std::time::Duration;

use gaussian_process::GaussianProcessRegressor;
use indicatif::{ProgressBar, ProgressStyle};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const ROWS: usize = 200_000;

/// Waves of eight lengths, each half the last.
fn terrain(&[east, north]: &[f64; 2]) -> f64 {
    let wave = |f: f64| (f * east + f).sin() * (f * north).cos() / f.sqrt();
    (0..8).map(|octave| wave(3.0 * 2f64.powi(octave))).sum()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let x: Vec<[f64; 2]> = (0..ROWS).map(|_| random.random()).collect();
    let noise = || 0.1 * random.sample::<f64, _>(StandardNormal);
    let y: Vec<f64> =
        x.iter().zip(std::iter::repeat_with(noise)).map(|(x, e)| terrain(x) + e).collect();

    // Nobody knows beforehand how many steps a search will take, so the bar has no length.
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")?;
    let progress = ProgressBar::no_length().with_style(style);
    progress.enable_steady_tick(Duration::from_millis(100));

    let gp = GaussianProcessRegressor::automatic()
        .on_step(|step| {
            progress.set_message(step.to_string());
            ControlFlow::Continue(())
        })
        .fit(&x, &y)?;
    progress.finish_and_clear();

    println!("Fitted {ROWS} rows in {:.1?}.\n\n{}", progress.elapsed(), gp.report());
    let centre = [0.5, 0.5];
    let found = gp.predict_one(&centre)?;
    let (mean, deviation) = (found.mean(), found.latent_std());
    println!("The centre is at {:.3}; the model says {mean:.3} ± {deviation:.3}", terrain(&centre));
    Ok(())
}
