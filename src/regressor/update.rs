//! Adding and removing observations, and fitting again.

use std::mem;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::fitted::{CachedGaps, GaussianProcessRegressor};
use super::{complete_rows, inputs};
use crate::data::{AsRows, Cause, Dataset, Targets, column, known_noise, matrix, with_columns};
use crate::error::{Error, Result, require_index};
use crate::fit::{Fitted, KernelSource, Ordinary, Task, condition_all, discount_wild, sweeps};
use crate::posterior::Posterior;
use crate::solver::Stage;

impl GaussianProcessRegressor {
    /// Conditions on further observations, at a cost of about n² each. The hyperparameters stay.
    ///
    /// If the new rows call for jitter or for another route, the model is factorised anew. So it is, a few
    /// times, for whole numbers and censored values. If y is no longer of the kind that the default fit
    /// recognised, or a column has its first missing cell, the model is fitted anew.
    ///
    /// # Errors
    /// If the new rows are invalid, contradict the model or take it past the memory limit, or if the
    /// model has known noise. The model is then as it was.
    pub fn add_observations(
        &mut self,
        x: &(impl AsRows + ?Sized),
        y: &(impl AsRows + ?Sized),
    ) -> Result<()> {
        self.add(x, Targets::new(y)?, None)
    }

    /// The same, for observations that each have a known noise variance. From then on the model has
    /// known noise, so later rows need it too, even if it is 0.
    ///
    /// # Errors
    /// If the new rows are invalid or contradict the model. The model is then as it was.
    pub fn add_observations_with_noise(
        &mut self,
        x: &(impl AsRows + ?Sized),
        y: &(impl AsRows + ?Sized),
        variances: &(impl AsRows + ?Sized),
    ) -> Result<()> {
        self.add(x, Targets::new(y)?, Some(matrix("the known noise", variances)?))
    }

    fn add(
        &mut self,
        x: &(impl AsRows + ?Sized),
        y: Targets,
        noise: Option<DMatrix<f64>>,
    ) -> Result<()> {
        let mut encoding = self.encoding.clone();
        if let Some(table) = x.as_table() {
            encoding.learn_levels(&self.choices.column_names, table)?;
        }
        let mut cells = self.cells(&encoding, "x", "columns of the new x", x)?;
        if cells.ncols() == encoding.inputs {
            for j in inputs::columns_with_codes(&self.choices, &encoding) {
                inputs::clear_codes(&mut cells, j, column(self.x(), j));
            }
        }
        let before = mem::replace(&mut self.encoding, encoding);
        self.add_cells(cells, y, noise).inspect_err(|_| self.encoding = before)?;
        self.gaps = CachedGaps::default();
        Ok(())
    }

    fn add_cells(
        &mut self,
        x: DMatrix<f64>,
        Targets { y, limits }: Targets,
        noise: Option<DMatrix<f64>>,
    ) -> Result<()> {
        let y = with_columns("columns of the new y", self.y().ncols(), y)?;
        if x.is_empty() && y.is_empty() {
            return noise.map_or(Ok(()), |noise| known_noise(0, &noise).map(drop));
        }
        if noise.is_none() && self.first().data().noise.is_some() {
            return Err(Error::MissingNoise);
        }
        let first_new = self.x().nrows();
        let mut more = Dataset { limits, ..Dataset::new(x.clone(), y, noise.as_ref())? };
        if !self.encoding.newly_missing(&x).is_empty() {
            more.x = Arc::new(self.encoding.marked(x.clone(), &x));
            return self.fit_anew(self.joined(&more));
        }
        more.x = Arc::new(self.encoded(x));
        self.require_valid(&more.x)?;
        let has_sites = self.posteriors().any(|posterior| !posterior.data().sites.is_empty());
        if has_sites || !more.limits.is_empty() {
            return self.append_with_sites(&more);
        }
        let check = |(target, posterior): (usize, &Posterior)| {
            posterior.check_more(&more.targets(target, 1))
        };
        let checked = self.posteriors().enumerate().try_for_each(check);
        if let Err(error) = checked {
            return self.choose_again(error, self.joined(&more));
        }
        self.append(&more)?;
        self.trust_new_levels(first_new);
        Ok(())
    }

