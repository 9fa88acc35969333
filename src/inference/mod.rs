//! Inference at given hyperparameters: the mean, the likelihood and its gradient, over any solver.

mod basis;
mod diagonal;
mod estimate;
mod mean;
mod problem;
mod target_scales;
mod tempered;

pub(crate) use basis::Basis;
pub(crate) use diagonal::{Diagonal, more_jitter};
pub(crate) use estimate::Estimate;
pub use mean::Mean;
pub(crate) use mean::Trend;
pub(crate) use problem::{Evaluation, Posterior, Problem};
pub(crate) use tempered::{Tempered, tempered_targets};
