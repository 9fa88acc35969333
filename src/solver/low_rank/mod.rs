//! The low-rank solvers.

mod correction;
pub mod exact;
pub mod factor;
mod gradient;
pub mod greedy;
pub mod inducing;
mod moments;
pub mod pass;
pub mod tolerance;
