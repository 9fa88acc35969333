//! The kernel, the mean and the observation together, with θ over all their hyperparameters.

use super::mean::Mean;
use super::observation::Observation;
use super::transform::FittedTransform;
use crate::data::{ColumnNames, Dataset};
use crate::error::{Error, Result};
use crate::kernel::{Group, Kernel, Points, Sum, Variance, expression, tiles};
use crate::numerics::threads::pieces;
use crate::parameter::Hyperparameter;

#[derive(Debug, Clone)]
pub struct Model {
    pub kernel: Box<dyn Kernel>,
    pub mean: Mean,
    pub observation: Observation,
}

impl Model {
    pub fn new(kernel: Box<dyn Kernel>, mean: Mean) -> Self {
        Self { kernel, mean, observation: Observation::default() }
    }

    pub fn with_kernel(&self, kernel: Box<dyn Kernel>) -> Self {
        Self { kernel, mean: self.mean, observation: self.observation.clone() }
    }

    /// The terms that a solver must factorise: all but the groups of basis functions.
    pub fn kernel_without_groups(&self) -> Box<dyn Kernel> {
        let terms = expression::terms(&*self.kernel).into_iter();
        Sum::new(terms.filter(|&term| Group::of(term).is_none())).into()
    }

    pub fn transform(&self) -> FittedTransform {
        self.observation.response.transform
    }

    /// The mean function on the transformed scale.
    pub fn transformed_mean(&self) -> Mean {
        match self.mean {
            Mean::Fixed(value) => Mean::Fixed(self.transform().forward(value)),
            other => other,
        }
    }

    /// Of this many columns, those whose numbers name a level or an output and measure nothing.
    pub fn label_columns(&self, columns: usize) -> Vec<usize> {
        let mut labels = expression::label_columns(&*self.kernel, columns);
        labels.extend(self.mean.output_column());
        labels.extend(self.observation.exposure);
        labels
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
        self.labels().into_iter().zip(columns).map(named).collect()
    }

    /// The model with another θ for its kernel.
    pub fn with_kernel_theta(&self, theta: &[f64]) -> Result<Self> {
        Ok(self.with_kernel(self.kernel.clone_with_theta(theta)?))
    }

    /// The prior variance of the function and of a new observation's noise at each point.
    pub fn variances_at(&self, points: Points<'_>) -> Vec<Variance> {
        self.variances_of(&*self.kernel, points)
    }

    /// The same for the kernel or a part of it.
    pub fn variances_of(&self, kernel: &dyn Kernel, points: Points<'_>) -> Vec<Variance> {
        let mut variances = tiles::diagonal(kernel, points);
        self.scale_noise(&mut variances, points);
        variances
    }

    /// Multiplies the noise at each point by the factor that the surface has there.
    fn scale_noise(&self, variances: &mut [Variance], points: Points<'_>) {
        let logarithms = self.observation.noise.iter().flat_map(|surface| surface.at(points));
        variances.iter_mut().zip(logarithms).for_each(|(v, logarithm)| v.noise *= logarithm.exp());
    }

    /// The same for rows of data, with their known noise.
    pub fn variances(&self, kernel: &dyn Kernel, data: &Dataset) -> Result<Vec<Variance>> {
        let mut entries = self.variances_of(kernel, (&*data.x).into());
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
    pub fn contract_variances(
        &self,
        kernel: &dyn Kernel,
        data: &Dataset,
        weights: &mut [Variance],
        sums: &mut [f64],
    ) {
        let points = Points::from(&*data.x);
        self.scale_noise(weights, points);
        for rows in pieces(0..data.len(), tiles::AREA) {
            kernel.contract_diagonal(points.rows(rows.clone()), &weights[rows], sums);
        }
    }

    /// Refuses rows without noise that have the same inputs and different targets.
    pub fn check_consistent(&self, data: &Dataset) -> Result<()> {
        // Extreme starting values are for the search to get away from, and not an error yet.
        let Ok(variances) = self.variances(&*self.kernel, data) else { return Ok(()) };
        let noise_free = (0..data.len()).filter(|&row| variances[row].noise == 0.0).collect();
        match data.repeats(noise_free).into_iter().find(|repeat| !repeat.is_copy) {
            Some(repeat) => Err(Error::Contradiction { first: repeat.first, second: repeat.row }),
            None => Ok(()),
        }
    }
}
