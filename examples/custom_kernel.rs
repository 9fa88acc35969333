//! Writes a kernel, checks it, composes it with built-in ones and fits it.
//!
//! `cargo run --release --example custom_kernel`

use gaussian_process::kernel::{Constant, Hyperparameter, Kernel, Kind, White, check};
use gaussian_process::{GaussianProcessRegressor, Result};

/// k(a, b) = 1 / (1 + r²/ℓ²), where r is the distance from a to b.
#[derive(Clone, Debug)]
struct Cauchy {
    length_scale: Hyperparameter,
}

impl Kernel for Cauchy {
    fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        let squared_distance: f64 = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
        1.0 / (1.0 + squared_distance / self.length_scale.value().powi(2))
    }

    /// With respect to the logarithm of each hyperparameter: ∂k/∂ ln ℓ = 2k(1 − k).
    fn derivatives(&self, a: &[f64], b: &[f64], out: &mut [f64]) {
        let k = self.value(a, b);
        out[0] = 2.0 * k * (1.0 - k);
    }

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        vec![&self.length_scale]
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        vec![&mut self.length_scale]
    }
}

fn check_and_fit() -> Result<GaussianProcessRegressor> {
    // The kind tells the search how to take bounds and starts from the data.
    let length_scale = Hyperparameter::new("length_scale", 1.0, Kind::Length { column: None });
    let cauchy = Cauchy { length_scale };

    // A slip in `derivatives` ends here, with an error that names the hyperparameter.
    check(&cauchy, &[0.0, 0.3, 1.0, 2.5])?;

    let x: Vec<f64> = (0..60).map(|i| f64::from(i) / 6.0).collect();
    let y: Vec<f64> = x.iter().map(|x| x.sin() + 0.1 * (36.0 * x * x).sin()).collect();
    GaussianProcessRegressor::builder(Constant::new(1.0) * cauchy + White::new(1.0)).fit(&x, &y)
}

fn main() -> Result<()> {
    println!("{}", check_and_fit()?.report());
    Ok(())
}

#[test]
fn the_kernel_passes_its_check_and_learns_the_sine() {
    let at_five = check_and_fit().unwrap().predict_one(&[5.0]).unwrap();
    approx::assert_abs_diff_eq!(at_five.mean(), 5f64.sin(), epsilon = 0.1);
}
