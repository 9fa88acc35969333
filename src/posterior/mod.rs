//! Inference at given hyperparameters: the mean, the likelihood and its gradient, over any solver.

mod diagonal;
mod estimate;
mod problem;
mod target_scales;

pub(crate) use crate::model::{Basis, Mean, Trend, Winsorized, winsorized_targets};
pub(crate) use diagonal::{Diagonal, more_jitter};
pub(crate) use estimate::Estimate;
pub(crate) use problem::{Evaluation, Posterior, Problem};
