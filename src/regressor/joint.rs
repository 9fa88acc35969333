//! The joint distribution of a set of points, and draws from it.

use std::f64::consts::TAU;

use faer::Mat;
use faer::reborrow::ReborrowMut;
use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, StandardNormal};

use super::GaussianProcessRegressor;
use super::predict::{Part, not_negative};
use super::prediction::PerTarget;
use super::scores::observed;
use crate::data::{AsRows, column, matrix, require_filled};
use crate::error::{Error, Result, require_computed};
use crate::kernel::{Kernel, Points, expression, tiles};
use crate::numerics::matrix::{add_product, mirror_lower, view, view_mut};
use crate::numerics::pivoted::{Candidate, Pivoted, ROUNDING};
use crate::numerics::threads::{Threads, column_bands, row_bands};
use crate::numerics::{cholesky, triangular};
use crate::solver::{Covariance, MemoryLimit};

/// A multivariate normal distribution over some points.
///
/// If the model has several targets, the methods describe the first; [`target`](Self::target) picks
/// another.
#[derive(Debug, Clone, PartialEq)]
pub struct JointPrediction {
    means: PerTarget,
    latent: DMatrix<f64>,
    noise: DVector<f64>,
    /// The prior variances, which set the size of the rounding error in `latent`.
    prior: DVector<f64>,
    limit: MemoryLimit,
}

impl GaussianProcessRegressor {
    /// The joint posterior at the rows of `x`.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict), or if the covariance would exceed the memory limit.
    pub fn predict_joint(&self, x: &(impl AsRows + ?Sized)) -> Result<JointPrediction> {
        self.joint_posterior(&self.queries(x)?)
    }

    /// The prior at the rows of `x`: the fitted kernel around the estimated mean function.
    ///
    /// # Errors
    /// As for [`predict_joint`](Self::predict_joint).
    pub fn prior(&self, x: &(impl AsRows + ?Sized)) -> Result<JointPrediction> {
        let x = self.queries(x)?;
        let means = self.predict_part(Part::mean_function(), &x, Covariance::None)?.means;
        JointPrediction::new(self.kernel(), &x, means, None, self.plan.memory_limit)
    }

    fn joint_posterior(&self, x: &DMatrix<f64>) -> Result<JointPrediction> {
        let (queries, support) = (x.nrows() as f64, self.support() as f64);
        self.plan
            .memory_limit
            .allow("the covariance of this many queries", queries * (2.0 * queries + support))?;
        let threads = Threads::for_flops(queries * support * (queries + support));
        let shift = threads.enter(|| self.shift(self.whole(), x.into(), Covariance::Joint));
        JointPrediction::new(
            self.kernel(),
            x,
            self.per_target(&shift.means),
            Some(shift.reduction),
            self.plan.memory_limit,
        )
    }
}

impl JointPrediction {
    /// The prior of a kernel at the rows of `x`, with mean zero. It needs no data.
    ///
    /// # Errors
    /// If the kernel or `x` is invalid, or the covariance would exceed the default memory limit.
    pub fn prior(kernel: &dyn Kernel, x: &(impl AsRows + ?Sized)) -> Result<Self> {
        let x = matrix("x", x)?;
        require_filled("x", &x)?;
        expression::validate(kernel, x.ncols())?;
        let means = PerTarget { vectors: vec![DVector::zeros(x.nrows())], scales: vec![1.0] };
        Self::new(kernel, &x, means, None, MemoryLimit::default())
    }

    fn new(
        kernel: &dyn Kernel,
        x: &DMatrix<f64>,
        means: PerTarget,
        reduction: Option<Mat<f64>>,
        limit: MemoryLimit,
    ) -> Result<Self> {
        let (count, points) = (x.nrows(), Points::from(x));
        limit.allow("the covariance of this many queries", 2.0 * (count as f64).powi(2))?;
        let mut latent = DMatrix::from_vec(count, count, vec![0.0; count * count]);
        Threads::for_flops(100.0 * latent.len() as f64).map(
            column_bands(view_mut(&mut latent), 32),
            |band| {
                let (first, columns) = (band.range.start, band.range);
                let mut entries = band.entries.get_mut(first.., ..);
                tiles::fill_matrix(
                    kernel,
                    points.rows(first..count),
                    points.rows(columns.clone()),
                    0.0,
                    entries.rb_mut(),
                );
                if let Some(reduction) = &reduction {
                    entries -= reduction.get(first.., columns);
                }
            },
        );
        mirror_lower(view_mut(&mut latent));
        latent.set_diagonal(&latent.map_diagonal(not_negative));
        let variances = tiles::diagonal(kernel, points);
        let noise = DVector::from_iterator(count, variances.iter().map(|v| not_negative(v.noise)));
        let prior = DVector::from_iterator(count, variances.iter().map(|v| not_negative(v.signal)));
        Self { means, latent, noise, prior, limit }.checked()
    }

