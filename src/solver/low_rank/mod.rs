//! The solvers that work through inducing points: the exact low-rank one, and the sparse one.

mod correction;
mod exact;
mod expansion;
mod extended;
mod factor;
mod gradient;
mod greedy;
mod inducing;
mod moments;
mod pass;
mod search;
mod slopes;
mod sparse;
mod tolerance;
mod woodbury;

pub use exact::{factorize, restore};
pub use sparse::Sparse;
