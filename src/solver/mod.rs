//! Ways to factorise the covariance of the observations, behind one interface.

mod allowance;
mod choice;
mod dense;
mod exact;
mod factor;
mod inducing;
mod low_rank;
mod low_rank_gradient;
mod memory;
mod moments;
mod pass;
mod sparse_choice;

pub(crate) use allowance::Precision;
pub(crate) use choice::Plan;
pub use choice::{Inducing, Solver};
pub use factor::Route;
pub(crate) use factor::{
    Explained, Factor, InverseBlock, QUERY_BLOCK, Sensitivity, Spread, Summary, System, Workspace,
};
pub(crate) use memory::MemoryLimit;
