//! From the user's choices and data to a fitted posterior.

use std::sync::Arc;

use super::automatic::{self, base};
use super::budget::Budget;
use super::choices::{Choices, KernelSource};
use super::conditioning::Given;
use super::objective::Position;
use super::plan::Plan;
use super::record::{Changes, Earlier, Fitted, Found};
use super::run::Callback;
use super::schedule::Search;
use crate::data::{Dataset, Discount};
use crate::error::{Error, Result};
use crate::model::{Model, uninformative_rows};
use crate::numerics::threads::Threads;
use crate::posterior::{Posterior, Problem};
use crate::solver::{Backend, Stage, Workspace};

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
        Self { earlier: Some(Earlier { model: &fitted.posterior.model, recent }), ..self }
    }

    /// The posterior at the given hyperparameters.
    fn condition(self) -> Result<Fitted> {
        let (earlier, limit) = (self.earlier.map(|earlier| earlier.model), self.backend.limit);
        let given = Given::new(self.choices, earlier, &self.data, limit)?;
        if let Some(plan) = given.remaining_fit() {
            let budget = Budget::new(&self.choices.search)?;
            let mut posterior = Self { earlier: None, ..self }.fit(&plan, &budget, None)?.posterior;
            given.restore(&mut posterior.model);
            return Ok(Fitted::without_search(posterior));
        }
        let model = given.model;
        let problem = Problem::new(self.data, &model, limit)?;
        let backend = problem.adapt(&model, &self.backend)?;
        let posterior = Posterior::new(model, problem, &backend, &mut Workspace::default())?;
        // Rows that contradict each other make the matrix singular.
        if posterior.jitter() > 0.0 {
            posterior.model.check_consistent(posterior.transformed_data())?;
        }
        Ok(Fitted::without_search(posterior))
    }

    fn fit(
        mut self,
        plan: &Plan,
        budget: &Budget,
        callback: Option<&mut Callback<'_>>,
    ) -> Result<Fitted> {
        let backend = &self.backend.at(Stage::Search);
        let mut search = Search::new(self.choices.search, plan.source, backend, budget, callback);
        // These errors name rows, so they must come before any are left out.
        if let Some(kernel) = &plan.kernel {
            plan.model(kernel.clone()).check_consistent(&self.data)?;
        }
        plan.observation.apply(&self.data, 0)?;
        let is_refined = plan.source == KernelSource::Library || plan.has_refinements();
        // A row that was entered twice would pass for proof of no noise.
        let mut skipped = self.data.copies();
        if is_refined {
            // Skip rows with huge known noise, which would distort the priors and the tails.
            skipped.extend(uninformative_rows(&self.data));
        }
        let rows = (!skipped.is_empty())
            .then(|| self.data.rows_except(skipped))
            .filter(|rows| rows.len() >= plan.mean.terms(self.data.x.ncols()).max(1));
        let searched = rows.as_ref().map_or_else(|| self.data.clone(), |it| self.data.select(it));
        let found = if is_refined {
            automatic::fit(&mut search, plan, searched, self.earlier)?
        } else {
            fit_plain(&mut search, plan, searched, self.earlier)?
        };
        self.data.discounts = discounts_of_all(&self.data, rows.as_deref(), &found.discounts);
        let changes =
            self.earlier.and_then(|earlier| earlier.recent).filter(|_| found.is_confirmed);
        let posterior = match found.posterior.filter(|_| rows.is_none()) {
            Some(posterior) => Posterior { model: found.model, ..posterior },
            None => {
                let problem = Problem::new(self.data, &found.model, backend.limit)?;
                // Neighbours and pivots are row indices, so choose them again for the full data.
                let backend = match rows.is_some() || !found.discounts.is_empty() {
                    true => problem.adapt(&found.model, &found.backend)?,
                    false => found.backend,
                };
                Posterior::new(
                    found.model,
                    problem,
                    &backend.at(Stage::Build),
                    &mut search.workspace,
                )?
            }
        };
        Ok(Fitted {
            posterior,
            record: Some(Arc::new(found.record)),
            changes: Changes {
                since_search: 0,
                ..changes.map_or_else(Changes::default, |fitted| fitted.changes)
            },
        })
    }
}

/// Fits the user's model as it is.
fn fit_plain(
    search: &mut Search<'_, '_>,
    plan: &Plan,
    data: Dataset,
    earlier: Option<Earlier<'_>>,
) -> Result<Found> {
    let inputs = plan.input_scales(&data)?;
    let mut candidate = base::candidate(plan, data, &inputs, search.backend.limit)?;
    let mut optima = search.resume(&candidate, earlier.map(|earlier| earlier.model));
    let is_recent = earlier.is_some_and(|earlier| earlier.recent.is_some());
    let is_confirmed = is_recent && search.confirms(&candidate, &mut optima);
    if !is_confirmed {
        search.explore(&mut candidate, &mut optima)?;
    }
    let (Position { theta, backend }, record) = search.conclude(&candidate, optima)?;
    let model = candidate.space.model_at(&theta);
    Ok(Found { model, backend, posterior: None, discounts: Vec::new(), record, is_confirmed })
}

/// The discounts of all the rows, from those of the `searched` ones. Copies of a row go with it.
fn discounts_of_all(
    all: &Dataset,
    searched: Option<&[usize]>,
    discounts: &[Option<Discount>],
) -> Vec<Option<Discount>> {
    let Some(searched) = searched.filter(|_| !discounts.is_empty()) else {
        return discounts.to_vec();
    };
    let mut of_all = vec![None; all.len()];
    searched.iter().zip(discounts).for_each(|(&row, discount)| of_all[row] = *discount);
    for copy in all.repeats((0..all.len()).collect()).iter().filter(|repeat| repeat.is_copy) {
        of_all[copy.row] = of_all[copy.row].or(of_all[copy.first]);
    }
    of_all
}

/// Fits each task: side by side, unless a callback or a limit needs them in order.
pub fn fit_all(
    tasks: Vec<Task<'_>>,
    mut callback: Option<&mut Callback<'_>>,
) -> Result<Vec<Fitted>> {
    let (count, budget) = (tasks.len(), Budget::new(&tasks[0].choices.search)?);
    let fit = |task: Task<'_>, shares, callback: Option<&mut Callback<'_>>| {
        let plan = Plan::new(task.choices, &task.data);
        budget.with_share(shares, |share| task.fit(&plan, share, callback))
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
