//! The logarithm of the acquisition function: the expected improvement, times the probability that
//! each measured constraint is met (Gardner et al. 2014; Gelbart et al. 2014).

use nalgebra::DMatrix;

use super::belief::{Belief, Factor};
use super::space::Space;
use crate::Result;

pub struct Acquisition<'a> {
    pub space: &'a Space<'a>,
    pub factors: Vec<(&'a Belief, Factor)>,
}

impl Acquisition<'_> {
    /// The offset of a repeated number holds at that number alone, and must not attract the search. So
    /// the search sees the function just beside it.
    fn beside_offsets(&self, mut points: DMatrix<f64>) -> DMatrix<f64> {
        for (mut column, range) in points.column_iter_mut().zip(&self.space.ranges) {
            if range.is_interval() {
                column.apply(|x| *x = x.next_up());
            }
        }
        points
    }

    /// The shares that the space allows, the best first.
    pub fn ranked(&self, mut shares: Vec<Vec<f64>>) -> Result<Vec<Vec<f64>>> {
        shares.retain(|shares| self.space.allows(&self.space.point(shares)));
        let points = self.beside_offsets(self.space.points(&shares));
        let mut values = vec![0.0; shares.len()];
        for (belief, factor) in &self.factors {
            belief.add_values(*factor, &points, &mut values)?;
        }
        Ok(best_first(shares, &values))
    }

    pub fn value_and_gradient(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let point = self.beside_offsets(DMatrix::from_row_slice(1, point.len(), point));
        gradient.fill(0.0);
        let factors = self.factors.iter();
        factors
            .map(|(belief, factor)| belief.add_gradient(*factor, point.as_slice(), gradient))
            .sum()
    }
}

/// NaN comes last.
pub fn best_first<T>(items: Vec<T>, values: &[f64]) -> Vec<T> {
    let mut valued = Vec::from_iter(values.iter().map(|it| it.max(f64::NEG_INFINITY)).zip(items));
    valued.sort_by(|a, b| b.0.total_cmp(&a.0));
    valued.into_iter().map(|(_, item)| item).collect()
}
