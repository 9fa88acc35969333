//! A model conditioned on data at one θ: its likelihood, predictions, validation and updates.

mod basis;
mod conditioned;
mod draws;
mod estimate;
mod gradient;
#[cfg(test)]
mod group_tests;
mod new_level;
mod predict;
mod problem;
mod propagation;
mod split;
#[cfg(test)]
mod tests;
mod update;
mod validation;

pub(crate) use basis::Component;
pub(crate) use conditioned::Posterior;

pub(crate) use gradient::Slopes;
pub(crate) use predict::{JointNormal, Normals};
pub(crate) use problem::Problem;
pub(crate) use propagation::{Sweeps, first_sites, spread_of_rows};
