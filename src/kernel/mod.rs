//! Covariance functions, and the means to combine them and to write your own.
//!
//! ```
//! use gaussian_process::kernel::{Constant, Kernel, Matern, Periodic, White, fixed};
//!
//! let trend = Constant::new(4.0) * Matern::new(2.5, 10.0);
//! let kernel = trend + Periodic::new(1.0, fixed(7.0)) + White::new(0.1);
//! assert_eq!(kernel.value(&[3.0], &[3.0]), 5.0);
//! assert_eq!(kernel.theta().len(), 4);
//! ```
//!
//! Constructors accept anything; a fit checks it. [`guide::kernels`](crate::guide::kernels) helps
//! with the choice.

mod basis;
mod bessel;
pub(crate) mod built_in;
mod categorical;
mod check;
mod columns;
mod constant;
pub(crate) mod coordinate;
mod coregion;
mod cosine;
pub(crate) mod damping;
mod display;
mod distance;
mod dot_product;
pub(crate) mod expression;
mod features;
mod geometry;
mod interface;
pub(crate) mod markov;
mod matern;
mod operands;
mod oscillator;
mod pairs;
pub(crate) mod periodic;
pub(crate) mod places;
mod points;
mod power;
mod product;
mod radial;
mod rational_quadratic;
mod rbf;
pub(crate) mod season;
mod shorthand;
pub(crate) mod smooth;
mod spatial;
mod spectral_mixture;
mod spectrum;
mod sum;
#[cfg(test)]
mod tests;
pub(crate) mod tiles;
mod trend;
mod white;

pub(crate) use basis::{BasisFunctions, Bump, Extent, Group, Label, Shift, Slope, Table};
pub(crate) use categorical::AXES;
pub use categorical::Categorical;
pub use check::check;
pub use columns::Columns;
pub use constant::Constant;
pub(crate) use coordinate::Warp;
pub use coregion::Coregion;
pub use cosine::Cosine;
pub(crate) use distance::{Ellipse, Place};
pub use dot_product::{Linear, Polynomial};
pub(crate) use features::PriorFunction;
pub(crate) use geometry::{Dimension, Geometry};
pub use interface::{Kernel, Variance};
pub(crate) use interface::{free_entries, replace_hyperparameters};
pub use matern::{Matern, MaternProfile};
pub use operands::MAX_DEPTH;
pub use oscillator::Oscillator;
pub use periodic::Periodic;
pub use points::Points;
pub use power::Power;
pub use product::Product;
pub use radial::{Correlation, Profile, Radial};
pub use rational_quadratic::{RationalQuadratic, RationalQuadraticProfile};
pub use rbf::{Rbf, RbfProfile};
pub(crate) use season::Season;
pub(crate) use smooth::Smooth;
pub use spatial::Spatial;
pub use spectral_mixture::{SpectralComponent, spectral_mixture};
pub use sum::Sum;
pub(crate) use trend::{Trend, time_column};
pub use white::White;

pub use crate::numerics::simd::Math;
pub use crate::parameter::{Hyperparameter, Kind, LogDensity, Prior, bounded, fixed, free};
