//! The search for hyperparameters: bounds and starts from the data, runs, and the choice among them.

pub(crate) mod automatic;
mod budget;
mod chart;
mod climb;
mod multi_start;
mod periodogram;
mod scales;
mod second_look;
mod space;
mod starts;
mod summits;
mod trajectory;

pub(crate) use climb::Watcher;
pub(crate) use multi_start::{Found, Record, Search, Settings};
pub(crate) use scales::Scales;
pub use trajectory::{Run, Step, Trajectory};
#[cfg(feature = "serde")]
pub(crate) use {scales::Span, trajectory::Height};
