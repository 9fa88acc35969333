//! Fits skewed data with three wild values, once by plain maximum likelihood and once by default.
//!
//! `cargo run --release --features plot --example messy_data`

use std::error::Error;

use gaussian_process::kernel::{Constant, Matern, White};
use gaussian_process::{GaussianProcessRegressor, plot};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// Simulated concentrations, whose errors are a share of their size.
fn measure(rows: usize, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let row = |_| {
        let (hour, error): (f64, f64) =
            (random.random_range(0.0..24.0), random.sample(StandardNormal));
        (hour, (1.3 * (0.55 * hour).sin() + 0.04 * hour + 0.2 * error).exp())
    };
    (0..rows).map(row).unzip()
}

fn plain_and_default() -> gaussian_process::Result<[GaussianProcessRegressor; 2]> {
    let (x, mut y) = measure(150, 1);
    y[..3].copy_from_slice(&[19.0, 23.0, 17.0]);
    let kernel = Constant::new(1.0) * Matern::new(2.5, 1.0) + White::new(1.0);
    Ok([
        GaussianProcessRegressor::builder(kernel).fit(&x, &y)?,
        GaussianProcessRegressor::fit(&x, &y)?,
    ])
}

fn main() -> Result<(), Box<dyn Error>> {
    let ([plain, default], (x, y)) = (plain_and_default()?, measure(2000, 2));
    for (gp, title, file) in
        [(&plain, "A plain fit", "plain_fit.svg"), (&default, "The default fit", "default_fit.svg")]
    {
        println!("{title}, on new measurements:\n{}", gp.predict(&x)?.score(&y)?);
        plot::fit(gp)?.title(title).x_label("hour").y_label("concentration").save(file)?;
    }
    println!("{}\nWrote plain_fit.svg and default_fit.svg", default.report());
    Ok(())
}

#[test]
fn the_default_fit_finds_the_wild_values_and_predicts_better() {
    let (models, (x, y)) = (plain_and_default().unwrap(), measure(2000, 2));
    assert_eq!(models[1].outliers(), [0, 1, 2]);
    let [plain, default] = models.map(|gp| gp.predict(&x).unwrap().score(&y).unwrap());
    assert!(default.log_predictive_density > plain.log_predictive_density + 1.0);
    assert!((default.coverage(0.95).unwrap() - 0.95).abs() < 0.04);
}
