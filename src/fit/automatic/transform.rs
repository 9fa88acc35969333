//! A transform of y that removes skew.
//!
//! The test is the likelihood of each of a family of transforms under the present covariance matrix,
//! at its best overall scale. One solve serves them all.

use faer::Mat;

use super::context::{Context, FEWEST_ROWS};
use super::rows::{union, without};
use crate::data::column;
use crate::fit::choices::Policy;
use crate::fit::fitter::{Fitter, Hypothesis, Starts, Trial};
use crate::fit::refinement::Refinement;
use crate::kernel::{Sum, Trend, expression};
use crate::model::{Asinh, FittedTransform, Map, Mean, Model, Tails};
use crate::numerics::matrix::column_mut;
use crate::numerics::statistics::mean;
use crate::posterior::Posterior;

/// The penalty of a logarithm, and what fitting a width adds to it. A transform also gains from a few far
/// rows, and a false one biases the mean, so it costs about as much as an event.
const PENALTY: f64 = 5.5;
const PENALTY_FOR_WIDTH: f64 = 1.0;

/// With this share of the least y as its width, the transform is a logarithm over all the data.
const LOGARITHMIC: f64 = 1e-3;

/// The kernel will adapt to a transform, so one is tried even if the test falls this far short.
const TEST_SLACK: f64 = 1.5;

/// With a width below this share of the least y, a transform is charged as a logarithm.
const NEARLY_LOGARITHMIC: f64 = 0.1;

/// The narrowest width is this percentile of the distances from the origin. A smaller one would single
/// out the few nearest rows.
const NARROWEST_PERCENTILE: usize = 15;

/// The steps from that width to one at which the transform is nearly linear.
const WIDTH_STEPS: i32 = 6;

/// Those of a series. Under a logarithm its growth compounds, which takes strong evidence.
const PENALTY_OF_ROOT: f64 = 4.0;
const PENALTY_OF_GROWTH: f64 = 15.0;
/// It may compound as far again as it has, up to this factor.
const MOST_GROWTH: f64 = 1e3;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Function,
    /// A function that may be forecast.
    OfTime,
    Series,
}

impl Form {
    fn of(context: Context<'_>) -> Self {
        match context.time {
            _ if Trend::is_in(&*context.model().kernel) => Self::Series,
            Some(time) if time.may_be_series => Self::OfTime,
            _ => Self::Function,
        }
    }
}

/// The values of y in order, each with the width of the interval that it stands for.
struct Values {
    sorted: Vec<f64>,
    intervals: Vec<f64>,
}

impl Values {
    /// The Jacobian would reward stretching a tie without limit. So tied values stand for an interval
    /// as wide as holds that many of their neighbours.
    fn new(y: &[f64]) -> Self {
        let mut sorted = y.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let (mut intervals, last) = (Vec::new(), sorted.len() - 1);
        for tie in sorted.chunk_by(|a, b| a == b) {
            let (first, others) = (intervals.len(), tie.len() - 1);
            let reaches = [
                tie[0] - sorted[first.saturating_sub(others)],
                sorted[(first + 2 * others).min(last)] - tie[0],
            ];
            let width = reaches.into_iter().filter(|reach| *reach > 0.0).reduce(f64::min);
            intervals.resize(first + tie.len(), width.unwrap_or(0.0));
        }
        Self { sorted, intervals }
    }

    /// The Jacobian with the mean slope over each interval, less the penalty of the transform.
    fn score(&self, transform: FittedTransform, form: Form) -> f64 {
        let Map::Asinh(asinh) = transform.0 else { return 0.0 };
        let log_slope = |(&y, &width): (&f64, &f64)| match width {
            0.0 => -(y - asinh.origin).hypot(asinh.width).ln(),
            _ => ((transform.forward(y + 0.5 * width) - transform.forward(y - 0.5 * width))
                / width)
                .ln(),
        };
        let is_logarithm = asinh.origin == 0.0 && asinh.width < NEARLY_LOGARITHMIC * self.sorted[0];
        let penalty = match (form, is_logarithm) {
            (Form::Function | Form::OfTime, true) => PENALTY,
            (Form::Function | Form::OfTime, false) => PENALTY + PENALTY_FOR_WIDTH,
            (Form::Series, true) => PENALTY_OF_GROWTH,
            (Form::Series, false) => PENALTY_OF_ROOT,
        };
        self.sorted.iter().zip(&self.intervals).map(log_slope).sum::<f64>() - penalty
    }

