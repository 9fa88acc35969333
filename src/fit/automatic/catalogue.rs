//! The test of each refinement, and how often it may be tried.

use super::trial::{Context, Proposal};
use super::{levels, noise, outliers, rough, season, simpler, smooth, transform, trend};
use crate::fit::choices::Wish;
use crate::fit::refinement::Refinement;

/// Fewer rows than this support no test.
pub const FEWEST_ROWS: usize = 6;

pub fn propose(refinement: Refinement, context: Context<'_>) -> Option<Proposal> {
    if context.wish == Wish::Never || context.residuals.all.len() < FEWEST_ROWS {
        return None;
    }
    match refinement {
        Refinement::Outliers => outliers::propose(context),
        Refinement::Transform => transform::propose(context),
        Refinement::VaryingNoise => noise::propose(context),
        Refinement::Season => season::propose(context),
        Refinement::Trend => trend::propose(context),
        Refinement::Smoother => smooth::propose(context),
        Refinement::HeldLengths => simpler::propose(context),
        Refinement::SimilarLevels => levels::propose(context),
        Refinement::RoughTerm => rough::propose(context),
    }
}

/// How often a refinement may be tried. Each discounting can unmask further outliers.
pub fn most_tries(refinement: Refinement) -> usize {
    match refinement {
        Refinement::Outliers => 5,
        Refinement::Transform | Refinement::SimilarLevels => 3,
        Refinement::VaryingNoise | Refinement::Season | Refinement::Trend => 2,
        Refinement::Smoother | Refinement::RoughTerm | Refinement::HeldLengths => 1,
    }
}
