//! Gaussian process regression that is fast, right by default on raw data, and honest about its
//! error bars.
//!
//! ```
//! use gaussian_process::GaussianProcessRegressor;
//!
//! let x = [0.0, 0.8, 1.5, 2.4, 3.1, 4.0, 4.7, 5.5];
//! let y = [0.1, 0.7, 1.0, 0.6, 0.1, -0.8, -1.0, -0.7];
//! let gp = GaussianProcessRegressor::fit(&x, &y)?;
//! println!("{}", gp.report());
//!
//! let band = gp.predict(&[2.0, 6.0])?.observation_interval(0.95)?;
//! assert!(band.lower[0] < 0.9 && 0.9 < band.upper[0]);
//! # Ok::<(), gaussian_process::Error>(())
//! ```
//!
//! | Start with | For |
//! |---|---|
//! | [`GaussianProcessRegressor`] | fitting, and everything that a fitted model does |
//! | [`Builder`] | your own kernel, mean, solver, limits and callback |
//! | [`kernel`] | the kernels, and the traits for writing one |
//! | [`Prediction`] | means, variances, intervals and scores |
//! | [`surrogate`] | the next point to try, designs, and sensitivity |
//! | [`optimize::Lbfgsb`] | the optimiser on its own |
//! | [`guide`] | the manual |
//!
//! | Feature | Adds |
//! |---|---|
//! | `plot` | the module `plot`: pictures of a model, as SVG |
//! | `serde` | the module `save`: models and kernels in any serde format |
//! | `ndarray` | ndarray arrays as x and y |
//!
//! A debug build is many times slower. This in your `Cargo.toml` cures that:
//!
//! ```toml
//! [profile.dev.package."*"]
//! opt-level = 3
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc)]

mod data;
mod error;
mod fit;
#[cfg(any(doc, doctest))]
pub mod guide;
pub mod kernel;
mod memory;
mod model;
mod numerics;
pub mod optimize;
mod parameter;
#[cfg(feature = "plot")]
pub mod plot;
mod posterior;
mod prediction;
mod regressor;
pub mod report;
#[cfg(feature = "serde")]
pub mod save;
mod solver;
pub mod surrogate;
mod text;

pub use data::{AsRows, Row};
pub use error::{Error, Result};
pub use fit::{Refinement, Run, Step, Trajectory};
pub use model::{FittedTransform, Mean, Transform};
pub use nalgebra;
pub use prediction::{
    Interval, JointPrediction, PointPrediction, Prediction, QueryGradient, Scores,
};
pub use regressor::{Builder, DrawnFunction, GaussianProcessRegressor, Term, Terms};
pub use solver::{Inducing, Route, Solver};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
