//! Fixed terms that join the kernel after the search, to widen the intervals where the rows leave
//! something open that θ does not show.

use faer::Mat;

use super::context::Context;
use super::local_terms::{REACH, size};
use super::metric::Metric;
use super::outliers;
use super::rows::has;
use crate::data::{Cause, point};
use crate::kernel::{BasisFunctions, Constant, Coregion, Extent, Group, Kernel, Product};
use crate::kernel::{expression, fixed};
use crate::numerics::statistics::deviation;
use crate::posterior::Component;
use crate::solver::Covariance;

/// With more accidents than this they are common, and none is likely to be a feature.
const MOST_ACCIDENTS: usize = 2;
/// With more rows, the error of a weight is small beside what the output has of its own.
const MOST_ROWS: usize = 20;
/// The error that is left if the rows say nothing, over the ratio of the two outputs' deviations.
const WIDEST: f64 = 10.0;
/// The output's own variance is fitted to the same few rows, so the error of the weight follows
/// Student's t. This is its variance with three degrees of freedom.
const VARIANCE_OF_STUDENT: f64 = 3.0;

/// For a model that discounts these rows, for these causes.
pub fn terms(context: Context<'_>, rows: &[usize], causes: &[Cause]) -> Vec<Box<dyn Kernel>> {
    let accidents = rows.iter().zip(causes).filter(|(_, cause)| **cause == Cause::Accident);
    let mut terms = Vec::new();
    if (1..=MOST_ACCIDENTS).contains(&accidents.clone().count()) {
        let is_gross = outliers::is_gross(context, &context.residuals.trusted);
        let plausible = accidents.map(|(row, _)| *row).filter(|row| !is_gross(row));
        terms.extend(plausible.filter_map(|row| Some(of_accident(context, row)?.boxed())));
    }
    let Some(j) = context.choices.outputs else { return terms };
    let mut outputs = context.data().groups(Some(j));
    outputs.iter_mut().for_each(|rows| rows.retain(|&row| context.data().discount(row).is_none()));
    let few = outputs.iter().skip(1).filter(|rows| rows.len() <= MOST_ROWS);
    terms.extend(few.filter_map(|rows| of_coupling(context, j, &outputs[0], rows)));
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

/// A term for the uncertain weight of the `first` output in one that has few `rows`.
///
/// An error in that weight adds a multiple of the first function to the output. On average over such
/// functions, that is a further function of the same kind, which the output has to itself.
fn of_coupling(
    context: Context<'_>,
    j: usize,
    first: &[usize],
    rows: &[usize],
) -> Option<Box<dyn Kernel>> {
    let (posterior, x) = (context.posterior, &*context.data().x);
    let [of_first, own] = [x[(*first.first()?, j)], x[(*rows.first()?, j)]];
    let mut points = x.select_rows(rows);
    points.column_mut(j).fill(of_first);
    let means = posterior.predict(Component::Whole, (&points).into(), Covariance::None).means;
    let mut regressor = Mat::zeros(x.nrows(), 1);
    rows.iter().enumerate().for_each(|(i, &row)| regressor[(row, 0)] = means[(i, 0)]);
    let information = posterior.quadratic_forms(regressor.as_ref())[0].max(0.0);
    let spread = |rows: &[usize]| {
        deviation(&Vec::from_iter(rows.iter().map(|&row| context.residuals.all[row].value)))
    };
    let variance =
        VARIANCE_OF_STUDENT / (information + (WIDEST * spread(rows) / spread(first)).powi(-2));
    let held = |leaf: &dyn Kernel| {
        let own = Coregion::new(j, &[(own, 1.0)]);
        let mut leaf = if leaf.name() == own.name() { own.boxed() } else { leaf.boxed() };
        leaf.hyperparameters_mut().into_iter().for_each(|p| *p = p.clone().fix());
        leaf
    };
    let function = expression::map_leaves(expression::terms(&*context.model().kernel)[0], &held);
    variance
        .is_normal()
        .then(|| Product::new([Constant::new(fixed(variance)).boxed(), function]).into())
}
