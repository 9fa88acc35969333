//! Ways to factorise the covariance of the observations, behind one interface.

mod choice;
mod dense;
mod factor;
mod low_rank;

pub(crate) use crate::memory::MemoryLimit;
pub(crate) use choice::Plan;
pub use choice::{Inducing, Solver};
pub use factor::Route;
pub(crate) use factor::{
    Covariance, Factor, Forecast, InverseBlock, Projection, QUERY_BLOCK, Sensitivity, Summary,
    System, Workspace,
};
pub(crate) use low_rank::exact::Effort;
pub(crate) use low_rank::tolerance::Precision;
