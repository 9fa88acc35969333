//! Which held-out errors stand for those of new observations, and the response that suits them.

use nalgebra::DVector;

use super::errors::{fit_shape, fit_tails, inflation};
use super::groups::Groups;
use super::rows::union;
use super::steps::fitted;
use crate::data::Cause;
use crate::fit::choices::KernelSource;
use crate::fit::fitter::{Fitter, Hypothesis, Starts};
use crate::fit::recipe::Recipe;
use crate::fit::residuals::Residual;
use crate::kernel::Constant;
use crate::model::{Distribution, Part, Point, Response, Shape, Tails};
use crate::numerics::statistics::{mean, spread_subset};
use crate::posterior::Posterior;

/// More errors than this would barely change their distribution.
const MOST_ERRORS: usize = 2000;
/// An accident counts as an error of this size. New rows have them too, but no interval can hold them.
const ACCIDENT_ERROR: f64 = 4.0;

/// The posterior's own, with the distribution of its errors. Its kernel has this many fitted values.
pub fn response(
    fitter: &mut Fitter<'_, '_, '_>,
    posterior: &Posterior,
    parameters: usize,
) -> Response {
    let (observation, rows) =
        (&posterior.model.observation, (fitter.data.len() - fitter.ignored.len()) as f64);
    let of_noise = observation.noise.as_ref().map_or(0, |surface| 2 * surface.terms.len());
    let of_transform = usize::from(parameters > 0 && !observation.response.transform.is_identity());
    // Each choice that was made for its gain counts as much as two values.
    let gains = fitter.search.iter().flat_map(|it| &it.gains);
    let of_choices = 2 * gains.filter(|gain| gain.evidence > 0.0).count();
    let parameters = (parameters + of_transform + of_noise + of_choices) as f64;
    let is_default = fitter.choices.source() == KernelSource::Library;
    let with = |tails: Tails, errors: Shape, count: f64| {
        let fitted = Response { tails, errors, ..observation.response };
        let scale = tails.scale * inflation(parameters, count);
        let widened = Response { tails: Tails { scale, ..tails }, ..fitted };
        is_default.then(|| unbiased(posterior, widened, fitted)).flatten().unwrap_or(widened)
    };
    if let Some(mut groups) =
        Groups::find(posterior, fitter.choices, fitter.time.as_ref(), &fitter.ignored)
    {
        let variance = noise_of_new_group(fitter, posterior, &groups);
        groups.residuals.iter_mut().for_each(|it| it.variance.noise *= variance);
        let shape = Shape::new([Part { probability: 1.0, mean: 0.0, variance }]);
        return with(fit_tails(&groups.residuals, groups.count).distribution, shape, groups.count);
    }
    let residuals = held_out_rows(fitter, posterior);
    let tails = fit_tails(&residuals, rows);
    match is_default.then(|| fit_shape(&residuals, tails.likelihood)).flatten() {
        Some(shape) => with(Tails::default(), shape, rows),
        None if fitter.policies.seek_outliers() => with(tails.distribution, Shape::default(), rows),
        None => with(Tails::default(), Shape::default(), rows),
    }
}

/// The `widened` response, with its errors moved so that the held-out means add up to the values.
///
/// A transform turns any width into a higher mean. The width that stands for uncertainty is taken out in full.
/// A flaw in the upper tail of the `fitted` errors is taken out as far as the values show it.
fn unbiased(posterior: &Posterior, widened: Response, fitted: Response) -> Option<Response> {
    /// The size that a move for such a flaw usually has, in deviations of the noise.
    const USUAL_MOVE: f64 = 0.15;
    const SECANT_STEPS: usize = 2;
    let data = Some(posterior.data()).filter(|_| !widened.transform.is_identity())?;
    let rows = spread_subset(&data.rows_except(data.discounted_rows()), MOST_ERRORS);
    let moved = |by: f64| {
        let parts = widened.errors.parts().iter().map(|it| Part { mean: it.mean + by, ..*it });
        Response { errors: Shape::new(parts), ..widened }
    };
    let normals = posterior.predict_left_out(&rows).ok()?;
    let means = |response: &Response, at: fn(Point) -> Point| {
        DVector::from_fn(rows.len(), |i, _| {
            Distribution { response, point: at(normals.point(i, 0)) }.moments().mean
        })
    };
    let total = |by: f64| means(&moved(by), |point| point).sum();
    // The means if the function and θ were known.
    let plug_in = means(&fitted, |point| point.given(point.location));
    let errors = data.y.select_rows(&rows).column(0) - &plug_in;
    let slope = (total(0.0) - total(-USUAL_MOVE)) / USUAL_MOVE;
    let weight = 1.0 / (1.0 + (errors.norm() / (slope * USUAL_MOVE)).powi(2));
    let wanted = plug_in.sum() + weight * errors.sum();
    let by = (0..SECANT_STEPS).fold(0.0, |by, _| by + (wanted - total(by)) / slope);
    // Where the function and not the noise is uncertain, no move of the errors can make up for it.
    by.is_finite().then(|| moved(by.clamp(-1.0, 1.0)))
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

/// The noise of a row in a new group, over that of a row within a known one.
fn noise_of_new_group(
    fitter: &mut Fitter<'_, '_, '_>,
    posterior: &Posterior,
    Groups { members, residuals, .. }: &Groups,
) -> f64 {
    let within = mean(&Vec::from_iter(residuals.iter().map(|it| it.variance.noise)));
    let between = noise_between_groups(fitter, posterior, members).unwrap_or(within);
    // On few groups that fit may take the function for noise, which the held-out errors rule out.
    let between = between.min(mean(&Vec::from_iter(residuals.iter().map(|it| it.error().powi(2)))));
    Some(between / within).filter(|it| it.is_finite()).unwrap_or(1.0).max(1.0)
}

/// The noise of the first model on one row of each group. On all the rows, a kernel takes the error
/// that a group shares for detail of the function.
fn noise_between_groups(
    fitter: &mut Fitter<'_, '_, '_>,
    posterior: &Posterior,
    groups: &[Vec<usize>],
) -> Option<f64> {
    let y = &posterior.data().y;
    let middle = |rows: &Vec<usize>| {
        let mut rows = rows.clone();
        rows.sort_by(|&a, &b| y[a].total_cmp(&y[b]));
        rows[rows.len() / 2]
    };
    let rows = union(&Vec::from_iter(groups.iter().map(middle)), &[]);
    fitter.may_search().then_some(())?;
    let noise = fitter.on_rows(&rows, fitter.backend.clone(), |some| {
        let mut model = some.choices.model(Constant::new(1.0).into());
        model.observation.response.transform = posterior.model.transform();
        let recipe =
            Recipe::new(some.choices, &some.data.x, &some.inputs, some.units(&model, &[])?, 0);
        let first = Hypothesis::new(model, Vec::new()).with_recipe(recipe);
        let trial = fitted(some.fit(first, Starts::Given(&[])))?;
        let latent = trial.hypothesis.recipe.map(|mut it| it.latents.swap_remove(0));
        Ok(latent.map(|it| it.noise.value()))
    });
    noise.ok()?
}
