//! The steps of an automatic fit, from the data to the model that is conditioned on.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::catalogue::FEWEST_ROWS;
use super::refiner::{Log, Refiner};
use super::trial::{Effort, Trial};
use super::{base, outliers, tails};
use crate::data::{Dataset, Discount};
use crate::error::{Error, Result};
use crate::fit::choices::KernelSource;
use crate::fit::objective::Candidate;
use crate::fit::plan::{Plan, Policy};
use crate::fit::record::{Earlier, Fitted, Found, Record};
use crate::fit::refinement::Refinement;
use crate::fit::scales::InputScales;
use crate::fit::schedule::{Optima, Search};
use crate::kernel::{Kind, expression, tiles};
use crate::memory::MemoryLimit;
use crate::model::{Model, Response};
use crate::numerics::statistics::varies;
use crate::posterior::Posterior;
use crate::solver::{Route, Screening, Stage};

/// A refit of barely changed data tries only the refinements whose tests can show a need for them.
const TESTED: [Refinement; 3] =
    [Refinement::Outliers, Refinement::Transform, Refinement::VaryingNoise];

/// The discounts in `data` are those of the earlier fit.
pub fn fit(
    search: &mut Search<'_, '_>,
    plan: &Plan,
    mut data: Dataset,
    earlier: Option<Earlier<'_>>,
) -> Result<Found> {
    if let Some(kernel) = &plan.kernel
        && plan.policy(Refinement::VaryingNoise) == Policy::Forced
        && tiles::diagonal(&**kernel, (&*data.x).into()).iter().all(|v| v.noise == 0.0)
    {
        return Err(Error::NoNoiseToVary);
    }
    let earlier_outliers = data.outliers();
    data.discounts.clear();
    let (data, inputs) = (&data, &plan.input_scales(&data)?);
    let excluded = outliers::screen(data, plan);
    let base = base::candidate(plan, data.without(&excluded), inputs, search.backend.limit)?;
    let screening =
        if plan.may_approximate { Screening::of_default_kernel } else { Screening::new };
    let screening = screening(search.backend, &*base.space.model.kernel, &data.x);
    let log = &mut Log::default();
    let refiner = &mut Refiner { search, plan, data, inputs, log, stage: Stage::Search };

    if let Some(recent) = earlier.and_then(|earlier| earlier.recent) {
        let mut excluded = [&excluded[..], &earlier_outliers].concat();
        excluded.sort_unstable();
        excluded.dedup();
        if let Some(trial) = confirm(refiner, recent, excluded, screening.is_some()) {
            return Ok(Found { is_confirmed: true, ..conclude(refiner, trial) });
        }
    }
    refiner.stage = Stage::Search;
    let earlier = earlier.map(|earlier| earlier.model);
    let trial = match screening {
        None => choose(refiner, base, excluded, earlier)?,
        Some(screening) => {
            drop(base);
            let chosen = choose_on_sample(refiner, screening, earlier)?;
            extend(refiner, chosen, excluded)?
        }
    };
    Ok(conclude(refiner, trial))
}

/// The model that such a fit would start from.
pub fn base_model(plan: &Plan, data: &Dataset, limit: MemoryLimit) -> Result<Model> {
    // This error names a row, so it must come before any are left out.
    plan.observation.apply(data, 0)?;
    let trusted = data.without(&outliers::screen(data, plan));
    Ok(base::candidate(plan, trusted, &plan.input_scales(data)?, limit)?.space.model)
}

fn choose(
    refiner: &mut Refiner<'_, '_, '_>,
    base: Candidate,
    excluded: Vec<usize>,
    earlier: Option<&Model>,
) -> Result<Trial> {
    let optima = refiner.search.resume(&base, earlier);
    let trial = refiner.fit(base, excluded, Effort::Explore, optima)?;
    refiner.refine(trial, &Refinement::ALL)
}

fn choose_on_sample(
    refiner: &mut Refiner<'_, '_, '_>,
    Screening { rows, backend, .. }: Screening,
    earlier: Option<&Model>,
) -> Result<Trial> {
    let plan = refiner.plan;
    let (data, log) = (&refiner.data.sample(&rows, plan.mean.output_column()), &mut *refiner.log);
    let (inputs, excluded) =
        (&Arc::new(refiner.inputs.of_sample(&data.x)?), outliers::screen(data, plan));
    refiner.search.on(&backend, |search| {
        let refiner = &mut Refiner { search, plan, data, inputs, log, stage: Stage::Search };
        let base = base::candidate(plan, data.without(&excluded), inputs, backend.limit)?;
        choose(refiner, base, excluded, earlier)
    })
}

