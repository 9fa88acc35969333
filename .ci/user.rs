//! The program of a new user, which CI builds outside the checkout.

use gaussian_process::GaussianProcessRegressor;

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let x: Vec<f64> = (0..30).map(|i| f64::from(i) / 3.0).collect();
    let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
    let mean = GaussianProcessRegressor::fit(&x, &y)?.predict_one(&[4.5])?.mean();
    assert!((mean - 4.5f64.sin()).abs() < 1e-3, "predicted {mean}");
    println!("sin 4.5 ≈ {mean:.4}");
    Ok(())
}
