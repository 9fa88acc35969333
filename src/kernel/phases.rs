//! Points reduced to their place within a cycle.

use nalgebra::DMatrix;

use super::Points;
use crate::numerics::simd;

/// Each coordinate less its whole periods.
///
/// The difference of points that are many cycles apart loses digits of their phases, and each pair
/// loses different ones. That would hide a kernel's low rank.
pub fn phases(points: Points<'_>, period: f64) -> DMatrix<f64> {
    let values = Vec::from_iter((0..points.dimensions()).map(|k| points.coordinate(k))).concat();
    let mut phases = DMatrix::from_vec(points.len(), points.dimensions(), values);
    remove_whole_periods(phases.as_mut_slice(), period);
    phases
}

/// The same for plain numbers, in place.
pub fn remove_whole_periods(values: &mut [f64], period: f64) {
    let frequency = 1.0 / period;
    simd::update(
        values,
        #[inline(always)]
        |x, _| {
            // Fused even where that is slow, as only then is it exact.
            let phase = (x * frequency).round_ties_even().mul_add(-period, x);
            if phase.is_finite() { phase } else { x }
        },
    );
}
