//! A hyperparameter: its name, value, bounds and prior.

mod hyperparameter;
mod prior;

pub use hyperparameter::{Hyperparameter, Kind, bounded, fixed, free};
#[cfg(feature = "serde")]
pub(crate) use prior::Family;
pub use prior::{LogDensity, Prior};
