//! What a test of the residuals may look at.

use crate::data::Dataset;
use crate::fit::choices::{Choices, Policies};
use crate::fit::fitter::{Examination, Fitter, Trial};
use crate::fit::residuals::Residuals;
use crate::fit::scales::InputScales;
use crate::fit::time::Time;
use crate::model::Model;
use crate::numerics::statistics::has_point_mass;
use crate::posterior::Posterior;

/// Fewer rows than this support no test.
pub const FEWEST_ROWS: usize = 6;
/// A score is significant beyond this many standard errors. No smaller error can pay for an event.
pub const SIGNIFICANT: f64 = 3.0;
/// Enough rows to show where a narrow feature ends.
pub const SURROUNDING: usize = 32;
/// The most shifts, and the most features with a term of their own. Each makes every evaluation slower.
pub const MOST_EVENT_TERMS: usize = 6;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub posterior: &'a Posterior,
    pub residuals: &'a Residuals,
    pub inputs: &'a InputScales,
    pub time: Option<&'a Time>,
    pub choices: &'a Choices,
    pub policies: Policies,
    pub has_zeros: bool,
    pub ignored: &'a [usize],
}

impl<'a> Context<'a> {
    /// `None` if the trial has no residuals.
    pub fn of(fitter: &'a mut Fitter<'_, '_, '_>, trial: &'a Trial) -> Option<Self> {
        let Examination { posterior, residuals } = fitter.examine(trial)?;
        let Fitter { choices, policies, ref inputs, ref time, has_zeros, ref ignored, .. } =
            *fitter;
        let time = time.as_ref();
        Some(Self { posterior, residuals, inputs, time, choices, policies, has_zeros, ignored })
    }

    pub fn model(self) -> &'a Model {
        &self.posterior.model
    }

    pub fn data(self) -> &'a Dataset {
        self.posterior.data()
    }

    /// The trusted rows alone.
    pub fn trusted(self) -> Dataset {
        self.data().select(&self.residuals.trusted)
    }

    /// Whether y is so often tied that no density describes it. A likelihood would then gain without
    /// limit from singling out the tie.
    pub fn is_tied(self) -> bool {
        has_point_mass(&Vec::from_iter(self.residuals.of_trusted().map(|it| it.value)))
    }

    /// How many are trusted.
    pub fn rows(self) -> f64 {
        self.residuals.trusted.len() as f64
    }
}
