//! A model: everything that θ changes.

mod basis;
mod components;
mod distribution;
mod groups;
mod likelihood;
mod mean;
mod observation;
mod outputs;
mod polynomials;
mod response;
mod specification;
mod surface;
mod tails;
mod transform;
mod trend;
mod winsorized;

pub(crate) use components::Components;
pub(crate) use distribution::{Circumstances, Distribution, Point, log_density};
pub(crate) use groups::{Groups, Member};
pub use likelihood::Likelihood;
pub(crate) use likelihood::{Cavity, Outcome, Tilted, censored};
pub use mean::Mean;
pub(crate) use observation::{
    Feature, GROSS, Observation, Place, Transformed, is_code, is_far_outside, is_sentinel,
    ordinary_range,
};
pub(crate) use polynomials::Polynomials;
pub(crate) use response::{MOST_PARTS, Part, Rare, RareValues, Response, Shape};
pub(crate) use specification::Model;
pub(crate) use surface::{Surface, SurfaceBasis, SurfaceTerm};
pub(crate) use tails::{Scale, Tails, log_sum_exp};
pub(crate) use transform::{Asinh, Map};
pub use transform::{FittedTransform, Transform};
pub(crate) use trend::Trend;
pub(crate) use winsorized::{uninformative_rows, winsorized_targets};
