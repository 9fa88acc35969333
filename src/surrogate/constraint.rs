//! A measured constraint, as a threshold on the scale of its model's process.

use std::collections::HashMap;

use super::acquisition::Threshold;
use super::domain::{Limit, Measured};
use super::space::{Key, Space};
use crate::data::point;
use crate::error::{Result, require, require_size};
use crate::numerics::special::normal_score;
use crate::{GaussianProcessRegressor, Likelihood};

pub struct Constraint {
    pub process: GaussianProcessRegressor,
    pub threshold: Threshold,
    /// Whether it is met, at the points where a run has settled that.
    settled: HashMap<Key, bool>,
}

/// A value of the function on the scale of the process. It is infinite if the function never gets there.
fn linked(model: &GaussianProcessRegressor, value: f64) -> f64 {
    match model.likelihood() {
        Likelihood::Normal => model.transform().forward(value),
        Likelihood::Bernoulli if 0.0 < value && value < 1.0 => -normal_score(value),
        Likelihood::Bernoulli => f64::INFINITY.copysign(value - 0.5),
        Likelihood::Poisson | Likelihood::NegativeBinomial => value.max(0.0).ln(),
    }
}

impl Constraint {
    /// `None` if the function cannot break it.
    pub fn new(Measured { model, limit }: Measured<'_>, space: &Space<'_>) -> Result<Option<Self>> {
        require_size(
            "columns of the model of a constraint",
            space.ranges.len(),
            model.x().ncols(),
        )?;
        let given = match limit {
            Limit::AtMost(value) => Threshold { value, side: -1.0 },
            Limit::AtLeast(value) => Threshold { value, side: 1.0 },
            Limit::Success => Threshold { value: 0.5, side: 1.0 },
        };
        let exposure = model.exposure_column().map_or(1.0, |j| space.ranges[j].at(0.0));
        let threshold = Threshold { value: linked(model, given.value / exposure), ..given };
        let is_possible = !given.value.is_nan() && threshold.margin(0.0) > f64::NEG_INFINITY;
        let requirement = "a number that the function of its model can pass";
        require(is_possible, "the limit of a constraint", given.value, requirement)?;
        if threshold.value.is_infinite() {
            return Ok(None);
        }
        let (mut runs, rare) = (HashMap::new(), model.rare_rows());
        for (row, &y) in model.y().column(0).iter().enumerate() {
            // A value within its limit may be luck, so the model must agree. A success or a rare value is certain.
            let is_met = given.margin(y) >= 0.0;
            let is_certain = limit == Limit::Success || rare.binary_search(&row).is_ok();
            let settles = is_certain || (!is_met && model.likelihood() == Likelihood::Normal);
            let verdict = settles.then_some(is_met);
            // Where runs at one point disagree, the model decides.
            let known = runs.entry(Key::of(&point(model.x(), row))).or_insert(verdict);
            known.take_if(|known| verdict != Some(*known));
        }
        let settled = runs.into_iter().filter_map(|(key, it)| Some((key, it?))).collect();
        Ok(Some(Self { process: model.process()?, threshold, settled }))
    }

    /// Whether a run at this point has broken it.
    pub fn is_broken_at(&self, point: &[f64]) -> bool {
        self.settled.get(&Key::of(point)) == Some(&false)
    }

    /// Whether each of these points is taken to meet it.
    pub fn are_met(&self, points: &[Vec<f64>]) -> Result<Vec<bool>> {
        let means = self.process.predict_mean(points)?;
        let is_met = |(point, &mean): (&Vec<f64>, &f64)| {
            self.settled.get(&Key::of(point)).copied().unwrap_or(self.threshold.margin(mean) >= 0.0)
        };
        Ok(points.iter().zip(&means).map(is_met).collect())
    }
}
