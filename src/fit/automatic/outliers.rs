//! Rows that the others contradict, by relevance pursuit (Ament et al. 2024).
//!
//! A suspect row gets as much extra noise as makes its error a typical one, and a prior on the number
//! of such rows decides. So much noise leaves a row no say, so the search simply goes without it.

use std::f64::consts::TAU;

use super::residuals::{Residual, Residuals};
use super::trial::{Context, Effort, Proposal};
use crate::data::Dataset;
use crate::fit::choices::Choices;
use crate::kernel::{Points, tiles};
use crate::model::GROSS;
use crate::numerics::statistics::median;
use crate::solver::nearest_rows;

/// What an outlier costs, beyond naming its row.
const PRICE: f64 = 4.0;

/// At most this share of the rows can be outliers, and fewer than six rows have none.
const MOST_SHARE: f64 = 0.18;

/// Before any fit, values are set aside that are this many times the others' range beyond them.
const SCREENING_GAP: f64 = 3.0;

/// The median of the absolute value of a standard normal.
const MEDIAN_ERROR: f64 = 0.6745;

fn most(rows: usize) -> usize {
    (MOST_SHARE * rows as f64) as usize
}

/// The rows beyond the widest gaps at either end of y. They could flatten even the first fit.
pub fn screen(data: &Dataset, choices: &Choices) -> Vec<usize> {
    let mut y = data.y.as_slice().to_vec();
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
    let is_beyond = |&row: &usize| {
        !(y[low]..=y[high]).contains(&data.y[row]) && choices.may_discount(data, row)
    };
    (0..data.len()).filter(is_beyond).collect()
}

/// The log density of the excluded rows, less the price of choosing them.
pub fn evidence(residuals: &Residuals) -> f64 {
    let (transform, rows) = (residuals.posterior.model.transform(), residuals.all.len() as f64);
    let of_row = |(earlier, residual): (usize, &Residual)| {
        let deviation = residual.error().abs().max(residual.total_variance().sqrt());
        let density = -0.5 * (TAU.ln() + (residual.error() / deviation).powi(2)) - deviation.ln();
        let ways = (rows - earlier as f64) / (earlier + 1) as f64;
        density + transform.slope_at(residual.value).ln() - ways.ln() - PRICE
    };
    residuals
        .excluded
        .iter()
        .filter_map(|&row| residuals.all.get(row))
        .enumerate()
        .map(of_row)
        .sum()
}

/// What discounting a row with this standardised error gains, as the `rank`th of this many rows.
fn gain(error: f64, rank: usize, rows: usize) -> f64 {
    let error = error.abs().clamp(1.0, 1e100);
    0.5 * (error * error - 1.0) - error.ln() - (rows as f64 / rank as f64).ln() - PRICE
}

/// The rows that are worth discounting if every error is over `unit`, in order.
fn worst(context: Context<'_>, rows: impl Iterator<Item = usize>, unit: f64) -> Vec<usize> {
    let Context { residuals: Residuals { all, .. }, data, choices, .. } = context;
    let error = |row: usize| all[row].standardized().abs() / unit;
    let mut rows =
        Vec::from_iter(rows.filter(|&row| error(row) > 3.0 && choices.may_discount(data, row)));
    rows.sort_by(|&a, &b| error(b).total_cmp(&error(a)));
    let pays = |&(&row, rank): &(&usize, usize)| gain(error(row), rank, all.len()) > 0.0;
    rows.truncate(rows.iter().zip(1..=most(all.len())).take_while(pays).count());
    rows.sort_unstable();
    rows
}

/// The excluded rows, and those that look as if they should be. `caution` multiplies the deviations.
pub fn suspects(context: Context<'_>, caution: f64) -> Vec<usize> {
    if context.residuals.all.is_empty() {
        return Vec::new();
    }
    // Outliers inflate the fitted noise, but not the typical error.
    let typical =
        median(context.residuals.of_trusted().map(|it| it.standardized().abs()).collect())
            / MEDIAN_ERROR;
    worst(
        context,
        0..context.data.len(),
        caution * if typical > 0.0 { typical.min(1.0) } else { 1.0 },
    )
}

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let Context { residuals, .. } = context;
    let mut excluded = suspects(context, 1.0);
    excluded.retain(|row| residuals.trusted.binary_search(row).is_ok());
    let squares = |rows: &[usize]| {
        rows.iter().map(|&row| residuals.all[row].standardized().powi(2)).sum::<f64>()
    };
    let (removed, count) =
        (squares(&excluded) / squares(&residuals.trusted), excluded.len() as f64);
    let promise = -0.5 * context.rows() * (1.0 - removed).max(1e-12).ln()
        - count * ((context.rows() / count).ln() + 2.0 * PRICE);
    excluded.extend(confirmed(context));
    excluded.sort_unstable();
    // If the suspects hold most of the error, the whole fit was shaped by them.
    let effort = if removed > 0.5 { Effort::Explore } else { Effort::Run };
    let proposal = Proposal::new(
        context,
        if promise > 0.0 { promise } else { 0.0 },
        vec![context.model().clone()],
    );
    (excluded != residuals.excluded).then_some(Proposal { excluded, effort, ..proposal })
}

/// The excluded rows that are outliers in the light of the fit to the others.
pub fn confirmed(context: Context<'_>) -> Vec<usize> {
    let Context { residuals, .. } = context;
    if residuals.all.is_empty() || residuals.excluded.is_empty() {
        return Vec::new();
    }
    unexplained(context, worst(context, residuals.excluded.iter().copied(), 1.0))
}

/// Of these surprising rows, those that have no innocent explanation.
pub fn unexplained(context: Context<'_>, mut rows: Vec<usize>) -> Vec<usize> {
    let Context { residuals, .. } = context;
    if rows.is_empty() {
        return rows;
    }
    // Without noise, a surprise may be a narrow optimum that was hit once. Where y is often tied,
    // it is just one of the rarer values.
    // A rough term can take the place of the noise, so such a model is no proof that there is none.
    let is_rough = context.has_part("Matern", &[0.5]);
    if residuals.are_noise_free() && !is_rough || context.is_tied() {
        let trusted = &residuals.posterior.data().y;
        let (least, greatest) = (trusted.min(), trusted.max());
        rows.retain(|&row| {
            (least - context.data.y[row]).max(context.data.y[row] - greatest)
                > GROSS * (greatest - least)
                && greatest > least
        });
    }
    let features = features(context, &rows);
    rows.into_iter()
        .zip(features)
        .filter_map(|(row, is_feature)| (!is_feature).then_some(row))
        .collect()
}

/// For each of these rows, whether it is part of a feature: three or more neighbours that err alike.
/// Equal values are no agreement, as a run of a code such as −9999 shows.
fn features(context: Context<'_>, rows: &[usize]) -> Vec<bool> {
    let Context { residuals: Residuals { all, .. }, data, .. } = context;
    let agrees = |row: usize, other: usize| {
        let ratio = all[other].error() / all[row].error();
        (0.1..10.0).contains(&ratio)
            && all[other].standardized().abs() > 2.5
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
