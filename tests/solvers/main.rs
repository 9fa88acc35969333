//! The default solver against the dense one, the sparse bounds, and the limits.

mod agreement;
mod limits;
mod memory;
mod queries;
mod ranks;
mod sparse;

use gaussian_process::nalgebra::{DMatrix, DVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

struct Data {
    x: DMatrix<f64>,
    y: DVector<f64>,
}

/// A sum of sines at random points of [0, 10]ᵈ, with noise of this deviation.
fn waves(rows: usize, columns: usize, deviation: f64, seed: u64) -> Data {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let x = DMatrix::from_fn(rows, columns, |_, _| random.random_range(0.0..10.0));
    let y = DVector::from_fn(rows, |i, _| {
        x.row(i).map(f64::sin).sum() + deviation * random.sample::<f64, _>(StandardNormal)
    });
    Data { x, y }
}
