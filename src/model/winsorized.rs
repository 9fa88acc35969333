//! The targets as a guide to offsets and scales.

use std::borrow::Cow;

use faer::Mat;
use nalgebra::DMatrix;

use crate::data::{Dataset, column};
use crate::numerics::statistics::Quartiles;

/// How many deviations of its known noise a value may be off by.
const REACH: f64 = 10.0;

/// The tempered targets, and what the mean's least-squares fit leaves of them.
pub struct Winsorized<'a> {
    pub y: Cow<'a, DMatrix<f64>>,
    pub residuals: Mat<f64>,
}

/// y with each far-out value drawn in, as far as its known noise allows.
///
/// A value such as 1e6 ± 1e6 means nothing to the likelihood, so it must not set bounds, starts or
/// the offset either.
pub fn winsorized_targets(data: &Dataset) -> Cow<'_, DMatrix<f64>> {
    let Some(noise) = &data.noise else { return Cow::Borrowed(&data.y) };
    let bulks = Vec::from_iter((0..data.y.ncols()).map(|j| Quartiles::new(column(&data.y, j))));
    Cow::Owned(data.y.map_with_location(|row, target, y| {
        let (Quartiles { lower, upper }, width) = (bulks[target], bulks[target].width());
        // Known noise is in the units of the first target.
        let unit = width / bulks[0].width();
        if !unit.is_normal() {
            return y;
        }
        let reach = REACH * noise[row].sqrt() * unit;
        y.clamp(lower - 3.0 * width, upper + 3.0 * width).clamp(y - reach, y + reach)
    }))
}
