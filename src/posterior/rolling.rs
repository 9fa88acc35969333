//! Forecasts of training rows from the rows before them, with the hyperparameters held.

use super::basis::Component;
use super::conditioned::Posterior;
use super::estimate::Estimate;
use super::predict::Normals;
use crate::error::Result;
use crate::kernel::Points;
use crate::solver::{Covariance, Forecast};

/// Below this share of the tolerable rounding error, the earlier rows determine the mean well.
const WELL_DETERMINED: f64 = 2e-9;

impl Posterior {
    /// `first` and `block` must be from 1 to n.
    pub fn rolling_origin(&self, first: usize, block: usize) -> Result<Normals> {
        let rows = self.data().len();
        let mut normals = Normals::zeros(rows - first, self.targets(), self.response());
        let mut is_done = vec![false; (rows - first).div_ceil(block)];
        self.forecast(first, block, &mut normals, &mut is_done)?;
        // The early rows may leave part of the mean open. A model of their own drops that part, and
        // its factor then forecasts the blocks within them.
        while let Some(index) = is_done.iter().rposition(|done| !done) {
            is_done.truncate(index);
            let origin = first + index * block;
            let past = self.with_data(self.data().select(&Vec::from_iter(0..origin)))?;
            let next = origin..rows.min(origin + block);
            past.require_valid(Points::from(&*self.data().x).rows(0..next.end))?;
            let part = self.predict_rows_by(&past, &Vec::from_iter(next.clone()));
            normals.place(next.start - first..next.end - first, &part);
            if is_done.contains(&false) {
                past.forecast(first, block, &mut normals, &mut is_done)?;
            }
        }
        Ok(normals)
    }

    /// Writes the blocks that the factor can forecast in one pass, and marks them.
    fn forecast(
        &self,
        first: usize,
        block: usize,
        normals: &mut Normals,
        is_done: &mut [bool],
    ) -> Result<()> {
        let mut visit = |Forecast { rows, past, projection }: Forecast<'_>| {
            let estimate =
                Estimate::new(&self.problem.trend, &self.factorization().split, past).ok();
            let Some(estimate) =
                estimate.filter(|it| it.rounding_of_mean < WELL_DETERMINED && it.rounding <= 1.0)
            else {
                return;
            };
            let queries = Points::from(&*self.data().x).rows(rows.clone());
            let mut part = self.normals(
                projection,
                &estimate,
                Component::Whole,
                queries,
                Covariance::Diagonal,
            );
            self.add_known_noise(&mut part, rows.clone());
            normals.place(rows.start - first..rows.end - first, &part);
            is_done[(rows.start - first) / block] = true;
        };
        self.factor().forecast(&self.system(), first, block, &mut visit)
    }
}
