//! Format 3: the user's choices, the data, and a part for each model that the targets have.
//!
//! A file in format 2 keeps its checksum when it is migrated. So a field that it lacks must add
//! nothing to the checksum at the value that the migration gives it, such as `None`.

use std::sync::Arc;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::encoding::SavedEncoding;
use super::errors::SavedErrors;
use super::format::{damaged, ensure};
use super::kernel::Postfix;
use super::number::{Exact, SavedMatrix, capped};
use super::observation::{SavedObservation, SavedRefinements};
use super::outcome::{SavedLikelihood, SavedOutcome};
use super::record::{SavedAttempt, SearchLog};
use super::registry::Registry;
use super::route::SavedRoute;
use super::settings::{SavedLocation, SavedMean, SavedSearch, SavedSolver};
use crate::data::{ColumnNames, Dataset, known_noise, matrix};
use crate::error::Result;
use crate::fit::{Changes, Choices, Fitted};
use crate::kernel::expression::{self, Node};
use crate::memory::MemoryLimit;
use crate::model::Model;
use crate::posterior::Posterior;
use crate::regressor::GaussianProcessRegressor;
use crate::solver::{Route, Solver, Stage};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents {
    pub choices: SavedChoices,
    pub x: SavedMatrix<Exact>,
    pub y: SavedMatrix,
    /// One for all targets, or one for each.
    pub parts: Vec<SavedPart>,
    pub checksum: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedChoices {
    pub kernel: Option<Postfix<Exact>>,
    pub mean: Option<SavedMean>,
    pub refinements: SavedRefinements,
    pub solver: SavedSolver<Exact>,
    pub memory_limit: u64,
    pub search: SavedSearch<i64>,
    pub column_names: Vec<String>,
    pub encoding: SavedEncoding,
    pub categorical: Vec<usize>,
    pub outputs: Option<usize>,
    pub location: Option<SavedLocation>,
    pub time: Option<usize>,
    pub seasons: Option<Vec<f64>>,
    pub likelihood: Option<SavedLikelihood>,
    pub exposure: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedPart {
    pub kernel: Postfix<Exact>,
    pub mean: SavedMean,
    pub observation: SavedObservation,
    pub errors: SavedErrors,
    pub outcome: SavedOutcome,
    pub known_noise: Option<Vec<f64>>,
    /// As a share of the mean signal variance.
    pub jitter: f64,
    /// Those that the factor is built on.
    pub points: Option<SavedMatrix<Exact>>,
    /// How many each row is conditioned on, if not on all.
    pub neighbors: Option<usize>,
    /// Earlier formats have none. Nor has a part that still has the neighbours of format 2.
    pub route: Option<SavedRoute>,
    pub search: Option<SearchLog<SavedAttempt>>,
    pub changed_since_search: usize,
    pub changed_since_full_search: usize,
}

impl Contents {
    pub fn new(model: &GaussianProcessRegressor) -> Result<Self> {
        let Choices {
            kernel,
            mean,
            transform: _,
            robust: _,
            varying_noise: _,
            structure: _,
            solver,
            memory_limit,
            search,
            column_names,
            categorical,
            outputs,
            location,
            time,
            seasons,
            likelihood,
            exposure,
            variance_of_y: _,
        } = &model.choices;
        let choices = SavedChoices {
            kernel: kernel.as_deref().map(Postfix::new).transpose()?,
            mean: mean.map(SavedMean::new),
            refinements: SavedRefinements::new(&model.choices),
            solver: SavedSolver::new(solver),
            memory_limit: capped(memory_limit.0),
            search: SavedSearch::new(*search),
            column_names: column_names.0.clone(),
            encoding: SavedEncoding::new(&model.encoding),
            categorical: categorical.clone(),
            outputs: *outputs,
            location: location.as_ref().map(SavedLocation::new),
            time: *time,
            seasons: seasons.clone(),
            likelihood: likelihood.map(SavedLikelihood::new),
            exposure: *exposure,
        };
        let parts = model.parts.iter().map(SavedPart::new).collect::<Result<_>>()?;
        Ok(Self::sealed(choices, SavedMatrix::new(model.x()), SavedMatrix::new(model.y()), parts))
    }

    pub fn sealed(
        choices: SavedChoices,
        x: SavedMatrix<Exact>,
        y: SavedMatrix,
        parts: Vec<SavedPart>,
    ) -> Self {
        let contents = Self { choices, x, y, parts, checksum: String::new() };
        Self { checksum: Checksum::of(|sum| contents.add_to(sum)).finish(), ..contents }
    }

    fn add_to(&self, checksum: &mut Checksum) {
        let SavedChoices {
            kernel,
            mean,
            refinements,
            solver,
            memory_limit,
            search,
            column_names,
            encoding,
            categorical,
            outputs,
            location,
            time,
            seasons,
            likelihood,
            exposure,
        } = &self.choices;
        kernel.iter().for_each(|kernel| kernel.add_to(checksum));
        mean.iter().for_each(|mean| mean.add_to(checksum));
        refinements.add_to(checksum);
        solver.add_to(checksum);
        checksum.add_integers([*memory_limit]);
        search.add_to(checksum);
        column_names.iter().for_each(|name| checksum.add_text(name));
        encoding.add_to(checksum);
        checksum.add_integers(categorical.iter().map(|&column| column as u64));
        checksum.add_optional(outputs.map(|column| column as u64));
        location.iter().for_each(|it| it.add_to(checksum));
        checksum.add_field("time", *time);
        seasons.iter().for_each(|all| checksum.add(all.iter().copied().chain([all.len() as f64])));
        checksum.add_field("likelihood", likelihood.map(|it| it as usize));
        checksum.add_field("exposure", *exposure);
        self.x.add_to(checksum);
        self.y.add_to(checksum);
        self.parts.iter().for_each(|part| part.add_to(checksum));
    }

    pub fn restore(
        &self,
        registry: &Registry<'_>,
        limit: Option<MemoryLimit>,
    ) -> Result<GaussianProcessRegressor> {
        let saved = &self.choices;
        let choices = Choices {
            kernel: saved.kernel.as_ref().map(|kernel| kernel.restore(registry)).transpose()?,
            mean: saved.mean.map(SavedMean::restore),
            solver: saved.solver.restore()?,
            memory_limit: limit.unwrap_or(MemoryLimit(saved.memory_limit)),
            search: saved.search.restore(),
            column_names: ColumnNames(saved.column_names.clone()),
            categorical: saved.categorical.clone(),
            outputs: saved.outputs,
            location: saved.location.as_ref().map(SavedLocation::restore),
            time: saved.time,
            likelihood: saved.likelihood.map(SavedLikelihood::restore),
            exposure: saved.exposure,
            seasons: saved.seasons.clone(),
            ..saved.refinements.restore()?
        };
        let data = Dataset::new(self.x.restore("x")?, self.y.restore("y")?, None)?;
        ensure(
            saved.categorical.is_sorted_by(|a, b| a < b),
            "the categorical columns are not in order",
        )?;
        choices.validate(data.x.ncols())?;
        choices.require_on_map(&data.x)?;
        let encoding = saved.encoding.restore(&choices, data.x.ncols())?;
        let count = self.parts.len();
        let expected = if choices.fits_targets_apart() { data.y.ncols() } else { 1 };
        ensure(count == expected, "the models do not match the targets")?;
        let unpack = |(first, part): (usize, &SavedPart)| {
            let data = data.targets(first, data.y.ncols() / count);
            part.unpack(&choices, data, choices.memory_limit.share(count), registry)
        };
        let parts: Vec<_> = self.parts.iter().enumerate().map(unpack).collect::<Result<_>>()?;
        // Faults that can be named come first, as the checksum says only that something changed.
        Checksum::of(|sum| self.add_to(sum)).verify(&self.checksum)?;
        let parts = parts.into_iter().map(|factorize| factorize()).collect::<Result<_>>()?;
        Ok(GaussianProcessRegressor::new(choices, encoding, parts))
    }
}

impl SavedPart {
    fn new(Fitted { posterior, record, changes }: &Fitted) -> Result<Self> {
        Ok(Self {
            kernel: Postfix::new(&*posterior.model.kernel)?,
            mean: SavedMean::new(posterior.model.mean),
            observation: SavedObservation::new(&posterior.model.observation, posterior.data()),
            errors: SavedErrors::new(&posterior.model.observation, posterior.data()),
            outcome: SavedOutcome::new(&posterior.model.observation, posterior.data()),
            known_noise: posterior.data().noise.clone(),
            jitter: posterior.backend_in_use().jitter,
            points: posterior.factor().points().map(SavedMatrix::new),
            neighbors: match posterior.factor().route() {
                Route::Neighbors { neighbors } => Some(neighbors),
                _ => None,
            },
            route: (!posterior.backend.has_neighbors_of_format_2())
                .then(|| SavedRoute::new(posterior.factor().route())),
            search: record.as_deref().map(SearchLog::new),
            changed_since_search: changes.since_search,
            changed_since_full_search: changes.since_full_search,
        })
    }

    fn add_to(&self, checksum: &mut Checksum) {
        self.kernel.add_to(checksum);
        self.mean.add_to(checksum);
        self.observation.add_to(checksum);
        self.errors.add_to(checksum);
        self.outcome.add_to(checksum);
        checksum.add(self.known_noise.iter().flatten().copied().chain([self.jitter]));
        self.points.iter().for_each(|points| points.add_to(checksum));
        checksum.add_optional(self.neighbors.map(|count| count as u64));
        self.route.iter().for_each(|route| route.add_to(checksum));
        self.search.iter().for_each(|log| log.add_to(checksum));
        checksum.add_integers([
            self.changed_since_search as u64,
            self.changed_since_full_search as u64,
        ]);
    }

    /// What an earlier format tells of the route. Without one, loading takes the cheapest.
    fn implied_route(&self, solver: &Solver) -> Option<SavedRoute> {
        let on_points = match solver {
            Solver::Sparse(_) => SavedRoute::Sparse,
            _ => SavedRoute::LowRank,
        };
        self.neighbors.map(|_| SavedRoute::Neighbors).or(self.points.as_ref().map(|_| on_points))
    }

    /// Checks the part, and returns the costly step that is left.
    fn unpack(
        &self,
        choices: &Choices,
        mut data: Dataset,
        limit: MemoryLimit,
        registry: &Registry<'_>,
    ) -> Result<impl FnOnce() -> Result<Fitted> + use<>> {
        let (mut observation, columns) = (self.observation.restore(&mut data)?, data.x.ncols());
        self.errors.restore(&mut observation, &mut data)?;
        observation.exposure = choices.exposure;
        self.outcome.restore(&mut observation, &mut data)?;
        let model = Model {
            kernel: self.kernel.restore(registry)?,
            mean: self.mean.restore(),
            observation,
        };
        expression::validate(&*model.kernel, columns)?;
        ensure(
            model.mean.output_column() == choices.outputs,
            "the mean does not match the outputs",
        )?;
        // A choice of columns is copied out of x, and may repeat them.
        for part in expression::postfix(&*model.kernel) {
            if let Node::Columns { columns: chosen, .. } = expression::node(part) {
                let repeated = chosen.len().saturating_sub(columns) as f64;
                limit.allow("the kernel's columns", repeated * data.len() as f64)?;
            }
        }
        let noise =
            self.known_noise.as_ref().map(|noise| matrix("the known noise", noise)).transpose()?;
        data.noise = noise.map(|noise| known_noise(data.len(), &noise)).transpose()?;
        ensure((0.0..=1.0).contains(&self.jitter), "the jitter is out of range")?;
        // A kernel with next to no signal has an exact factor without any pivots.
        let points = self.points.as_ref().map(|points| match points.len() {
            0 => Ok(DMatrix::zeros(0, columns)),
            _ => points.restore("the inducing points"),
        });
        let points = points.transpose()?;
        ensure(
            points.iter().all(|points| points.ncols() == columns),
            "the inducing points do not match x",
        )?;
        let mut backend =
            choices.backend(columns, limit)?.at(Stage::Restore).with_jitter(self.jitter);
        if self.route.is_none() {
            backend = backend.with_neighbors_of_format_2();
        }
        if let Some(saved) = self.route.or_else(|| self.implied_route(&choices.solver)) {
            let route = saved.restore(points.as_ref().map(DMatrix::nrows), self.neighbors);
            let route = route.ok_or_else(|| damaged("the route lacks its points or neighbours"))?;
            backend = backend.restoring(route, points);
        }
        let free = model.free().count();
        let record =
            self.search.as_ref().map(|log| log.restore(free + self.observation.noise_factors()));
        let record = record.transpose()?.map(|mut record| {
            record.bounds.truncate(free);
            Arc::new(record)
        });
        let changes = Changes {
            since_search: self.changed_since_search,
            since_full_search: self.changed_since_full_search,
        };
        Ok(move || Ok(Fitted { posterior: Posterior::of(model, data, &backend)?, record, changes }))
    }
}
