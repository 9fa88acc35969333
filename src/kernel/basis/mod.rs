//! Basis functions whose coefficients have a normal prior, and the kernel that they make.
//!
//! A family of functions is a file with a [`Family`](family::Family), and has a constructor and a
//! line in `from_settings` in `functions`.

mod bumps;
mod draws;
mod family;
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

pub(crate) use bumps::{Bump, Extent};
pub(super) use draws::GroupDraws;
pub(crate) use functions::BasisFunctions;
pub(crate) use group::Group;
pub use shift::{Label, Shift};
pub(crate) use slopes::Slope;
pub(crate) use tabulated::Table;
