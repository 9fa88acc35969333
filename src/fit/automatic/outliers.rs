//! Rows that the others contradict, by relevance pursuit (Ament et al. 2024).
//!
//! Outputs have scales of their own, so each is judged apart.

use super::context::{Context, FEWEST_ROWS, SIGNIFICANT};
use super::rare::{self, MOST_SHARE};
use super::rows::{has, union, without};
use super::surface::Inputs;
use crate::data::Dataset;
use crate::fit::choices::{Choices, Policies, Policy};
use crate::fit::cycles::Cycle;
use crate::fit::fitter::Fitter;
use crate::fit::innovations::Innovations;
use crate::fit::residuals::Residuals;
use crate::fit::time::Time;
use crate::kernel::{Trend, time_column};
use crate::model::{GROSS, is_far_outside, is_sentinel};
use crate::numerics::statistics::{deviation, distinct_in_order, log_choices, median};

/// The log prior penalty for each event, be it an outlier, a shift or a feature, besides ln C(n, k) for choosing the rows.
const PENALTY: f64 = 4.0;

/// Before any fit, values are set aside that are this many times the others' range beyond them.
const SCREENING_GAP: f64 = 3.0;

/// The median of the absolute value of a standard normal.
const MEDIAN_ERROR: f64 = 0.6745;

/// Without noise, this many errors as large as y varies are no longer a narrow optimum that was hit by luck.
const MOST_LUCKY: usize = 2;

/// A field on the globe has fronts and eddies, too many for a term each. An accident there must miss by
/// this many deviations of y.
const LEAST_MISS_ON_SPHERE: f64 = 2.0;

fn most(rows: usize) -> usize {
    (MOST_SHARE * rows as f64) as usize
}

/// A row with known noise is discounted only if the user asked for `robust(true)`.
fn may_discount(policies: Policies, data: &Dataset, row: usize) -> bool {
    policies.outliers == Policy::Forced || data.known_noise(row) == 0.0
}

/// The rows that `choose` picks from those of each output that are not ignored, in order.
fn of_each_output(
    data: &Dataset,
    choices: &Choices,
    ignored: &[usize],
    choose: impl Fn(Vec<usize>) -> Vec<usize>,
) -> Vec<usize> {
    let mut outputs = data.groups(choices.outputs);
    outputs.iter_mut().for_each(|rows| rows.retain(|&row| !has(ignored, row)));
    let mut rows =
        Vec::from_iter(outputs.into_iter().filter(|it| it.len() >= FEWEST_ROWS).flat_map(choose));
    rows.sort_unstable();
    rows
}

/// The rows to set aside before any fit, since they could flatten or bend even the first one.
pub fn screen(
    Fitter { data, choices, policies, inputs, time, ignored, has_zeros, .. }: &Fitter<'_, '_, '_>,
) -> Vec<usize> {
    if !policies.seek_outliers() {
        return Vec::new();
    }
    let y = data.y.map(|y| choices.given_scale().forward(y));
    // Another output may vouch for a far value, which only a fit with that row can show.
    let gap = if choices.outputs.is_some() { GROSS } else { SCREENING_GAP };
    let mut suspects = of_each_output(data, choices, ignored, |rows| {
        let (y, regions) =
            (y.as_slice(), Inputs { x: &data.x, scales: inputs, choices, sees_latitude: true });
        let zeros = Vec::from_iter(rows.iter().copied().filter(|&row| *has_zeros && y[row] == 0.0));
        let far = beyond_gaps(y, &without(&rows, &zeros), gap);
        if !zeros.is_empty() {
            return union(&far, &zeros);
        }
        let far = union(&far, &rare::gross_tie(y, &rows));
        let far = without(&far, &patterned(regions, time.as_ref(), y, &rows, &far));
        let may_have_mass = rare::repeated(y, &far).is_empty();
        let mass = may_have_mass.then(|| rare::point_mass(regions, y, &without(&rows, &far)));
        union(&far, &mass.flatten().unwrap_or_default())
    });
    suspects.retain(|&row| may_discount(*policies, data, row));
    suspects
}

/// Those of the `far` rows that recur with a season, or that are all the rows beyond some value of a
/// column. They are left to the terms that can follow them.
fn patterned(
    inputs: Inputs<'_>,
    time: Option<&Time>,
    y: &[f64],
    rows: &[usize],
    far: &[usize],
) -> Vec<usize> {
    let values = Vec::from_iter(far.iter().copied().filter(|&row| !is_sentinel(y[row])));
    if values.len() < rare::FEWEST_REPEATS {
        return Vec::new();
    }
    let recurs = time.is_some_and(|time| {
        let marks = Vec::from_iter((0..y.len()).map(|row| f64::from(has(&values, row))));
        let innovations = Innovations::new(time, inputs.x, rows.to_vec(), &marks);
        let cycle = innovations.and_then(|it| Cycle::strongest(&it, time, &[]));
        cycle.is_some_and(|it| it.gain > 0.0 && it.left < 0.5)
    });
    if recurs {
        return values;
    }
    let (varied, near) = (rare::varied(y, far), without(rows, far));
    let beyond = |j: usize| {
        let (own, others) = (inputs.x.column(j), inputs.x.column(j).select_rows(&near));
        let range = others.min()..=others.max();
        let beyond =
            Vec::from_iter(varied.iter().copied().filter(|&row| !range.contains(&own[row])));
        Some(beyond)
            .filter(|rows| rows.len() >= rare::FEWEST_REPEATS && 2 * rows.len() > varied.len())
    };
    (0..inputs.x.ncols())
        .filter(|&j| inputs.scales.columns[j].is_some())
        .find_map(beyond)
        .unwrap_or_default()
}

