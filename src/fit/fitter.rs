//! Fits one model after another to the same rows, so that they can be compared.

use std::cell::OnceCell;
use std::mem;
use std::sync::Arc;

use super::automatic::rows::union;
use super::choices::{Choices, KernelSource, Policies};
use super::objective::{Objective, Position, log_likelihood};
use super::recipe::{Recipe, Units, affordable_functions};
use super::record::Record;
use super::refinement::{Gain, Refinement};
use super::residuals::Residuals;
use super::scales::InputScales;
use super::schedule::{Optima, Search};
use super::space::Space;
use super::time::Time;
use crate::data::Dataset;
use crate::error::Result;
use crate::kernel::{Constant, Trend};
use crate::model::{Model, uninformative_rows};
use crate::posterior::{Posterior, Problem};
use crate::solver::{Backend, Cost, Route, Stage};

/// A model, and the rows that it discounts.
#[derive(Clone)]
pub struct Hypothesis {
    pub model: Model,
    /// What its kernel is made from, while its terms may still change.
    pub recipe: Option<Recipe>,
    /// In order.
    pub outliers: Vec<usize>,
    /// The rows that lie far from the rest and are kept all the same, in order.
    pub of_features: Vec<usize>,
}

impl Hypothesis {
    pub fn new(model: Model, outliers: Vec<usize>) -> Self {
        Self { model, recipe: None, outliers, of_features: Vec::new() }
    }

    /// The rows that say nothing about the size of the rest, in order.
    pub fn far_rows(&self) -> Vec<usize> {
        union(&self.outliers, &self.of_features)
    }

    pub fn is_series(&self) -> bool {
        Trend::is_in(&*self.model.kernel)
    }

    /// The same model on these rows alone, which must be in order.
    pub fn on_rows(&self, rows: &[usize]) -> Self {
        let places =
            |own: &[usize]| own.iter().filter_map(|row| rows.binary_search(row).ok()).collect();
        Self {
            outliers: places(&self.outliers),
            of_features: places(&self.of_features),
            ..self.clone()
        }
    }

    pub fn with_recipe(&self, recipe: Recipe) -> Self {
        let (outliers, of_features) = (self.outliers.clone(), self.of_features.clone());
        Self {
            model: self.model.with_kernel(recipe.kernel()),
            recipe: Some(recipe),
            outliers,
            of_features,
        }
    }
}

/// A hypothesis with its fitted values.
pub struct Trial {
    pub hypothesis: Hypothesis,
    /// The log density of the trusted rows and of θ, which is relative to the priors' medians. It is
    /// −∞ if there was no run.
    pub evidence: f64,
    /// `best` indexes the search's runs. `None` if there is no search.
    pub record: Option<Record>,
    pub backend: Backend,
    pub examination: OnceCell<Option<Examination>>,
    pub is_examination_stale: bool,
}

/// The posterior of all the rows under a hypothesis, and its leave-one-out residuals.
pub struct Examination {
    pub posterior: Posterior,
    pub residuals: Residuals,
}

/// How to search for a hypothesis's θ.
pub enum Starts<'a> {
    /// The whole schedule, after a run from the values of an earlier model.
    Explore(Option<&'a Model>),
    /// A run from its own values, and one from those of each of these.
    Given(&'a [Model]),
    /// One run from its own values, which is given up if it falls far short of this evidence.
    Against(f64),
    /// One run, which must confirm its values against this many fresh starts.
    Confirm(usize),
}

pub struct Fitter<'f, 'a, 'w> {
    /// Without one, every hyperparameter is held.
    pub search: Option<&'f mut Search<'a, 'w>>,
    pub choices: &'f Choices,
    pub policies: Policies,
    /// Without discounts.
    pub data: &'f Dataset,
    pub inputs: Arc<InputScales>,
    /// Whether y is an amount whose zeros are a point mass.
    pub has_zeros: bool,
    /// `None` if no column is time, or the kernel may have no terms for it.
    pub time: Option<Time>,
    /// The rows that say nothing about θ or the noise, in order.
    pub ignored: Vec<usize>,
    pub backend: Backend,
    /// The rows that the model will go on to, if these are only a sample of them.
    pub sample_of: Option<usize>,
}

