//! A model conditioned on data at one θ: its likelihood, predictions, validation and updates.

mod conditioned;
mod draws;
mod estimate;
mod gradient;
mod predict;
mod problem;
mod rolling;
#[cfg(test)]
mod tests;
mod update;
mod validation;

pub(crate) use conditioned::Posterior;
pub(crate) use estimate::Estimate;
pub(crate) use gradient::Slopes;
pub(crate) use predict::{Component, JointNormal, Normals};
pub(crate) use problem::Problem;