    fn checked(self) -> Result<Self> {
        self.means.check("the predicted mean")?;
        require_computed("the predicted covariance", self.latent.as_slice())?;
        require_computed(
            "the predicted variance",
            (self.latent.diagonal() + &self.noise).as_slice(),
        )?;
        Ok(self)
    }

    /// The mean.
    #[must_use]
    pub fn mean(&self) -> &DVector<f64> {
        &self.means.vectors[0]
    }

    /// The covariance of the function's values.
    #[must_use]
    pub fn latent_covariance(&self) -> &DMatrix<f64> {
        &self.latent
    }

    /// The covariance of one new observation at each point. Their noise is independent, even where
    /// points repeat.
    #[must_use]
    pub fn observation_covariance(&self) -> DMatrix<f64> {
        let mut covariance = self.latent.clone();
        covariance.set_diagonal(&(self.latent.diagonal() + &self.noise));
        covariance
    }

    /// The distribution of one target.
    ///
    /// # Errors
    /// If there is no such target.
    pub fn target(&self, target: usize) -> Result<Self> {
        let (means, factor) = self.means.only(target)?;
        Self {
            means,
            latent: &self.latent * factor,
            noise: &self.noise * factor,
            prior: &self.prior * factor,
            limit: self.limit,
        }
        .checked()
    }

    /// `count` draws of the function, one in each column. The same seed gives the same draws.
    ///
    /// # Errors
    /// If they would exceed the memory limit.
    pub fn draws(&self, count: usize, seed: u64) -> Result<DMatrix<f64>> {
        self.draw(&self.latent, count, seed)
    }

    /// `count` draws of new observations, noise included, one in each column.
    ///
    /// # Errors
    /// If they would exceed the memory limit.
    pub fn observation_draws(&self, count: usize, seed: u64) -> Result<DMatrix<f64>> {
        self.draw(&self.observation_covariance(), count, seed)
    }

    /// The joint log density of one observation at each point.
    ///
    /// # Errors
    /// Unless `y` has one finite value for each point, or if the observations' covariance is singular.
    pub fn log_density(&self, y: &(impl AsRows + ?Sized)) -> Result<f64> {
        let errors = observed(self.noise.len(), y)? - self.mean();
        let root = self.root(&self.observation_covariance()).ok_or(Error::NoDensity)?;
        let mut errors = Mat::from_fn(errors.len(), 1, |i, _| errors[i]);
        triangular::forward(root.as_ref(), errors.as_mut());
        let density = -0.5
            * (errors.squared_norm_l2()
                + cholesky::log_determinant(root.as_ref())
                + errors.nrows() as f64 * TAU.ln());
        require_computed("the log density", &[density])?;
        Ok(density)
    }

    fn rounding(&self, covariance: &DMatrix<f64>) -> Vec<f64> {
        (0..self.prior.len()).map(|i| ROUNDING * self.prior[i].max(covariance[(i, i)])).collect()
    }

    /// The Cholesky factor, unless the covariance is singular.
    fn root(&self, covariance: &DMatrix<f64>) -> Option<Mat<f64>> {
        let mut root = view(covariance).to_owned();
        let threads = Threads::for_flops((root.nrows() as f64).powi(3));
        threads
            .enter(|| cholesky::factorize(root.as_mut(), &self.rounding(covariance), threads))
            .ok()?;
        (1..root.ncols()).for_each(|j| root.get_mut(..j, j).fill(0.0));
        Some(root)
    }

    /// A factor with as many columns as the covariance has directions above rounding error.
    fn singular_root(&self, covariance: &DMatrix<f64>) -> Mat<f64> {
        let floors = self.rounding(covariance).into_iter().enumerate();
        let candidates = Vec::from_iter(floors.map(|(i, floor)| Candidate {
            variance: covariance[(i, i)],
            floor,
            weight: 1.0,
        }));
        let mut pivoted = Pivoted::new(&candidates);
        pivoted.grow(usize::MAX, |j, out| out.copy_from_slice(column(covariance, j)));
        pivoted.factor().to_owned()
    }

    fn draw(&self, covariance: &DMatrix<f64>, count: usize, seed: u64) -> Result<DMatrix<f64>> {
        let points = covariance.nrows();
        self.limit.allow("this many draws", 2.0 * points.max(1) as f64 * count as f64)?;
        let root = self.root(covariance).unwrap_or_else(|| self.singular_root(covariance));
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let normals =
            DMatrix::from_fn(root.ncols(), count, |_, _| StandardNormal.sample(&mut random));
        let mut draws = DMatrix::from_fn(points, count, |i, _| self.mean()[i]);
        let threads = Threads::for_flops(2.0 * points as f64 * normals.len() as f64);
        threads.map(row_bands(view_mut(&mut draws), 96), |band| {
            add_product(band.entries, 1.0, root.get(band.range, ..), view(&normals));
        });
        require_computed("a draw", draws.as_slice())?;
        Ok(draws)
    }
}
