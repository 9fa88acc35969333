//! Minimises the Branin function in 30 evaluations, each placed where a model of the earlier ones
//! expects the greatest improvement.
//!
//! `cargo run --release --example bayesian_optimization`

use std::f64::consts::PI;

use gaussian_process::surrogate::{self, Goal};
use gaussian_process::{GaussianProcessRegressor, Result};

const BOUNDS: [(f64, f64); 2] = [(-5.0, 10.0), (0.0, 15.0)];
const MINIMUM: f64 = 5.0 / (4.0 * PI);

fn branin(x: &[f64]) -> f64 {
    let valley = x[1] - 5.1 / (4.0 * PI * PI) * x[0] * x[0] + 5.0 / PI * x[0] - 6.0;
    valley * valley + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * x[0].cos() + 10.0
}

/// The model of all the evaluations.
fn minimize_branin(seed: u64) -> Result<GaussianProcessRegressor> {
    let x = surrogate::space_filling(&BOUNDS, 6, seed)?;
    let y: Vec<f64> = x.iter().map(|point| branin(point)).collect();
    let mut gp = GaussianProcessRegressor::fit(&x, &y)?;
    for step in 6..30 {
        let next = surrogate::suggest(&gp, &BOUNDS, Goal::Minimize, step)?;
        gp.add_observations(&[&next[..]], &[branin(&next)])?;
        gp.refit()?;
    }
    Ok(gp)
}

fn main() -> Result<()> {
    let gp = minimize_branin(0)?;
    let (row, lowest) = gp.y().column(0).argmin();
    let point = gp.x().row(row);
    println!("The lowest value is {lowest:.5}, at ({:.3}, {:.3}).", point[0], point[1]);
    println!("The true minimum is {MINIMUM:.5}.\n");
    print!("{}", surrogate::sensitivity(&gp, &BOUNDS, 0)?);
    Ok(())
}

#[test]
fn nine_of_ten_seeds_find_the_minimum() {
    let gaps = (0..10).map(|seed| minimize_branin(seed).unwrap().y().min() - MINIMUM);
    assert!(gaps.filter(|&gap| gap <= 0.01).count() >= 9);
}
