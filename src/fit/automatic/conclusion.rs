//! The posterior that the user gets, with its events and the distribution of its errors.

use std::cell::OnceCell;
use std::ops::Range;

use super::context::{Context, FEWEST_ROWS};
use super::{calibration, rare, widening};
use crate::data::Cause;
use crate::error::Result;
use crate::fit::choices::KernelSource;
use crate::fit::fitter::{Fitter, Hypothesis, Trial};
use crate::kernel::{Kernel, Sum};
use crate::numerics::statistics::varies;
use crate::posterior::Posterior;
use crate::solver::{Held, Stage};

/// The kernel has this many fitted hyperparameters.
pub fn conclude(
    fitter: &mut Fitter<'_, '_, '_>,
    mut trial: Trial,
    parameters: usize,
) -> Result<Posterior> {
    let (rows, is_default) =
        (trial.hypothesis.outliers.clone(), fitter.choices.source() == KernelSource::Library);
    // The causes need the residuals of the final choice of rows, which an exact search gets cheaply.
    if trial.is_examination_stale && fitter.cost(&trial.hypothesis.model).held == Held::Nothing {
        (trial.examination, trial.is_examination_stale) = (OnceCell::new(), false);
    }
    let (mut causes, mut rare, mut widening) =
        (vec![Cause::Accident; rows.len()], None, Vec::new());
    if (!rows.is_empty() || fitter.choices.outputs.is_some())
        && let Some(context) = Context::of(fitter, &trial)
    {
        rare = rare::find(context, &rows);
        let rare_rows = rare.as_ref().map_or(&[][..], |it| &it.rows);
        causes = rare::causes(context.data().y.as_slice(), &rows, rare_rows);
        if is_default {
            widening = widening::terms(context, &rows, &causes);
        }
    }
    let mut posterior = final_posterior(fitter, trial, widening)?;
    posterior.problem.data.set_causes(&rows, &causes);
    if fitter.policies.seek_outliers() {
        posterior.model.observation.trusted_range = trusted_range(&posterior);
    }
    if is_default || fitter.policies.seek_outliers() {
        posterior.model.observation.response =
            calibration::response(fitter, &posterior, parameters);
    }
    let observation = &mut posterior.model.observation;
    (observation.response.rare, observation.odds) = rare.map(|it| (it.rare, it.odds)).unzip();
    Ok(posterior)
}

/// That of the trial's examination, if that is the one that the user would get.
fn final_posterior(
    fitter: &mut Fitter<'_, '_, '_>,
    mut trial: Trial,
    widening: Vec<Box<dyn Kernel>>,
) -> Result<Posterior> {
    let is_final = fitter.examines_final_posterior()
        && fitter.ignored.is_empty()
        && !trial.is_examination_stale
        && widening.is_empty();
    if let Some(examination) = trial.examination.take().flatten().filter(|_| is_final) {
        return Ok(examination.posterior);
    }
    let Hypothesis { mut model, outliers, .. } = trial.hypothesis;
    if !widening.is_empty() {
        model.kernel = Sum::new([model.kernel].into_iter().chain(widening)).into();
    }
    fitter.posterior(model, &fitter.data.with_copies(&outliers), &trial.backend.at(Stage::Build))
}

/// The range of the trusted values, if they have one to speak of.
fn trusted_range(posterior: &Posterior) -> Option<Range<f64>> {
    let rows = posterior.data().rows_except(posterior.data().discounted_rows());
    let z = posterior.transformed_data().y.select_rows(&rows);
    (posterior.data().len() >= FEWEST_ROWS && varies(z.as_slice())).then(|| z.min()..z.max())
}
