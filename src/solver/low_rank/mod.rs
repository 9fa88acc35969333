//! The solvers that work through inducing points: the exact low-rank one, and the sparse one.

mod correction;
mod exact;
mod expansion;
mod factor;
mod gradient;
mod greedy;
mod inducing;
mod moments;
mod pass;
mod search;
mod slopes;
mod sparse;
mod surroundings;
mod tolerance;
mod woodbury;

pub use exact::{ExactLowRank, on_pivots};
pub use sparse::Sparse;
