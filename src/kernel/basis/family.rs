//! What each family of basis functions provides.

use std::any::Any;
use std::fmt::Debug;

use faer::MatMut;

use crate::kernel::Points;

/// Its methods expect points that have all of its [`columns`](Self::columns).
pub trait Family: Any + Debug + Send + Sync {
    fn name(&self) -> &'static str;

    fn len(&self) -> usize;

    /// The columns of x that the functions depend on.
    fn columns(&self) -> Vec<usize>;

    /// Writes the functions at each point, in a row.
    fn fill(&self, points: Points<'_>, out: MatMut<'_, f64>);

    /// Writes their derivatives at one point into zeros, a row for each column of x.
    fn fill_gradients(&self, point: &[f64], out: MatMut<'_, f64>);

    /// The finite numbers that define the functions.
    fn settings(&self) -> Vec<f64>;
}

/// A saved setting that is a column or a count.
#[cfg(feature = "serde")]
pub fn whole_number(setting: f64) -> Option<usize> {
    (setting == f64::from(setting as u32)).then_some(setting as usize)
}
