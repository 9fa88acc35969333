//! What the refinements' tests see in the residuals of a model that the user named.

use super::catalogue::{FEWEST_ROWS, propose};
use super::residuals::Residuals;
use super::season::period_in_residuals;
use super::trial::{Context, Priority, Proposal};
use crate::fit::choices::Choices;
use crate::fit::plan::{Plan, Policy};
use crate::fit::refinement::Refinement;
use crate::fit::scales::Scales;
use crate::parameter::Kind;
use crate::posterior::Posterior;

/// No fit confirms a symptom, so its test must expect this much more gain than the refinement's penalty.
const CONVINCING: Priority = Priority::ExpectedGain(5.0);

pub enum Symptom {
    Outliers(Vec<usize>),
    Skew,
    VaryingNoise,
    Trend,
    Season(f64),
}

/// A refinement, whether the user left it open, and the symptom that its proposal shows.
type Test = (Refinement, bool, fn(Proposal) -> Symptom);

/// Of a posterior with one target. `None` if its residuals can show nothing.
pub fn symptoms(posterior: &Posterior, choices: &Choices) -> Option<Vec<Symptom>> {
    let (data, asked) = (posterior.data(), choices.refinements);
    let residuals = &Residuals::new(posterior, data, &[]).ok()?;
    // Without noise, the residuals show where the function is hard, which none of these cures.
    if data.len() < FEWEST_ROWS || residuals.are_noise_free(&residuals.trusted) {
        return None;
    }
    let has_free_noise = posterior.model.free().any(|p| p.kind() == Kind::Noise);
    let tests: [Test; 4] = [
        (Refinement::Outliers, asked.robust.is_none(), |it| Symptom::Outliers(it.excluded)),
        (Refinement::Transform, asked.transform.is_none() && data.noise.is_none(), |_| {
            Symptom::Skew
        }),
        (Refinement::VaryingNoise, asked.varying_noise.is_none() && has_free_noise, |_| {
            Symptom::VaryingNoise
        }),
        (Refinement::Trend, true, |_| Symptom::Trend),
    ];
    let mut plan = Plan::new(choices, data);
    for (refinement, is_open, _) in tests {
        plan.set_policy(refinement, if is_open { Policy::ByEvidence } else { Policy::Off });
    }
    let scales = &Scales::new(&posterior.problem, plan.input_scales(data).ok()?).ok()?;
    let context = Context { posterior, excluded: &[], residuals, scales, data, plan: &plan };
    // One fault shows in several tests, so only the clearest is named.
    let clearest = tests
        .into_iter()
        .filter_map(|(refinement, _, symptom)| Some((propose(refinement, context)?, symptom)))
        .filter(|(proposal, _)| proposal.priority > CONVINCING)
        .max_by(|(a, _), (b, _)| a.priority.compare(b.priority))
        .map(|(proposal, symptom)| symptom(proposal));
    Some(clearest.into_iter().chain(period_in_residuals(context).map(Symptom::Season)).collect())
}
