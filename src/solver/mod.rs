//! Ways to factorise the covariance of the observations, behind one interface.

mod choice;
mod dense;
mod exact;
mod factor;
mod inducing;
mod low_rank;
mod low_rank_gradient;

pub(crate) use choice::Plan;
pub use choice::{Inducing, Route, Solver};
pub(crate) use factor::{Explained, Factor, QUERY_BLOCK, Spread, Summary, System, Workspace};
