//! Prediction from the cached factor (Rasmussen and Williams, eq. 2.41 and 2.42).

use faer::Mat;
use faer::reborrow::ReborrowMut;
use nalgebra::DMatrix;

use super::basis::{Component, UnseenLevel};
use super::conditioned::Posterior;
use super::estimate::Estimate;
use crate::error::Result;
use crate::kernel::{Kernel, Points, Variance, tiles};
use crate::memory::MemoryLimit;
use crate::model::{Circumstances, Model, Point, Response};
use crate::numerics::matrix::{add_product, column, column_mut, mirror_lower, view_mut};
use crate::numerics::threads::{Threads, column_bands, pieces};
use crate::numerics::triangular::forward_rows;
use crate::solver::{Covariance, MARGIN, Projection, QUERY_BLOCK, Signal};

/// Enough blocks of queries to share among many threads, and few enough that their memory is reused.
const BLOCKS_AT_A_TIME: usize = 256;

impl Component {
    fn signal(self) -> Option<Signal> {
        match self {
            Self::Whole => Some(Signal::Whole),
            Self::MeanFunction => None,
            Self::Term(index) | Self::Terms { first: index, .. } => Some(Signal::Term(index)),
        }
    }
}

/// A normal distribution at each of some points, for targets that share their variances.
pub struct Normals {
    /// A column for each target.
    pub means: Mat<f64>,
    /// Of the function, and of an observation's noise. Empty if only the means were asked for.
    pub variances: Vec<Variance>,
    /// Empty if the response has neither rare values nor exposures.
    pub circumstances: Vec<Circumstances>,
    pub response: Response,
}

/// The same with the covariances between the points.
pub struct JointNormal {
    pub means: Mat<f64>,
    pub covariance: DMatrix<f64>,
    /// The prior variances, and the noise.
    pub prior: Vec<Variance>,
    /// Empty if the response has neither rare values nor exposures.
    pub circumstances: Vec<Circumstances>,
    pub response: Response,
}

/// The posterior at some queries, before the prior covariance comes in.
pub(super) struct Conditional {
    pub means: Mat<f64>,
    /// What to take from the prior covariance.
    reduction: Mat<f64>,
    /// F, where FFᵀ is what the uncertainty of the basis's coefficients adds to the covariance.
    pub of_mean: Mat<f64>,
}

/// Rounding can take a tiny variance below its floor. NaN stays, to be reported.
pub(super) fn at_least(floor: f64, variance: f64) -> f64 {
    if variance < floor { floor } else { variance }
}

impl Normals {
    /// Point i of a target.
    pub fn point(&self, i: usize, target: usize) -> Point {
        Point::new(self.means[(i, target)], self.variances[i], self.circumstances.get(i))
    }

    pub fn zeros(points: usize, targets: usize, response: Response) -> Self {
        Self {
            means: Mat::zeros(points, targets),
            variances: vec![Variance::default(); points],
            circumstances: Vec::new(),
            response,
        }
    }

    /// Copies the points of `part` to these positions.
    pub fn place(&mut self, positions: impl Iterator<Item = usize> + Clone, part: &Self) {
        for j in 0..part.means.ncols() {
            let (to, from) = (column_mut(self.means.as_mut(), j), column(part.means.as_ref(), j));
            positions.clone().zip(from).for_each(|(position, &mean)| to[position] = mean);
        }
        positions.zip(&part.variances).for_each(|(position, &v)| self.variances[position] = v);
    }
}

impl JointNormal {
    /// A model's covariance around these means.
    pub fn prior(
        model: &Model,
        x: &DMatrix<f64>,
        means: Mat<f64>,
        limit: MemoryLimit,
    ) -> Result<Self> {
        limit.allow("the covariance of this many queries", 2.0 * (x.nrows() as f64).powi(2))?;
        let given = Conditional { means, reduction: Mat::new(), of_mean: Mat::new() };
        Ok(Self::reduced(model, &*model.kernel, x, given, 0.0))
    }

