//! The diagonal of the covariance matrix, with known noise and jitter.

use std::cmp::Ordering;

use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Variance, tiles};

/// The next jitter to try after `jitter` failed. Both are shares of the mean signal variance.
pub fn more_jitter(jitter: f64) -> Option<f64> {
    [1e-12, 1e-10, 1e-8, 1e-6].into_iter().find(|&next| next > 1.5 * jitter)
}

#[derive(Debug, Clone)]
pub struct Diagonal {
    /// For each row; the noise includes the known noise and the jitter.
    pub entries: Vec<Variance>,
    /// The variance that was added to every row.
    pub jitter: f64,
}

impl Diagonal {
    /// With jitter of `share` times the mean signal variance.
    pub fn new(kernel: &dyn Kernel, data: &Dataset, share: f64) -> Result<Self> {
        let mut diagonal = Self::with_jitter(kernel, data, 0.0)?;
        if share > 0.0 {
            diagonal.jitter = share * diagonal.mean_signal();
            diagonal.entries.iter_mut().for_each(|entry| entry.noise += diagonal.jitter);
        }
        Ok(diagonal)
    }

    /// With this variance as jitter.
    pub fn with_jitter(kernel: &dyn Kernel, data: &Dataset, jitter: f64) -> Result<Self> {
        let mut entries = tiles::diagonal(kernel, (&data.x).into());
        for (row, entry) in entries.iter_mut().enumerate() {
            if !(entry.signal + entry.noise).is_finite() {
                return Err(Error::NotComputable { what: "the prior variance" });
            }
            if entry.signal < 0.0 || entry.noise < 0.0 {
                return Err(Error::NegativeVariance {
                    array: "the kernel's diagonal",
                    row,
                    value: entry.signal.min(entry.noise),
                });
            }
            entry.noise += data.known_noise(row) + jitter;
        }
        Ok(Self { entries, jitter })
    }

    /// Noise causes no rounding trouble, and one row can have vastly more than the others.
    fn mean_signal(&self) -> f64 {
        let share = 1.0 / self.entries.len() as f64;
        self.entries.iter().map(|entry| share * entry.signal).sum()
    }

    /// The jitter as a share of the mean signal variance.
    pub fn jitter_share(&self) -> f64 {
        if self.jitter == 0.0 { 0.0 } else { (self.jitter / self.mean_signal()).clamp(0.0, 1.0) }
    }

    pub fn has_exact_rows(&self) -> bool {
        self.entries.iter().any(|entry| entry.noise <= self.jitter)
    }

    /// Refuses rows without noise that have the same inputs and different targets.
    pub fn check_consistent(&self, data: &Dataset) -> Result<()> {
        let mut exact =
            Vec::from_iter((0..data.len()).filter(|&row| self.entries[row].noise <= self.jitter));
        if exact.len() < 2 {
            return Ok(());
        }
        let compare = |a: usize, b: usize| {
            data.x.row(a).iter().partial_cmp(data.x.row(b).iter()).unwrap_or(Ordering::Equal)
        };
        exact.sort_by(|&a, &b| compare(a, b));
        for pair in exact.windows(2).filter(|pair| compare(pair[0], pair[1]).is_eq()) {
            let (first, second) = (data.y.row(pair[0]), data.y.row(pair[1]));
            if first.iter().zip(&second).any(|(a, b)| (a - b).abs() > 1e-14 * a.abs()) {
                return Err(Error::Contradiction { first: pair[0], second: pair[1] });
            }
        }
        Ok(())
    }
}
