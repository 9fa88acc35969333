//! Fast Gaussian process regression that takes raw data and predicts with error bars.
//!
//! [`GaussianProcessRegressor::fit`] chooses a model from the data, in any units. It handles
//! outliers, skewed values, varying noise, trends and seasons, and its report says what it chose.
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
//! | Start with | If you want to |
//! |---|---|
//! | [`GaussianProcessRegressor`] | fit a model, and then predict, validate or update |
//! | [`GaussianProcessClassifier`] | give each of some classes a probability |
//! | [`Table`] | work with named columns, labels, dates and missing cells |
//! | [`Builder`] | choose the kernel, mean, solver or limits, or watch the search |
//! | [`kernel`] | combine the built-in kernels, or write a custom one |
//! | [`Prediction`] | read means, variances and intervals, or score them |
//! | [`surrogate`] | plan experiments, or find out which inputs matter |
//! | [`optimize::Lbfgsb`] | minimise a function of your own |
//! | [`guide`] | read the manual |
//!
//! | Feature | What it adds |
//! |---|---|
//! | `csv` | `Table::from_csv`, which reads a table from a file |
//! | `plot` | the module `plot`, which draws models as SVG |
//! | `serde` | the module `save`, which saves models and kernels in any serde format |
//! | `ndarray` | support for ndarray arrays as x and y |
//!
//! A debug build is many times slower than a release build, unless you add this to your
//! `Cargo.toml`:
//!
//! ```toml
//! [profile.dev.package."*"]
//! opt-level = 3
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, clippy::missing_errors_doc)]

mod classifier;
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

pub use classifier::GaussianProcessClassifier;
pub use data::{AsRows, Censored, Row, Table};
pub use error::{Error, Result};
pub use fit::{Refinement, Run, Step, Trajectory};
pub use model::{FittedTransform, Likelihood, Mean, Transform};
pub use nalgebra;
pub use prediction::{
    Average, Interval, JointPrediction, PointPrediction, Prediction, QueryGradient, Scores,
};
pub use regressor::{
    Builder, DrawnFunction, Effect, GaussianProcessRegressor, Importance, Term, Terms,
};
pub use solver::{Inducing, Route, Solver};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
