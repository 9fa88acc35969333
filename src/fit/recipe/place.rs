//! The axes of the columns that the user has named as a place.

use nalgebra::DMatrix;

use super::priors::{LENGTH_SCALE, around};
use crate::data::column;
use crate::fit::location::Location;
use crate::kernel::coordinate::{Chart, Coordinate, Projection};
use crate::kernel::smooth::{Axis, Smooth};
use crate::numerics::statistics::{deviation, varies};

/// Rows at a single place on the sphere, or with a constant coordinate in the plane, leave it as it is.
pub fn locate(smooth: &mut Smooth, location: &Location, x: &DMatrix<f64>) {
    let place = location.place();
    if place.is_on_sphere() {
        smooth.axes.retain(|axis| !place.columns.contains(&axis.column));
        let centre = extent(place.columns, x) * (1.0 + 0.5 * smooth.axes.len() as f64).sqrt();
        // The Earth is far larger than its features, so a short length needs no special evidence.
        let axis = |column| Axis { column, length: around(centre, LENGTH_SCALE), warp: None };
        smooth.axes.extend(place.columns.into_iter().filter(|_| centre.is_normal()).map(axis));
        smooth.axes.sort_by_key(|axis| axis.column);
    }
    if place.columns.iter().all(|&j| smooth.axes.iter().any(|axis| axis.column == j)) {
        *smooth = Smooth { place: Some(place), ..smooth.clone() }.named();
    }
}

/// The root mean square of the distances from the middle of some places on the sphere, in kilometres.
fn extent(columns: [usize; 2], x: &DMatrix<f64>) -> f64 {
    let chart = Some(Chart { columns, projection: Projection::Sphere });
    let spread = |coordinate: Coordinate| {
        let mut values = column(x, coordinate.column).to_vec();
        coordinate.apply(&mut values, column(x, coordinate.other));
        if varies(&values) { deviation(&values) } else { 0.0 }
    };
    let coordinates = columns.into_iter().flat_map(|j| Coordinate::of_column(j, None, chart));
    coordinates.map(spread).fold(0.0, f64::hypot)
}
