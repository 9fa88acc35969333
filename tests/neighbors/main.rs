//! The nearest-neighbour solver against the dense one, and the default fit on large data.

mod agreement;
mod awkward;
mod boundary;
#[path = "../model/compare.rs"]
mod compare;
mod default_fit;
mod draws;
mod holding;
mod labels;
#[path = "../model/pairwise.rs"]
mod pairwise;

use gaussian_process::kernel::{Constant, Kernel, Matern, White};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{Builder, GaussianProcessRegressor, Solver};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

struct Data {
    x: DMatrix<f64>,
    y: DVector<f64>,
}

fn uniform(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, _| random.random())
}

/// Waves of several lengths along the first two columns.
fn surface(x: &DMatrix<f64>) -> DVector<f64> {
    let wave = |i, f: f64| (f * x[(i, 0)] + f).sin() * (0.7 * f * x[(i, 1)]).cos() / f;
    DVector::from_fn(x.nrows(), |i, _| [3.0, 8.0, 20.0].map(|f| 3.0 * wave(i, f)).iter().sum())
}

/// The surface with noise of deviation 0.1.
fn observe(x: DMatrix<f64>) -> Data {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(x.nrows() as u64);
    Data { y: surface(&x).map(|f| f + 0.1 * random.sample::<f64, _>(StandardNormal)), x }
}

fn matern() -> Box<dyn Kernel> {
    (Constant::new(0.8) * Matern::ard(1.5, [0.25, 0.4]) + White::new(0.01)).into()
}

fn builder(kernel: &dyn Kernel, solver: Solver) -> Builder<'static> {
    GaussianProcessRegressor::builder(kernel).solver(solver)
}

/// With this many neighbours, and exactly.
fn both(kernel: &dyn Kernel, neighbors: usize, data: &Data) -> [GaussianProcessRegressor; 2] {
    [Solver::Neighbors(neighbors), Solver::Dense]
        .map(|solver| builder(kernel, solver).condition(&data.x, &data.y).unwrap())
}

fn rmse(a: &DVector<f64>, b: &DVector<f64>) -> f64 {
    (a - b).norm() / (a.len() as f64).sqrt()
}
