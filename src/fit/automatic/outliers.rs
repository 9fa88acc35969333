//! Rows that the others contradict, by relevance pursuit (Ament et al. 2024).
//!
//! A suspect row gets as much extra noise as makes its error a typical one, and a prior on the number
//! of such rows decides. A row with that much noise has almost no weight, so the search leaves it out.
//!
//! Outputs have scales of their own, so each is judged apart.

use std::f64::consts::TAU;
use std::ops::Range;

use super::trial::{Context, Effort, Priority, Proposal};
use crate::data::Dataset;
use crate::fit::plan::Plan;
use crate::kernel::{Points, tiles};
use crate::model::{FittedTransform, Transform, is_far_outside};
use crate::numerics::statistics::median;
use crate::solver::nearest_rows;

/// The log prior penalty for each outlier, besides ln C(n, k) for choosing the rows.
const PENALTY: f64 = 4.0;

/// At most this share of the rows can be outliers, and fewer than six rows have none.
const MOST_SHARE: f64 = 0.18;

/// Before any fit, values are set aside that are this many times the others' range beyond them.
const SCREENING_GAP: f64 = 3.0;

/// The median of the absolute value of a standard normal.
const MEDIAN_ERROR: f64 = 0.6745;

/// No smaller standardised error can gain the penalty, so such rows need not be sorted.
const LEAST_ERROR: f64 = 3.0;

/// Suspects that hold more than this share of the squared error have shaped the whole fit.
const DOMINANT_SHARE: f64 = 0.5;

/// A neighbour agrees with a suspect if its own standardised error is beyond this, and the ratio of
/// their errors is within that.
const SURPRISING: f64 = 2.5;
const SIMILAR: Range<f64> = 0.1..10.0;

fn most(rows: usize) -> usize {
    (MOST_SHARE * rows as f64) as usize
}

/// The scale on which the user thinks of y. A fitted transform is not one, as it squeezes wild values.
fn given_scale(plan: &Plan) -> FittedTransform {
    let transform = plan.observation.response.transform;
    if transform.kind() == Transform::Log { transform } else { FittedTransform::default() }
}

/// The rows that `choose` picks from those of each output, in order.
fn of_each_output(
    data: &Dataset,
    plan: &Plan,
    choose: impl Fn(Vec<usize>) -> Vec<usize>,
) -> Vec<usize> {
    let outputs = data.groups(plan.mean.output_column());
    let mut rows = Vec::from_iter(outputs.into_iter().flat_map(choose));
    rows.sort_unstable();
    rows
}

/// The rows beyond the widest gaps at either end of y. They could flatten even the first fit.
pub fn screen(data: &Dataset, plan: &Plan) -> Vec<usize> {
    if !plan.discounts_rows() {
        return Vec::new();
    }
    let value = |row: usize| given_scale(plan).forward(data.y[row]);
    of_each_output(data, plan, |mut rows| {
        let mut y = Vec::from_iter(rows.iter().map(|&row| value(row)));
        y.sort_unstable_by(f64::total_cmp);
        // From the middle outwards, the bulk takes in every value that is near enough.
        let (mut low, mut high) = (most(y.len()), y.len() - 1 - most(y.len()));
        loop {
            let reach =
                if y[high] > y[low] { SCREENING_GAP * (y[high] - y[low]) } else { f64::INFINITY };
            if low > 0 && y[low] - y[low - 1] <= reach {
                low -= 1;
            } else if high + 1 < y.len() && y[high + 1] - y[high] <= reach {
                high += 1;
            } else {
                break;
            }
        }
        rows.retain(|&row| {
            !(y[low]..=y[high]).contains(&value(row)) && plan.may_discount(data, row)
        });
        rows
    })
}

/// The log density of the excluded rows, less the penalty for choosing them.
pub fn evidence(context: Context<'_>) -> f64 {
    let (transform, rows) = (context.model().transform(), context.data.len() as f64);
    let of_row = |(earlier, &row): (usize, &usize)| {
        let residual = context.residuals.all[row];
        let deviation = residual.error().abs().max(residual.total_variance().sqrt());
        let density = -0.5 * (TAU.ln() + (residual.error() / deviation).powi(2)) - deviation.ln();
        let ways = (rows - earlier as f64) / (earlier + 1) as f64;
        density + transform.slope_at(residual.value).ln() - ways.ln() - PENALTY
    };
    context.excluded.iter().enumerate().map(of_row).sum()
}

