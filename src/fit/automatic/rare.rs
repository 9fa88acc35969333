//! Which of the discounted rows belong to the distribution of a new observation all the same.

use std::f64::consts::LN_2;

use super::context::{Context, FEWEST_ROWS};
use super::rows::{has, union, without};
use super::surface::{Fit, Fits, Inputs, MOST_ROWS, Score};
use crate::data::{Cause, Dataset, column, groups};
use crate::kernel::{BasisFunctions, Extent};
use crate::model::{
    GROSS, Part, Rare, RareValues, Shape, Surface, SurfaceBasis, SurfaceTerm, is_code,
    is_far_outside, is_sentinel,
};
use crate::numerics::special::logistic;
use crate::numerics::statistics::{deviation, distinct_in_order, log_choices, mean, spread_subset};

/// Fewer rows with one value may be chance, and fewer than this on one side always may.
pub const FEWEST_REPEATS: usize = 3;
const FEWEST_IN_TAIL: usize = 5;
/// At most this share of the rows can be accidents or codes.
pub const MOST_SHARE: f64 = 0.18;
/// The log evidence that x must give about a repeated value, since a code would spoil every mean.
const PREDICTED: f64 = 2.0;
/// The odds of a failed run can change within a small part of a column's range.
const PIECES: usize = 16;
/// Each normal of a tail ends at one of these shares of its values. They narrow where the values thin out.
const TAIL_PARTS: [f64; 4] = [0.35, 0.7, 0.9, 1.0];

/// The rows among these that have the same y, if that is far more common than any other of theirs.
pub fn repeated(y: &[f64], rows: &[usize]) -> Vec<usize> {
    let rows = Vec::from_iter(rows.iter().copied().filter(|&row| !is_sentinel(y[row])));
    let mut ties = groups(&Vec::from_iter(rows.iter().map(|&row| y[row])));
    ties.sort_by_key(Vec::len);
    let (most, next) = (ties.pop().unwrap_or_default(), ties.pop().map_or(1, |tie| tie.len()));
    most.iter().filter(|_| most.len() >= FEWEST_REPEATS * next).map(|&i| rows[i]).collect()
}

/// The rows among these that hold neither a code nor a repeated value.
pub fn varied(y: &[f64], rows: &[usize]) -> Vec<usize> {
    without(rows, &repeated(y, rows)).into_iter().filter(|&row| !is_sentinel(y[row])).collect()
}

/// The rows among these that have the only tied value, if it is grossly outside the others. No chance
/// gives that, so it holds for most of the rows, as the penalty of a few first runs may have.
pub fn gross_tie(y: &[f64], rows: &[usize]) -> Vec<usize> {
    /// With more, the few others are the exception.
    const MOST_TIES_PER_OTHER: usize = 4;
    let values = Vec::from_iter(rows.iter().map(|&row| y[row]));
    let (ties, single): (Vec<_>, Vec<_>) = groups(&values).into_iter().partition(|it| it.len() > 1);
    let others = Vec::from_iter(single.iter().map(|it| values[it[0]]));
    match (&ties[..], &others[..]) {
        ([tie], &[least, .., greatest])
            if tie.len() <= MOST_TIES_PER_OTHER * others.len()
                && is_far_outside(values[tie[0]], &(least..greatest)) =>
        {
            rows.iter().copied().filter(|&row| y[row] == values[tie[0]]).collect()
        }
        _ => Vec::new(),
    }
}

/// The rows at either end of these values, if they are tied, stand apart, and x predicts them.
pub fn point_mass(inputs: Inputs<'_>, y: &[f64], rows: &[usize]) -> Option<Vec<usize>> {
    let values = distinct_in_order(&Vec::from_iter(rows.iter().map(|&row| y[row])));
    let last = values.len().checked_sub(1).filter(|last| *last >= FEWEST_ROWS)?;
    [[0, 1], [last, last - 1]].into_iter().find_map(|places| {
        let [value, next] = places.map(|i| values[i]);
        let (own, others): (Vec<_>, Vec<_>) = rows.iter().partition(|&&row| y[row] == value);
        let spread = deviation(&Vec::from_iter(others.iter().map(|&row| y[row])));
        let stands_apart = own.len() >= FEWEST_REPEATS && (value - next).abs() > spread;
        (stands_apart && odds(inputs, &own, &others)?.gain() > PREDICTED).then_some(own)
    })
}

