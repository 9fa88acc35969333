//! A model that has been fitted and can be compared with others, and proposals for the next one.

use super::residuals::Residuals;
use crate::data::Dataset;
use crate::fit::choices::{Choices, Wish};
use crate::fit::record::Record;
use crate::fit::scales::Scales;
use crate::kernel::expression;
use crate::model::Model;

pub struct Trial {
    pub residuals: Residuals,
    pub scales: Scales,
    /// Its runs have moved to the list of the whole search, which `best` counts in.
    pub record: Record,
    /// What the changes to its kernel have cost so far.
    pub price: f64,
    /// Its log evidence, less all prices.
    pub evidence: f64,
}

/// What a refinement's test may look at.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub residuals: &'a Residuals,
    pub scales: &'a Scales,
    /// All the rows, trusted or not.
    pub data: &'a Dataset,
    pub choices: &'a Choices,
    pub wish: Wish,
}

impl Context<'_> {
    pub fn model(&self) -> &Model {
        &self.residuals.posterior.model
    }

    /// Whether y is so often tied that no density describes it. A likelihood would then gain without
    /// limit from singling out the tie.
    pub fn is_tied(&self) -> bool {
        self.scales.gap_between_ties.is_some()
    }

    /// Whether the kernel is the library's, and has a part with this name and these settings.
    pub fn has_part(&self, name: &str, settings: &[f64]) -> bool {
        self.choices.kernel.is_none() && expression::contains(&*self.model().kernel, name, settings)
    }

    /// Whether the kernel is the library's for several outputs.
    pub fn has_outputs(&self) -> bool {
        self.choices.kernel.is_none() && self.model().mean.output_column().is_some()
    }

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

/// An edit of the model that a refinement's test suggests.
pub struct Proposal {
    /// The evidence that the test expects it to gain beyond its price. The highest is tried first.
    pub promise: f64,
    /// The most likely of these is fitted. They differ only in their kernels.
    pub starts: Vec<Model>,
    pub excluded: Vec<usize>,
    pub effort: Effort,
    /// Unless the price can be read off the model itself.
    pub price: f64,
}

impl Proposal {
    /// One run on the same rows, at no further price.
    pub fn new(context: Context<'_>, promise: f64, starts: Vec<Model>) -> Self {
        Self {
            promise,
            starts,
            excluded: context.residuals.excluded.clone(),
            effort: Effort::Run,
            price: 0.0,
        }
    }
}
