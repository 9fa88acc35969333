//! A model: everything that θ changes.

mod basis;
mod groups;
mod mean;
mod noise_surface;
mod observation;
mod outputs;
mod polynomials;
mod specification;
mod tails;
mod transform;
mod trend;
mod winsorized;

pub(crate) use groups::{Groups, Member};
pub use mean::Mean;
pub(crate) use noise_surface::{NoiseBasis, NoiseSurface};
pub(crate) use observation::{GROSS, Observation, Response, Transformed, is_far_outside};
pub(crate) use polynomials::Polynomials;
pub(crate) use specification::Model;
pub(crate) use tails::{Scale, Tails, log_sum_exp};
pub(crate) use transform::{Asinh, Map};
pub use transform::{FittedTransform, Transform};
pub(crate) use trend::Trend;
pub(crate) use winsorized::{uninformative_rows, winsorized_targets};
