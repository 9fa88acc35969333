//! Fits a million noisy points of a sine, exactly. A smooth kernel in one dimension has a small
//! numerical rank, which the default solver finds and uses by itself.
//!
//! `cargo run --release --example large_data`

use std::error::Error;
use std::ops::ControlFlow;
use std::time::Duration;

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::kernel::{Rbf, White};
use indicatif::{ProgressBar, ProgressStyle};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, StandardNormal};

const ROWS: u32 = 1_000_000;

fn main() -> Result<(), Box<dyn Error>> {
    let x: Vec<f64> = (0..ROWS).map(|i| 10.0 * f64::from(i) / f64::from(ROWS)).collect();
    let noise = StandardNormal.sample_iter(Xoshiro256PlusPlus::seed_from_u64(0));
    let y: Vec<f64> = x.iter().zip(noise).map(|(x, z): (_, f64)| x.sin() + 0.1 * z).collect();

    // Nobody knows beforehand how many steps a search will take, so the bar has no length.
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")?;
    let progress = ProgressBar::no_length().with_style(style);
    progress.enable_steady_tick(Duration::from_millis(100));

    let gp = GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(1.0))
        .restarts(0)
        .on_step(|step| {
            progress.set_message(step.to_string());
            ControlFlow::Continue(())
        })
        .fit(&x, &y)?;
    progress.finish_and_clear();

    println!("{}", gp.trajectory());
    println!("Fitted {ROWS} rows in {:.1?} by the route {:?}", progress.elapsed(), gp.route());
    let at_five = gp.predict_one(&[5.0])?;
    let (mean, deviation) = (at_five.mean(), at_five.latent_variance().sqrt());
    println!("sin 5 is {:.5}; the model says {mean:.5} ± {deviation:.5}", 5f64.sin());
    Ok(())
}