/// Fits a model that was chosen on a sample to all the rows, less those that it finds to be outliers.
fn extend(refiner: &mut Refiner<'_, '_, '_>, chosen: Trial, excluded: Vec<usize>) -> Result<Trial> {
    let (model, scales) = (&chosen.posterior.model, Some(&chosen.scales));
    let had_outliers = !chosen.excluded.is_empty();
    // If the sample has every row, the evidence has already decided on each of them.
    let excluded = match chosen.posterior.data().len() + chosen.excluded.len() {
        rows if rows == refiner.data.len() => chosen.excluded.clone(),
        _ => refiner.outliers_under(model, scales, excluded, had_outliers)?,
    };
    let candidate = refiner.candidate(model.clone(), &excluded, scales)?;
    refiner.stage = stage_of_last_trial(refiner, &excluded);
    let trial = refiner.fit(candidate, excluded, Effort::Run, Optima::default())?;
    // The starts were compared on the sample.
    let Record { best, starts, agreeing, .. } = chosen.record;
    let record = Record { best: trial.record.best.or(best), starts, agreeing, ..trial.record };
    Ok(Trial { record, ..trial })
}

/// Without outliers, the last trial has the posterior that the user gets, so it is built only once.
/// Not so if that may be dense, as its residuals would then cost more than a second posterior.
fn stage_of_last_trial(refiner: &Refiner<'_, '_, '_>, excluded: &[usize]) -> Stage {
    let may_be_dense = refiner.search.backend.keeps(Route::Dense, refiner.data.len());
    if excluded.is_empty() && !may_be_dense { Stage::Build } else { Stage::Search }
}

/// The earlier model fitted to the present rows, if its optimum is confirmed there. Where a fresh fit
/// would try refinements only on a sample, none is tried.
fn confirm(
    refiner: &mut Refiner<'_, '_, '_>,
    Fitted { posterior, record, .. }: &Fitted,
    mut excluded: Vec<usize>,
    is_large: bool,
) -> Option<Trial> {
    let mut model = posterior.model.clone();
    model.observation.response = Response { transform: model.transform(), ..Response::default() };
    if refiner.plan.source == KernelSource::Library && holds_a_length(&model, refiner.inputs) {
        return None;
    }
    if is_large {
        let had_outliers = !excluded.is_empty();
        excluded = refiner.outliers_under(&model, None, excluded, had_outliers).ok()?;
    }
    let candidate = refiner.candidate(model, &excluded, None).ok()?;
    let mut optima = refiner.search.resume(&candidate, Some(&candidate.space.model));
    if !refiner.search.confirms(&candidate, &mut optima) {
        return None;
    }
    if is_large {
        refiner.stage = stage_of_last_trial(refiner, &excluded);
    }
    let trial = refiner.fit(candidate, excluded, Effort::Hold, optima).ok()?;
    refiner.log.gains.clone_from(&record.as_ref()?.gains);
    if is_large { Some(trial) } else { refiner.refine(trial, &TESTED).ok() }
}

/// Whether the model fixes the length scale of a column that varies. No run could free it.
fn holds_a_length(model: &Model, inputs: &InputScales) -> bool {
    let along = expression::columns(&*model.kernel, &Vec::from_iter(0..inputs.columns.len()));
    model.kernel.hyperparameters().into_iter().zip(along).any(|(p, column)| {
        let varies = column.is_some_and(|j| inputs.columns[j].is_some());
        varies && matches!(p.kind(), Kind::Length { .. }) && !p.is_free()
    })
}

fn conclude(refiner: &mut Refiner<'_, '_, '_>, trial: Trial) -> Found {
    let (plan, budget) = (refiner.plan, refiner.search.budget);
    let (mut model, mut discounts) = (trial.posterior.model.clone(), Vec::new());
    let context = refiner.context(&trial);
    if let Some(context) = context {
        for row in outliers::confirmed(context) {
            let residual = context.residuals.all[row];
            discounts.resize(context.data.len(), None);
            discounts[row] =
                Some(Discount::new(residual.value, residual.mean, residual.total_variance()));
        }
    }
    if plan.is_robust() || plan.source == KernelSource::Library {
        model.observation.response.tails = tails::fit(&trial.posterior, context, plan.is_robust());
    }
    model.observation.trusted_range =
        trusted_range(&trial.posterior).filter(|_| plan.discounts_rows());
    let Log { runs, gains } = mem::take(refiner.log);
    let stop_reason = budget.ended_by().unwrap_or(trial.record.stop_reason);
    let record = Record { runs, gains, evaluations: budget.used(), stop_reason, ..trial.record };
    let backend = trial.posterior.backend_in_use();
    let posterior = (refiner.stage == Stage::Build).then_some(trial.posterior);
    Found { model, backend, posterior, discounts, record, is_confirmed: false }
}

/// The range of the trusted values, if they have one to speak of.
fn trusted_range(posterior: &Posterior) -> Option<Range<f64>> {
    let z = &posterior.transformed_data().y;
    (z.len() >= FEWEST_ROWS && varies(z.as_slice())).then(|| z.min()..z.max())
}
