//! One round of judging the noise: its surface first, then the suspects, and which of them are signal.

use super::context::{Context, FEWEST_ROWS};
use super::features::{self, Found};
use super::rows::{has, union, without};
use super::{noise, outliers, rare};
use crate::fit::choices::{KernelSource, Policy};
use crate::fit::fitter::Hypothesis;
use crate::kernel::Sum;

/// Outliers that inflate the variance of the errors this many times would shape the whole fit.
pub const DOMINANT_INFLATION: f64 = 2.0;
/// Each makes every evaluation slower. Further features are kept without a term of their own.
const MOST_LOCAL_TERMS: usize = 6;

/// The rows that a review may discount.
#[derive(Clone, Copy, PartialEq)]
pub enum Suspects {
    Any,
    /// Only those that are discounted already, since no later review could take a row back.
    Present,
}

pub struct Review {
    pub hypothesis: Hypothesis,
    /// About how much each change alters the log likelihood of a row.
    pub of_noise: f64,
    pub of_outliers: f64,
    /// The log evidence that the surface of the noise gains, if it was fitted anew.
    pub noise_gain: Option<f64>,
    pub has_features: bool,
}

impl Review {
    /// Of the hypothesis that was examined. The rows `of_features` are never discounted, and gain
    /// those of any new feature.
    pub fn new(
        context: Context<'_>,
        mut hypothesis: Hypothesis,
        of_features: &mut Vec<usize>,
        suspects: Suspects,
    ) -> Self {
        let present = hypothesis.outliers.clone();
        let may_add = |row: &usize| suspects == Suspects::Any && !has(of_features, *row);
        let noise =
            noise::revised(context).filter(|_| few_dominant(context, &present, may_add).is_none());
        let residuals = noise.as_ref().map_or(context.residuals, |it| &it.residuals);
        let context = Context { residuals, ..context };
        let mut rows = outliers::revised(context, &present, may_add);
        let found = features::find(context, &rare::varied(context.data().y.as_slice(), &rows));
        let has_features = !found.is_empty();
        for found in found {
            // The rows of a feature mask each other, so its shape shows only once they are discounted.
            let new = without(&found.rows, &present).into_iter().filter(|&row| has(&rows, row));
            if 2 * new.count() <= found.rows.len() {
                (rows, *of_features) =
                    (without(&rows, &found.rows), union(of_features, &found.rows));
                add_feature(context, &mut hypothesis, found);
            }
        }
        hypothesis.outliers = if has_features { rows } else { without_mild_tail(context, rows) };
        let inflation = outliers::inflation(residuals, &present, &hypothesis.outliers);
        noise.iter().for_each(|it| hypothesis.model.observation.noise.clone_from(&it.surface));
        Self {
            hypothesis,
            of_noise: noise.as_ref().map_or(0.0, |it| it.change),
            of_outliers: 0.5 * inflation.ln().abs(),
            noise_gain: noise.map(|it| it.gain.max(0.0)),
            has_features,
        }
    }
}

/// The `present` outliers with a few new suspects, if those dominate the errors. A surface would take
/// them for a noisy region.
pub fn few_dominant(
    context: Context<'_>,
    present: &[usize],
    may_add: impl Fn(&usize) -> bool,
) -> Option<Vec<usize>> {
    let all = union(present, &outliers::revised(context, present, may_add));
    let are_few = all.len() - present.len() < FEWEST_ROWS;
    (are_few && outliers::inflation(context.residuals, present, &all) > DOMINANT_INFLATION)
        .then_some(all)
}

fn add_feature(context: Context<'_>, hypothesis: &mut Hypothesis, found: Found) {
    let (Hypothesis { model, recipe, .. }, Found { feature, term, .. }) = (hypothesis, found);
    let features = &mut model.observation.features;
    let known = features.iter().position(|known| known.place == feature.place);
    let may_add = context.choices.source() == KernelSource::Library
        && context.policies.structure != Policy::Off
        && features.len() < MOST_LOCAL_TERMS;
    if let Some(term) = term.filter(|_| may_add && known.is_none()) {
        (model.kernel, *recipe) = (Sum::new([model.kernel.clone(), term]).into(), None);
    }
    match known {
        Some(i) => features[i] = feature,
        None => features.push(feature),
    }
}

/// The shape of the errors describes a tail, unless it is so heavy that it would blur the function.
fn without_mild_tail(context: Context<'_>, outliers: Vec<usize>) -> Vec<usize> {
    let others = without(&outliers, &rare::tail(context, &outliers));
    let inflation = outliers::inflation(context.residuals, &others, &outliers);
    if inflation < DOMINANT_INFLATION { others } else { outliers }
}