/// The rows among these that make a tail: varied values that lie on one side more than chance allows.
pub fn tail(context: Context<'_>, rows: &[usize]) -> Vec<usize> {
    let error = |row: usize| context.residuals.all[row].error();
    let varied = varied(context.data().y.as_slice(), rows).into_iter();
    let (above, below): (Vec<_>, Vec<_>) = varied.partition(|&row| error(row) > 0.0);
    let (count, fewer) = (above.len() + below.len(), above.len().min(below.len()));
    let mut tail = if above.len() > below.len() { above } else { below };
    // The more rows there are, the more a false tail would add to the mean, so the surer it must be.
    let chance: f64 =
        (0..=fewer).map(|k| 2.0 * (log_choices(count, k) - count as f64 * LN_2).exp()).sum();
    // A value that repeats on the same side is the limit at which the tail is capped.
    let side = tail.first().map_or(0.0, |&row| error(row));
    tail.extend(
        repeated(context.data().y.as_slice(), rows)
            .into_iter()
            .filter(|&row| side * error(row) > 0.0),
    );
    tail.sort_by(|&a, &b| error(a).abs().total_cmp(&error(b).abs()));
    // One value that dwarfs all the others would be the whole mean, and is an accident among them.
    let is_gap = |&i: &usize| error(tail[i]).abs() > GROSS * GROSS * error(tail[i - 1]).abs();
    let end = (tail.len() / 2 + 1..tail.len()).find(is_gap).unwrap_or(tail.len());
    tail.truncate(if end >= FEWEST_IN_TAIL && 3.0 * count as f64 * chance < 1.0 { end } else { 0 });
    tail.sort_unstable();
    tail
}

/// The probability of a tail's values at each row, if these suspects make one.
pub fn shares_of_tail(context: Context<'_>, suspects: &[usize]) -> Vec<f64> {
    let x = &*context.data().x;
    let rows = context.choices.outputs.is_none().then(|| tail(context, suspects));
    let fits = rows
        .and_then(|rows| odds(context.into(), &rows, &without(&context.residuals.trusted, &rows)));
    let Some(fits) = fits else { return vec![0.0; x.nrows()] };
    fits.best().surface.at(x.into()).into_iter().map(logistic).collect()
}

/// A point mass or a tail, with the discounted rows that have its values.
pub struct RareRows {
    pub rows: Vec<usize>,
    pub rare: Rare,
    pub odds: Surface,
}

pub fn find(context: Context<'_>, outliers: &[usize]) -> Option<RareRows> {
    of_mass(context, outliers).or_else(|| of_tail(context, outliers))
}

/// Why each of the outliers is discounted, if these are the rare ones.
pub fn causes(y: &[f64], outliers: &[usize], rare: &[usize]) -> Vec<Cause> {
    let varied = varied(y, outliers);
    let cause = |&row: &usize| match row {
        _ if has(rare, row) => Cause::Rare,
        _ if has(&varied, row) => Cause::Accident,
        _ => Cause::Code,
    };
    outliers.iter().map(cause).collect()
}

/// A repeated value is a code, unless x predicts it or too many rows have it.
pub fn of_mass(context: Context<'_>, outliers: &[usize]) -> Option<RareRows> {
    let y = context.data().y.as_slice();
    let rows = Some(repeated(y, outliers)).filter(|rows| !rows.is_empty());
    let rows = rows.or_else(|| nines_of_levels(context, outliers))?;
    let mut unaffected = context.data().groups(context.choices.outputs);
    unaffected.retain(|output| !output.iter().any(|&row| has(&rows, row)));
    let ordinary = without(&context.residuals.trusted, &union(&unaffected.concat(), &[]));
    let odds = odds(context.into(), &rows, &ordinary)?;
    let is_common = rows.len() as f64 > MOST_SHARE * y.len() as f64;
    (context.has_zeros || odds.gain() > PREDICTED || is_common).then_some(())?;
    let Fit { mut surface, doubt, .. } = odds.best();
    surface.terms.extend((!unaffected.is_empty()).then(|| zero_odds(context, &unaffected)));
    let rare = Rare { values: RareValues::PointMass(y[rows[0]]), doubt };
    Some(RareRows { rows, rare, odds: surface })
}

