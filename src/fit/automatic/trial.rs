//! A model that has been fitted and can be compared with others, and proposals for the next one.

use std::cmp::Ordering;

use super::residuals::Residuals;
use crate::data::Dataset;
use crate::error::Result;
use crate::fit::choices::KernelSource;
use crate::fit::plan::Plan;
use crate::fit::record::Record;
use crate::fit::scales::Scales;
use crate::kernel::expression;
use crate::model::Model;
use crate::posterior::Posterior;

pub struct Trial {
    /// Of all the rows but the excluded ones, which are in order.
    pub posterior: Posterior,
    pub excluded: Vec<usize>,
    pub residuals: Result<Residuals>,
    pub scales: Scales,
    /// `runs` is empty, and `best` indexes `Log::runs`.
    pub record: Record,
    /// The sum of the penalties of the proposals that led to it.
    pub penalty: f64,
}

/// What a refinement's test may look at.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub posterior: &'a Posterior,
    pub excluded: &'a [usize],
    pub residuals: &'a Residuals,
    pub scales: &'a Scales,
    /// All the rows, trusted or not.
    pub data: &'a Dataset,
    pub plan: &'a Plan,
}

impl Context<'_> {
    pub fn model(&self) -> &Model {
        &self.posterior.model
    }

    /// Whether y is so often tied that no density describes it. A likelihood would then gain without
    /// limit from singling out the tie.
    pub fn is_tied(&self) -> bool {
        self.scales.gap_between_ties.is_some()
    }

    /// Whether the kernel is the library's, and has a part with this name and these settings.
    pub fn has_part(&self, name: &str, settings: &[f64]) -> bool {
        self.plan.source == KernelSource::Library
            && expression::contains(&*self.model().kernel, name, settings)
    }

    /// Whether the kernel is the library's for several outputs.
    pub fn has_outputs(&self) -> bool {
        self.plan.source == KernelSource::Library && self.plan.mean.output_column().is_some()
    }

    pub fn is_excluded(&self, row: usize) -> bool {
        self.excluded.binary_search(&row).is_ok()
    }

    /// How many are trusted.
    pub fn rows(&self) -> f64 {
        self.residuals.trusted.len() as f64
    }
}

/// How hard to fit a model.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Not at all.
    Hold,
    /// One run from its present values.
    Run,
    /// The whole schedule.
    Explore,
}

/// Which proposal is tried first: the greatest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Priority {
    Last,
    /// It would make every later trial slow.
    Costly,
    /// The log evidence that its test expects it to gain beyond its penalty.
    ExpectedGain(f64),
    First,
}

impl Priority {
    pub fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::ExpectedGain(own), Self::ExpectedGain(other)) => own.total_cmp(&other),
            _ => self.partial_cmp(&other).unwrap_or(Ordering::Equal),
        }
    }
}

/// An edit of the model that a refinement's test suggests.
pub struct Proposal {
    pub priority: Priority,
    /// The most likely of these is fitted. There is at least one, and they differ only in their kernels.
    pub starts: Vec<Model>,
    pub excluded: Vec<usize>,
    pub effort: Effort,
    /// The penalty, or 0 if the evidence includes it.
    pub penalty: f64,
    /// Of several starts, the best is fitted only if it already gains this much likelihood.
    pub least_first_gain: f64,
}

impl Proposal {
    /// One run on the same rows, with no further penalty.
    pub fn new(context: Context<'_>, priority: Priority, starts: Vec<Model>) -> Self {
        let excluded = context.excluded.to_vec();
        Self {
            priority,
            starts,
            excluded,
            effort: Effort::Run,
            penalty: 0.0,
            least_first_gain: f64::NEG_INFINITY,
        }
    }
}
