//! Ways to factorise the covariance matrix of the observations, behind one interface.
//!
//! A solver is a folder with a [`Factor`] and a way to build it. An exact one joins the choice in
//! `exact`. One that users ask for by name joins [`Solver`] and the algorithms of [`Backend`].

mod automatic;
mod backend;
mod coefficients;
mod dense;
mod exact;
mod factor;
mod jitter;
mod low_rank;
mod neighbors;
mod order;
mod projection;
mod request;
mod route;
mod state_space;
mod summary;
mod system;
#[cfg(test)]
mod tests;
mod workspace;

pub(crate) use backend::Backend;
pub(crate) use coefficients::Coefficients;
pub(crate) use factor::{Accuracy, Extension, Factor, Forecast, InverseBlock, InverseDiagonal};
pub(crate) use jitter::{Diagonal, MARGIN, SINGULAR, with_least_jitter};
pub(crate) use neighbors::nearest_rows;
pub(crate) use projection::{Covariance, Projection, QUERY_BLOCK, Sensitivity};
pub(crate) use request::{Cost, Held, Stage};
pub use route::{Inducing, Route, Solver};
pub(crate) use summary::{Gram, Summary, subtract_mean};
pub(crate) use system::{Signal, System};
pub(crate) use workspace::Workspace;
