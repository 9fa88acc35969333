//! The solvers that work through inducing points: the exact low-rank one, and the sparse one.

mod correction;
mod exact;
mod factor;
mod gradient;
mod greedy;
mod inducing;
mod moments;
mod pass;
mod sparse;
mod tolerance;

pub use exact::{ExactLowRank, on_pivots};
pub use sparse::Sparse;
