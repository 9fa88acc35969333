//! The kernel and the mean together, with θ over all their hyperparameters.

use std::iter;

use super::mean::Mean;
use crate::data::{ColumnNames, Dataset};
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Points, Variance, expression, free_entries, tiles};
use crate::numerics::threads::pieces;
use crate::parameter::Hyperparameter;

#[derive(Debug, Clone)]
pub struct Model {
    pub kernel: Box<dyn Kernel>,
    pub mean: Mean,
}

impl Model {
    pub fn new(kernel: Box<dyn Kernel>, mean: Mean) -> Self {
        Self { kernel, mean }
    }

    pub fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        self.kernel.hyperparameters()
    }

    /// Those in θ, in its order.
    pub fn free_mut(&mut self) -> impl Iterator<Item = &mut Hyperparameter> {
        self.kernel.hyperparameters_mut().into_iter().filter(|p| p.is_free())
    }

    pub fn free(&self) -> impl Iterator<Item = &Hyperparameter> {
        self.hyperparameters().into_iter().filter(|p| p.is_free())
    }

    /// A label for each hyperparameter, fixed ones included.
    pub fn labels(&self) -> Vec<String> {
        expression::labels(&*self.kernel)
    }

    /// The same with the name of its column in place of each index.
    pub fn labels_with(&self, names: &ColumnNames) -> Vec<String> {
        let columns = expression::columns(&*self.kernel, &Vec::from_iter(0..names.0.len()));
        let named =
            |(label, column): (String, Option<usize>)| match (label.rsplit_once('['), column) {
                (Some((stem, _)), Some(column)) => format!("{stem}[{}]", names.0[column]),
                _ => label,
            };
        self.labels()
            .into_iter()
            .zip(columns.into_iter().chain(iter::repeat(None)))
            .map(named)
            .collect()
    }

    pub fn theta_names(&self) -> Vec<String> {
        free_entries(&self.hyperparameters(), self.labels())
    }

    /// The model with another θ for its kernel.
    pub fn with_kernel_theta(&self, theta: &[f64]) -> Result<Self> {
        Ok(Self { kernel: self.kernel.clone_with_theta(theta)?, mean: self.mean })
    }

    /// The prior variance of the function and of a new observation's noise at each point.
    pub fn variances_at(&self, points: Points<'_>) -> Vec<Variance> {
        tiles::diagonal(&*self.kernel, points)
    }

    /// The same for rows of data, with their known noise.
    pub fn variances(&self, data: &Dataset) -> Result<Vec<Variance>> {
        let mut entries = self.variances_at((&*data.x).into());
        for (row, entry) in entries.iter_mut().enumerate() {
            if !(entry.signal + entry.noise).is_finite() {
                return Err(Error::NotComputable { what: "the prior variance" });
            }
            let value = entry.signal.min(entry.noise);
            if value < 0.0 {
                return Err(Error::NegativeVariance { array: "the kernel's diagonal", row, value });
            }
            entry.noise += data.known_noise(row);
        }
        Ok(entries)
    }

    /// Adds the weighted derivatives of those variances to each hyperparameter's sum.
    pub fn contract_variances(&self, data: &Dataset, weights: &[Variance], sums: &mut [f64]) {
        for rows in pieces(0..data.len(), tiles::AREA) {
            let points = Points::from(&*data.x).rows(rows.clone());
            self.kernel.contract_diagonal(points, &weights[rows], sums);
        }
    }

    /// Refuses rows without noise that have the same inputs and different targets.
    pub fn check_consistent(&self, data: &Dataset) -> Result<()> {
        // Extreme starting values are for the search to get away from, and not an error yet.
        let Ok(variances) = self.variances(data) else { return Ok(()) };
        let noise_free = (0..data.len()).filter(|&row| variances[row].noise == 0.0).collect();
        match data.repeats(noise_free).into_iter().find(|repeat| !repeat.is_copy) {
            Some(repeat) => Err(Error::Contradiction { first: repeat.first, second: repeat.row }),
            None => Ok(()),
        }
    }
}
