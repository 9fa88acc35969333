//! What a model has found out about distances on its map.

use nalgebra::DMatrix;

use crate::data::{ColumnNames, column};
use crate::kernel::places::{Placed, distance_of, placed};
use crate::kernel::{Ellipse, Kernel};
use crate::numerics::statistics::median;
use crate::text::Number;

/// A sentence for each kernel with a place.
pub fn sentences(kernel: &dyn Kernel, x: &DMatrix<f64>, names: &ColumnNames) -> Vec<String> {
    let rough = |length: f64| Number(format!("{length:.2e}").parse().unwrap_or(length));
    let sentence = |Placed { kernel, place }| {
        let distance = distance_of(kernel)?;
        let [first, second] = place.columns.map(|j| names.describe(j));
        if let Some(Ellipse { along, across, degrees }) = distance.ellipse() {
            return Some(format!(
                "Features run at {degrees:.0}° from {first} towards {second}. The length scale is {} \
                 in that direction and {} across it.",
                rough(along),
                rough(across)
            ));
        }
        let [polar, equatorial] = distance.chart?.columns.map(|j| {
            distance.coordinates.iter().find(|it| it.coordinate.column == j).map(|it| it.length)
        });
        let (polar, equatorial) = (polar?, equatorial?);
        let start =
            format!("Distances are on the sphere. The length scale is {} km", rough(equatorial));
        let latitude = median(column(x, place.columns[0]).iter().map(|it| it.abs()).collect());
        let (sin, cos) = latitude.to_radians().sin_cos();
        let northward = rough(1.0 / (cos / polar).hypot(sin / equatorial));
        Some(match polar == equatorial {
            true => format!("{start}."),
            false => format!(
                "{start} from east to west, and at {latitude:.0}° from the equator it is {northward} km from north to south."
            ),
        })
    };
    placed(kernel).into_iter().filter_map(sentence).collect()
}
