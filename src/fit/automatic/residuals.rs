//! How well a posterior predicts each row without it. Every refinement's test reads this.

use crate::data::Dataset;
use crate::error::{Result, require_computed};
use crate::kernel::Variance;
use crate::numerics::statistics::{deviation, median};
use crate::posterior::{Component, Normals, Posterior};
use crate::solver::Covariance;

/// One row, on the transformed scale.
#[derive(Debug, Clone, Copy)]
pub struct Residual {
    pub value: f64,
    pub mean: f64,
    /// The noise includes what is known of it.
    pub variance: Variance,
}

impl Residual {
    pub fn error(&self) -> f64 {
        self.value - self.mean
    }

    pub fn total_variance(&self) -> f64 {
        (self.variance.signal + self.variance.noise).max(f64::MIN_POSITIVE)
    }

    pub fn standardized(&self) -> f64 {
        self.error() / self.total_variance().sqrt()
    }

    pub fn noise_share(&self) -> f64 {
        self.variance.noise / self.total_variance()
    }
}

/// A posterior of the trusted rows of some data, with the residuals of all.
pub struct Residuals {
    pub posterior: Posterior,
    /// The rows that it is conditioned on, and the others. Both are in order.
    pub trusted: Vec<usize>,
    pub excluded: Vec<usize>,
    /// For each row of the data, or empty if they are too few to leave one out.
    pub all: Vec<Residual>,
}

impl Residuals {
    pub fn new(posterior: Posterior, data: &Dataset, excluded: Vec<usize>) -> Self {
        let trusted = data.rows_except(excluded.iter().copied());
        let mut residuals = Self { posterior, trusted, excluded, all: Vec::new() };
        residuals.all = residuals.predict(data).unwrap_or_default();
        residuals
    }

    fn predict(&self, data: &Dataset) -> Result<Vec<Residual>> {
        let (transform, x) = (self.posterior.model.transform(), data.x.select_rows(&self.excluded));
        let mut normals = Normals::zeros(data.len(), 1, self.posterior.response());
        normals.place(self.trusted.iter().copied(), &self.posterior.leave_one_out()?);
        if !self.excluded.is_empty() {
            let mut others =
                self.posterior.predict(Component::Whole, (&x).into(), Covariance::Diagonal);
            for (variance, &row) in others.variances.iter_mut().zip(&self.excluded) {
                variance.noise += data.known_noise(row)
                    * transform.slope_at(transform.forward(data.y[row])).powi(2);
            }
            normals.place(self.excluded.iter().copied(), &others);
        }
        let residual = |row: usize| Residual {
            value: transform.forward(data.y[row]),
            mean: normals.means[(row, 0)],
            variance: normals.variances[row],
        };
        let all = Vec::from_iter((0..data.len()).map(residual));
        require_computed(
            "a residual",
            &Vec::from_iter(all.iter().map(|it| it.error() + it.total_variance())),
        )?;
        Ok(all)
    }

    pub fn of_trusted(&self) -> impl Iterator<Item = &Residual> + Clone {
        self.trusted.iter().filter_map(|&row| self.all.get(row))
    }

    /// The median variance of a trusted row, given the others.
    pub fn typical_variance(&self) -> f64 {
        median(self.of_trusted().map(|it| it.total_variance()).collect())
    }

    /// Whether the errors come from the gaps between the rows, and next to none from noise.
    pub fn are_noise_free(&self) -> bool {
        // The search cannot take the noise below 1e-10 of the variance.
        let least = 1e-8 * deviation(self.posterior.seen().y.as_slice()).powi(2);
        let share = |it: &Residual| if it.variance.noise <= least { 0.0 } else { it.noise_share() };
        median(self.of_trusted().map(share).collect()) < 0.05
    }
}
