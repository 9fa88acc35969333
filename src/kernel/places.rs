//! Finding the places that an expression has.

use super::distance::{Distance, Place};
use super::expression::{Node, node, operands};
use super::{Kernel, Points, Smooth, Spatial};
use crate::error::Result;

/// That of a single kernel.
pub fn place_of(kernel: &dyn Kernel) -> Option<&Place> {
    Spatial::of(kernel).map(|it| &it.place).or_else(|| Smooth::of(kernel)?.place.as_ref())
}

/// That of a single kernel which may have a place.
pub fn distance_of(kernel: &dyn Kernel) -> Option<Distance<'_>> {
    Spatial::of(kernel).map(Spatial::distance).or_else(|| Some(Smooth::of(kernel)?.distance()))
}

/// A single kernel with a place.
pub struct Placed<'a> {
    pub kernel: &'a dyn Kernel,
    /// With the columns of x, where the kernel sees only some.
    pub place: Place,
}

/// All of them, in an expression that is valid.
pub fn placed(kernel: &dyn Kernel) -> Vec<Placed<'_>> {
    let Some(operands) = operands(kernel) else {
        return Vec::from_iter(place_of(kernel).map(|it| Placed { kernel, place: it.clone() }));
    };
    let mut all = Vec::from_iter(operands.kernels().iter().flat_map(|it| placed(&**it)));
    if let Node::Columns { columns, .. } = node(kernel) {
        all.iter_mut().for_each(|it| it.place.columns = it.place.columns.map(|j| columns[j]));
    }
    all
}

/// Refuses points that lie nowhere on the kernel's maps.
pub fn require_on_map(kernel: &dyn Kernel, points: Points<'_>) -> Result<()> {
    placed(kernel).iter().try_for_each(|it| it.place.require_valid(points))
}
