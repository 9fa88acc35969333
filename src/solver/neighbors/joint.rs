//! The errors of many predictions together, without their covariance matrix.
//!
//! The queries get an order too. The error at each is a weighted sum of those at its nearest earlier
//! queries, plus an independent part; both come from the posterior given its neighbouring rows.

use faer::{Mat, MatMut};
use nalgebra::DMatrix;

use super::finder::Finder;
use super::index::{Index, scattered, select};
use super::predictor::{Given, Neighborhood, Predictor};
use crate::kernel::{Points, tiles};
use crate::numerics::matrix::{add_lower_product, column, column_mut};
use crate::numerics::threads::{Threads, row_bands};
use crate::numerics::{cholesky, simd, triangular};
use crate::solver::factor::{Normal, Sampler};
use crate::solver::jitter::{LEAST_SHARE, SINGULAR, with_least_jitter};
use crate::solver::projection::Projection;

/// The earlier errors count as known to this share of their variance. Were they exact, a smooth
/// kernel would give them weights so large that the approximation's own errors grew at each step.
const NUGGET: f64 = 1e-6;

pub struct QueryConditionals {
    /// Of each query alone.
    projection: Projection,
    order: Vec<u32>,
    steps: Vec<Step>,
}

/// One query's error, given the earlier ones.
struct Step {
    earlier: Vec<u32>,
    weights: Vec<f64>,
    deviation: f64,
}

impl QueryConditionals {
    pub fn new(predictor: Predictor<'_>, queries: Points<'_>) -> Self {
        let (system, count) = (&predictor.system, queries.len());
        let x = DMatrix::from_fn(count, queries.dimensions(), |i, j| queries.coordinate(j)[i]);
        let index = Index::new(&x, predictor.index.metric.clone(), scattered(count));
        let mut ranks = vec![0; count];
        index.order.iter().enumerate().for_each(|(rank, &query)| ranks[query as usize] = rank);
        let results = predictor.map(queries, Given::All, |i, local| {
            let (mut finder, mut block) = (Finder::new(&index, system.kernel), Vec::new());
            finder.move_to(queries, i, ranks[i]);
            finder.add_best(predictor.neighbors, &mut block);
            block.push(i as u32);
            (local.project(system, &local.whitened), Step::new(predictor, &local, &x, block))
        });
        let (rows, steps): (Vec<_>, _) = results.into_iter().unzip();
        Self { projection: predictor.gather(&rows), order: index.order, steps }
    }

    /// Adds the weighted earlier columns to each.
    fn accumulate(&self, columns: MatMut<'_, f64>) {
        let threads = Threads::for_flops(500.0 * (columns.nrows() * columns.ncols()) as f64);
        threads.map(row_bands(columns, 64), |mut band| {
            let mut sum = vec![0.0; band.range.len()];
            for &query in &self.order {
                let Step { earlier, weights, .. } = &self.steps[query as usize];
                sum.copy_from_slice(column(band.entries.as_ref(), query as usize));
                for (&other, &weight) in earlier.iter().zip(weights) {
                    simd::add_scaled(
                        &mut sum,
                        weight,
                        column(band.entries.as_ref(), other as usize),
                    );
                }
                column_mut(band.entries.as_mut(), query as usize).copy_from_slice(&sum);
            }
        });
    }

    /// The projection with the whole reduction. Each query keeps the variance that it has alone.
    pub fn into_joint(self, predictor: Predictor<'_>, queries: Points<'_>) -> Projection {
        let (count, kernel) = (queries.len(), predictor.system.kernel);
        let mut covariance = Mat::zeros(count, count);
        (0..count).for_each(|i| covariance[(i, i)] = self.steps[i].deviation.powi(2));
        self.accumulate(covariance.as_mut());
        covariance = covariance.transpose().to_owned();
        self.accumulate(covariance.as_mut());
        let Projection { weighted, reduction: alone } = self.projection;
        let priors = tiles::diagonal(kernel, queries);
        let scales = Vec::from_iter((0..count).map(|i| {
            let variance = (priors[i].signal - alone[(i, 0)]).max(0.0);
            if covariance[(i, i)] == 0.0 { 0.0 } else { (variance / covariance[(i, i)]).sqrt() }
        }));
        let mut reduction = tiles::matrix(kernel, queries, queries);
        for j in 0..count {
            (j..count)
                .for_each(|i| reduction[(i, j)] -= scales[i] * covariance[(i, j)] * scales[j]);
            reduction[(j, j)] = alone[(j, 0)];
        }
        Projection { weighted, reduction }
    }
}

impl Sampler for QueryConditionals {
    fn draw(self: Box<Self>, mut errors: MatMut<'_, f64>, normal: &mut Normal<'_>) -> Projection {
        for (j, draw) in errors.as_mut().row_iter_mut().enumerate() {
            draw.iter_mut()
                .zip(&self.steps)
                .for_each(|(error, step)| *error = step.deviation * normal(j));
        }
        self.accumulate(errors);
        self.projection
    }
}

impl Step {
    /// `block` holds the earlier queries and then its own.
    fn new(
        predictor: Predictor<'_>,
        local: &Neighborhood,
        x: &DMatrix<f64>,
        mut block: Vec<u32>,
    ) -> Self {
        let (kernel, x, last) = (predictor.system.kernel, select(x, &block), block.len() - 1);
        let prior = tiles::matrix(kernel, (&x).into(), (&x).into());
        let (whitened, mut posterior) = (local.whiten(kernel, (&x).into()), prior.clone());
        add_lower_product(posterior.as_mut(), -1.0, whitened.transpose(), whitened.as_ref());
        let variance = posterior[(last, last)];
        let lower = with_least_jitter(LEAST_SHARE, |share| {
            let mut matrix = posterior.get(..last, ..last).to_owned();
            (0..last)
                .for_each(|i| matrix[(i, i)] += NUGGET * variance.abs() + share * prior[(i, i)]);
            cholesky::factor_of(matrix).map_err(|_| SINGULAR)
        });
        // If the earlier queries have no variance there is no factor, and this one is drawn independently.
        let lower = lower.unwrap_or_else(|_| Mat::new());
        block.truncate(lower.nrows());
        let mut weights = posterior.get(last.., ..block.len()).transpose().to_owned();
        triangular::forward(lower.as_ref(), weights.as_mut());
        let left = variance - weights.squared_norm_l2();
        triangular::backward(lower.as_ref(), weights.as_mut());
        let deviation = if left < 0.0 { 0.0 } else { left.sqrt() };
        Self { earlier: block, weights: weights.col(0).iter().copied().collect(), deviation }
    }
}
