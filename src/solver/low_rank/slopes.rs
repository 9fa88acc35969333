//! The gradient of a prediction with respect to its query, from the inducing points alone.

use std::borrow::Cow;

use nalgebra::DMatrix;

use super::inducing::{FeatureMap, InducingSet};
use super::tolerance::Tolerance;
use super::woodbury::Solution;
use crate::kernel::{Points, expression, tiles};
use crate::numerics::triangular;
use crate::solver::projection::Sensitivity;
use crate::solver::system::System;

/// The squared error that a slope may have, as a share of the prior variance of the steepest one.
/// It is a bound for the worst y, and rounding alone comes close to it in a short step.
const SLOPE_ERROR: f64 = 1e-12;

/// A step is this share of the pivots' mean spacing. It is no simple fraction, so that the step does
/// not end on a lattice of rows.
const STEP: f64 = 0.382;

pub fn sensitivity<'a>(
    system: &System<'_>,
    inducing: &'a InducingSet,
    Solution { root, coefficients, .. }: &Solution,
    query: &[f64],
) -> Sensitivity<'a> {
    let cross = tiles::matrix(system.kernel, (&inducing.points).into(), Points::single(query));
    let (mut of_columns, mut of_reduction) = (coefficients.clone(), cross.clone());
    triangular::forward(inducing.root.as_ref(), of_reduction.as_mut());
    let mut uncertain = of_reduction.clone();
    triangular::solve(root.as_ref(), uncertain.as_mut());
    of_reduction -= uncertain;
    for weights in [&mut of_columns, &mut of_reduction] {
        triangular::backward(inducing.root.as_ref(), weights.as_mut());
    }
    Sensitivity::over_points(Cow::Borrowed(&inducing.points), &cross, of_columns, of_reduction)
}

/// Pivots may explain a query's value but not its slope, as when it lies on a line of rows. They
/// explain the slope if they explain the change over a short step along each column.
pub fn are_exact(
    system: &System<'_>,
    inducing: &InducingSet,
    tolerance: Tolerance,
    query: &[f64],
) -> bool {
    let (kernel, columns) = (system.kernel, query.len());
    let mut points = DMatrix::from_fn(columns + 1, columns, |_, j| query[j]);
    let labels = expression::label_columns(kernel, columns);
    for j in (0..columns).filter(|j| inducing.len() > 0 && !labels.contains(j)) {
        let pivots = inducing.points.column(j);
        points[(j, j)] += STEP * (pivots.max() - pivots.min()) / inducing.len() as f64;
    }
    let points = Points::from(&points);
    let (variances, features) =
        (tiles::diagonal(kernel, points), inducing.features(kernel, points));
    let (cross, own) =
        (tiles::matrix(kernel, points, Points::single(query)), features.get(columns.., ..));
    let of_change =
        |j: usize| variances[j].signal + variances[columns].signal - 2.0 * cross[(j, 0)];
    let residual = |j: usize| of_change(j) - (features.row(j) - own.row(0)).squared_norm_l2();
    let allowed = SLOPE_ERROR * (0..columns).map(of_change).fold(0.0, f64::max);
    tolerance.missed(kernel, Points::single(query), own).is_empty()
        && (0..columns).all(|j| residual(j).abs() * tolerance.trace_residual < allowed)
}
