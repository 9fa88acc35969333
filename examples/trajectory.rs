//! Fits a noisy sine, and shows the search as a table and a picture.
//!
//! `cargo run --release --features plot --example trajectory`; add `-- --all` to list every
//! evaluation, and not only the accepted steps.

use std::error::Error;

use gaussian_process::kernel::{Rbf, White};
use gaussian_process::{GaussianProcessRegressor, Mean, plot};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn fit_noisy_sine() -> gaussian_process::Result<GaussianProcessRegressor> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut noise = || 0.1 * random.sample::<f64, _>(StandardNormal);
    let x: Vec<f64> = (0..100).map(|i| 10.0 * f64::from(i) / 99.0).collect();
    let y: Vec<f64> = x.iter().map(|x| x.sin() + noise()).collect();

    let kernel = Rbf::new(1.0) + White::new(1.0);
    GaussianProcessRegressor::builder(kernel).mean(Mean::Zero).restarts(0).fit(&x, &y)
}

fn main() -> Result<(), Box<dyn Error>> {
    let gp = fit_noisy_sine()?;
    match Vec::from_iter(std::env::args_os().skip(1)).as_slice() {
        [] => println!("{}", gp.trajectory()),
        [flag] if flag == "--all" => println!("{:#}", gp.trajectory()),
        _ => return Err("usage: trajectory [--all]".into()),
    }
    println!("Fitted {}", gp.kernel());

    plot::trajectory(gp.trajectory())?.save("trajectory.svg")?;
    plot::fit(&gp)?.title("A noisy sine").save("fit.svg")?;
    println!("Wrote trajectory.svg and fit.svg");
    Ok(())
}

#[test]
fn the_search_goes_from_the_given_values_to_the_true_noise() {
    let gp = fit_noisy_sine().unwrap();
    assert_eq!(gp.trajectory().steps().next().unwrap().values(), [1.0, 1.0]);
    approx::assert_abs_diff_eq!(gp.kernel().noise(&[0.0]).sqrt(), 0.1, epsilon = 0.02);
}
