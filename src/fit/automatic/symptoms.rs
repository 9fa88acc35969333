//! What the refinements' tests see in the residuals of a model that the user named.

use super::catalogue::{FEWEST_ROWS, propose};
use super::residuals::Residuals;
use super::season::Periods;
use super::trial::Context;
use crate::fit::choices::{Choices, Wish};
use crate::fit::refinement::Refinement;
use crate::fit::scales::Scales;
use crate::parameter::Kind;
use crate::posterior::Posterior;

/// No fit confirms a symptom, so its test must promise this much more than the refinement's price.
const CONVINCING: f64 = 5.0;

pub enum Symptom {
    Outliers(Vec<usize>),
    Skew,
    VaryingNoise,
    Trend,
    Season(f64),
}

/// Of a posterior with one target.
pub fn symptoms(posterior: &Posterior, choices: &Choices) -> Vec<Symptom> {
    let (data, model) = (posterior.data(), &posterior.model);
    let residuals = Residuals::new(posterior.clone(), data, Vec::new());
    let Ok(scales) = Scales::new(&posterior.problem, model) else {
        return Vec::new();
    };
    // Without noise, the residuals show where the function is hard, which none of these cures.
    if residuals.all.len() < FEWEST_ROWS || residuals.are_noise_free() {
        return Vec::new();
    }
    let (asked, ours) = (choices.refinements, &Choices::default());
    let context = Context {
        residuals: &residuals,
        scales: &scales,
        data,
        choices: ours,
        wish: Wish::IfItPays,
    };
    let unasked = [
        (Refinement::Outliers, asked.robust.is_none()),
        (Refinement::Transform, asked.transform.is_none() && data.noise.is_none()),
        (
            Refinement::VaryingNoise,
            asked.varying_noise.is_none() && model.free().any(|p| p.kind() == Kind::Noise),
        ),
        (Refinement::Trend, true),
    ];
    let proposals = unasked
        .into_iter()
        .filter(|(_, unasked)| *unasked)
        .filter_map(|(it, _)| Some((it, propose(it, context)?)));
    // One fault shows in several tests, so only the clearest is named.
    let clearest = proposals
        .filter(|(_, it)| it.promise > CONVINCING)
        .max_by(|(_, a), (_, b)| a.promise.total_cmp(&b.promise));
    let clearest = clearest.map(|(refinement, proposal)| match refinement {
        Refinement::Outliers => Symptom::Outliers(proposal.excluded),
        Refinement::Transform => Symptom::Skew,
        Refinement::VaryingNoise => Symptom::VaryingNoise,
        _ => Symptom::Trend,
    });
    let season =
        Periods::find(context).and_then(|periods| periods.in_residuals).map(Symptom::Season);
    clearest.into_iter().chain(season).collect()
}
