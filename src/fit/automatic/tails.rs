//! Honest intervals: tails and a scale from the leave-one-out errors, and doubt about θ.

use super::noise;
use super::residuals::{Residual, Residuals};
use crate::model::{Scale, Tails};
use crate::numerics::simd::Math;
use crate::numerics::statistics::spread_indices;

/// The degrees of freedom of the Student distributions whose tails are tried.
const FREEDOMS: [f64; 8] = [3.0, 4.0, 5.5, 8.0, 12.0, 20.0, 40.0, f64::INFINITY];

/// The errors are those of the rows that θ was fitted to, so they may narrow the intervals only a little.
const LEAST_SCALE: f64 = 0.9;

/// Fitting p parameters to n rows makes the errors on those rows smaller by about p/n, and those on new
/// rows larger by as much. Choosing the model among several adds a little.
const DOUBT: f64 = 2.5;

/// The errors on the fitted rows hide the rare large ones, so their tails are taken as no lighter
/// than those of one degree of freedom for this many rows.
const ROWS_PER_FREEDOM: f64 = 6.0;

/// An outlier counts as an error of this size. New rows have outliers too, but no interval can hold them.
const OUTLIER_ERROR: f64 = 4.0;

/// More errors than this would not change the result.
const MOST_ERRORS: usize = 4000;

/// The deviation of the logarithm of the variance in Student's distribution, nearly.
fn weight_of(freedom: f64) -> f64 {
    (2.0 / (freedom - 1.0)).sqrt()
}

/// Unless the fit `is_robust`, only the doubt about θ widens the predictions.
pub fn fit(residuals: &Residuals, is_robust: bool) -> Tails {
    let (model, rows) = (&residuals.posterior.model, residuals.trusted.len() as f64);
    let of_kernel = model.kernel.theta().len() + usize::from(!model.transform().is_identity());
    let of_noise = match &model.observation.noise {
        // So many rows determine every coefficient, and leave next to no doubt anyway.
        Some(surface) if residuals.trusted.len() > MOST_ERRORS => surface.factors.len() as f64,
        _ => noise::effective_parameters(residuals),
    };
    let parameters = (of_kernel as f64 + of_noise).min(0.5 * rows);
    let doubt = (1.0 + DOUBT * parameters / rows).sqrt();
    if !is_robust {
        return Tails { scale: doubt, weight: 0.0 };
    }
    let error = |row: usize| {
        let error = residuals.all[row].standardized();
        if residuals.excluded.binary_search(&row).is_ok() { OUTLIER_ERROR } else { error }
    };
    let errors =
        Vec::from_iter(spread_indices(residuals.all.len(), MOST_ERRORS).into_iter().map(error));
    let least_weight = weight_of((rows / ROWS_PER_FREEDOM).max(FREEDOMS[0]));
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
    Tails { scale: tails.scale * doubt * scale_of_predictions(residuals, tails.weight), ..tails }
}

/// The scale of the errors of predictions, over that of the residuals. With neighbours, predictions
/// use many more rows than the residuals do, and so lean harder on the kernel being right.
fn scale_of_predictions(residuals: &Residuals, weight: f64) -> f64 {
    /// Enough for the ratio to within a few percent.
    const ROWS: usize = 1000;
    let Residuals { posterior, trusted, all, .. } = residuals;
    let rows = spread_indices(trusted.len().min(all.len()), ROWS);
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
    for _ in 0..if errors.is_empty() { 0 } else { 6 } {
        let (scales, mut squares) = (Vec::from_iter(tails.scales()), 0.0);
        likelihood = 0.0;
        for error in errors {
            let (mut density, mut square) = (f64::MIN_POSITIVE, 0.0);
            for Scale { chance, factor } in &scales {
                let own = (error / factor).powi(2).min(1e3);
                let share = chance / factor * Math::default().exp(-0.5 * own);
                (density, square) = (density + share, square + share * own);
            }
            (likelihood, squares) = (likelihood + density.ln(), squares + square / density);
        }
        tails.scale = (tails.scale * (squares / errors.len() as f64).sqrt()).max(LEAST_SCALE);
    }
    (tails, likelihood)
}
