//! Gaussian process regression.

mod error;

pub use error::{Error, Result};
