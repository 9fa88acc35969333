//! Each refinement's test, its part of the evidence, and how often it may be tried.

use super::trial::{Context, Proposal};
use super::{held_lengths, levels, noise, outliers, rough, season, smooth, transform, trend};
use crate::fit::plan::Policy;
use crate::fit::refinement::Refinement;
use crate::parameter::Hyperparameter;

/// Fewer rows than this support no test.
pub const FEWEST_ROWS: usize = 6;

pub fn propose(refinement: Refinement, context: Context<'_>) -> Option<Proposal> {
    match context.plan.policy(refinement) {
        Policy::Off => return None,
        Policy::ByEvidence if context.data.len() < FEWEST_ROWS => return None,
        Policy::ByEvidence | Policy::Forced => {}
    }
    match refinement {
        Refinement::Outliers => outliers::propose(context),
        Refinement::Transform => transform::propose(context),
        Refinement::VaryingNoise => noise::propose(context),
        Refinement::Season => season::propose(context),
        Refinement::Trend => trend::propose(context),
        Refinement::Smoother => smooth::propose(context),
        Refinement::HeldLengths => held_lengths::propose(context),
        Refinement::SimilarLevels => levels::propose(context),
        Refinement::RoughTerm => rough::propose(context),
    }
}

/// The log of the probability of all the rows under the model, roughly, less those penalties that can
/// be read off the model.
pub fn evidence(context: Context<'_>) -> f64 {
    let log_prior = |p: &Hyperparameter| Some(p.prior()?.log_ratio(p.value().ln()));
    let parts = [outliers::evidence, transform::evidence, noise::evidence, trend::evidence];
    context.posterior.log_likelihood()
        + context.model().free().filter_map(log_prior).sum::<f64>()
        + parts.iter().map(|part| part(context)).sum::<f64>()
}

/// How often a refinement may be tried. Each discounting can unmask further outliers, and each
/// season a further season.
pub fn most_tries(refinement: Refinement, context: Context<'_>) -> usize {
    match refinement {
        Refinement::Outliers => 5,
        Refinement::Transform | Refinement::SimilarLevels => 3,
        Refinement::Season => 2 + season::terms(context.model()).len(),
        Refinement::VaryingNoise | Refinement::Trend => 2,
        Refinement::Smoother | Refinement::RoughTerm | Refinement::HeldLengths => 1,
    }
}
