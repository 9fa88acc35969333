//! One round of judging the noise: its surface first, then the suspects, and which of them are signal.

use super::context::{Context, FEWEST_ROWS, MOST_EVENT_TERMS, SIGNIFICANT};
use super::features::{self, Found};
use super::groups::Groups;
use super::rows::{has, union, without};
use super::{noise, outliers, rare};
use crate::fit::choices::{KernelSource, Policy};
use crate::fit::fitter::Hypothesis;
use crate::kernel::Sum;
use crate::model::{Feature, Place};

/// Outliers that inflate the variance of the errors this many times would shape the whole fit.
const DOMINANT_INFLATION: f64 = 2.0;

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
    /// The new outliers whose errors are large only beside the typical one, and not by the model's own
    /// variance. Only a run without them can show that they are outliers.
    pub provisional: Vec<usize>,
}

impl Review {
    /// Of the hypothesis that was examined.
    pub fn new(context: Context<'_>, mut hypothesis: Hypothesis, suspects: Suspects) -> Self {
        let present = hypothesis.outliers.clone();
        let may_add = |&row: &usize| {
            suspects == Suspects::Any
                && (!has(&hypothesis.of_features, row) || has_offset(context, row))
        };
        // A few dominant outliers would pass for a noisy region, and so would groups that overlap.
        let is_misled = || {
            let Context { posterior, choices, time, ignored, policies, .. } = context;
            let is_first = posterior.model.observation.noise.is_none();
            dominant(context, &present, may_add).is_some_and(|it| it.len() < FEWEST_ROWS)
                || (is_first
                    && policies.varying_noise != Policy::Forced
                    && Groups::find(posterior, choices, time, ignored).is_some())
        };
        let noise = noise::revised(context).filter(|_| !is_misled());
        let residuals = noise.as_ref().map_or(context.residuals, |it| &it.residuals);
        let context = Context { residuals, ..context };
        let mut rows = outliers::revised(context, &present, may_add);
        let varied = rare::varied(context.data().y.as_slice(), &rows);
        let found = features::find(context, &varied);
        let has_features = !found.is_empty();
        for found in found {
            // The rows of a feature mask each other, so its shape shows only once they are discounted.
            let new = without(&found.rows, &present).into_iter().filter(|&row| has(&rows, row));
            if 2 * new.count() <= found.rows.len() {
                rows = without(&rows, &found.rows);
                hypothesis.of_features = union(&hypothesis.of_features, &found.rows);
                add_feature(context, &mut hypothesis, found, &varied);
            }
        }
        hypothesis.outliers = if has_features { rows } else { without_mild_tail(context, rows) };
        let inflation = outliers::inflation(residuals, &present, &hypothesis.outliers);
        noise.iter().for_each(|it| hypothesis.model.observation.noise.clone_from(&it.surface));
        let mut provisional = without(&varied, &present);
        provisional.retain(|&row| residuals.all[row].standardized().abs() <= SIGNIFICANT);
        Self {
            hypothesis,
            provisional,
            of_noise: noise.as_ref().map_or(0.0, |it| it.change),
            of_outliers: 0.5 * inflation.ln().abs(),
            noise_gain: noise.map(|it| it.gain.max(0.0)),
            has_features,
        }
    }
}

/// The suspects besides the `present` outliers, if they dominate the errors.
pub fn dominant(
    context: Context<'_>,
    present: &[usize],
    may_add: impl Fn(&usize) -> bool,
) -> Option<Vec<usize>> {
    let new = without(&outliers::revised(context, present, may_add), present);
    let inflation = outliers::inflation(context.residuals, present, &union(present, &new));
    (inflation > DOMINANT_INFLATION).then_some(new)
}

/// Whether a term follows the row's whole level, so that the other rows there can contradict it.
fn has_offset(context: Context<'_>, row: usize) -> bool {
    let mut features = context.model().observation.features.iter().take(MOST_EVENT_TERMS);
    let holds_row = |feature: &Feature| match feature.place {
        Place::Level { column, value } => context.data().x[(row, column)] == value,
        Place::Near(_) => false,
    };
    may_add_terms(context) && features.any(holds_row)
}

fn may_add_terms(context: Context<'_>) -> bool {
    context.choices.source() == KernelSource::Library && context.policies.structure != Policy::Off
}

fn add_feature(
    context: Context<'_>,
    hypothesis: &mut Hypothesis,
    found: Found,
    suspects: &[usize],
) {
    let Hypothesis { model, recipe, .. } = hypothesis;
    let features = &mut model.observation.features;
    let known = features.iter().position(|known| known.place == found.feature.place);
    let may_add = may_add_terms(context) && features.len() < MOST_EVENT_TERMS;
    if may_add
        && known.is_none()
        && let Some(term) = found.term(context, suspects)
    {
        recipe.iter_mut().for_each(|it| it.features.push(term.clone()));
        model.kernel = Sum::new([model.kernel.clone(), term]).into();
    }
    match known {
        Some(i) => features[i] = found.feature,
        None => features.push(found.feature),
    }
}

/// The shape of the errors describes a tail, unless it is so heavy that it would blur the function.
/// Beside a point mass it always does, as a model has only one kind of rare value. The largest values of
/// an amount then stay too, unless they are gross.
fn without_mild_tail(context: Context<'_>, outliers: Vec<usize>) -> Vec<usize> {
    let mut others = without(&outliers, &rare::tail(context, &outliers));
    if context.has_zeros {
        let is_gross = outliers::is_gross(context, &without(&context.residuals.trusted, &others));
        let varied = rare::varied(context.data().y.as_slice(), &others);
        others.retain(|row| {
            !has(&varied, *row) || context.residuals.all[*row].error() < 0.0 || is_gross(row)
        });
    }
    let is_mild = outliers::inflation(context.residuals, &others, &outliers) < DOMINANT_INFLATION;
    if is_mild || rare::of_mass(context, &others).is_some() { others } else { outliers }
}
