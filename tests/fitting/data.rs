//! Data sets and models that several tests use.

use gaussian_process::kernel::{Constant, Kernel, Rbf, Sum, White};
use gaussian_process::{Builder, GaussianProcessRegressor, Mean};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// Values between 0 and `end`, in no order.
    pub fn uniform(&mut self, count: usize, end: f64) -> Vec<f64> {
        (0..count).map(|_| end * self.0.random::<f64>()).collect()
    }

    /// Points of the unit cube.
    pub fn points(&mut self, count: usize, columns: usize) -> Vec<Vec<f64>> {
        (0..count).map(|_| self.uniform(columns, 1.0)).collect()
    }

    /// `f` at each of `x`, plus normal noise of this deviation.
    pub fn observe<X>(&mut self, x: &[X], deviation: f64, f: impl Fn(&X) -> f64) -> Vec<f64> {
        x.iter().map(|x| f(x) + deviation * self.0.sample::<f64, _>(StandardNormal)).collect()
    }
}

pub fn map<X, Y>(x: &[X], f: impl Fn(&X) -> Y) -> Vec<Y> {
    x.iter().map(f).collect()
}

/// xᵢ = i · step.
pub fn grid(count: u32, step: f64) -> Vec<f64> {
    (0..count).map(|i| f64::from(i) * step).collect()
}

/// yᵢ = sin xᵢ + 0.1 sin i², on a grid.
pub fn rough_sine(count: u32, step: f64) -> (Vec<f64>, Vec<f64>) {
    let x = grid(count, step);
    let y = x.iter().zip(0..).map(|(x, i)| x.sin() + 0.1 * f64::from(i * i).sin()).collect();
    (x, y)
}

pub fn short_sine() -> (Vec<f64>, Vec<f64>) {
    rough_sine(30, 1.0 / 3.0)
}

pub fn long_sine() -> (Vec<f64>, Vec<f64>) {
    rough_sine(100, 10.0 / 99.0)
}

/// A smooth function of the first two columns.
pub fn surface(point: &[f64]) -> f64 {
    (5.0 * point[0]).sin() + (3.0 * point[1]).cos()
}

/// Constant × RBF + White, with every value 1.
pub fn plain_kernel() -> Sum {
    Constant::new(1.0) * Rbf::new(1.0) + White::new(1.0)
}

pub fn zero_mean<'a>(kernel: impl Into<Box<dyn Kernel>>) -> Builder<'a> {
    GaussianProcessRegressor::builder(kernel).mean(Mean::Zero)
}

/// xᵢ = i · step and f(xᵢ, eᵢ), for i from 1, where eᵢ = √2 sin i² stands for noise of variance 1.
pub fn series(count: u32, step: f64, f: impl Fn(f64, f64) -> f64) -> (Vec<f64>, Vec<f64>) {
    let row = |i: f64| (i * step, f(i * step, 2f64.sqrt() * (i * i).sin()));
    (1..=count).map(|i| row(f64::from(i))).unzip()
}

/// The root mean square difference.
pub fn rmse<'a>(found: impl IntoIterator<Item = &'a f64>, expected: &[f64]) -> f64 {
    let squares: f64 = found.into_iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (squares / expected.len() as f64).sqrt()
}