/// Those of these rows that lie beyond a gap of this many ranges at either end of their values.
fn beyond_gaps(y: &[f64], rows: &[usize], gap: f64) -> Vec<usize> {
    // A repeated value counts once, so that it is found however many rows have it.
    let values = distinct_in_order(&Vec::from_iter(rows.iter().map(|&row| y[row])));
    // From the middle outwards, the bulk takes in every value that is near enough.
    let (mut low, mut high) = (most(values.len()), values.len() - 1 - most(values.len()));
    loop {
        let reach = if high > low { gap * (values[high] - values[low]) } else { f64::INFINITY };
        // The mildest values of a tail may lie in the gap, but few beside those beyond it.
        let taken = |within: usize, all: usize| {
            if GROSS * within as f64 > (all - within) as f64 { within } else { 0 }
        };
        let below = taken(low - values.partition_point(|&y| values[low] - y > reach), low);
        let above = &values[high + 1..];
        let above = taken(above.partition_point(|&y| y - values[high] <= reach), above.len());
        (low, high) = (low - below, high + above);
        if below + above == 0 {
            let bulk = values[low]..=values[high];
            return rows.iter().copied().filter(|&row| !bulk.contains(&y[row])).collect();
        }
    }
}

/// What discounting a row with this standardised error gains, as the `rank`th of this many rows.
fn gain(error: f64, rank: usize, rows: usize) -> f64 {
    let error = error.abs().clamp(1.0, 1e100);
    0.5 * (error * error - 1.0) - error.ln() - (rows as f64 / rank as f64).ln() - PENALTY
}

/// The log prior of this many events among this many rows.
pub fn log_prior(events: usize, rows: usize) -> f64 {
    -log_choices(rows, events.min(rows)) - PENALTY * events as f64
}

/// Of these rows, from an output with `total`, those worth discounting if errors have this measure.
fn worst(mut rows: Vec<usize>, total: usize, error: impl Fn(usize) -> f64) -> Vec<usize> {
    rows.retain(|&row| error(row) > SIGNIFICANT);
    rows.sort_by(|&a, &b| error(b).total_cmp(&error(a)));
    // Many outliers are each cheaper than one, so the best number may lie beyond a row that loses.
    let (mut pending, mut count) = (0.0, 0);
    for (&row, rank) in rows.iter().zip(1..=most(total)) {
        pending += gain(error(row), rank, total);
        if pending > 0.0 {
            (pending, count) = (0.0, rank);
        }
    }
    rows.truncate(count);
    union(&rows, &[])
}

/// Those of the `present` outliers that are confirmed, and any further rows that look like one.
pub fn revised(
    context: Context<'_>,
    present: &[usize],
    may_add: impl Fn(&usize) -> bool,
) -> Vec<usize> {
    let (Context { choices, policies, ignored, .. }, data) = (context, context.data());
    if !policies.seek_outliers() {
        return Vec::new();
    }
    let mut suspects = of_each_output(data, choices, ignored, |rows| {
        let (old, trusted): (Vec<_>, Vec<_>) = rows.iter().partition(|&&row| has(present, row));
        if trusted.is_empty() {
            return trusted;
        }
        let mut new = without(&surprising(context, &rows, &trusted), present);
        // The latest value of a series may be the first of a new level.
        let is_gross = is_gross(context, &without(&trusted, &new));
        let latest = latest_rows(context);
        new.retain(|row| may_add(row) && (!has(&latest, *row) || is_gross(row)));
        let exact = exact_and_outside(data.y.as_slice(), &old, &trusted);
        let error = |row: usize| context.residuals.all[row].standardized().abs();
        let suspects = union(&new, &worst(without(&old, &exact), rows.len(), error));
        let suspects = unexplained(context, suspects, &trusted);
        with_equal_rows(data.y.as_slice(), union(&suspects, &exact), &rows)
    });
    suspects.retain(|&row| may_discount(policies, data, row));
    suspects
}

fn latest_rows(context: Context<'_>) -> Vec<usize> {
    let (kernel, x) = (&*context.model().kernel, &context.data().x);
    let Some(j) = time_column(kernel).filter(|_| Trend::is_in(kernel)) else { return Vec::new() };
    let latest = x.column(j).max();
    (0..x.nrows()).filter(|&row| x[(row, j)] == latest).collect()
}

