//! A user's kernel that has nothing but the required methods.

use gaussian_process::kernel::{Hyperparameter, Kernel, Kind};

/// k = exp(−r²/ℓ²)
#[derive(Clone, Debug)]
pub struct Bell {
    width: Hyperparameter,
}

impl Bell {
    pub fn new(width: impl Into<Hyperparameter>) -> Self {
        Self { width: width.into().named("width", Kind::Length { column: None }) }
    }

    fn exponent(&self, a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).map(|(a, b)| ((a - b) / self.width.value()).powi(2)).sum()
    }
}

impl Kernel for Bell {
    fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        (-self.exponent(a, b)).exp()
    }

    fn derivatives(&self, a: &[f64], b: &[f64], out: &mut [f64]) {
        out[0] = 2.0 * self.exponent(a, b) * self.value(a, b);
    }

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        vec![&self.width]
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        vec![&mut self.width]
    }
}
