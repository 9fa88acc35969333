//! The posterior that the user gets, with its events and the distribution of its errors.

use std::cell::OnceCell;
use std::ops::Range;

use super::context::{Context, FEWEST_ROWS};
use super::rare::{self, Verdict};
use super::{calibration, couplings, local_terms, outliers};
use crate::data::Cause;
use crate::error::Result;
use crate::fit::choices::{KernelSource, Policy};
use crate::fit::fitter::{Fitter, Hypothesis, Trial};
use crate::kernel::{Kernel, Sum};
use crate::numerics::statistics::varies;
use crate::posterior::Posterior;
use crate::solver::{Held, Stage};

/// With more accidents than this they are common, and another one is no cause for doubt.
const MOST_DOUBTFUL: usize = 2;

/// The kernel has this many fitted hyperparameters.
pub fn conclude(
    fitter: &mut Fitter<'_, '_, '_>,
    mut trial: Trial,
    parameters: usize,
) -> Result<Posterior> {
    let (rows, is_default) =
        (trial.hypothesis.outliers.clone(), fitter.choices.source() == KernelSource::Library);
    // A verdict needs the residuals of the final choice of rows, which an exact search gets cheaply.
    if trial.is_examination_stale && fitter.cost(&trial.hypothesis.model).held == Held::Nothing {
        (trial.examination, trial.is_examination_stale) = (OnceCell::new(), false);
    }
    let (mut verdict, mut doubts) = (Verdict::of_accidents(rows.len()), Vec::new());
    let may_doubt = !rows.is_empty() || fitter.choices.outputs.is_some();
    if let Some(examination) = may_doubt.then(|| fitter.examine(&trial)).flatten() {
        let context = Context::new(fitter, examination);
        verdict = rare::verdict(context, &rows);
        if is_default {
            doubts = terms_of_doubt(context, &rows, &verdict.causes);
            doubts.extend(couplings::terms_of_doubt(context));
        }
    }
    let mut posterior = final_posterior(fitter, trial, doubts)?;
    posterior.problem.data.set_causes(&rows, &verdict.causes);
    if outliers::are_sought(fitter.policies) {
        posterior.model.observation.trusted_range = trusted_range(&posterior);
    }
    if is_default || fitter.policies.outliers != Policy::Off {
        posterior.model.observation.response =
            calibration::response(fitter, &posterior, parameters);
    }
    let observation = &mut posterior.model.observation;
    (observation.response.rare, observation.odds) = (verdict.rare, verdict.odds);
    Ok(posterior)
}

/// For those of the discounted rows that may be features all the same.
fn terms_of_doubt(context: Context<'_>, rows: &[usize], causes: &[Cause]) -> Vec<Box<dyn Kernel>> {
    let accidents = rows.iter().zip(causes).filter(|(_, cause)| **cause == Cause::Accident);
    if accidents.clone().count() > MOST_DOUBTFUL {
        return Vec::new();
    }
    let is_gross = outliers::is_gross(context, &context.residuals.trusted);
    let plausible = accidents.map(|(row, _)| *row).filter(|row| !is_gross(row));
    plausible.filter_map(|row| Some(local_terms::of_doubt(context, row)?.boxed())).collect()
}

/// That of the trial's examination, if that is the one that the user would get.
fn final_posterior(
    fitter: &mut Fitter<'_, '_, '_>,
    mut trial: Trial,
    doubts: Vec<Box<dyn Kernel>>,
) -> Result<Posterior> {
    let is_final = fitter.examines_final_posterior()
        && fitter.ignored.is_empty()
        && !trial.is_examination_stale
        && doubts.is_empty();
    if let Some(examination) = trial.examination.take().flatten().filter(|_| is_final) {
        return Ok(examination.posterior);
    }
    let Hypothesis { mut model, outliers, .. } = trial.hypothesis;
    if !doubts.is_empty() {
        model.kernel = Sum::new([model.kernel].into_iter().chain(doubts)).into();
    }
    fitter.posterior(model, &fitter.data.with_copies(&outliers), &trial.backend.at(Stage::Build))
}

/// The range of the trusted values, if they have one to speak of.
fn trusted_range(posterior: &Posterior) -> Option<Range<f64>> {
    let rows = posterior.data().rows_except(posterior.data().discounted_rows());
    let z = posterior.transformed_data().y.select_rows(&rows);
    (posterior.data().len() >= FEWEST_ROWS && varies(z.as_slice())).then(|| z.min()..z.max())
}
