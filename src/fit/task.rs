//! From the user's choices and data to a fitted posterior.

use super::budget::Budget;
use super::choices::Choices;
use super::outcomes;
use super::record::{Earlier, Fitted};
use super::run::Callback;
use super::schedule::Search;
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::numerics::threads::Threads;
use crate::solver::Backend;

/// Targets that are to get one model.
pub struct Task<'a> {
    choices: &'a Choices,
    data: Dataset,
    backend: Backend,
    earlier: Option<Earlier<'a>>,
}

impl<'a> Task<'a> {
    /// One task for all targets if they can share the user's kernel, and otherwise one for each.
    pub fn all(choices: &'a Choices, data: Dataset) -> Result<Vec<Self>> {
        let targets = data.y.ncols();
        if !choices.fits_targets_apart() || targets == 1 {
            return Ok(vec![Self::new(choices, data, 1)?]);
        }
        (0..targets).map(|j| Self::new(choices, data.targets(j, 1), targets)).collect()
    }

    /// One of this many tasks, which share the memory limit equally.
    pub fn new(choices: &'a Choices, data: Dataset, tasks: usize) -> Result<Self> {
        let limit = choices.memory_limit.share(tasks);
        let backend = choices.backend(data.x.ncols(), limit)?;
        Ok(Self { choices, data, backend, earlier: None })
    }

    pub fn starting_from(self, model: Option<&'a Model>) -> Self {
        Self { earlier: model.map(|model| Earlier { model, recent: None }), ..self }
    }

    pub fn refitting(self, fitted: &'a Fitted) -> Self {
        let recent = Some(fitted).filter(|fitted| fitted.is_recent());
        let backend = self.backend.resuming(fitted.posterior.backend_to_resume());
        Self { earlier: Some(Earlier { model: &fitted.posterior.model, recent }), backend, ..self }
    }

    /// The posterior at the given hyperparameters.
    fn condition(self) -> Result<Fitted> {
        let earlier = self.earlier.map(|earlier| earlier.model);
        outcomes::condition(self.choices, self.data, &self.backend, earlier)
            .map(Fitted::without_search)
    }

    fn fit(self, budget: &Budget, callback: Option<&mut Callback<'_>>) -> Result<Fitted> {
        let search = &mut Search::new(self.choices.search, budget, callback);
        outcomes::fit(search, self.choices, self.data, &self.backend, self.earlier)
    }
}

/// Fits each task: side by side, unless a callback or a limit needs them in order.
pub fn fit_all(
    tasks: Vec<Task<'_>>,
    mut callback: Option<&mut Callback<'_>>,
) -> Result<Vec<Fitted>> {
    let (count, budget) = (tasks.len(), Budget::new(&tasks[0].choices.search)?);
    let fit = |task: Task<'_>, shares, callback: Option<&mut Callback<'_>>| {
        budget.with_share(shares, |share| task.fit(share, callback))
    };
    if count > 1 && callback.is_none() && !budget.is_limited() {
        return gather(Threads::Pool.map(tasks, |task| fit(task, count, None)));
    }
    let tasks = tasks.into_iter().enumerate();
    gather(tasks.map(|(done, task)| fit(task, count - done, callback.as_deref_mut())))
}

pub fn condition_all(tasks: Vec<Task<'_>>) -> Result<Vec<Fitted>> {
    gather(tasks.into_iter().map(Task::condition))
}

/// A task numbers its targets from 0, but an error must number them as the user does.
fn gather(results: impl IntoIterator<Item = Result<Fitted>>) -> Result<Vec<Fitted>> {
    let renumbered = |(first, result)| match result {
        Err(Error::ExtremeScale { array: array @ "y", column, spread }) => {
            Err(Error::ExtremeScale { array, column: first + column, spread })
        }
        other => other,
    };
    results.into_iter().enumerate().map(renumbered).collect()
}
