//! Ways to factorise the covariance matrix of the observations, behind one interface.
//!
//! A solver is a folder with a [`Factor`] and a way to build it. An exact one joins the list in
//! `cheapest_exact`. One that users ask for by name implements `Method` and joins [`Solver`].

mod backend;
mod cheapest_exact;
mod choice;
mod coefficients;
mod dense;
mod exact_or_neighbors;
mod factor;
mod jitter;
mod low_rank;
mod method;
mod neighbors;
mod projection;
mod released;
mod route;
mod screening;
mod sensitivity;
mod state_space;
mod summary;
mod system;
#[cfg(test)]
mod tests;

pub(crate) use backend::Backend;
pub use choice::{Inducing, Solver};
pub(crate) use coefficients::Coefficients;
pub(crate) use factor::{
    Accuracy, Extension, Factor, Forecast, InverseBlock, InverseDiagonal, Workspace,
};
pub(crate) use jitter::{Diagonal, MARGIN, SINGULAR};
pub(crate) use method::{Cost, Held, Stage};
pub(crate) use neighbors::nearest_rows;
pub(crate) use projection::{Covariance, Projection, QUERY_BLOCK};
pub(crate) use released::Released;
pub use route::Route;
pub(crate) use screening::Screening;
pub(crate) use sensitivity::Sensitivity;
pub(crate) use summary::{Gram, Summary, subtract_mean};
pub(crate) use system::{Signal, System};