    /// The rows of all the targets, without what the fit made of them.
    fn rows(&self) -> Dataset {
        let data = self.first().data().clone();
        Dataset { y: self.y().clone(), discounts: Vec::new(), sites: Vec::new(), ..data }
    }

    fn joined(&self, more: &Dataset) -> Dataset {
        let mut data = self.rows();
        data.append(more);
        data
    }

    /// Builds a new model of rows that the present one has refused with this error.
    fn choose_again(&mut self, error: Error, data: Dataset) -> Result<()> {
        // A likelihood that the user named must hold. One that the fit chose may be chosen again.
        if self.choices.has_whole_numbers() {
            return Err(error);
        }
        if self.choices.source() == KernelSource::Library {
            return self.fit_anew(data);
        }
        self.replace_parts(data.len(), |model| {
            let tasks = Task::all(&model.choices, data)?;
            let held = tasks.into_iter().zip(model.parts.iter().cycle());
            condition_all(
                held.map(|(task, it)| task.starting_from(Some(&it.posterior.model))).collect(),
            )
        })
    }

    fn fit_anew(&mut self, mut data: Dataset) -> Result<()> {
        let mut encoding = self.encoding.clone();
        let mut choices = inputs::without_indicators(&self.choices, &encoding);
        let cells = encoding.with_gaps(&data.x);
        inputs::follow_kinds(&mut choices, &encoding.kinds, &cells);
        let x = inputs::encode(&mut choices, &mut encoding, cells);
        data.x = Arc::new(x.map_err(|error| choices.column_names.in_error(error))?);
        self.replace_parts(data.len(), |_| {
            complete_rows::fit(&choices, &encoding, Task::all(&choices, data)?, None)
        })?;
        (self.choices, self.encoding) = (choices, encoding);
        Ok(())
    }

