//! The probability that a bolt breaks under a load, from 150 trials that each say only yes or no.
//!
//! `cargo run --release --features plot --example outcomes`
//!
//! The trials are simulated. A fifth of the bolts have a flaw, and break under a far lower load.

use std::error::Error;

use gaussian_process::{GaussianProcessRegressor, Result, plot};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

fn fit() -> Result<GaussianProcessRegressor> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let loads = Vec::from_iter((0..150).map(|_| random.random_range(0.0..100.0)));
    let broke = loads.iter().map(|&load| {
        let typical = if random.random_bool(0.2) { 20.0 } else { 70.0 };
        f64::from(load > typical + 6.0 * random.sample::<f64, _>(StandardNormal))
    });
    GaussianProcessRegressor::fit(&loads, &Vec::from_iter(broke))
}

fn main() -> Result<(), Box<dyn Error>> {
    let gp = fit()?;
    let at = gp.predict_one(&[45.0])?;
    let band = at.latent_interval(0.95)?;
    println!(
        "At 45 kN, {:.2} of the bolts break ({:.2} to {:.2}).",
        at.mean(),
        band.lower,
        band.upper
    );
    println!("The log loss is {:.3}.", -gp.leave_one_out()?.score(gp.y())?.log_predictive_density);
    plot::fit(&gp)?
        .title("Which bolts break")
        .x_label("load in kN")
        .y_label("probability")
        .save("outcomes.svg")?;
    println!("Wrote outcomes.svg");
    Ok(())
}

#[test]
fn the_interval_holds_the_share_of_flawed_bolts() {
    let band = fit().unwrap().predict_one(&[45.0]).unwrap().latent_interval(0.95).unwrap();
    assert!(
        0.0 < band.lower && band.lower < 0.2 && 0.2 < band.upper && band.upper < 0.6,
        "{band:?}"
    );
}