/// What takes the odds to 0 in the outputs with these rows. Any small chance of a huge penalty would
/// spoil their means.
fn zero_odds(context: Context<'_>, outputs: &[Vec<usize>]) -> SurfaceTerm {
    const NEVER: f64 = -1e3;
    let (x, by) = (&*context.data().x, context.choices.outputs);
    let firsts = x.select_rows(&Vec::from_iter(outputs.iter().map(|rows| rows[0])));
    let extent = |j| if by == Some(j) { Extent::Label } else { Extent::Ignored };
    let functions = BasisFunctions::bumps(&firsts, &Vec::from_iter((0..x.ncols()).map(extent)));
    SurfaceTerm {
        basis: SurfaceBasis::Functions(functions),
        coefficients: vec![NEVER; outputs.len()],
    }
}

/// The outliers that share a run of nines of an ordinary size, if they make up whole levels.
fn nines_of_levels(context: Context<'_>, outliers: &[usize]) -> Option<Vec<usize>> {
    let Dataset { x, y, .. } = context.data();
    let largest = context.residuals.trusted.iter().map(|&row| y[row]).fold(0.0, f64::max);
    let nines = outliers
        .iter()
        .map(|&row| y[row])
        .find(|&y| is_sentinel(y) && !is_code(y, &(0.0..largest)))?;
    let rows = Vec::from_iter(outliers.iter().copied().filter(|&row| y[row] == nines));
    let are_levels = |&j: &usize| {
        groups(column(x, j))
            .iter()
            .all(|it| it.iter().all(|&row| has(&rows, row) == has(&rows, it[0])))
    };
    (rows.len() >= FEWEST_REPEATS && context.choices.categorical.iter().any(are_levels))
        .then_some(rows)
}

fn of_tail(context: Context<'_>, outliers: &[usize]) -> Option<RareRows> {
    // A tail is in the units of one output, where a point mass is the same value in any.
    let rows = context.choices.outputs.is_none().then(|| tail(context, outliers))?;
    let Fit { surface, doubt, .. } =
        odds(context.into(), &rows, &context.residuals.trusted)?.best();
    Some(RareRows { rare: shape_of_tail(context, &rows, doubt), rows, odds: surface })
}

/// The logistic regression of these rows against the ordinary ones. `None` if there are none.
fn odds(inputs: Inputs<'_>, rare: &[usize], ordinary: &[usize]) -> Option<Fits> {
    rare.first()?;
    let [own, others] = [rare, ordinary].map(|rows| spread_subset(rows, MOST_ROWS));
    let mut fits = Fits::new(inputs, &[&own[..], &others].concat(), PIECES, |i, odds| {
        let (is_rare, probability) = (i < own.len(), logistic(odds));
        Score {
            likelihood: -(if is_rare { -odds } else { odds }).exp().ln_1p(),
            slope: f64::from(is_rare) - probability,
            information: probability * (1.0 - probability),
        }
    })?;
    // Sampling the two kinds at different rates shifts the log odds, and changes nothing else.
    let shift =
        (rare.len() as f64 / own.len() as f64 * others.len() as f64 / ordinary.len() as f64).ln();
    fits.varying
        .iter_mut()
        .chain([&mut fits.constant])
        .for_each(|fit| fit.surface.constant += shift);
    Some(fits)
}

/// A normal for each stretch of the sorted errors, so that the mean is theirs exactly.
fn shape_of_tail(context: Context<'_>, rows: &[usize], doubt_of_odds: f64) -> Rare {
    let mut errors = Vec::from_iter(rows.iter().map(|&row| context.residuals.all[row].error()));
    errors.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    let (count, least) = (errors.len(), context.residuals.typical_variance());
    let mut ends = Vec::from_iter(TAIL_PARTS.map(|share| (share * count as f64) as usize));
    ends.retain(|&end| end == count || end.min(count - end) >= FEWEST_IN_TAIL);
    let stretches =
        [0].into_iter().chain(ends.clone()).zip(ends).map(|(start, end)| &errors[start..end]);
    let part = |own: &[f64]| Part {
        probability: own.len() as f64 / count as f64,
        mean: mean(own),
        variance: least + deviation(own).powi(2),
    };
    let doubt = (deviation(&errors) / mean(&errors) / (count as f64).sqrt()).hypot(doubt_of_odds);
    Rare { values: RareValues::Tail(Shape::new(stretches.map(part))), doubt }
}