/// What discounting a row with this standardised error gains, as the `rank`th of this many rows.
fn gain(error: f64, rank: usize, rows: usize) -> f64 {
    let error = error.abs().clamp(1.0, 1e100);
    0.5 * (error * error - 1.0) - error.ln() - (rows as f64 / rank as f64).ln() - PENALTY
}

/// Of these rows, from an output with `total`, those worth discounting if every error is over `unit`.
fn worst(context: Context<'_>, mut rows: Vec<usize>, total: usize, unit: f64) -> Vec<usize> {
    let error = |row: usize| context.residuals.all[row].standardized().abs() / unit;
    rows.retain(|&row| error(row) > LEAST_ERROR && context.plan.may_discount(context.data, row));
    rows.sort_by(|&a, &b| error(b).total_cmp(&error(a)));
    let gains = |&(&row, rank): &(&usize, usize)| gain(error(row), rank, total) > 0.0;
    rows.truncate(rows.iter().zip(1..=most(total)).take_while(gains).count());
    rows
}

/// The excluded rows, and those that look as if they should be.
fn suspects(context: Context<'_>, threshold_factor: f64) -> Vec<usize> {
    of_each_output(context.data, context.plan, |rows| {
        // Outliers inflate the fitted noise, but not the typical error.
        let trusted = rows.iter().filter(|&&row| !context.is_excluded(row));
        let errors = trusted.map(|&row| context.residuals.all[row].standardized().abs());
        let typical = median(errors.collect()) / MEDIAN_ERROR;
        let (total, unit) = (rows.len(), if typical > 0.0 { typical.min(1.0) } else { 1.0 });
        worst(context, rows, total, threshold_factor * unit)
    })
}

/// The outliers by this one test, without a fit to confirm them.
pub fn find(context: Context<'_>, threshold_factor: f64) -> Vec<usize> {
    without_real_structure(context, suspects(context, threshold_factor))
}

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let Context { residuals, .. } = context;
    let mut excluded = suspects(context, 1.0);
    excluded.retain(|&row| !context.is_excluded(row));
    let squares = |rows: &[usize]| {
        rows.iter().map(|&row| residuals.all[row].standardized().powi(2)).sum::<f64>()
    };
    let (removed, count) =
        (squares(&excluded) / squares(&residuals.trusted), excluded.len() as f64);
    // The noise shrinks by the share that is removed, and each chosen row has a penalty.
    let of_noise = -0.5 * context.rows() * (1.0 - removed).max(1e-12).ln();
    let penalties = count * ((context.rows() / count.max(1.0)).ln() + 2.0 * PENALTY);
    let priority = Priority::ExpectedGain((of_noise - penalties).max(0.0));
    excluded.extend(confirmed(context));
    excluded.sort_unstable();
    let effort = if removed > DOMINANT_SHARE { Effort::Explore } else { Effort::Run };
    let proposal = Proposal::new(context, priority, vec![context.model().clone()]);
    (excluded != context.excluded).then_some(Proposal { excluded, effort, ..proposal })
}

/// The excluded rows that are outliers in the light of the fit to the others.
pub fn confirmed(context: Context<'_>) -> Vec<usize> {
    if context.excluded.is_empty() {
        return Vec::new();
    }
    let rows = of_each_output(context.data, context.plan, |rows| {
        let excluded = rows.iter().copied().filter(|&row| context.is_excluded(row));
        worst(context, excluded.collect(), rows.len(), 1.0)
    });
    without_real_structure(context, rows)
}

/// Drops the rows that may be a narrow peak, a rare tied value, or part of a local feature.
fn without_real_structure(context: Context<'_>, suspects: Vec<usize>) -> Vec<usize> {
    if suspects.is_empty() {
        return suspects;
    }
    // A rough term can take the place of the noise, so such a model is no proof that there is none.
    let is_rough = context.has_part("Matern", &[0.5]);
    let rows = of_each_output(context.data, context.plan, |mut rows| {
        let trusted = Vec::from_iter(rows.iter().copied().filter(|&row| !context.is_excluded(row)));
        rows.retain(|row| suspects.binary_search(row).is_ok());
        // Without noise, a surprise may be a narrow optimum that was hit once. Where y is often tied,
        // it is just one of the rarer values.
        let is_noise_free = context.residuals.are_noise_free(&trusted) && !is_rough;
        if is_noise_free || context.is_tied() {
            rows.retain(is_gross(context, &trusted));
        }
        rows
    });
    let agreements = agrees_with_neighbors(context, &rows);
    rows.into_iter().zip(agreements).filter_map(|(row, agrees)| (!agrees).then_some(row)).collect()
}

