//! Ways to factorise the covariance of the observations, behind one interface.

mod allowance;
mod choice;
mod dense;
mod exact;
mod factor;
mod inducing;
mod low_rank;
mod low_rank_gradient;
mod sparse_choice;

pub use choice::{Inducing, Route, Solver};
pub(crate) use choice::{MemoryLimit, Plan, Precision};
pub(crate) use factor::{
    Explained, Factor, InverseBlock, QUERY_BLOCK, Sensitivity, Spread, Summary, System, Workspace,
};