/// Outliers inflate the fitted noise and shift the mean, so these rows are judged by the typical error.
fn surprising(context: Context<'_>, rows: &[usize], trusted: &[usize]) -> Vec<usize> {
    let score = |row: usize| context.residuals.all[row].standardized();
    let centre = median(trusted.iter().map(|&row| score(row)).collect());
    let typical = median(trusted.iter().map(|&row| (score(row) - centre).abs()).collect());
    let unit = if typical > 0.0 { (typical / MEDIAN_ERROR).min(1.0) } else { 1.0 };
    worst(rows.to_vec(), rows.len(), |row| (score(row) - centre).abs() / unit)
}

/// The function is unknown where only a code or a point mass was seen, so they are judged by size.
fn exact_and_outside(y: &[f64], rows: &[usize], trusted: &[usize]) -> Vec<usize> {
    let values = trusted.iter().map(|&row| y[row]);
    let range = values.clone().fold(f64::INFINITY, f64::min)..=values.fold(f64::MIN, f64::max);
    let mut exact = without(rows, &rare::varied(y, rows));
    exact = union(&exact, &without(&rare::gross_tie(y, &union(rows, trusted)), trusted));
    exact.retain(|&row| !range.contains(&y[row]));
    exact
}

/// The suspects that neither ties in y nor a function that is hard to follow can explain.
fn unexplained(context: Context<'_>, mut suspects: Vec<usize>, trusted: &[usize]) -> Vec<usize> {
    let Context { residuals, .. } = context;
    let values = without(trusted, &suspects).into_iter().map(|row| residuals.all[row].value);
    let spread = deviation(&Vec::from_iter(values));
    let is_on_sphere =
        context.choices.sphere().is_some() && context.policies.outliers != Policy::Forced;
    // Between rows a function may stray far more than its kernel expects, but not more than y varies.
    suspects.retain(|&row| {
        let residual = residuals.all[row];
        let least = if is_on_sphere { LEAST_MISS_ON_SPHERE } else { 1.0 - residual.noise_share() };
        residual.error().abs() > least * spread
    });
    // Where y is often tied, a surprise is just one of the rarer values.
    if context.is_tied() || (suspects.len() <= MOST_LUCKY && residuals.are_noise_free(trusted)) {
        suspects.retain(is_gross(context, trusted));
    }
    suspects
}

/// If most of these rows that have some repeated value are suspects, then all of them are.
fn with_equal_rows(y: &[f64], suspects: Vec<usize>, rows: &[usize]) -> Vec<usize> {
    let repeated = rare::repeated(y, &suspects);
    let Some(&first) = repeated.first() else { return suspects };
    let equal = Vec::from_iter(rows.iter().copied().filter(|&row| y[row] == y[first]));
    if 2 * repeated.len() > equal.len() { union(&suspects, &equal) } else { suspects }
}

/// The sum of the squared errors without the outliers `before`, over that without those `after`.
pub fn inflation(residuals: &Residuals, before: &[usize], after: &[usize]) -> f64 {
    let square = |row: &usize| residuals.all[*row].standardized().powi(2);
    let only = |own, other| without(own, other).iter().map(square).sum::<f64>();
    let common: f64 = without(&without(&residuals.trusted, before), after).iter().map(square).sum();
    (common + only(after, before)) / (common + only(before, after))
}

/// The log evidence that discounting these trusted rows is expected to gain. The noise shrinks by the
/// share that they hold of the squared errors, and each has its price.
pub fn expected_gain(residuals: &Residuals, rows: &[usize]) -> f64 {
    let squares = |rows: &[usize]| {
        rows.iter().map(|&row| residuals.all[row].standardized().powi(2)).sum::<f64>()
    };
    let (total, count) = (residuals.trusted.len() as f64, rows.len() as f64);
    let of_noise =
        -0.5 * total * (1.0 - squares(rows) / squares(&residuals.trusted)).max(1e-12).ln();
    of_noise - count * ((total / count.max(1.0)).ln() + 2.0 * PENALTY)
}

/// Whether a row is grossly outside the range of these, on the user's scale or on the model's.
/// Updates screen on the model's, so a refit keeps out what they kept out.
pub fn is_gross<'a>(context: Context<'a>, trusted: &[usize]) -> impl Fn(&usize) -> bool + use<'a> {
    let y = context.data().y.select_rows(trusted);
    let ends = [y.min(), y.max()];
    move |&row| {
        [context.choices.given_scale(), context.model().transform()].iter().any(|scale| {
            let ([least, greatest], z) =
                (ends.map(|y| scale.forward(y)), scale.forward(context.data().y[row]));
            greatest > least && is_far_outside(z, &(least..greatest))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_error_skips_no_row_that_would_gain() {
        for rows in [6, 100, 1_000_000] {
            assert!(gain(SIGNIFICANT, most(rows), rows) < 0.0);
            assert!(gain(2.5 * SIGNIFICANT, 1, rows) > 0.0);
        }
    }
}
