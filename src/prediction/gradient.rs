//! How a prediction changes with the query.

use nalgebra::{DMatrix, DVector};

use crate::error::{Result, require_computed, require_index};
use crate::kernel::Points;
use crate::model::{Distribution, Point};
use crate::numerics::matrix::column;
use crate::numerics::simd::add_scaled;
use crate::numerics::statistics::{deviation, spread_indices};
use crate::posterior::{Component, Posterior, Slopes};
use crate::solver::Covariance;

/// The gradients of a prediction with respect to the query, with an entry for each column of x.
///
/// If the model has several targets, the methods describe the first; [`target`](Self::target) picks
/// another.
#[derive(Debug, Clone, PartialEq)]
pub struct QueryGradient {
    targets: Vec<OfTarget>,
}

#[derive(Debug, Clone, PartialEq)]
struct OfTarget {
    mean: DVector<f64>,
    latent: DVector<f64>,
}

impl QueryGradient {
    pub(crate) fn new<'a>(
        parts: impl IntoIterator<Item = &'a Posterior>,
        point: &[f64],
    ) -> Result<Self> {
        let mut targets = Vec::new();
        for posterior in parts {
            let Slopes { means, latent_variance } = posterior.slopes(point);
            let response = posterior.response();
            let nonlinear = (!response.is_linear()).then(|| {
                let normals = posterior.predict(
                    Component::Whole,
                    Points::single(point),
                    Covariance::Diagonal,
                );
                (normals, PointSlopes::new(posterior, point))
            });
            for j in 0..means.ncols() {
                let (mean, signal) = (column(means.as_ref(), j), &latent_variance[..]);
                let [mean, latent] = match &nonlinear {
                    None => [
                        DVector::from_column_slice(mean),
                        DVector::from_column_slice(signal) * response.tails.variance(),
                    ],
                    Some((normals, slopes)) => {
                        let at = Distribution { response: &response, point: normals.point(0, j) };
                        let of = |value: fn(Distribution<'_>) -> f64| {
                            slopes.chain(at, mean, signal, value)
                        };
                        [of(|at| at.moments().mean), of(|at| at.latent_variance())]
                            .map(DVector::from_vec)
                    }
                };
                require_computed("the gradient of the mean", mean.as_slice())?;
                require_computed("the gradient of the variance", latent.as_slice())?;
                targets.push(OfTarget { mean, latent });
            }
        }
        Ok(Self { targets })
    }

    /// The gradient of the mean.
    #[must_use]
    pub fn mean(&self) -> &DVector<f64> {
        &self.targets[0].mean
    }

    /// The gradient of the latent variance.
    #[must_use]
    pub fn latent_variance(&self) -> &DVector<f64> {
        &self.targets[0].latent
    }

    /// The gradients for one target.
    ///
    /// # Errors
    /// If there is no such target.
    pub fn target(&self, target: usize) -> Result<Self> {
        require_index("target", target, self.targets.len())?;
        Ok(Self { targets: vec![self.targets[target].clone()] })
    }
}

/// How the noise, the exposure and the probability of a rare value change with the query, by central differences.
pub struct PointSlopes {
    noise: Vec<f64>,
    share: Vec<f64>,
    exposure: Vec<f64>,
}

impl PointSlopes {
    pub fn new(posterior: &Posterior, point: &[f64]) -> Self {
        /// Enough rows to tell the scale of a column.
        const SAMPLE: usize = 64;
        let (x, model) = (&posterior.data().x, &posterior.model);
        let (sample, labels) =
            (x.select_rows(&spread_indices(x.nrows(), SAMPLE)), model.label_columns(point.len()));
        let exposure =
            (0..point.len()).map(|j| f64::from(model.observation.exposure == Some(j))).collect();
        let mut slopes =
            Self { noise: vec![0.0; point.len()], share: vec![0.0; point.len()], exposure };
        for j in (0..point.len()).filter(|j| !labels.contains(j)) {
            let mut ends = DMatrix::from_fn(2, point.len(), |_, k| point[k]);
            let step = 1e-6 * deviation(sample.column(j).as_slice());
            (ends[(0, j)], ends[(1, j)]) = (point[j] - step, point[j] + step);
            let (width, points) = (ends[(1, j)] - ends[(0, j)], Points::from(&ends));
            let slope = |values: Vec<f64>| {
                if width > 0.0 && values.len() == 2 { (values[1] - values[0]) / width } else { 0.0 }
            };
            slopes.noise[j] = slope(model.variances_at(points).iter().map(|it| it.noise).collect());
            slopes.share[j] = slope(
                model.observation.circumstances_at(points).iter().map(|it| it.share).collect(),
            );
        }
        slopes
    }

    /// The gradient of a value of the distribution, given those of the mean and the variance of f.
    /// Its own derivatives are central differences.
    pub fn chain(
        &self,
        at: Distribution<'_>,
        location: &[f64],
        signal: &[f64],
        value: impl Fn(Distribution<'_>) -> f64,
    ) -> Vec<f64> {
        const STEP: f64 = 1e-5;
        let Point { variance, share, .. } = at.point;
        let unit = if at.response.transform.is_identity() && at.response.outcome.is_none() {
            at.point.location.abs() + variance.noise.sqrt()
        } else {
            1.0
        };
        let mut gradient = vec![0.0; location.len()];
        let mut add = |slopes: &[f64], step: f64, field: fn(&mut Point) -> &mut f64| {
            let [below, above] = [-step, step].map(|step| {
                let mut moved = at.point;
                *field(&mut moved) += step;
                value(at.at(moved))
            });
            if step > 0.0 {
                add_scaled(&mut gradient, (above - below) / (2.0 * step), slopes);
            }
        };
        add(location, STEP * unit.max(1e-100), |it| &mut it.location);
        add(signal, STEP * variance.signal, |it| &mut it.variance.signal);
        add(&self.noise, STEP * variance.noise, |it| &mut it.variance.noise);
        add(&self.share, STEP * share, |it| &mut it.share);
        add(&self.exposure, STEP * at.point.exposure, |it| &mut it.exposure);
        gradient
    }
}
