//! A step in the level along one column.
//!
//! A step u gains (uᵀα)²/(2 uᵀPu), with P and α = Py as in the validation. Running sums of α give the
//! numerator at every place, and one solve gives the denominator at the best few.

use faer::Mat;

use super::context::{Context, MOST_EVENT_TERMS, SURROUNDING};
use super::outliers::log_prior;
use super::rows::has;
use super::structure::Alternative;
use crate::data::{column, groups};
use crate::fit::fitter::{Fitter, Trial};
use crate::fit::recipe::Recipe;
use crate::kernel::{Label, Shift};

/// A shift that holds less of the squared errors than this would barely change the model.
const LEAST_SHARE: f64 = 0.01;
/// The columns whose best place is measured exactly.
const MOST_COLUMNS: usize = 4;
/// A single row beyond a step is a spike, and one that is alone on its side cannot be told from it.
const FEWEST_BEYOND: usize = 2;

struct Candidate {
    shift: Shift,
    /// uᵀα.
    score: f64,
    /// Twice what a spike or a narrow bump beside it would gain.
    of_bump: f64,
}

/// Among these rows, which are all that have the label.
fn best_along(
    context: Context<'_>,
    j: usize,
    label: Option<Label>,
    rows: Vec<usize>,
) -> Option<Candidate> {
    let (values, all) = (column(&context.data().x, j), &context.residuals.all);
    let is_trusted = |&row: &usize| has(&context.residuals.trusted, row);
    let (mut rows, discounted): (Vec<_>, Vec<_>) = rows.into_iter().partition(is_trusted);
    rows.sort_unstable_by(|&a, &b| values[b].total_cmp(&values[a]));
    let score_of = |row: usize| all[row].error() / all[row].total_variance();
    let scores = (1..rows.len()).scan(0.0, |score, beyond| {
        *score += score_of(rows[beyond - 1]);
        Some((*score, beyond))
    });
    let places = scores.filter(|&(_, beyond)| {
        beyond.min(rows.len() - beyond) >= FEWEST_BEYOND
            && (values[rows[beyond - 1]] - values[rows[beyond]]).is_normal()
    });
    let (score, beyond) = places.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs()))?;
    // A bump that reached the end of the rows would be the step.
    let of_bump = |side: &mut dyn ExactSizeIterator<Item = &usize>| {
        let (width, mut score, mut precision) = (side.len().min(SURROUNDING) / 2, 0.0, 0.0);
        side.take(width).fold(0.0, |best: f64, &row| {
            (score, precision) =
                (score + score_of(row), precision + 1.0 / all[row].total_variance());
            best.max(score * score / precision)
        })
    };
    let (mut before, mut after) = (values[rows[beyond]], values[rows[beyond - 1]]);
    // A row in the gap may have been discounted for want of this step. Its error tells its side.
    for row in discounted {
        if before < values[row] && values[row] < after {
            *if all[row].error() * score > 0.0 { &mut after } else { &mut before } = values[row];
        }
    }
    Some(Candidate {
        shift: Shift { column: j, before, after, label },
        score,
        of_bump: of_bump(&mut rows[..beyond].iter().rev()).max(of_bump(&mut rows[beyond..].iter())),
    })
}

pub fn propose(
    fitter: &mut Fitter<'_, '_, '_>,
    trial: &Trial,
    recipe: &Recipe,
) -> Option<Alternative> {
    (fitter.choices.outputs.is_none() && recipe.latents[0].shifts.len() < MOST_EVENT_TERMS)
        .then_some(())?;
    let stiff = recipe.stiffened();
    let held = stiff.as_ref().map(|it| fitter.hold(trial.hypothesis.with_recipe(it.noisier())));
    let context = Context::of(fitter, held.as_ref().unwrap_or(trial))?;
    let (x, rows) = (&context.data().x, context.rows());
    let numbers = (0..x.ncols()).filter(|&j| context.inputs.columns[j].is_some());
    let numbers = numbers.filter(|&j| !context.choices.is_of_place(j));
    let mut candidates = Vec::from_iter(
        numbers.filter_map(|j| best_along(context, j, None, (0..x.nrows()).collect())),
    );
    if let Some(time) = context.time
        && let [j] = time.labels[..]
    {
        candidates.extend(groups(column(x, j)).into_iter().filter_map(|rows| {
            let label = Label { column: j, value: x[(rows[0], j)] };
            best_along(context, time.column, Some(label), rows)
        }));
    }
    candidates.sort_by(|a, b| b.score.abs().total_cmp(&a.score.abs()));
    candidates.truncate(MOST_COLUMNS);
    let is_beyond = |row, k: usize| {
        let Shift { column, before, label, .. } = candidates[k].shift;
        x[(row, column)] > before && label.is_none_or(|it| x[(row, it.column)] == it.value)
    };
    let steps = Mat::from_fn(x.nrows(), candidates.len(), |row, k| f64::from(is_beyond(row, k)));
    let tested = candidates.iter().zip(context.posterior.quadratic_forms(steps.as_ref()));
    let tested = tested.map(|(it, form)| (it, it.score * it.score / form));
    let tested = tested.filter(|(it, square)| *square > it.of_bump && square.is_finite());
    let (Candidate { shift, score, .. }, square) = tested.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let price = -log_prior(1, context.residuals.trusted.len() * context.inputs.varying);
    let height = square / score;
    let squares: f64 = context.residuals.of_trusted().map(|it| it.standardized().powi(2)).sum();
    let share = square / squares;
    // The other terms have adapted to the step, so a fit gains far more than this test does.
    (share > (1.5 * price / rows).clamp(LEAST_SHARE, 0.5) && (height * height).is_normal())
        .then_some(())?;
    let recipes = [recipe].into_iter().chain(&stiff);
    let starts = recipes.map(|it| it.with_shift(*shift, height, (1.0 - share).max(0.01)));
    Some(Alternative { starts: starts.collect(), price })
}
