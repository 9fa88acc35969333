//! The dense solver.

mod factor;

pub use factor::Dense;
