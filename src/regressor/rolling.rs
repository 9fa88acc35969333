//! Forecasts of training rows from the rows before them, with the hyperparameters held.

use std::ops::Range;

use super::{GaussianProcessRegressor, Prediction};
use crate::error::{Result, require};
use crate::kernel::Points;
use crate::numerics::threads::pieces;
use crate::posterior::Estimate;
use crate::solver::{Covariance, Forecast, Summary};

impl GaussianProcessRegressor {
    /// For rows in order of time: predicts those from `first` on, `block` at a time, each block from
    /// the rows before it. Entry i of the result is row `first + i`.
    ///
    /// # Errors
    /// Unless `block` is at least 1, and `first` leaves rows on both sides and enough for the mean.
    pub fn rolling_origin(&self, first: usize, block: usize) -> Result<Prediction> {
        let rows = self.x().nrows();
        require(
            (1..rows).contains(&first),
            "the first row to predict",
            first as f64,
            "at least 1 and below the number of rows",
        )?;
        require(block > 0, "the size of a block", 0.0, "at least 1")?;
        let mut prediction = Prediction::zeros(rows - first, self.target_scales());
        let mut place = |rows: Range<usize>, part: Prediction| {
            prediction.place(rows.start - first..rows.end - first, &part);
        };
        let (block, mut doubtful_end) = (block.min(rows), first);
        let mut visit = |Forecast { rows, past, projection }: Forecast<'_>| {
            let Some(estimate) = self.sound_estimate(past) else {
                doubtful_end = rows.end;
                return;
            };
            let queries = Points::from(self.x()).rows(rows.clone());
            let shift =
                self.shift_by(projection, &estimate, self.whole(), queries, Covariance::Each);
            let part = self.shifted_prior(&shift, self.whole(), queries, Covariance::Each);
            place(rows.clone(), self.with_known_noise(part, rows));
        };
        self.posterior.factor.forecast(&self.system(), first, block, &mut visit)?;

        // Early rows may leave part of the mean open. Only a model of their own can drop that part.
        if doubtful_end > first {
            let mut past = self.restricted_to(&Vec::from_iter(0..first))?;
            for next in pieces(first..doubtful_end, block) {
                let rows = Vec::from_iter(next.clone());
                place(next.clone(), self.predict_rows_by(&past, &rows)?);
                if next.end < doubtful_end {
                    past.append(&self.problem.data.select(&rows))?;
                }
            }
        }
        prediction.checked()
    }

    /// The mean from earlier rows, unless they barely determine it.
    fn sound_estimate(&self, past: &Summary) -> Option<Estimate> {
        let (estimate, targets) =
            (Estimate::new(&self.problem.trend, past).ok()?, self.y().ncols());
        let is_sound =
            |i: usize| estimate.root[(i, i)].powi(2) > 1e-7 * past.gram[(targets + i, targets + i)];
        (0..estimate.root.nrows()).all(is_sound).then_some(estimate)
    }
}
