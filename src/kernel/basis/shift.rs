//! A step in the level, somewhere between two values of one column.

use faer::MatMut;

use super::family::Family;
use crate::kernel::Points;

/// The first function rises from 0 to 1 across the gap. The second is 0 outside it, so no row informs
/// it, and it widens the intervals inside to cover both levels.
#[derive(Debug, Clone, Copy)]
pub struct Shift {
    pub column: usize,
    /// The last value with the old level, and the first with the new one.
    pub before: f64,
    pub after: f64,
}

impl Shift {
    pub const NAME: &str = "Shift";

    #[cfg(feature = "serde")]
    pub fn from_settings(settings: &[f64]) -> Option<Self> {
        let &[column, before, after] = settings else { return None };
        let column = super::family::whole_number(column)?;
        (before < after).then_some(Self { column, before, after })
    }

    /// The share of the gap that lies below a value.
    fn progress(self, value: f64) -> f64 {
        ((value - self.before) / (self.after - self.before)).clamp(0.0, 1.0)
    }
}

impl Family for Shift {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn len(&self) -> usize {
        2
    }

    fn columns(&self) -> Vec<usize> {
        vec![self.column]
    }

    fn fill(&self, points: Points<'_>, mut out: MatMut<'_, f64>) {
        for (i, &value) in points.coordinate(self.column).iter().enumerate() {
            let progress = self.progress(value);
            (out[(i, 0)], out[(i, 1)]) = (progress, 2.0 * progress * (1.0 - progress));
        }
    }

    fn fill_gradients(&self, point: &[f64], mut out: MatMut<'_, f64>) {
        let (progress, slope) =
            (self.progress(point[self.column]), 1.0 / (self.after - self.before));
        if 0.0 < progress && progress < 1.0 {
            out[(self.column, 0)] = slope;
            out[(self.column, 1)] = slope * (2.0 - 4.0 * progress);
        }
    }

    fn settings(&self) -> Vec<f64> {
        vec![self.column as f64, self.before, self.after]
    }
}