    /// `kernel` is the part of the model's that is in K.
    fn reduced(
        model: &Model,
        kernel: &dyn Kernel,
        x: &DMatrix<f64>,
        given: Conditional,
        floor: f64,
    ) -> Self {
        let (count, points) = (x.nrows(), Points::from(x));
        let mut covariance = DMatrix::from_vec(count, count, vec![0.0; count * count]);
        let threads = Threads::for_flops(100.0 * covariance.len() as f64);
        threads.map(column_bands(view_mut(&mut covariance), 32), |band| {
            let (first, columns) = (band.range.start, band.range);
            let mut entries = band.entries.get_mut(first.., ..);
            let (a, b) = (points.rows(first..count), points.rows(columns.clone()));
            tiles::fill_matrix(kernel, a, b, 0.0, entries.rb_mut());
            if given.reduction.ncols() > 0 {
                entries -= given.reduction.get(first.., columns);
            }
        });
        mirror_lower(view_mut(&mut covariance));
        let mut prior = model.variances_of(kernel, points);
        for (i, prior) in prior.iter_mut().enumerate() {
            *prior =
                Variance { signal: at_least(0.0, prior.signal), noise: at_least(0.0, prior.noise) };
            covariance[(i, i)] = at_least(floor * prior.signal, covariance[(i, i)]);
        }
        Self {
            means: given.means,
            covariance,
            prior,
            circumstances: model.observation.circumstances_at(points),
            response: model.observation.response,
        }
    }
}

impl Posterior {
    /// In blocks, so that memory does not grow with the number of queries times n.
    pub fn predict(
        &self,
        component: Component,
        queries: Points<'_>,
        wanted: Covariance,
    ) -> Normals {
        let block = |rows| {
            let queries = queries.rows(rows);
            let projection = self.project(component, queries, wanted);
            self.normals(projection, &self.factorization().estimate, component, queries, wanted)
        };
        if queries.len() <= QUERY_BLOCK {
            return block(0..queries.len());
        }
        let flops = self.query_flops(wanted);
        let threads = Threads::for_flops(queries.len() as f64 * flops)
            .within(self.backend.limit, (self.support() * QUERY_BLOCK) as f64);
        let mut normals = Normals::zeros(queries.len(), self.targets(), self.response());
        for round in pieces(0..queries.len(), BLOCKS_AT_A_TIME * QUERY_BLOCK) {
            let blocks = threads.map(pieces(round.clone(), QUERY_BLOCK), block);
            pieces(round, QUERY_BLOCK)
                .zip(&blocks)
                .for_each(|(rows, block)| normals.place(rows, block));
            normals.response = blocks[0].response;
            normals.circumstances.extend(blocks.iter().flat_map(|block| &block.circumstances));
        }
        normals
    }

    pub fn predict_joint(&self, x: &DMatrix<f64>) -> Result<JointNormal> {
        let (queries, support) = (x.nrows() as f64, self.support() as f64);
        let values = queries * (2.0 * queries + support) + self.values_of_groups(x.nrows());
        self.backend.limit.allow("the covariance of this many queries", values)?;
        let estimate = &self.factorization().estimate;
        let given = Threads::for_flops(queries * support * (queries + support)).enter(|| {
            let projection = self.project(Component::Whole, x.into(), Covariance::Full);
            self.conditional(projection, estimate, Component::Whole, x.into(), Covariance::Full)
        });
        Ok(JointNormal::reduced(&self.model, self.system().kernel, x, given, self.variance_floor()))
    }

    /// The fitted kernel around the estimated mean function.
    pub fn prior(&self, x: &DMatrix<f64>) -> Result<JointNormal> {
        let means = self.predict(Component::MeanFunction, x.into(), Covariance::None).means;
        JointNormal::prior(&self.model, x, means, self.backend.limit)
    }

    /// Whether thousands of predictions take well under a second, as with 2,000 dense rows.
    pub fn predicts_quickly(&self, wanted: Covariance) -> bool {
        self.query_flops(wanted) <= 4.5e6
    }

    fn query_flops(&self, wanted: Covariance) -> f64 {
        let functions = self.factorization().split.functions(&self.problem.trend.groups);
        let of_groups = functions as f64 * (2 * self.support() + functions) as f64;
        self.factor().query_flops(&self.system(), wanted) + of_groups
    }

    pub(super) fn support(&self) -> usize {
        self.factor().support(&self.system())
    }

