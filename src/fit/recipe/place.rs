//! The axes of the columns that the user has named as a place.

use nalgebra::DMatrix;

use super::priors::{LENGTH_SCALE, around};
use crate::data::column;
use crate::fit::location::Location;
use crate::kernel::coordinate::{Chart, Coordinate, Projection};
use crate::kernel::smooth::{Axis, Smooth};
use crate::numerics::statistics::{deviation, varies};

/// Gives both columns of the place the same prior, as they are in the same units. Neither is there to
/// be proved irrelevant, so a short length needs no more evidence than a long one.
pub fn locate(smooth: &mut Smooth, location: &Location, x: &DMatrix<f64>) {
    let place = location.place();
    let sphere = Chart { columns: place.columns, projection: Projection::Sphere };
    let chart = place.is_on_sphere().then_some(sphere);
    let spread = |coordinate: Coordinate| {
        let mut values = column(x, coordinate.column).to_vec();
        coordinate.apply(&mut values, column(x, coordinate.other));
        if varies(&values) { deviation(&values) } else { 0.0 }
    };
    let coordinates = place.columns.into_iter().flat_map(|j| Coordinate::of_column(j, None, chart));
    let extent = coordinates.map(spread).fold(0.0, f64::hypot);
    smooth.axes.retain(|axis| !place.columns.contains(&axis.column));
    // Rows at a single place say nothing of the others.
    if extent.is_normal() {
        let length = around(extent * (1.0 + 0.5 * smooth.axes.len() as f64).sqrt(), LENGTH_SCALE);
        let axis = |column| Axis { column, length: length.clone(), warp: None };
        smooth.axes.extend(place.columns.map(axis));
        smooth.axes.sort_by_key(|axis| axis.column);
        *smooth = Smooth { place: Some(place), ..smooth.clone() }.named();
    }
}
