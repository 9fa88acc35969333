//! The average over a region.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::fitted::GaussianProcessRegressor;
use crate::data::{AsRows, require_filled};
use crate::error::Result;
use crate::prediction::{Average, Batch};
use crate::solver::{Covariance, Route};

/// The points whose covariances are computed together.
const BATCH: usize = 1000;
/// The most batches, and how many there are where each variance takes a pass over a large factor.
const MOST_BATCHES: usize = 16;
const SLOW_BATCHES: usize = 4;

impl GaussianProcessRegressor {
    /// The average of the first target's function E[y | x] over the rows of `x`, with its uncertainty.
    /// For a region, pass an even grid over it.
    ///
    /// The mean is that of all the points. The variance counts every covariance of up to 1,000 points,
    /// and is estimated from a fixed sample of the pairs beyond that, so time and memory are linear.
    ///
    /// # Errors
    /// As for [`predict_joint`](Self::predict_joint), or if there are no points.
    pub fn predict_average(&self, x: &(impl AsRows + ?Sized)) -> Result<Average> {
        let x = self.cells(&self.encoding, "the query", "columns of the query", x)?;
        require_filled("the query", &x)?;
        let count = x.nrows();
        let is_quick = self.first().predicts_quickly(Covariance::Diagonal)
            && !matches!(self.route(), Route::Neighbors { .. });
        let batch = |rows: &[usize]| {
            let mut rows = rows.to_vec();
            rows.sort_unstable();
            Ok(Batch::new(&self.predict_joint(&x.select_rows(&rows))?))
        };
        let order = shuffled(count);
        let batches = order.chunks_exact(count / count.div_ceil(BATCH));
        let batches = batches.take(if is_quick { MOST_BATCHES } else { SLOW_BATCHES }).map(batch);
        Average::new(self.predict_mean(&x)?.mean(), count, batches.collect::<Result<_>>()?)
    }
}

/// The numbers below `count` in a random order, which is always the same.
pub(super) fn shuffled(count: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(0));
    order
}
