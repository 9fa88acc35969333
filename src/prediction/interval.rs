//! Central intervals.

use nalgebra::DVector;

use super::distribution::Level;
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

impl Interval<f64> {
    pub(super) fn between(ends: [Level; 2], quantile: impl Fn(Level) -> f64) -> Result<Self> {
        let [lower, upper] = ends.map(quantile);
        require_computed("the interval", &[upper - lower])?;
        // Rounding could put the ends of a very narrow interval in the wrong order.
        Ok(Self { lower, upper: upper.max(lower) })
    }
}
