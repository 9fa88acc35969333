//! The search for hyperparameters, and the automatic choice of a model.

mod automatic;
mod baseline;
mod budget;
mod choices;
mod conditioning;
mod coordinates;
mod cycles;
mod driver;
mod edits;
mod fitter;
mod innovations;
mod location;
mod objective;
mod outcomes;
mod periodogram;
mod recipe;
mod record;
mod refinement;
mod residuals;
mod run;
mod sample;
mod scales;
mod schedule;
mod sites;
mod space;
mod starts;
mod task;
#[cfg(test)]
mod tests;
mod time;
mod trajectory;

pub(crate) use automatic::{Symptom, symptoms};
pub(crate) use baseline::gain_over_noise;
pub(crate) use choices::{Choices, KernelSource, Policies};
pub(crate) use location::Location;
pub(crate) use outcomes::{Ordinary, discount_wild};
pub(crate) use record::{Fitted, Record};
pub use refinement::Refinement;
pub(crate) use run::Callback;
pub(crate) use sample::is_small;
pub(crate) use sites::sweeps;
pub(crate) use task::{Task, condition_all, fit_all};
pub use trajectory::{Run, Step, Trajectory};
#[cfg(feature = "serde")]
pub(crate) use {
    budget::Settings, record::Changes, refinement::Gain, scales::LogRange, trajectory::Outcome,
};
