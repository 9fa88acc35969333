//! What the rows that a model discounts say about where to try next.
//!
//! The process does not see them, so it would lead back to them for ever. One that beats all the
//! trusted rows may be a narrow optimum that was hit once. Any other is a run that failed.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;

use super::acquisition::Goal;
use super::space::Space;
use crate::data::point;
use crate::numerics::statistics::spread_subset;
use crate::{GaussianProcessClassifier, GaussianProcessRegressor, Mean, Result};

/// A follow-up lies this share of the way to the nearest trusted row.
const FOLLOW_UP_STEP: f64 = 0.1;

/// The classifier of success is fitted for each suggestion, so it gets about this many rows at most.
const MOST_CLASSIFIED: usize = 400;

/// The rows of the output that is sought, by what they say.
pub struct Runs<'a> {
    gp: &'a GaussianProcessRegressor,
    /// Those of every output that are not discounted.
    pub trusted: Vec<usize>,
    succeeded: Vec<usize>,
    failed: Vec<usize>,
    /// The best first.
    promising: Vec<usize>,
}

impl<'a> Runs<'a> {
    pub fn new(gp: &'a GaussianProcessRegressor, space: &Space<'_>, goal: Goal) -> Self {
        let mut is_trusted = vec![true; gp.x().nrows()];
        gp.outliers().into_iter().chain(gp.rare_rows()).for_each(|row| is_trusted[row] = false);
        let is_sought = |&row: &usize| match gp.mean() {
            Mean::PerOutput(j) => space.ranges[j].contains(gp.x()[(row, j)]),
            _ => true,
        };
        let (succeeded, discounted): (Vec<_>, Vec<_>) =
            (0..is_trusted.len()).filter(is_sought).partition(|&row| is_trusted[row]);
        let gain = |row: usize| goal.gain(gp.y()[row]);
        let best = succeeded.iter().map(|&row| gain(row)).fold(f64::NEG_INFINITY, f64::max);
        let (mut promising, failed): (Vec<_>, Vec<_>) =
            discounted.into_iter().partition(|&row| goal != Goal::Explore && gain(row) > best);
        promising.sort_by(|&a, &b| gain(b).total_cmp(&gain(a)));
        let trusted = Vec::from_iter((0..is_trusted.len()).filter(|&row| is_trusted[row]));
        Self { gp, trusted, succeeded, failed, promising }
    }

    /// `None` unless some runs failed and some did not.
    pub fn classifier(&self) -> Result<Option<GaussianProcessClassifier<bool>>> {
        if self.failed.is_empty() || self.succeeded.is_empty() {
            return Ok(None);
        }
        let total = self.succeeded.len() + self.failed.len();
        let [succeeded, failed] = [&self.succeeded, &self.failed]
            .map(|rows| spread_subset(rows, (MOST_CLASSIFIED * rows.len()).div_ceil(total)));
        let x = self.gp.x().select_rows(&[&succeeded[..], &failed].concat());
        let labels = Vec::from_iter((0..x.nrows()).map(|i| i < succeeded.len()));
        let builder = GaussianProcessRegressor::automatic();
        builder.categorical(&self.gp.categorical_columns()).classify(&x, &labels).map(Some)
    }

    /// A point beside a promising row, unless one was tried and came out as usual.
    pub fn follow_up(&self, space: &Space<'_>, random: &mut Random) -> Option<Vec<f64>> {
        let x = self.gp.x();
        let promising = self.promising.iter().map(|&row| point(x, row));
        promising.filter(|own| space.is_within_ranges(own)).find_map(|own| {
            let others = self.succeeded.iter().chain(&self.failed);
            let mut distances =
                Vec::from_iter(others.map(|&other| space.distance(&own, &point(x, other))));
            distances.sort_by(f64::total_cmp);
            let step = FOLLOW_UP_STEP
                * distances.first().filter(|&&nearest| {
                    distances.get(1).is_some_and(|next| nearest > 1.5 * FOLLOW_UP_STEP * next)
                })?;
            let free = space.ranges.iter().filter(|range| range.is_ordered()).count() as f64;
            let moved = space.ranges.iter().zip(space.shares_of(&own)).map(|(range, share)| {
                let step = if range.is_ordered() { (step / free.sqrt()).min(0.5) } else { 0.0 };
                if share + step > 1.0 || share >= step && random.random() {
                    share - step
                } else {
                    share + step
                }
            });
            Some(space.point(&Vec::from_iter(moved)))
                .filter(|point| space.allows(point) && space.is_new(point, x))
        })
    }
}
