//! How well a posterior predicts each row without it. Every refinement's test reads this.

use crate::data::Dataset;
use crate::error::{Result, require_computed};
use crate::kernel::Variance;
use crate::numerics::statistics::{deviation, median};
use crate::posterior::{Component, Normals, Posterior};
use crate::solver::Covariance;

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
    /// The rows that the posterior is conditioned on, in order.
    pub trusted: Vec<usize>,
    /// For each row of the data, trusted or not.
    pub all: Vec<Residual>,
}

impl Residuals {
    /// The posterior is that of `data` without the excluded rows.
    pub fn new(posterior: &Posterior, data: &Dataset, excluded: &[usize]) -> Result<Self> {
        let transform = posterior.model.transform();
        let trusted = data.rows_except(excluded.iter().copied());
        let mut normals = Normals::zeros(data.len(), 1, posterior.response());
        normals.place(trusted.iter().copied(), &posterior.leave_one_out()?);
        if !excluded.is_empty() {
            let x = data.x.select_rows(excluded);
            let mut others = posterior.predict(Component::Whole, (&x).into(), Covariance::Diagonal);
            for (variance, &row) in others.variances.iter_mut().zip(excluded) {
                variance.noise +=
                    transform.variance_at(transform.forward(data.y[row]), data.known_noise(row));
            }
            normals.place(excluded.iter().copied(), &others);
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
        Ok(Self { trusted, all })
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