    /// With the origin at either end of the values, or at 0 if they are positive.
    fn family(&self, form: Form, is_growing: bool) -> Vec<FittedTransform> {
        let (least, greatest) = (self.sorted[0], self.sorted[self.sorted.len() - 1]);
        let grown = if form == Form::Function || !is_growing {
            greatest
        } else {
            greatest * (greatest / least).min(MOST_GROWTH)
        };
        if form == Form::Series {
            // Around its width, the transform bends as a square root does.
            let root = Asinh::covering(0.0, self.sorted[self.sorted.len() / 2], greatest);
            let growth = Asinh::covering(0.0, LOGARITHMIC * least, grown);
            let family = [root, growth]
                .into_iter()
                .filter(|it| least >= 0.0 && it.width > 0.0 && it.limit.is_finite());
            return family.map(|asinh| FittedTransform(Map::Asinh(asinh))).collect();
        }
        let mut family = Vec::new();
        for origin in [least, greatest] {
            let mut distances =
                Vec::from_iter(self.sorted.iter().map(|y| (y - origin).abs()).filter(|d| *d > 0.0));
            distances.sort_unstable_by(f64::total_cmp);
            let Some(&narrowest) = distances.get(distances.len() * NARROWEST_PERCENTILE / 100)
            else {
                continue;
            };
            let steps = (2.0 * (greatest - least) / narrowest).powf(1.0 / f64::from(WIDTH_STEPS));
            family.extend((0..=WIDTH_STEPS).map(|step| {
                Asinh::covering(origin, narrowest * steps.powi(step), greatest - least)
            }));
        }
        if least > 0.0 {
            let quantile = |percent: usize| self.sorted[self.sorted.len() * percent / 100];
            let widths = [LOGARITHMIC * least, 0.5 * quantile(10), quantile(25), quantile(60)];
            family.extend(widths.map(|width| Asinh::covering(0.0, width, grown)));
        }
        family.into_iter().map(|asinh| FittedTransform(Map::Asinh(asinh))).collect()
    }
}

/// Whether the latest rows in time hold most of the largest values, so that later ones may be far larger.
fn is_growing(context: Context<'_>) -> bool {
    let (data, Some(time)) = (context.trusted(), context.time) else { return false };
    let latest = |values: &[f64]| {
        let mut rows = Vec::from_iter(0..values.len());
        rows.sort_unstable_by(|&a, &b| values[b].total_cmp(&values[a]));
        union(&rows[..rows.len().div_ceil(5)], &[])
    };
    let [late, large] = [column(&data.x, time.column), data.y.as_slice()].map(latest);
    2 * without(&late, &large).len() < late.len()
}

/// The most likely transform of a model that has none.
pub struct Suggestion {
    transform: FittedTransform,
    /// The factor on the variances that suits it.
    factor: f64,
    /// The log evidence that it is expected to gain.
    pub gain: f64,
}

pub fn suggest(context: Context<'_>) -> Option<Suggestion> {
    let (trusted, outputs) = (context.trusted(), context.choices.outputs);
    let all = Values::new(trusted.y.as_slice());
    let form = Form::of(context);
    let family = [vec![FittedTransform::default()], all.family(form, is_growing(context))].concat();
    // A transform changes the couplings between outputs, so the test looks at the largest alone.
    let largest =
        trusted.groups(outputs).into_iter().max_by_key(Vec::len).filter(|_| outputs.is_some());
    let alone =
        largest.map(|rows| context.posterior.with_data(trusted.select(&rows))).transpose().ok()?;
    let values = alone.as_ref().map_or(all, |alone| Values::new(alone.data().y.as_slice()));
    let forms = quadratic_forms(alone.as_ref().unwrap_or(context.posterior), &family);
    let score =
        |i: usize| values.score(family[i], form) - 0.5 * values.sorted.len() as f64 * forms[i].ln();
    let scores = Vec::from_iter((0..family.len()).map(score));
    let best = (1..family.len())
        .filter(|&i| scores[i].is_finite())
        .max_by(|&a, &b| scores[a].total_cmp(&scores[b]))?;
    Some(Suggestion {
        transform: family[best],
        factor: forms[best] / forms[0],
        gain: scores[best] - scores[0],
    })
}

