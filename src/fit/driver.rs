//! The steps of every fit: choose the model on a sample, fit it to all the rows, and condition on them.
//!
//! A small data set is its own sample, and a named kernel leaves nothing to choose but θ.

use std::sync::Arc;

use super::automatic::rows::{union, without};
use super::automatic::{self, outliers};
use super::choices::{Choices, KernelSource, Policies, Policy};
use super::fitter::{Fitter, Hypothesis, Starts, Trial, ignored_rows};
use super::record::{Changes, Earlier, Fitted, Record};
use super::sample::Sample;
use super::scales::InputScales;
use super::schedule::Search;
use super::time::{STEP_LEEWAY, Time};
use crate::data::Dataset;
use crate::error::{Error, Result, require};
use crate::kernel::{Constant, Kind, Trend, expression, tiles};
use crate::model::Model;
use crate::solver::{Backend, Solver, Stage};

/// What one evaluation of the default fit on all the rows may cost: about 1,200 dense rows.
const SEARCH_FLOPS: f64 = 2e9;

/// Of a y that is normal, but for its transform and its rare values. The discounts in `data` are those of
/// the earlier fit.
pub fn fit(
    search: &mut Search<'_, '_>,
    choices: &Choices,
    mut data: Dataset,
    has_zeros: bool,
    backend: &Backend,
    earlier: Option<Earlier<'_>>,
) -> Result<Fitted> {
    let earlier_outliers = data.discounted_rows();
    data.discounts.clear();
    if let Some(kernel) = &choices.kernel {
        choices.model(kernel.clone()).check_consistent(&data)?;
    }
    let mut all = Fitter { has_zeros, ..searching(search, choices, &data, backend)? };
    let first = all.first_hypothesis(outliers::screen(&all))?;
    // The new rows of a series may hold a shift, and its fit looks only at the latest rows in any case.
    let recent = earlier.filter(|it| !Trend::is_in(&*it.model.kernel)).and_then(|it| it.recent);
    let confirmed = recent.and_then(|recent| {
        let outliers = union(&first.outliers, &earlier_outliers);
        let current = Hypothesis { model: recent.posterior.model.clone(), ..first.clone() };
        let proposals = usize::from(Sample::new(&all, &current).is_none());
        confirm(&mut all, recent, outliers, proposals)
    });
    let changes = recent.filter(|_| confirmed.is_some()).map(|recent| recent.changes);
    let earlier = earlier.map(|earlier| earlier.model);
    let trial = confirmed.map_or_else(|| choose(&mut all, first, earlier), Ok)?;
    let (record, parameters) = (trial.record.clone(), trial.hypothesis.model.kernel.theta().len());
    let posterior = automatic::conclude(&mut all, trial, parameters)?;
    let changes = Changes { since_search: 0, ..changes.unwrap_or_default() };
    Ok(Fitted { posterior, record: record.map(|record| search.complete(record)), changes })
}

/// A fitter of all the rows, within the budget of a search.
pub fn searching<'f, 'a, 'w>(
    search: &'f mut Search<'a, 'w>,
    choices: &'f Choices,
    data: &'f Dataset,
    backend: &Backend,
) -> Result<Fitter<'f, 'a, 'w>> {
    let policies = Policies::new(choices, data);
    let mut all = fitter(Some(search), choices, policies, data, backend.at(Stage::Search))?;
    // A single column keeps its filter whatever that costs, as neighbours forecast poorly.
    if choices.source() == KernelSource::Library
        && choices.solver == Solver::Auto
        && data.x.ncols() > 1
    {
        all.backend = all.backend.within(SEARCH_FLOPS);
    }
    Ok(all)
}

/// The best model of all the rows that starts from the `first`.
pub fn choose(
    all: &mut Fitter<'_, '_, '_>,
    first: Hypothesis,
    earlier: Option<&Model>,
) -> Result<Trial> {
    let first = automatic::in_time(all, first);
    match Sample::new(all, &first) {
        None => automatic::choose(all, first, earlier),
        Some(sample) => choose_on_sample(all, &sample, first, earlier),
    }
}