    fn append_with_sites(&mut self, more: &Dataset) -> Result<()> {
        let prepare = |(target, posterior): (usize, &Posterior)| {
            let mut more = posterior.screened(&more.targets(target, 1)).into_owned();
            if posterior.response().outcome.is_some() {
                let trusted = posterior.data().without(&posterior.data().discounted_rows());
                discount_wild(&self.choices, &mut more, Ordinary::of(&trusted).largest);
            }
            posterior.check_more(&more)?;
            posterior.add_sites(&mut more)?;
            Ok(more)
        };
        let prepared: Result<Vec<_>> = self.posteriors().enumerate().map(prepare).collect();
        let prepared = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return self.choose_again(error, self.joined(more)),
        };
        // Accidents are independent, so three in a row are a new level.
        let is_accident =
            |rows: &Dataset, row| rows.discount(row).is_some_and(|it| it.cause == Cause::Accident);
        let has_new_level = |(posterior, more): (&Posterior, &Dataset)| {
            let latest = (posterior.data().len().saturating_sub(2)..posterior.data().len())
                .map(|row| is_accident(posterior.data(), row));
            let all =
                Vec::from_iter(latest.chain((0..more.len()).map(|row| is_accident(more, row))));
            all.windows(3).any(|rows| rows == [true; 3])
        };
        if self.posteriors().zip(&prepared).any(has_new_level) {
            return self.fit_anew(self.joined(more));
        }
        self.replace_parts(self.x().nrows() + more.len(), |model| {
            let add = |(part, more): (&Fitted, &Dataset)| {
                let posterior = model.propagated(part.posterior.refactorized_with(more)?)?;
                Ok(changed(part, posterior, more.len()))
            };
            model.parts.iter().zip(&prepared).map(add).collect()
        })
    }

    /// With any sites made to suit the rows and the hyperparameters that it now has.
    pub(super) fn propagated(&self, posterior: Posterior) -> Result<Posterior> {
        if posterior.data().sites.is_empty() {
            return Ok(posterior);
        }
        let sweeps = sweeps(self.choices.source(), &posterior);
        posterior.propagated(sweeps, Stage::Update)
    }

    /// Where that fails, the rows stay discounted until the next fit.
    fn trust_new_levels(&mut self, first_new: usize) {
        for Fitted { posterior, .. } in &mut self.parts {
            let levels = posterior.new_levels(first_new);
            if levels.is_empty() {
                continue;
            }
            let mut model = posterior.model.clone();
            for level in &levels {
                level.widen_range(&mut model, posterior.data());
                if self.choices.source() == KernelSource::Library {
                    level.add_shift(&mut model, &posterior.data().x);
                }
            }
            posterior.make_room(posterior.data().len());
            match posterior.trusting(&levels, model) {
                Some(trusting) => *posterior = trusting,
                None => posterior.restore_factor(),
            }
        }
    }

    fn append(&mut self, more: &Dataset) -> Result<()> {
        if let [only] = &mut self.parts[..] {
            only.posterior.append(more)?;
            only.changes.add(more.len());
            return Ok(());
        }
        // This needs predictions, so it comes before any factor is freed.
        let screened =
            Vec::from_iter(self.posteriors().enumerate().map(|(target, posterior)| {
                posterior.screened(&more.targets(target, 1)).into_owned()
            }));
        self.replace_parts(self.x().nrows() + more.len(), |model| {
            let add = |(part, more): (&Fitted, &Dataset)| {
                Ok(changed(part, part.posterior.with_more(more)?, more.len()))
            };
            model.parts.iter().zip(&screened).map(add).collect()
        })
    }

    /// Forgets these rows, at a cost of about n² each. Later rows move up, in order.
    ///
    /// The model is factorised anew if it has [`jitter`](Self::jitter), as it may need less, or if
    /// the memory limit has no room for a second factor.
    ///
    /// # Errors
    /// If a row does not exist, or too few would be left. The model is then as it was.
    pub fn remove_observations(&mut self, rows: &[usize]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        rows.iter().try_for_each(|&row| require_index("row", row, self.x().nrows()))?;
        let kept = self.first().data().rows_except(rows.iter().copied());
        let removed = self.x().nrows() - kept.len();
        let result = self.replace_parts(kept.len(), |model| {
            let remove = |part: &Fitted| {
                Ok(changed(part, model.propagated(part.posterior.keeping(&kept)?)?, removed))
            };
            model.parts.iter().map(remove).collect()
        });
        match result {
            Err(error @ Error::OneSided { .. }) => {
                self.choose_again(error, self.rows().select(&kept))
            }
            other => other,
        }
    }

    /// Fits the hyperparameters to the present data.
    ///
    /// It first runs from the present values. If few rows have changed and that optimum holds up, it
    /// stops there, at a fraction of the cost. Otherwise it tries all the starts of a fresh fit too.
    /// With missing cells, it also fits the complete rows anew.
    ///
    /// # Errors
    /// As for [`Builder::fit`](crate::Builder::fit). The model is then as it was.
    pub fn refit(&mut self) -> Result<()> {
        self.replace_parts(self.x().nrows(), |Self { parts, choices, encoding, .. }| {
            let tasks = parts.iter().map(|part| {
                Ok(Task::new(choices, part.posterior.data().clone(), parts.len())?.refitting(part))
            });
            let parts = complete_rows::fit(choices, encoding, tasks.collect::<Result<_>>()?, None);
            parts.map_err(|error| choices.column_names.in_error(error))
        })
    }

    /// Changes all targets or none, within the memory limit. The new parts have this many rows.
    fn replace_parts(
        &mut self,
        rows: usize,
        build: impl FnOnce(&Self) -> Result<Vec<Fitted>>,
    ) -> Result<()> {
        self.free_workspace();
        self.parts.iter_mut().for_each(|part| part.posterior.make_room(rows));
        self.parts = build(self).inspect_err(|_| {
            self.parts.iter_mut().for_each(|part| part.posterior.restore_factor());
        })?;
        self.join_targets();
        Ok(())
    }
}

/// The part with a posterior in which this many rows have changed.
fn changed(Fitted { record, changes, .. }: &Fitted, posterior: Posterior, rows: usize) -> Fitted {
    let mut part = Fitted { posterior, record: record.clone(), changes: *changes };
    part.changes.add(rows);
    part
}