    fn project(&self, component: Component, queries: Points<'_>, wanted: Covariance) -> Projection {
        let system = self.system();
        // The rows say nothing about a term that is only noise.
        let has_signal = |&signal: &Signal| {
            signal == Signal::Whole || system.kernel_of(signal).uniform_value() != Some(0.0)
        };
        match component.signal().filter(has_signal) {
            Some(signal) => self.factor().project(&system, signal, queries, wanted),
            None => Projection::zeros(queries.len(), system.columns.ncols(), wanted),
        }
    }

    /// The least posterior variance, as a share of the prior one. It covers the rounding error of
    /// the subtraction, and that of the mean: ε‖α‖, where ‖α‖² ≤ rᵀK⁻¹r over the least eigenvalue.
    pub(super) fn variance_floor(&self) -> f64 {
        let Variance { signal, noise } = self.factorization().diagonal.entries[0];
        let forms = self.factorization().estimate.quadratic_forms.iter().copied();
        let of_mean = f64::EPSILON * forms.fold(0.0, f64::max) / (noise / signal).max(MARGIN);
        (f64::EPSILON * of_mean.max(1.0)).min(1.0)
    }

    /// The prediction from any of the rows, given their projection and their estimate of the mean.
    pub(super) fn normals(
        &self,
        projection: Projection,
        estimate: &Estimate,
        component: Component,
        queries: Points<'_>,
        wanted: Covariance,
    ) -> Normals {
        let given = self.conditional(projection, estimate, component, queries, wanted);
        // The parts of a sum add up only on the transformed scale.
        let response = match component {
            Component::Whole => self.response(),
            _ => Response { tails: self.response().tails, ..Response::default() },
        };
        if wanted == Covariance::None {
            return Normals { means: given.means, ..Normals::zeros(0, 0, response) };
        }
        let mut variances = match component.signal() {
            Some(signal) => self.model.variances_of(self.system().kernel_of(signal), queries),
            None => vec![Variance::default(); queries.len()],
        };
        let floor = self.variance_floor();
        for (i, v) in variances.iter_mut().enumerate() {
            let signal = at_least(floor * v.signal.abs(), v.signal - given.reduction[(i, 0)]);
            *v = Variance { signal, noise: at_least(0.0, v.noise) };
        }
        let circumstances = if response.is_linear() {
            Vec::new()
        } else {
            self.model.observation.circumstances_at(queries)
        };
        Normals { means: given.means, variances, circumstances, response }
    }

    pub(super) fn conditional(
        &self,
        Projection { mut weighted, mut reduction }: Projection,
        estimate: &Estimate,
        component: Component,
        queries: Points<'_>,
        wanted: Covariance,
    ) -> Conditional {
        let trend = &self.problem.trend;
        // HᵀK⁻¹k − h is −R of Rasmussen and Williams, eq. 2.41. It carries the uncertainty of β.
        let (mut means, mut leftover) = weighted.split_at_col_mut(trend.targets());
        if self.basis_functions() > 0 {
            add_product(means.as_mut(), -1.0, leftover.as_ref(), estimate.beta.as_ref());
            let basis = self.basis_at(component, queries);
            add_product(means.as_mut(), 1.0, basis.as_ref(), estimate.coefficients.as_ref());
            leftover -= basis;
        }
        if component.includes(Component::MeanFunction) {
            for (j, offset) in trend.offsets.iter().enumerate() {
                column_mut(means.as_mut(), j).iter_mut().for_each(|mean| *mean += offset);
            }
        }
        if wanted != Covariance::None && self.basis_functions() > 0 {
            forward_rows(estimate.root.as_ref(), leftover.as_mut());
            wanted.add_squares(reduction.as_mut(), -1.0, leftover.as_ref());
            for UnseenLevel { queries, variance } in self.unseen_levels(component, queries) {
                for (place, &i) in queries.iter().enumerate() {
                    let columns =
                        if wanted == Covariance::Full { &queries[..=place] } else { &[0] };
                    columns.iter().for_each(|&j| reduction[(i, j)] -= variance);
                }
            }
        }
        let of_mean = if wanted == Covariance::None { Mat::new() } else { leftover.to_owned() };
        weighted.truncate(queries.len(), trend.targets());
        Conditional { means: weighted, reduction, of_mean }
    }
}
