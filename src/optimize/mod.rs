//! L-BFGS-B: minimise a smooth function of many variables, each between optional bounds.
//!
//! Set up an [`Lbfgsb`], and give it a start and a closure that returns f and fills in its
//! gradient. The [`Minimum`] holds the best point seen and the [`StopReason`].
//!
//! ```
//! use gaussian_process::optimize::Lbfgsb;
//!
//! // (a − 3)² + (b − a)², with a at most 2
//! let minimum = Lbfgsb::new()
//!     .bounds(&[(0.0, 2.0), (f64::NEG_INFINITY, f64::INFINITY)])
//!     .minimize(&[0.5, 0.0], |x, gradient| {
//!         let (a, b) = (x[0], x[1]);
//!         gradient[0] = 2.0 * (a - 3.0) - 2.0 * (b - a);
//!         gradient[1] = 2.0 * (b - a);
//!         (a - 3.0).powi(2) + (b - a).powi(2)
//!     })?;
//!
//! assert!(minimum.converged(), "{}", minimum.stop_reason());
//! assert_eq!(minimum.x()[0], 2.0);
//! assert!((minimum.x()[1] - 2.0).abs() < 1e-6);
//! # Ok::<(), gaussian_process::Error>(())
//! ```
//!
//! # Method
//!
//! The last few steps and gradient changes define a quadratic model of f. Each iteration follows
//! the projected gradient path to the model's first minimum, which decides the variables to hold at
//! a bound; minimises the model over the others; and searches along the line to that point.
//!
//! - Byrd, Lu, Nocedal and Zhu (1995), *A limited memory algorithm for bound constrained
//!   optimization*.
//! - Morales and Nocedal (2011), *Remark on "Algorithm 778: L-BFGS-B"*.
//! - Moré and Thuente (1994), *Line search algorithms with guaranteed sufficient decrease*.

mod bounds;
mod bracket;
mod cauchy;
mod convergence;
mod line_search;
mod linear;
mod memory;
mod outcome;
mod run;
mod settings;
mod subspace;
#[cfg(test)]
mod tests;

pub use outcome::{Minimum, Progress, StopReason};
pub use settings::Lbfgsb;
