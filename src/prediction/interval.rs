//! Central intervals.

use nalgebra::DVector;

use super::distribution::Distribution;
use crate::error::{Result, require_computed};

/// The ends of a central interval: vectors for some points, or numbers for one.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Interval<Ends = DVector<f64>> {
    /// The lower end at each point.
    pub lower: Ends,
    /// The upper end at each point.
    pub upper: Ends,
}

/// Picks the deviation of the function, or that of an observation.
pub type Deviation = fn(&Distribution) -> f64;

impl Interval<f64> {
    /// It extends `reach` deviations either side of the centre, on the transformed scale.
    pub(super) fn around(at: &Distribution, reach: f64, deviation: Deviation) -> Result<Self> {
        let offset = reach * deviation(at);
        let (lower, upper) = (at.value_at(-offset), at.value_at(offset));
        require_computed("the interval", &[upper - lower])?;
        Ok(Self { lower, upper })
    }
}
