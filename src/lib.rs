//! Gaussian process regression.

mod data;
mod error;
pub mod kernel;
mod numerics;
pub mod optimize;
mod solver;
mod text;

pub use data::{AsRows, Row};
pub use error::{Error, Result};