/// A row that was entered twice would pass for proof of no noise, and one with huge known noise
/// would distort the priors and the tails.
pub fn ignored_rows(data: &Dataset, choices: &Choices, policies: Policies) -> Vec<usize> {
    // Whole numbers are often equal by chance.
    let copies = if choices.has_whole_numbers() { Vec::new() } else { data.copies() };
    let may_refine = choices.source() == KernelSource::Library || policies.allow_any();
    let rows = union(&copies, &if may_refine { uninformative_rows(data) } else { Vec::new() });
    let terms = choices.mean.unwrap_or_default().terms(data.x.ncols()).max(1);
    if data.len() - rows.len() >= terms { rows } else { Vec::new() }
}

impl Fitter<'_, '_, '_> {
    /// The rows that are neither ignored nor among these outliers.
    pub fn trusted(&self, outliers: &[usize]) -> Dataset {
        self.data.without(&[&self.ignored, outliers].concat())
    }

    pub fn units(&self, model: &Model, outliers: &[usize]) -> Result<Units> {
        let units = Units::new(model, self.trusted(outliers), self.backend.limit)?;
        Ok(self.choices.variance_of_y.into_iter().fold(units, Units::with_variance))
    }

    /// The user's kernel, or the default one at the medians of its priors.
    pub fn first_hypothesis(&self, outliers: Vec<usize>) -> Result<Hypothesis> {
        let Self { choices, inputs, .. } = self;
        if let Some(kernel) = &choices.kernel {
            return Ok(Hypothesis::new(choices.model(kernel.clone()), outliers));
        }
        let model = choices.model(Constant::new(1.0).into());
        let (x, units) = (self.trusted(&[]).x, self.units(&model, &outliers)?);
        let recipe = Recipe::new(choices, &x, inputs, units, self.affordable_functions());
        Ok(Hypothesis::new(model, outliers).with_recipe(recipe))
    }

    /// How many basis functions a model of all the rows may have.
    pub fn affordable_functions(&self) -> usize {
        let rows = self.sample_of.unwrap_or(self.data.len() - self.ignored.len());
        affordable_functions(rows, self.backend.limit)
    }

    /// What `work` makes of a fitter of only these rows, none of which may be ignored.
    pub fn on_rows<T>(
        &mut self,
        rows: &[usize],
        backend: Backend,
        work: impl FnOnce(&mut Fitter<'_, '_, '_>) -> Result<T>,
    ) -> Result<T> {
        let data = &self.data.select(rows);
        work(&mut Fitter {
            inputs: Arc::new(self.inputs.of_sample(&data.x)?),
            time: self.time.as_ref().map(|time| time.of_sample(&data.x)),
            sample_of: self.sample_of.or(Some(self.data.len())),
            search: self.search.as_deref_mut(),
            has_zeros: self.has_zeros,
            choices: self.choices,
            policies: self.policies,
            data,
            ignored: Vec::new(),
            backend,
        })
    }

    /// Whether a further run may begin.
    pub fn may_search(&self) -> bool {
        self.search.as_ref().is_some_and(|search| search.budget.allows_more())
    }

    pub fn hold(&self, hypothesis: Hypothesis) -> Trial {
        let (backend, examination) = (self.backend.clone(), OnceCell::new());
        Trial {
            hypothesis,
            evidence: f64::NEG_INFINITY,
            record: None,
            backend,
            examination,
            is_examination_stale: false,
        }
    }

    /// `None` if the starts were not good enough, as only the last two kinds can be.
    pub fn fit(&mut self, mut hypothesis: Hypothesis, starts: Starts<'_>) -> Result<Option<Trial>> {
        if self.search.is_none() {
            return Ok(Some(self.hold(hypothesis)));
        }
        let data = self.trusted(&hypothesis.outliers);
        let problem = &Problem::new(data, &hypothesis.model, self.backend.limit)?;
        let space = &Space::new(hypothesis.model, &self.inputs, problem)?;
        let Some(search) = self.search.as_deref_mut() else { return Ok(None) };
        let (inputs, backend, source) = (&*self.inputs, &self.backend, self.choices.source());
        let objective =
            Objective { problem, inputs, space, backend, budget: search.budget, source };
        let at_medians: f64 =
            space.model.free().filter_map(|p| p.prior()?.log_density_at_median()).sum();
        let mut optima = Optima::default();
        match starts {
            Starts::Explore(earlier) => {
                // The usual starts follow, so a failure here is not yet one of the fit.
                let resumed = Vec::from_iter(earlier.map(|earlier| space.theta_like(earlier)));
                _ = search.run_all(objective, resumed, &mut optima);
                search.explore(objective, &mut optima)?;
            }
            Starts::Given(others) => {
                let others = others.iter().map(|other| space.theta_like(other));
                search.run_all(objective, others.chain([space.start()]).collect(), &mut optima)?;
            }
            Starts::Against(evidence) => {
                optima.0.extend(search.run(objective, space.start(), evidence + at_medians)?);
                if optima.0.is_empty() {
                    return Ok(None);
                }
            }
            Starts::Confirm(proposals) => {
                search.run_all(objective, vec![space.start()], &mut optima)?;
                if !search.confirms(objective, &mut optima, proposals) {
                    return Ok(None);
                }
            }
        }
        let evidence = optima.best().map_or(f64::NEG_INFINITY, |best| best.value - at_medians);
        let (Position { theta, backend }, record) = search.conclude(objective, optima)?;
        hypothesis.model = space.model_at(&theta);
        hypothesis.recipe.iter_mut().for_each(|it| it.take_values(&*hypothesis.model.kernel));
        Ok(Some(Trial { evidence, record: Some(record), backend, ..self.hold(hypothesis) }))
    }

    /// The same as a trial of a refinement. A failure only means that the refinement is not made.
    pub fn try_out(
        &mut self,
        refinement: Refinement,
        hypothesis: Hypothesis,
        starts: Starts<'_>,
    ) -> Option<Trial> {
        self.search.iter_mut().for_each(|search| search.refinement = Some(refinement));
        let trial = self.fit(hypothesis, starts);
        self.search.iter_mut().for_each(|search| search.refinement = None);
        trial.ok()?
    }

    /// The trial of a change that is to be made in any case. If no run is possible, θ stays as it is.
    pub fn replace(
        &mut self,
        present: Trial,
        refinement: Refinement,
        hypothesis: Hypothesis,
    ) -> Trial {
        let run = self
            .may_search()
            .then(|| self.try_out(refinement, hypothesis.clone(), Starts::Given(&[])));
        run.flatten().unwrap_or_else(|| Trial {
            record: self.record_for(&hypothesis, present),
            ..self.hold(hypothesis)
        })
    }

    /// The record of `present`, with bounds for the hyperparameters that the hypothesis has.
    fn record_for(&self, hypothesis: &Hypothesis, present: Trial) -> Option<Record> {
        let (Hypothesis { model, outliers, .. }, mut record) = (hypothesis, present.record?);
        if model.kernel.theta_names() != present.hypothesis.model.kernel.theta_names() {
            let problem = Problem::new(self.trusted(outliers), model, self.backend.limit).ok()?;
            record.bounds = Space::new(model.clone(), &self.inputs, &problem).ok()?.bounds();
        }
        Some(record)
    }

    pub fn cost(&self, model: &Model) -> Cost {
        self.backend.cost(&*model.kernel_without_groups(), &self.data.x)
    }

    /// The hypothesis whose own values have the best evidence. All must discount the same rows.
    pub fn most_likely(&mut self, hypotheses: Vec<Hypothesis>) -> Option<Hypothesis> {
        if hypotheses.len() < 2 {
            return hypotheses.into_iter().next();
        }
        let mut problem = None;
        let mut value = |Hypothesis { model, outliers, .. }: &Hypothesis| {
            if problem.is_none() {
                problem = Problem::new(self.trusted(outliers), model, self.backend.limit).ok();
            }
            let (problem, search) = (problem.as_ref()?, self.search.as_deref_mut()?);
            let backend =
                search.budget.allows_more().then(|| problem.adapt(model, &self.backend))?.ok()?;
            log_likelihood(problem, model, &backend, search.budget, &mut search.workspace).ok()
        };
        let valued = hypotheses.into_iter().filter_map(|it| Some((value(&it)?, it)));
        valued.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, hypothesis)| hypothesis)
    }

    /// Notes what a refinement that is kept has gained.
    pub fn note(&mut self, refinement: Refinement, evidence: f64) {
        let Some(Search { gains, .. }) = self.search.as_deref_mut() else { return };
        let evidence = if evidence.is_finite() { evidence } else { 0.0 };
        match gains.iter_mut().find(|gain| gain.refinement == refinement) {
            Some(gain) => gain.evidence += evidence,
            None => gains.push(Gain { refinement, evidence }),
        }
    }

    /// The same, in place of what it had gained before.
    pub fn note_anew(&mut self, refinement: Refinement, evidence: f64) {
        self.forget(refinement);
        self.note(refinement, evidence);
    }

    pub fn forget(&mut self, refinement: Refinement) {
        self.search.iter_mut().for_each(|it| it.gains.retain(|gain| gain.refinement != refinement));
    }

    /// Returns what was noted until now.
    pub fn replace_gains(&mut self, gains: Vec<Gain>) -> Vec<Gain> {
        self.search.as_deref_mut().map_or_else(Vec::new, |it| mem::replace(&mut it.gains, gains))
    }

    /// The posterior of all the rows, in which these are discounted.
    pub fn posterior(
        &mut self,
        model: Model,
        discounted: &[usize],
        backend: &Backend,
    ) -> Result<Posterior> {
        let data = model.observation.discounting(self.data, discounted, self.choices.outputs);
        let problem = Problem::new(data, &model, backend.limit)?;
        let workspace = self.search.as_deref_mut().map(|search| mem::take(&mut search.workspace));
        // Neighbours and pivots are row indices, so they suit only the rows that were searched on.
        let is_adapted = workspace.is_some() && discounted.is_empty() && self.ignored.is_empty();
        let backend = if is_adapted { backend.clone() } else { problem.adapt(&model, backend)? };
        Posterior::new(model, problem, &backend, &mut workspace.unwrap_or_default())
    }

    /// Whether an examination's posterior is the one that the user would get. If that is dense where
    /// the search is not, its residuals would cost more than a second posterior.
    pub fn examines_final_posterior(&self) -> bool {
        !self.backend.keeps(Route::Dense, self.data.len())
    }

    /// `None` if the trial has no residuals.
    pub fn examine<'t>(&mut self, trial: &'t Trial) -> Option<&'t Examination> {
        let examine = || {
            let Hypothesis { model, outliers, .. } = &trial.hypothesis;
            let stage =
                if self.examines_final_posterior() { Stage::Build } else { self.backend.stage };
            let discounted = [&self.ignored[..], outliers].concat();
            let posterior =
                self.posterior(model.clone(), &discounted, &trial.backend.at(stage)).ok()?;
            let residuals = Residuals::new(&posterior).ok()?;
            Some(Examination { residuals, posterior })
        };
        trial.examination.get_or_init(examine).as_ref()
    }
}