/// A fitter of all the user's rows. It makes the checks whose errors name a row.
pub fn fitter<'f, 'a, 'w>(
    search: Option<&'f mut Search<'a, 'w>>,
    choices: &'f Choices,
    policies: Policies,
    data: &'f Dataset,
    backend: Backend,
) -> Result<Fitter<'f, 'a, 'w>> {
    choices.model(Constant::new(1.0).into()).observation.apply(data, 0)?;
    choices.require_on_map(&data.x)?;
    if let Some(kernel) =
        choices.kernel.as_ref().filter(|_| policies.varying_noise == Policy::Forced)
        && tiles::diagonal(&**kernel, (&*data.x).into()).iter().all(|v| v.noise == 0.0)
    {
        return Err(Error::NoNoiseToVary);
    }
    let ignored = ignored_rows(data, choices, policies);
    let x = data.without(&ignored).x;
    let inputs = InputScales::new(&x, &choices.label_columns(x.ncols()))?;
    let has_terms = choices.source() == KernelSource::Library && choices.structure != Some(false);
    let time = has_terms.then(|| Time::find(&x, &inputs, choices)).flatten();
    if time.is_none() && choices.seasons.as_ref().is_some_and(|periods| !periods.is_empty()) {
        let reason = "`seasons` needs a column of time that varies; name it with `time`".to_owned();
        return Err(Error::ConflictingSettings { reason });
    }
    for (time, &period) in
        time.iter().flat_map(|time| choices.seasons.iter().flatten().map(move |it| (time, it)))
    {
        let is_usable = (1e-3..=1e9).contains(&(period / time.step));
        require(is_usable, "the period of a season", period, "from 0.001 to 1e9 steps of time")?;
        // Even steps cannot show a shorter cycle, so the period is in other units than the times.
        let requirement =
            "at least a step of time, and in the same units, which for dates are days";
        require(
            !time.is_even || period >= time.step / STEP_LEEWAY,
            "the period of a season",
            period,
            requirement,
        )?;
    }
    Ok(Fitter {
        search,
        choices,
        policies,
        data,
        inputs: Arc::new(inputs),
        time,
        has_zeros: false,
        ignored,
        backend,
        sample_of: None,
    })
}

/// The earlier model fitted to the present rows, if its optimum holds against this many fresh starts.
fn confirm(
    all: &mut Fitter<'_, '_, '_>,
    Fitted { posterior, record, .. }: &Fitted,
    outliers: Vec<usize>,
    proposals: usize,
) -> Option<Trial> {
    let mut model = posterior.model.clone();
    model.observation.forget_errors();
    model.kernel = all.choices.reusable(&*model.kernel);
    if all.choices.source() == KernelSource::Library && misses_a_column(&model, &all.inputs) {
        return None;
    }
    let mut hypothesis = Hypothesis::new(model, outliers);
    if proposals == 0 && all.policies.allow_any() {
        // On so many rows, a new outlier must not cost the whole search.
        hypothesis = automatic::reviewed(all, hypothesis);
    }
    let trial = all.fit(hypothesis, Starts::Confirm(proposals)).ok()??;
    all.search.as_deref_mut()?.gains.clone_from(&record.as_ref()?.gains);
    Some(automatic::refine_noise(all, trial))
}

/// Whether a column that varies has no free length scale. No run could give it one.
fn misses_a_column(model: &Model, inputs: &InputScales) -> bool {
    let mut is_missed = Vec::from_iter(inputs.columns.iter().map(Option::is_some));
    let along = expression::columns(&*model.kernel, &Vec::from_iter(0..is_missed.len()));
    for (p, column) in model.kernel.hyperparameters().into_iter().zip(along) {
        let is_length = p.is_free() && matches!(p.kind(), Kind::Length { .. });
        column.filter(|_| is_length).into_iter().for_each(|j| is_missed[j] = false);
    }
    is_missed.contains(&true)
}

fn choose_on_sample(
    all: &mut Fitter<'_, '_, '_>,
    sample: &Sample,
    first: Hypothesis,
    earlier: Option<&Model>,
) -> Result<Trial> {
    let (start, policies) = (first.on_rows(&sample.rows), all.policies);
    let choose = |some: &mut Fitter<'_, '_, '_>| automatic::choose(some, start, earlier);
    // If every start fails here, the run on all the rows names the cause.
    let Ok(chosen) = all.on_rows(&sample.rows, sample.backend.clone(), choose) else {
        return automatic::extend(all, first, &[]);
    };
    let Trial { mut hypothesis, record, .. } = chosen;
    for row in hypothesis.outliers.iter_mut().chain(&mut hypothesis.of_features) {
        *row = sample.rows[*row];
    }
    hypothesis.outliers = union(&hypothesis.outliers, &without(&first.outliers, &sample.rows));
    if hypothesis.is_series() {
        return Ok(Trial { record, ..automatic::extend_series(all, hypothesis) });
    }
    if policies.allow_any() {
        // The starts were compared on the sample.
        let mut trial = automatic::extend(all, hypothesis, &[])?;
        for (own, Record { best, starts, agreeing, .. }) in trial.record.iter_mut().zip(record) {
            (own.best, own.starts, own.agreeing) = (own.best.or(best), starts, agreeing);
        }
        return Ok(trial);
    }
    // The runs of a plain model are those on all the rows, from the user's values too if time allows.
    all.search.iter_mut().for_each(|search| search.runs.clear());
    let given = earlier.or(Some(&first.model).filter(|_| sample.leaves_time));
    automatic::extend(all, hypothesis, given.cloned().as_slice())
}
