//! A step in the level, somewhere between two values of one column.

use faer::MatMut;

use super::Family;
use crate::kernel::Points;

/// The first function rises from 0 to 1 across the gap. The second is 0 outside it, so no row informs
/// it, and it widens the intervals inside to cover both levels.
#[derive(Debug, Clone, Copy)]
pub struct Shift {
    pub column: usize,
    /// The last value with the old level, and the first with the new one.
    pub before: f64,
    pub after: f64,
    /// That of the only series that shifts, if it is not all of them.
    pub label: Option<Label>,
}

/// One level of a categorical column.
#[derive(Debug, Clone, Copy)]
pub struct Label {
    pub column: usize,
    pub value: f64,
}

impl Shift {
    pub const NAME: &str = "Shift";

    #[cfg(feature = "serde")]
    pub fn from_settings(settings: &[f64]) -> Option<Self> {
        use super::whole_number;
        let (&[column, before, after], rest) = settings.split_first_chunk()?;
        let label = match *rest {
            [] => None,
            [column, value] => Some(Label { column: whole_number(column)?, value }),
            _ => return None,
        };
        (before < after).then_some(Self { column: whole_number(column)?, before, after, label })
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
        [self.column].into_iter().chain(self.label.map(|it| it.column)).collect()
    }

    fn fill(&self, points: Points<'_>, mut out: MatMut<'_, f64>) {
        for (i, &value) in points.coordinate(self.column).iter().enumerate() {
            let is_own = self.label.is_none_or(|it| points.coordinate(it.column)[i] == it.value);
            let progress = f64::from(is_own) * self.progress(value);
            (out[(i, 0)], out[(i, 1)]) = (progress, 2.0 * progress * (1.0 - progress));
        }
    }

    fn fill_gradients(&self, point: &[f64], mut out: MatMut<'_, f64>) {
        let (progress, slope) =
            (self.progress(point[self.column]), 1.0 / (self.after - self.before));
        if 0.0 < progress
            && progress < 1.0
            && self.label.is_none_or(|it| point[it.column] == it.value)
        {
            out[(self.column, 0)] = slope;
            out[(self.column, 1)] = slope * (2.0 - 4.0 * progress);
        }
    }

    fn settings(&self) -> Vec<f64> {
        let label = self.label.into_iter().flat_map(|it| [it.column as f64, it.value]);
        [self.column as f64, self.before, self.after].into_iter().chain(label).collect()
    }
}
