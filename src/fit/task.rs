//! From the user's choices and data to a fitted posterior.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::automatic::{self, base};
use super::budget::Budget;
use super::choices::Choices;
use super::objective::Position;
use super::record::{Changes, Earlier, Fitted, Found};
use super::run::Watcher;
use super::schedule::{Author, Optima, Search};
use crate::data::{Dataset, Discount};
use crate::error::Result;
use crate::kernel::{Constant, expression};
use crate::memory::MemoryLimit;
use crate::model::{Model, uninformative_rows};
use crate::numerics::threads::Threads;
use crate::posterior::{Posterior, Problem};
use crate::solver::{Backend, Stage, Workspace};

impl Choices {
    /// One task for all targets if they can share the user's kernel, and otherwise one for each.
    pub fn tasks(&self, data: Dataset) -> Result<Vec<Task<'_>>> {
        self.column_names.validate(data.x.ncols())?;
        let parts = if !self.is_refined() || data.y.ncols() == 1 {
            vec![data]
        } else {
            (0..data.y.ncols()).map(|j| data.targets(j, 1)).collect()
        };
        let count = parts.len();
        parts.into_iter().map(|data| self.task(data, count)).collect()
    }

    /// The user's own kernel is approximated only by name. `points` and `neighbors` are those of a
    /// factor to restore.
    pub fn backend(
        &self,
        columns: usize,
        limit: MemoryLimit,
        points: Option<DMatrix<f64>>,
        neighbors: Option<usize>,
    ) -> Result<Backend> {
        match self.kernel {
            Some(_) => self.solver.backend(columns, limit, points),
            None => self.solver.backend_at_any_size(columns, limit, points, neighbors),
        }
    }

    /// One of this many tasks, which share the memory limit equally.
    pub fn task(&self, data: Dataset, tasks: usize) -> Result<Task<'_>> {
        let backend = self.backend(data.x.ncols(), self.memory_limit.share(tasks), None, None)?;
        if let Some(kernel) = &self.kernel {
            expression::validate(&**kernel, data.x.ncols())?;
        }
        Ok(Task { choices: self, data, backend, earlier: None })
    }
}

/// Targets that are to get one model.
pub struct Task<'a> {
    choices: &'a Choices,
    data: Dataset,
    backend: Backend,
    earlier: Option<Earlier<'a>>,
}

impl<'a> Task<'a> {
    pub fn starting_from(self, model: Option<&'a Model>) -> Self {
        Self { earlier: model.map(|model| Earlier { model, recent: None }), ..self }
    }

    pub fn refitting(self, fitted: &'a Fitted) -> Self {
        let recent = Some(fitted).filter(|fitted| fitted.is_recent());
        Self { earlier: Some(Earlier { model: &fitted.posterior.model, recent }), ..self }
    }

    /// The posterior at the given hyperparameters.
    pub fn condition(self) -> Result<Fitted> {
        let (choices, limit) = (self.choices, self.backend.limit);
        let model = match (self.earlier, &choices.kernel) {
            (Some(earlier), _) => {
                Model { mean: choices.mean.unwrap_or(earlier.model.mean), ..earlier.model.clone() }
            }
            (None, _) if choices.refinements.need_a_search() => {
                return self.refine_around_fixed_kernel();
            }
            (None, Some(kernel)) => base::model(choices, kernel.clone()),
            (None, None) => base::candidate(choices, self.data.clone(), limit)?.space.model,
        };
        let problem = Problem::new(self.data, &model, limit)?;
        let backend = problem.adapt(&model, &self.backend)?;
        let posterior = Posterior::new(model, problem, &backend, &mut Workspace::default())?;
        // Rows that contradict each other make the matrix singular.
        if posterior.jitter() > 0.0 {
            posterior.model.check_consistent(posterior.seen())?;
        }
        Ok(Fitted::without_search(posterior))
    }

