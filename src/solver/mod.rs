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
mod missed;
mod moments;
mod pass;
mod sparse_choice;

pub(crate) use allowance::Precision;
pub(crate) use choice::Plan;
pub use choice::{Inducing, Solver};
pub(crate) use exact::Effort;
pub use factor::Route;
pub(crate) use factor::{
    Explained, Factor, Forecast, InverseBlock, QUERY_BLOCK, Sensitivity, Spread, Summary, System,
    Workspace,
};
pub(crate) use memory::MemoryLimit;
