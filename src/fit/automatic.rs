//! The model for users who make no choices: Constant × ARD Matérn 5/2 + White.
//!
//! On few rows, maximum likelihood explains noise as signal and is overconfident. So the search
//! first runs under weak priors that have no units, and drops them when the data outweigh them.

use super::scales::Scales;
use super::schedule::{Found, LARGE, Search};
use super::space::Space;
use crate::error::Result;
use crate::kernel::{Constant, Hyperparameter, Kernel, Matern, Prior, White, fixed, free};

/// The length scale of a constant column. Any finite one would depend on that column's units.
const IGNORED: f64 = 1e200;

/// With this many rows for each hyperparameter, the priors are dropped.
const AMPLE_ROWS: usize = 10;

/// So they are if that gains this much log likelihood for each hyperparameter.
const DECISIVE_GAIN: f64 = 2.5;

/// What a second look must gain. One of its many starts can gain less on pure noise.
const BEYOND_LUCK: f64 = 3.0;

/// Whether a kernel carries the weak priors.
#[derive(Clone, Copy, PartialEq)]
pub enum Priors {
    Weak,
    None,
}

/// The kernel at the medians of its priors.
pub fn kernel(scales: &Scales, priors: Priors) -> Box<dyn Kernel> {
    let around = |median: f64, log_deviation: f64| -> Hyperparameter {
        let start = free(median);
        if priors == Priors::Weak {
            start.with_prior(Prior::log_normal(median, log_deviation))
        } else {
            start
        }
    };
    let dimensions = scales.columns.iter().flatten().count() as f64;
    let lengths = scales.columns.iter().map(|layout| match layout {
        Some(layout) => around(layout.deviation * dimensions.sqrt(), 1.0),
        None => fixed(IGNORED),
    });
    let share = scales.share;
    let signal = Constant::new(around(share.magnitude, 1.0)) * Matern::ard(2.5, lengths);
    (signal + White::new(around((-3f64).exp() * share.variation, 2.0))).into()
}

impl Search<'_, '_> {
    /// Fits the automatic kernel, from the values of an earlier one if given.
    pub fn fit_automatic(mut self, earlier: Option<&dyn Kernel>) -> Result<Found> {
        let [weak, mut plain] = [Priors::Weak, Priors::None].map(|priors| {
            let mut kernel = kernel(&self.context.scales, priors);
            let earlier = earlier.map_or_else(Vec::new, |earlier| earlier.hyperparameters());
            for (new, old) in kernel.hyperparameters_mut().into_iter().zip(earlier) {
                if new.is_free() && old.is_free() {
                    new.set_value(old.value());
                }
            }
            Space::new(&*kernel, &self.context.scales)
        });
        let count = plain.axes.len();
        // Without variation in y the likelihood has no maximum, and only the priors say anything.
        let informative = self.context.scales.has_residuals;
        let ample = informative && self.context.problem.data.len() >= AMPLE_ROWS * count;
        if ample && (earlier.is_some() || self.context.problem.data.len() > LARGE) {
            let mut optima = if earlier.is_some() {
                self.explore(&plain)?
            } else {
                self.explore_from_sample(&mut plain)?
            };
            self.second_look(&plain, &mut optima, BEYOND_LUCK);
            return self.finish(&plain, optima);
        }
        let cautious = self.explore(&weak)?;
        if let Some(best) = cautious.best.filter(|_| informative)
            && let Some(free) = self.go_on(&plain, &cautious.all[best])
        {
            let mut optima = cautious.clone();
            optima.all[best] = free;
            self.second_look(&plain, &mut optima, BEYOND_LUCK);
            let to_beat =
                cautious.all[best].run.log_marginal_likelihood + DECISIVE_GAIN * count as f64;
            if ample || optima.best().is_some_and(|free| free.score > to_beat) {
                return self.finish(&plain, optima);
            }
        }
        self.finish(&weak, cautious)
    }
}