/// The trial under the most likely transform, if that was asked for or predicts better.
pub fn choose(fitter: &mut Fitter<'_, '_, '_>, trial: Trial) -> Trial {
    let is_forced = fitter.policies.transform == Policy::Forced;
    let is_open = fitter.policies.transform == Policy::ByEvidence
        && fitter.data.len() >= FEWEST_ROWS
        && fitter.may_search();
    let mut propose = || {
        (is_forced || is_open).then_some(())?;
        let context = Context::of(fitter, &trial)?;
        let suggestion = suggest(context).filter(|it| is_forced || it.gain > -TEST_SLACK)?;
        let before = crps(context);
        Some((transformed(fitter, &trial.hypothesis, &suggestion)?, before))
    };
    let Some((hypothesis, before)) = propose() else { return trial };
    if is_forced {
        return fitter.replace(trial, Refinement::Transform, hypothesis);
    }
    let Some(other) = fitter.try_out(Refinement::Transform, hypothesis, Starts::Given(&[])) else {
        return trial;
    };
    let Some(context) = Context::of(fitter, &other) else { return trial };
    let (y, transform) = (context.trusted().y, context.model().transform());
    // The Jacobian at a tie rewards stretching it without limit, so that of the intervals counts.
    let jacobian: f64 = y.iter().map(|&y| transform.slope_at(transform.forward(y)).ln()).sum();
    let gain = other.evidence - jacobian
        + Values::new(y.as_slice()).score(transform, Form::of(context))
        - trial.evidence;
    if !(gain > 0.0 && crps(context) < before) {
        return trial;
    }
    fitter.note(Refinement::Transform, gain);
    other
}

fn transformed(
    fitter: &Fitter<'_, '_, '_>,
    present: &Hypothesis,
    suggestion: &Suggestion,
) -> Option<Hypothesis> {
    let mut next = present.clone();
    next.model.observation.response.transform = suggestion.transform;
    let Some(recipe) = &present.recipe else {
        if fitter.search.is_some() {
            scale_variances(&mut next.model, suggestion.factor);
        }
        return Some(next);
    };
    let mut recipe = recipe.in_units(fitter.units(&next.model, &next.far_rows()).ok()?);
    recipe.raise_tiny_variances();
    Some(next.with_recipe(recipe))
}

/// The continuous ranked probability score of the leave-one-out predictions, in the units of y. It is
/// the mean pinball loss of their quantiles. Outputs count alike, by the product of their scores.
fn crps(context: Context<'_>) -> f64 {
    const LEVELS: u32 = 10;
    let levels = (0..LEVELS).map(|k| (f64::from(k) + 0.5) / f64::from(2 * LEVELS));
    let levels =
        Vec::from_iter(levels.map(|level| (level, Tails::default().inverse_survival(level))));
    let (transform, trusted) = (context.model().transform(), context.trusted());
    let of_row = |i: usize| {
        let (residual, y) = (context.residuals.all[context.residuals.trusted[i]], trusted.y[i]);
        let loss = |level: f64, score: f64| {
            let error =
                y - transform.inverse(residual.mean + score * residual.total_variance().sqrt());
            (level * error).max((level - 1.0) * error)
        };
        levels
            .iter()
            .map(|&(level, score)| loss(level, -score) + loss(1.0 - level, score))
            .sum::<f64>()
    };
    let outputs = trusted.groups(context.choices.outputs).into_iter();
    outputs.map(|rows| rows.into_iter().map(of_row).sum::<f64>()).product()
}

/// rᵀK⁻¹r for the residuals r of each transform of y about its own mean function.
fn quadratic_forms(posterior: &Posterior, family: &[FittedTransform]) -> Vec<f64> {
    let y = &posterior.transformed_data().y;
    let mut columns = Mat::from_fn(y.len(), family.len(), |row, j| family[j].forward(y[row]));
    for (j, transform) in family.iter().enumerate() {
        let z = column_mut(columns.as_mut(), j);
        let centre = match posterior.model.mean {
            Mean::Zero => 0.0,
            Mean::Fixed(value) => transform.forward(value),
            _ => mean(z),
        };
        z.iter_mut().for_each(|z| *z -= centre);
    }
    posterior.quadratic_forms(columns.as_ref())
}

/// Multiplies the first free variance of each term.
fn scale_variances(model: &mut Model, factor: f64) {
    let terms = expression::terms(&*model.kernel).into_iter().map(|term| {
        let mut term = term.boxed();
        let first = term.hyperparameters_mut().into_iter().find(|p| p.is_free() && p.is_variance());
        if let Some(p) = first.filter(|p| (factor * p.value()).is_normal()) {
            p.set_value(factor * p.value());
        }
        term
    });
    let mut terms = Vec::from_iter(terms);
    model.kernel = if terms.len() == 1 { terms.remove(0) } else { Sum::new(terms).into() };
}
