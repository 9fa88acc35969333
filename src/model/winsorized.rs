//! The targets as a guide to offsets and scales.

use std::borrow::Cow;

use nalgebra::DMatrix;

use crate::data::{Dataset, column};
use crate::numerics::statistics::Quartiles;

/// How many deviations of its known noise a value may be moved by.
const MOST_DEVIATIONS: f64 = 10.0;

/// A value is far out this many interquartile ranges beyond a quartile, as in Tukey's box plot.
const FAR_OUT: f64 = 3.0;

/// y with each far-out value moved towards the rest, as far as its known noise allows.
///
/// A value such as 1e6 ± 1e6 means nothing to the likelihood, so it must not set bounds, starts or
/// the offset either.
pub fn winsorized_targets(data: &Dataset) -> Cow<'_, DMatrix<f64>> {
    let Some(noise) = &data.noise else { return Cow::Borrowed(&data.y) };
    let bulks = Vec::from_iter((0..data.y.ncols()).map(|j| Quartiles::new(column(&data.y, j))));
    Cow::Owned(data.y.map_with_location(|row, target, y| {
        let (Quartiles { lower, upper }, width) = (bulks[target], bulks[target].width());
        if !width.is_normal() {
            return y;
        }
        let reach = MOST_DEVIATIONS * noise[row].sqrt();
        y.clamp(lower - FAR_OUT * width, upper + FAR_OUT * width).clamp(y - reach, y + reach)
    }))
}

/// The rows of a single target whose known noise dwarfs the range of y and explains their own value.
pub fn uninformative_rows(data: &Dataset) -> Vec<usize> {
    let Some(noise) = &data.noise else { return Vec::new() };
    let bulk = Quartiles::new(data.y.as_slice());
    let says_nothing = |&row: &usize| {
        noise[row].sqrt() > (1e3 * bulk.width()).max((data.y[row] - bulk.lower).abs() / 3.0)
    };
    let rows = Vec::from_iter((0..data.len()).filter(says_nothing));
    if 2 * rows.len() < data.len() { rows } else { Vec::new() }
}
