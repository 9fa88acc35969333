//! The search for hyperparameters: bounds and starts from the data, runs, and the choice among them.

pub(crate) mod automatic;
mod budget;
mod coordinates;
mod edits;
mod objective;
mod optima;
mod periodogram;
mod scales;
mod schedule;
mod space;
mod starts;
mod trajectory;

pub(crate) use objective::Watcher;
pub(crate) use scales::Scales;
pub(crate) use schedule::{Found, Record, Search, Settings};
pub use trajectory::{Run, Step, Trajectory};
#[cfg(feature = "serde")]
pub(crate) use {scales::Span, trajectory::Outcome};
