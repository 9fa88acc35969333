//! How well a posterior predicts each row without it. Every test of the noise reads this.

use crate::error::{Result, require_computed};
use crate::kernel::Variance;
use crate::numerics::statistics::{deviation, median};
use crate::posterior::{Normals, Posterior};

/// Noise below this share of the variance of y is near its lower bound, and so stands for none.
const NEGLIGIBLE_NOISE: f64 = 1e-8;
/// Noise below this share of a row's leave-one-out variance hardly shows in its error.
const NEGLIGIBLE_SHARE: f64 = 0.05;

/// One row, on the transformed scale.
#[derive(Debug, Clone, Copy)]
pub struct Residual {
    pub value: f64,
    pub mean: f64,
    /// The noise includes what is known of it.
    pub variance: Variance,
}

impl Residual {
    /// Of these rows, as the posterior would predict them if they were new.
    pub fn of_rows(posterior: &Posterior, rows: &[usize]) -> Result<Vec<Self>> {
        Self::from(posterior, &posterior.predict_left_out(rows)?, rows.iter().copied())
    }

    /// Of the rows of each group in turn, as the posterior would predict them without the group.
    pub fn of_groups(posterior: &Posterior, groups: &[Vec<usize>]) -> Result<Vec<Self>> {
        let all =
            Self::from(posterior, &posterior.leave_groups_out(groups)?, 0..posterior.data().len())?;
        Ok(groups.iter().flatten().map(|&row| all[row]).collect())
    }

    /// `normals` predict these rows.
    fn from(
        posterior: &Posterior,
        normals: &Normals,
        rows: impl Iterator<Item = usize>,
    ) -> Result<Vec<Self>> {
        let all = Vec::from_iter(rows.enumerate().map(|(i, row)| Self {
            value: posterior.model.transform().forward(posterior.data().y[row]),
            mean: normals.means[(i, 0)],
            variance: normals.variances[i],
        }));
        require_computed(
            "a residual",
            &Vec::from_iter(all.iter().map(|it| it.error() + it.total_variance())),
        )?;
        Ok(all)
    }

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

pub struct Residuals {
    /// The rows that are not discounted, in order.
    pub trusted: Vec<usize>,
    /// For each row of the data, trusted or not.
    pub all: Vec<Residual>,
}

impl Residuals {
    pub fn new(posterior: &Posterior) -> Result<Self> {
        let data = posterior.data();
        let all = Residual::from(posterior, &posterior.leave_one_out()?, 0..data.len())?;
        Ok(Self { trusted: data.rows_except(data.discounted_rows()), all })
    }

    pub fn of_trusted(&self) -> impl Iterator<Item = &Residual> + Clone {
        self.trusted.iter().map(|&row| &self.all[row])
    }

    /// The median variance of a trusted row, given the others.
    pub fn typical_variance(&self) -> f64 {
        median(self.of_trusted().map(|it| it.total_variance()).collect())
    }

    /// Whether the errors of these rows come from the gaps between rows, and next to none from noise.
    pub fn are_noise_free(&self, rows: &[usize]) -> bool {
        let rows = rows.iter().map(|&row| &self.all[row]);
        let spread = deviation(&Vec::from_iter(rows.clone().map(|it| it.value)));
        let least = NEGLIGIBLE_NOISE * spread * spread;
        let share = |it: &Residual| if it.variance.noise <= least { 0.0 } else { it.noise_share() };
        median(rows.map(share).collect()) < NEGLIGIBLE_SHARE
    }
}
