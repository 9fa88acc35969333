//! Forecasts of training rows from the rows before them, with the hyperparameters held.

use super::conditioned::Posterior;
use super::estimate::Estimate;
use super::predict::{Component, Normals};
use crate::error::Result;
use crate::kernel::Points;
use crate::numerics::threads::pieces;
use crate::solver::{Covariance, Forecast};

/// Below this share of the tolerable rounding error, the earlier rows determine the mean well.
const WELL_DETERMINED: f64 = 2e-9;

impl Posterior {
    /// `first` and `block` must be from 1 to n.
    pub fn rolling_origin(&self, first: usize, block: usize) -> Result<Normals> {
        let mut normals =
            Normals::zeros(self.data().len() - first, self.targets(), self.response());
        // The factor has forecast every row from here on, unless it offers no forecasts.
        let mut done_from = None;
        self.factor().forecast(
            &self.system(),
            first,
            block,
            &mut |Forecast { rows, past, projection }| {
                let done_from = done_from.get_or_insert(first);
                let estimate = Estimate::new(&self.problem.trend, past).ok();
                let Some(estimate) =
                    estimate.filter(|estimate| estimate.rounding < WELL_DETERMINED)
                else {
                    *done_from = rows.end;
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
            },
        )?;

        // Early rows may leave part of the mean open. Only a model of their own can drop that part.
        let end = done_from.unwrap_or(self.data().len());
        if end > first {
            let mut past = self.with_data(self.data().select(&Vec::from_iter(0..first)))?;
            for next in pieces(first..end, block) {
                let rows = Vec::from_iter(next.clone());
                normals.place(
                    next.start - first..next.end - first,
                    &self.predict_rows_by(&past, &rows),
                );
                if next.end < end {
                    past.append(&self.data().select(&rows))?;
                }
            }
        }
        Ok(normals)
    }
}
