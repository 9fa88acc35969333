//! The search for hyperparameters, and the automatic choice of a model.

mod automatic;
mod budget;
mod choices;
mod coordinates;
mod edits;
mod objective;
mod periodogram;
mod record;
mod refinement;
mod run;
mod scales;
mod schedule;
mod space;
mod starts;
mod task;
#[cfg(test)]
mod tests;
mod trajectory;

pub(crate) use automatic::{Symptom, symptoms};
pub(crate) use choices::Choices;
pub(crate) use record::{Fitted, Record};
pub use refinement::Refinement;
pub(crate) use run::Watcher;
pub(crate) use task::{Task, fit_all};
pub use trajectory::{Run, Step, Trajectory};
#[cfg(feature = "serde")]
pub(crate) use {
    budget::Settings,
    record::Changes,
    refinement::{Gain, Refinements},
    scales::Span,
    trajectory::Outcome,
};