/// Whether a row is grossly outside the range of these, on the user's scale or on the model's.
/// Updates screen on the model's, so a refit keeps out what they kept out.
fn is_gross(context: Context<'_>, trusted: &[usize]) -> impl Fn(&usize) -> bool {
    let y = context.data.y.select_rows(trusted);
    let ends = [y.min(), y.max()];
    move |&row| {
        [given_scale(context.plan), context.model().transform()].iter().any(|scale| {
            let ([least, greatest], z) =
                (ends.map(|y| scale.forward(y)), scale.forward(context.data.y[row]));
            greatest > least && is_far_outside(z, &(least..greatest))
        })
    }
}

/// For each of these rows, whether it is part of a feature: three or more neighbours that err alike.
/// Equal values are no agreement, as a run of a code such as −9999 shows.
fn agrees_with_neighbors(context: Context<'_>, rows: &[usize]) -> Vec<bool> {
    let (all, data) = (&context.residuals.all, context.data);
    let agrees = |row: usize, other: usize| {
        let ratio = all[other].error() / all[row].error();
        SIMILAR.contains(&ratio)
            && all[other].standardized().abs() > SURPRISING
            && data.y[row] != data.y[other]
    };
    let nearest = two_nearest(context, rows);
    let mut is_feature = vec![false; data.len()];
    for (&row, nearest) in rows
        .iter()
        .zip(&nearest)
        .filter(|(row, nearest)| nearest.iter().all(|&other| agrees(**row, other)))
    {
        [row, nearest[0], nearest[1]].into_iter().for_each(|row| is_feature[row] = true);
    }
    let is_beside = |(&row, nearest): (&usize, &[usize; 2])| {
        is_feature[row] || nearest.iter().any(|&other| is_feature[other] && agrees(row, other))
    };
    rows.iter().zip(&nearest).map(is_beside).collect()
}

/// For each of these rows, the two whose values the kernel expects to differ least from its own.
fn two_nearest(context: Context<'_>, rows: &[usize]) -> Vec<[usize; 2]> {
    /// They are among this many of the nearest by distance.
    const CANDIDATES: usize = 64;
    let (kernel, x) = (&*context.model().kernel, &*context.data.x);
    let nearest = |(&row, others): (&usize, Vec<usize>)| {
        let near = x.select_rows(&others);
        let variances = tiles::diagonal(kernel, (&near).into());
        let covariances = tiles::matrix(kernel, (&near).into(), Points::from(x).rows(row..row + 1));
        let distance = |&i: &usize| variances[i].signal - 2.0 * covariances[(i, 0)];
        let mut order = Vec::from_iter(0..others.len());
        order.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        [others[order[0]], others[order[1]]]
    };
    rows.iter().zip(nearest_rows(kernel, x, rows, CANDIDATES)).map(nearest).collect()
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;
    use crate::fit::choices::Choices;

    fn screened(y: &[f64]) -> Vec<usize> {
        let y = DMatrix::from_column_slice(y.len(), 1, y);
        let data = Dataset::new(y.clone(), y, None).unwrap();
        screen(&data, &Plan::new(&Choices::default(), &data))
    }

    #[test]
    fn screening_needs_six_rows_and_a_gap_of_three_ranges() {
        assert_eq!(screened(&[0.0, 1.0, 2.0, 3.0, 4.0, 16.1]), [5]);
        assert!(screened(&[0.0, 1.0, 2.0, 3.0, 4.0, 15.9]).is_empty());
        assert!(screened(&[0.0, 1.0, 2.0, 3.0, 1e9]).is_empty());
    }

    #[test]
    fn the_least_error_skips_no_row_that_would_gain() {
        for rows in [6, 100, 1_000_000] {
            assert!(gain(LEAST_ERROR, most(rows), rows) < 0.0);
            assert!(gain(2.5 * LEAST_ERROR, 1, rows) > 0.0);
        }
    }
}