    fn refine_around_fixed_kernel(self) -> Result<Fitted> {
        let kernel = base::candidate(self.choices, self.data.clone(), self.backend.limit)?
            .space
            .model
            .kernel;
        let mut held = kernel.clone();
        held.hyperparameters_mut().into_iter().for_each(|p| *p = p.clone().fix());
        let choices = &Choices { kernel: Some(held), ..self.choices.clone() };
        let mut posterior =
            Task { choices, ..self }.fit(&Budget::new(&choices.search)?, None)?.posterior;
        posterior.model.kernel = kernel;
        Ok(Fitted::without_search(posterior))
    }

    fn fit(mut self, budget: &Budget, watcher: Option<&mut Watcher<'_>>) -> Result<Fitted> {
        let (choices, backend) = (self.choices, &self.backend.at(Stage::Search));
        let author = if choices.kernel.is_some() { Author::User } else { Author::Library };
        let (settings, workspace) = (choices.search, Workspace::default());
        let mut search =
            Search { settings, author, backend, budget, watcher, workspace, starts: 0 };
        self.data.discounts.clear();
        let is_automatic = author == Author::Library || choices.refinements.need_a_search();
        // A row that was entered twice would pass for proof of no noise.
        let mut skipped = self.data.copies();
        if is_automatic {
            // A row that says nothing must not move the priors or count towards the tails.
            skipped.extend(uninformative_rows(&self.data));
        }
        let terms = choices.mean.unwrap_or_default().terms(self.data.x.ncols());
        let rows = (!skipped.is_empty())
            .then(|| self.data.rows_except(skipped))
            .filter(|rows| rows.len() >= terms.max(1));
        let subset = rows.as_ref().map(|rows| self.data.select(rows));
        let searched = subset.as_ref().unwrap_or(&self.data);
        if let Some(kernel) = &choices.kernel {
            // Errors name the rows as the user numbers them.
            base::model(choices, kernel.clone()).check_consistent(&self.data)?;
        }
        base::model(choices, Constant::new(0.0).into()).observation.apply(&self.data, 0)?;
        let found = if is_automatic {
            automatic::fit(&mut search, choices, searched, self.earlier)?
        } else {
            self.fit_as_named(&mut search, searched.clone())?
        };
        let discounts = discounts_of_all(&self.data, rows.as_deref(), &found.discounts);
        self.data.discounts = discounts;
        let changes =
            self.earlier.and_then(|earlier| earlier.recent).filter(|_| found.is_confirmed);
        let problem = Problem::new(self.data, &found.model, backend.limit)?;
        // A backend's choices may name rows, and these are other rows than were searched on.
        let backend = match rows.is_some() || !found.discounts.is_empty() {
            true => problem.adapt(&found.model, &found.backend)?,
            false => found.backend,
        };
        Ok(Fitted {
            posterior: Posterior::new(
                found.model,
                problem,
                &backend.at(Stage::Build),
                &mut search.workspace,
            )?,
            record: Some(Arc::new(found.record)),
            changes: Changes {
                since_search: 0,
                ..changes.map_or_else(Changes::default, |fitted| fitted.changes)
            },
        })
    }

    fn fit_as_named(&self, search: &mut Search<'_, '_>, data: Dataset) -> Result<Found> {
        let mut candidate = base::candidate(self.choices, data, self.backend.limit)?;
        let mut optima = Optima::default();
        if let Some(earlier) = self.earlier {
            // The usual starts follow, so a failure here is not yet one of the fit.
            let run =
                search.run(search.objective(&candidate), candidate.space.theta_like(earlier.model));
            optima.0.extend(run.ok().flatten());
        }
        let is_recent = self.earlier.is_some_and(|earlier| earlier.recent.is_some());
        let is_confirmed = is_recent && search.confirms(&candidate, &mut optima);
        if !is_confirmed {
            search.explore(&mut candidate, &mut optima)?;
        }
        let (Position { theta, backend }, record) = search.conclude(&candidate, optima)?;
        Ok(Found {
            model: candidate.space.model_at(&theta),
            backend,
            discounts: Vec::new(),
            record,
            is_confirmed,
        })
    }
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
