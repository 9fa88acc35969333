//! Kernels as a user would write them.

use gaussian_process::kernel::{Correlation, Hyperparameter, Kernel, Kind, Math, Profile};

/// k = variance / (1 + |a − b|²/length²), with a noise that doubles as a₀ passes 0.
/// It has only the pairwise methods.
#[derive(Clone, Debug)]
pub struct Pairwise([Hyperparameter; 3]);

impl Pairwise {
    pub fn new<P: Into<Hyperparameter>>(variance: P, length: P, noise: P) -> Self {
        Self([
            variance.into().named("variance", Kind::Variance),
            length.into().named("length", Kind::Length { column: None }),
            noise.into().named("noise", Kind::Noise),
        ])
    }

    fn squared_distance(&self, a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).map(|(a, b)| ((a - b) / self.0[1].value()).powi(2)).sum()
    }
}

impl Kernel for Pairwise {
    fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        self.0[0].value() / (1.0 + self.squared_distance(a, b))
    }

    fn derivatives(&self, a: &[f64], b: &[f64], out: &mut [f64]) {
        let (value, squared) = (self.value(a, b), self.squared_distance(a, b));
        out.copy_from_slice(&[value, 2.0 * value * squared / (1.0 + squared), 0.0]);
    }

    fn noise(&self, a: &[f64]) -> f64 {
        self.0[2].value() * if a[0] < 0.0 { 1.0 } else { 2.0 }
    }

    fn noise_derivatives(&self, a: &[f64], out: &mut [f64]) {
        out.copy_from_slice(&[0.0, 0.0, self.noise(a)]);
    }

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        self.0.iter().collect()
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        self.0.iter_mut().collect()
    }
}

/// k = (1 + r²)^−decay.
#[derive(Clone, Debug)]
pub struct Cauchy(Hyperparameter);

impl Cauchy {
    pub fn new(decay: impl Into<Hyperparameter>) -> Self {
        Self(decay.into().named("decay", Kind::Shape))
    }
}

impl Profile for Cauchy {
    fn at(&self, squared_distance: f64, _: Math) -> Correlation {
        let (base, decay) = (1.0 + squared_distance, self.0.value());
        let value = base.powf(-decay);
        let shape_derivative = -decay * base.ln() * value;
        Correlation { value, slope: -decay * value / base, shape_derivative }
    }

    fn shape(&self) -> Option<&Hyperparameter> {
        Some(&self.0)
    }

    fn shape_mut(&mut self) -> Option<&mut Hyperparameter> {
        Some(&mut self.0)
    }
}
