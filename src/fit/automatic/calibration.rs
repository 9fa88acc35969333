//! Which held-out errors stand for those of new observations, and the response that suits them.

use super::{errors, groups};
use crate::data::Cause;
use crate::fit::choices::{KernelSource, Policy};
use crate::fit::fitter::Fitter;
use crate::fit::residuals::Residual;
use crate::model::{Response, Shape, Tails};
use crate::numerics::statistics::{mean, spread_subset};
use crate::posterior::Posterior;

/// More errors than this would barely change their distribution.
const MOST_ERRORS: usize = 2000;
/// An accident counts as an error of this size. New rows have them too, but no interval can hold them.
const ACCIDENT_ERROR: f64 = 4.0;

/// The posterior's own, with the distribution of its errors. Its kernel has this many fitted values.
pub fn response(fitter: &Fitter<'_, '_, '_>, posterior: &Posterior, parameters: usize) -> Response {
    let (observation, rows) =
        (&posterior.model.observation, (fitter.data.len() - fitter.ignored.len()) as f64);
    let of_noise = observation.noise.as_ref().map_or(0, |surface| 2 * surface.terms.len());
    let of_transform = usize::from(parameters > 0 && !observation.response.transform.is_identity());
    let parameters = (parameters + of_transform + of_noise) as f64;
    let with = |tails: Tails, errors: Shape, count: f64| {
        let scale = tails.scale * errors::inflation(parameters, count);
        Response { tails: Tails { scale, ..tails }, errors, ..observation.response }
    };
    let is_default = fitter.choices.source() == KernelSource::Library;
    if let Some(HeldOutGroups { residuals, count }) =
        is_default.then(|| held_out_groups(fitter, posterior)).flatten()
    {
        return with(errors::tails(&residuals, count).distribution, Shape::default(), count);
    }
    let residuals = held_out_rows(fitter, posterior);
    let tails = errors::tails(&residuals, rows);
    match is_default.then(|| errors::shape(&residuals, tails.likelihood)).flatten() {
        Some(shape) => with(Tails::default(), shape, rows),
        None if fitter.policies.outliers == Policy::Off => {
            with(Tails::default(), Shape::default(), rows)
        }
        None => with(tails.distribution, Shape::default(), rows),
    }
}

/// The leave-one-out errors of some rows that stand for new observations other than rare values.
fn held_out_rows(fitter: &Fitter<'_, '_, '_>, posterior: &Posterior) -> Vec<Residual> {
    let cause = |row: usize| posterior.data().discount(row).map(|it| it.cause);
    let mut rows = posterior.data().rows_except(fitter.ignored.iter().copied());
    rows.retain(|&row| matches!(cause(row), None | Some(Cause::Accident)));
    let rows = spread_subset(&rows, MOST_ERRORS);
    let mut residuals = Residual::of_rows(posterior, &rows).unwrap_or_default();
    let accidents = residuals.iter_mut().zip(&rows).filter(|(_, row)| cause(**row).is_some());
    let mut accidents = Vec::from_iter(accidents.map(|(residual, _)| residual));
    // They take turns on either side, so as not to pass for skew.
    accidents.sort_by(|a, b| a.standardized().total_cmp(&b.standardized()));
    for (residual, side) in accidents.into_iter().zip([1.0, -1.0].into_iter().cycle()) {
        residual.value = residual.mean + side * ACCIDENT_ERROR * residual.total_variance().sqrt();
    }
    residuals
}

struct HeldOutGroups {
    residuals: Vec<Residual>,
    count: f64,
}

/// `None` unless the trusted rows are in groups whose errors are larger than the model expects.
fn held_out_groups(fitter: &Fitter<'_, '_, '_>, posterior: &Posterior) -> Option<HeldOutGroups> {
    let data = posterior.data();
    (data.len() <= groups::MOST_ROWS && fitter.choices.outputs.is_none()).then_some(())?;
    let rows = data.rows_except(data.discounted_rows().into_iter().chain(fitter.ignored.clone()));
    let mut points = data.x.select_rows(&rows).insert_column(0, 0.0);
    points.set_column(0, &posterior.transformed_data().y.select_rows(&rows).column(0));
    let mut groups = groups::find(points)?;
    groups.iter_mut().flatten().for_each(|i| *i = rows[*i]);
    let (residuals, count) = (Residual::of_groups(posterior, &groups).ok()?, groups.len() as f64);
    let square = mean(&Vec::from_iter(residuals.iter().map(|it| it.standardized().powi(2))));
    // The mean square of that many standard normal errors has this deviation.
    (square > 1.0 + (2.0 / count).sqrt()).then_some(HeldOutGroups { residuals, count })
}
