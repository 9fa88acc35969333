//! Calibrated intervals: tails and a scale from the leave-one-out errors, and the uncertainty of θ.

use super::noise;
use super::residuals::{Residual, Residuals};
use super::trial::Context;
use crate::model::{Scale, Tails};
use crate::numerics::simd::Math;
use crate::numerics::statistics::spread_indices;
use crate::posterior::Posterior;

/// The degrees of freedom of the Student distributions whose tails are tried.
const FREEDOMS: [f64; 8] = [3.0, 4.0, 5.5, 8.0, 12.0, 20.0, 40.0, f64::INFINITY];

/// The errors are those of the rows that θ was fitted to, so they may narrow the intervals only a little.
const LEAST_SCALE: f64 = 0.9;

/// Fitting p parameters to n rows makes the errors on those rows smaller by about p/n, and those on new
/// rows larger by as much. Choosing the model among several adds a little.
const OPTIMISM: f64 = 2.5;

/// The errors on the fitted rows hide the rare large ones, so their tails are taken as no lighter
/// than those of one degree of freedom for this many rows.
const ROWS_PER_FREEDOM: f64 = 6.0;

/// An outlier counts as an error of this size. New rows have outliers too, but no interval can hold them.
const OUTLIER_ERROR: f64 = 4.0;

/// More errors than this would not change the result.
const MOST_ERRORS: usize = 4000;

/// Expectation maximisation has all but converged after this many steps.
const SCALE_STEPS: usize = 6;

/// Approximately the deviation of ln variance when Student's t is written as a scale mixture of normals.
fn weight_of(freedom: f64) -> f64 {
    (2.0 / (freedom - 1.0)).sqrt()
}

/// The factor on every deviation for the uncertainty of this many fitted parameters.
pub fn inflation(parameters: f64, rows: f64) -> f64 {
    (1.0 + OPTIMISM * parameters.min(0.5 * rows) / rows).sqrt()
}

/// Unless the fit `is_robust`, only the uncertainty of θ widens the predictions. Without a context
/// there are no errors to fit.
pub fn fit(posterior: &Posterior, context: Option<Context<'_>>, is_robust: bool) -> Tails {
    let (model, rows) = (&posterior.model, posterior.data().len() as f64);
    let of_kernel = model.kernel.theta().len() + usize::from(!model.transform().is_identity());
    let of_noise = match &model.observation.noise {
        // So many rows determine every coefficient, and leave next to no uncertainty anyway.
        Some(surface) if posterior.data().len() > MOST_ERRORS => surface.factors.len() as f64,
        _ => context.map_or(0.0, noise::effective_parameters),
    };
    let inflation = inflation(of_kernel as f64 + of_noise, rows);
    if !is_robust {
        return Tails { scale: inflation, weight: 0.0 };
    }
    let least_weight = weight_of((rows / ROWS_PER_FREEDOM).max(FREEDOMS[0]));
    let Some(context) = context else { return Tails { scale: inflation, weight: least_weight } };
    let all = &context.residuals.all;
    let error =
        |row| if context.is_excluded(row) { OUTLIER_ERROR } else { all[row].standardized() };
    let errors = Vec::from_iter(spread_indices(all.len(), MOST_ERRORS).into_iter().map(error));
    let weights = FREEDOMS
        .into_iter()
        .map(weight_of)
        .filter(|weight| *weight > least_weight)
        .chain([least_weight]);
    let fits = weights.map(|weight| best_scale(&errors, weight));
    let (tails, _) =
        fits.fold((Tails { scale: 1.0, weight: least_weight }, f64::NEG_INFINITY), |best, fit| {
            if fit.1 >= best.1 { fit } else { best }
        });
    Tails { scale: tails.scale * inflation * scale_of_predictions(context, tails.weight), ..tails }
}

/// The scale of the errors of predictions, over that of the residuals. With neighbours, predictions
/// use many more rows than the residuals do, and so lean harder on the kernel being right.
fn scale_of_predictions(context: Context<'_>, weight: f64) -> f64 {
    /// Enough for the ratio to within a few percent.
    const ROWS: usize = 1000;
    let Context { posterior, residuals: Residuals { trusted, all }, .. } = context;
    let rows = spread_indices(trusted.len(), ROWS);
    let Some(normals) = posterior.predict_left_out(&rows) else { return 1.0 };
    let usual = Vec::from_iter(rows.iter().map(|&row| all[trusted[row]]));
    let predicted = usual.iter().enumerate().map(|(i, &residual)| Residual {
        mean: normals.means[(i, 0)],
        variance: normals.variances[i],
        ..residual
    });
    let [predicted, usual] = [predicted.collect(), usual].map(|residuals: Vec<Residual>| {
        best_scale(&Vec::from_iter(residuals.iter().map(Residual::standardized)), weight).0.scale
    });
    predicted / usual
}

/// By expectation maximisation, with its log likelihood.
fn best_scale(errors: &[f64], weight: f64) -> (Tails, f64) {
    let (mut tails, mut likelihood) = (Tails { scale: 1.0, weight }, 0.0);
    for _ in 0..SCALE_STEPS {
        let (scales, mut squares) = (Vec::from_iter(tails.scales()), 0.0);
        likelihood = 0.0;
        for error in errors {
            let (mut density, mut square) = (f64::MIN_POSITIVE, 0.0);
            for Scale { probability, factor } in &scales {
                let own = (error / factor).powi(2).min(1e3);
                let share = probability / factor * Math::default().exp(-0.5 * own);
                (density, square) = (density + share, square + share * own);
            }
            (likelihood, squares) = (likelihood + density.ln(), squares + square / density);
        }
        tails.scale = (tails.scale * (squares / errors.len() as f64).sqrt()).max(LEAST_SCALE);
    }
    (tails, likelihood)
}
