//! Fixed terms that join the kernel after the search, to widen the intervals where the rows leave
//! something open that θ does not show.

use super::context::Context;
use super::couplings::Follower;
use super::local_terms::{REACH, size};
use super::metric::Metric;
use super::outliers;
use super::rows::has;
use crate::data::{Cause, point};
use crate::kernel::{BasisFunctions, Extent, Group, Kernel, fixed};

/// With more accidents than this they are common, and none is likely to be a feature.
const MOST_ACCIDENTS: usize = 2;

/// For a model that discounts these rows, for these causes.
pub fn terms(context: Context<'_>, rows: &[usize], causes: &[Cause]) -> Vec<Box<dyn Kernel>> {
    let accidents = rows.iter().zip(causes).filter(|(_, cause)| **cause == Cause::Accident);
    let mut terms = Vec::new();
    if (1..=MOST_ACCIDENTS).contains(&accidents.clone().count()) {
        let is_gross = outliers::is_gross(context, &context.residuals.trusted);
        let plausible = accidents.map(|(row, _)| *row).filter(|row| !is_gross(row));
        terms.extend(plausible.filter_map(|row| Some(of_accident(context, row)?.boxed())));
    }
    terms.extend(Follower::all(context).iter().filter_map(|it| it.widening(context)));
    terms
}

/// A term for an accident that may be a feature too narrow for any other row to show. No row informs
/// the term, so it only widens the intervals there to cover both. A replicate leaves no room for one.
fn of_accident(context: Context<'_>, row: usize) -> Option<Group> {
    /// The error is then 1.6 deviations, which a 90% interval holds.
    const SHARE_OF_SQUARE: f64 = 0.4;
    let (x, metric) = (&*context.data().x, Metric::of_kernel(context));
    let trusted = &context.residuals.trusted;
    let is_alone = |&j: &usize| trusted.iter().all(|&other| x[(other, j)] != x[(row, j)]);
    let lengths = if let Some(j) = context.choices.categorical.iter().copied().find(is_alone) {
        // No trusted row has its level, so the whole level may lie there.
        let extent = |k| if k == j { Extent::Label } else { Extent::Ignored };
        Metric((0..x.ncols()).map(extent).collect())
    } else {
        let mut others = metric.surroundings(x, &[row]).remove(0).into_iter();
        let nearest = others.find(|&other| !has(context.ignored, other));
        let distance = nearest.map_or(1.0, |other| metric.distance(x, other, &point(x, row)));
        metric.scaled(REACH * distance).filter(|_| distance > 0.0)?
    };
    let variance =
        Some(SHARE_OF_SQUARE * size(context, row).powi(2)).filter(|it| it.is_normal())?;
    Some(Group::new(BasisFunctions::bumps(&x.select_rows(&[row]), &lengths.0), fixed(variance)))
}
