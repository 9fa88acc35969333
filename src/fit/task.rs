//! From the user's choices and data to a fitted posterior.

use std::sync::Arc;

use super::automatic;
use super::budget::{Budget, Settings};
use super::objective::Candidate;
use super::record::{Changes, Fitted};
use super::run::Watcher;
use super::schedule::{Author, Optima, Search};
use crate::data::{ColumnNames, Dataset};
use crate::error::Result;
use crate::kernel::{Kernel, expression};
use crate::memory::MemoryLimit;
use crate::model::{Mean, Model};
use crate::numerics::threads::Threads;
use crate::posterior::{Posterior, Problem};
use crate::solver::{Backend, Solver, Stage, Workspace};

/// What the user asked for.
#[derive(Debug, Clone, Default)]
pub struct Choices {
    /// With its first values. `None` leaves it to the library.
    pub kernel: Option<Box<dyn Kernel>>,
    pub mean: Mean,
    pub solver: Solver,
    pub memory_limit: MemoryLimit,
    pub search: Settings,
    pub column_names: ColumnNames,
}

impl Choices {
    /// One task for all targets if they share the user's kernel, and otherwise one for each.
    pub fn tasks(&self, data: Dataset) -> Result<Vec<Task<'_>>> {
        self.column_names.validate(data.x.ncols())?;
        let parts = if self.kernel.is_some() || data.y.ncols() == 1 {
            vec![data]
        } else {
            (0..data.y.ncols()).map(|j| data.targets(j, 1)).collect()
        };
        let count = parts.len();
        parts.into_iter().map(|data| self.task(data, count)).collect()
    }

    /// One of this many tasks, which share the memory limit equally.
    pub fn task(&self, data: Dataset, tasks: usize) -> Result<Task<'_>> {
        let backend = self.solver.backend(data.x.ncols(), self.memory_limit.share(tasks), None)?;
        if let Some(kernel) = &self.kernel {
            expression::validate(&**kernel, data.x.ncols())?;
        }
        Ok(Task { choices: self, data, backend, earlier: None, changes: None })
    }
}

/// Targets that are to get one model.
pub struct Task<'a> {
    choices: &'a Choices,
    data: Dataset,
    backend: Backend,
    /// A model to start from, besides the usual starts.
    earlier: Option<&'a Model>,
    /// If that model was fitted to nearly these data, how they have changed.
    changes: Option<Changes>,
}

impl<'a> Task<'a> {
    pub fn starting_from(self, model: Option<&'a Model>) -> Self {
        Self { earlier: model, ..self }
    }

    pub fn refitting(self, fitted: &'a Fitted) -> Self {
        let changes = fitted.is_recent().then_some(fitted.changes);
        Self { changes, ..self.starting_from(Some(&fitted.posterior.model)) }
    }

    fn candidate(&self, data: Dataset) -> Result<Candidate> {
        let Choices { kernel, mean, .. } = self.choices;
        match kernel {
            Some(kernel) => {
                Candidate::of(Model::new(kernel.clone(), *mean), data, self.backend.limit)
            }
            None => automatic::base(data, *mean, self.backend.limit),
        }
    }

    /// The posterior at the given hyperparameters.
    pub fn condition(self) -> Result<Fitted> {
        let mean = self.choices.mean;
        let model = match (&self.choices.kernel, self.earlier) {
            (Some(kernel), _) => Model::new(kernel.clone(), mean),
            (None, Some(earlier)) => Model { mean, ..earlier.clone() },
            (None, None) => self.candidate(self.data.clone())?.space.model,
        };
        let problem = Problem::new(self.data, mean, self.backend.limit)?;
        let backend = problem.adapt(&model, &self.backend)?;
        let posterior = Posterior::new(model, problem, &backend, &mut Workspace::default())?;
        // Rows that contradict each other make the matrix singular.
        if posterior.jitter() > 0.0 {
            posterior.model.check_consistent(posterior.data())?;
        }
        Ok(Fitted::without_search(posterior))
    }

    /// The rows to search on. A row that was entered twice would pass for proof of no noise.
    fn without_copies(&self) -> Dataset {
        let terms = self.choices.mean.terms(self.data.x.ncols());
        self.data
            .without_copies()
            .filter(|data| data.len() >= terms)
            .unwrap_or_else(|| self.data.clone())
    }

    fn fit(self, budget: &Budget, watcher: Option<&mut Watcher<'_>>) -> Result<Fitted> {
        let mut candidate = self.candidate(self.without_copies())?;
        candidate.space.model.check_consistent(&self.data)?;
        let (settings, backend) = (self.choices.search, &self.backend.at(Stage::Search));
        let workspace = Workspace::default();
        let mut search = Search { settings, backend, budget, watcher, workspace, starts: 0 };
        let mut optima = Optima::default();
        if let Some(earlier) = self.earlier {
            // The usual starts follow, so a failure here is not yet one of the fit.
            let run = search.run(search.objective(&candidate), candidate.space.theta_like(earlier));
            optima.0.extend(run.ok().flatten());
        }
        let changes = self.changes.filter(|_| search.confirms(&candidate, &mut optima));
        if changes.is_none() {
            let author = if self.choices.kernel.is_some() { Author::User } else { Author::Library };
            search.explore(&mut candidate, author, &mut optima)?;
        }
        let (position, record) = search.conclude(&candidate, optima)?;
        let model = candidate.space.model_at(&position.theta);
        drop(candidate);
        let problem = Problem::new(self.data, model.mean, backend.limit)?;
        let backend = position.backend.at(Stage::Build);
        Ok(Fitted {
            posterior: Posterior::new(model, problem, &backend, &mut search.workspace)?,
            record: Some(Arc::new(record)),
            changes: Changes { since_search: 0, ..changes.unwrap_or_default() },
        })
    }
}

/// Fits each task: side by side, unless a watcher or a limit needs them in order.
pub fn fit_all(tasks: Vec<Task<'_>>, mut watcher: Option<&mut Watcher<'_>>) -> Result<Vec<Fitted>> {
    let (count, budget) = (tasks.len(), Budget::new(&tasks[0].choices.search)?);
    if count > 1 && watcher.is_none() && !budget.is_limited() {
        let fit = |task: Task<'_>| budget.with_share(count, |share| task.fit(share, None));
        return Threads::Pool.map(tasks, fit).into_iter().collect();
    }
    let fit = |(done, task): (usize, Task<'_>)| {
        budget.with_share(count - done, |share| task.fit(share, watcher.as_deref_mut()))
    };
    tasks.into_iter().enumerate().map(fit).collect()
}
