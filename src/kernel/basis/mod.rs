//! Basis functions whose coefficients have a normal prior, and the kernel that they make.
//!
//! A family of functions is a file with a [`Family`], and has a constructor and a
//! line in `from_settings` in `functions`.

mod bumps;
mod draws;
mod functions;
mod group;
mod harmonics;
mod offsets;
mod shift;
mod slopes;
mod splines;
mod tabulated;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::fmt::Debug;

pub(crate) use bumps::{Bump, Extent};
pub(super) use draws::GroupDraws;
use faer::MatMut;
pub(crate) use functions::BasisFunctions;
pub(crate) use group::Group;
pub use shift::{Label, Shift};
pub(crate) use slopes::Slope;
pub(crate) use tabulated::Table;

use super::Points;

/// What each family of functions provides.
///
/// Its methods expect points that have all of its [`columns`](Self::columns).
trait Family: Any + Debug + Send + Sync {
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
fn whole_number(setting: f64) -> Option<usize> {
    (setting == f64::from(setting as u32)).then_some(setting as usize)
}
