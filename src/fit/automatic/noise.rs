//! Noise that varies with x or by level.
//!
//! Its logarithm is fitted to the leave-one-out errors of the full model, and is held while θ is searched.

use super::context::{Context, FEWEST_ROWS};
use super::surface::{Fits, Inputs, MOST_ROWS, Score};
use crate::fit::choices::Policy;
use crate::fit::residuals::{Residual, Residuals};
use crate::kernel::Variance;
use crate::model::Surface;
use crate::numerics::statistics::{median_gap, spread_about};

const PIECES: usize = 4;
/// The errors are taken to have Student's distribution with these degrees of freedom, so that a few
/// outliers do not pass for a region.
const FREEDOM: f64 = 6.0;
const NORMAL_FREEDOM: f64 = 1e3;

pub struct Revision {
    /// `None` if the noise is even.
    pub surface: Option<Surface>,
    /// The log evidence that a surface gains over even noise, beyond its price.
    pub gain: f64,
    /// The log likelihood of a row that it gains over the present noise.
    pub change: f64,
    /// With the noise that it gives them.
    pub residuals: Residuals,
}

/// Of a residual whose noise is multiplied by the exponential of `value`.
fn score(residual: &Residual, value: f64, freedom: f64) -> Score {
    let noise = residual.variance.noise * value.exp();
    let total = (residual.variance.signal + noise).max(f64::MIN_POSITIVE);
    let (share, square) = (noise / total, (residual.error().powi(2) / total).min(1e300));
    Score {
        likelihood: -0.5 * (total.ln() + (freedom + 1.0) * (square / freedom).ln_1p()),
        slope: 0.5 * share * ((freedom + 1.0) * square / (freedom + square) - 1.0),
        information: 0.5 * share * share * freedom / (freedom + 3.0),
    }
}

/// The noise that the errors call for. `None` if the model's is to stay.
pub fn revised(context: Context<'_>) -> Option<Revision> {
    let (policy, residuals) = (context.policies.varying_noise, context.residuals);
    let has_surface = context.model().observation.noise.is_some();
    let shows_noise =
        || residuals.trusted.len() >= FEWEST_ROWS && !residuals.are_noise_free(&residuals.trusted);
    let is_open =
        (policy == Policy::Forced && !has_surface) || (policy != Policy::Off && shows_noise());
    is_open
        .then(|| fit(context, policy == Policy::Forced))?
        .filter(|it| has_surface || it.surface.is_some())
}

/// The least error that a row counts as having. Where y is often tied, errors of next to 0 would pass
/// for proof of no noise, and those rows would then outweigh all the others.
fn blur(context: Context<'_>) -> f64 {
    const SHARE_OF_ERRORS: f64 = 0.3;
    if !context.is_tied() {
        return 0.0;
    }
    let of_each =
        |part: fn(&Residual) -> f64| Vec::from_iter(context.residuals.of_trusted().map(part));
    let of_rounding = median_gap(&of_each(|it| it.value)).unwrap_or(0.0) / 12f64.sqrt();
    of_rounding.max(SHARE_OF_ERRORS * spread_about(0.0, &of_each(Residual::error)))
}

pub fn fit(context: Context<'_>, must_vary: bool) -> Option<Revision> {
    let Context { residuals, .. } = context;
    let logarithms = |surface: Option<&Surface>| {
        surface
            .map_or_else(|| vec![0.0; residuals.all.len()], |it| it.at((&*context.data().x).into()))
    };
    let known_noise = |row: usize| match context.data().discount(row) {
        Some(_) => context.data().known_noise(row),
        None => context.posterior.transformed_data().known_noise(row),
    };
    let with_noise = |row: usize, logarithm: f64| {
        let mut residual = residuals.all[row];
        let known = known_noise(row).min(residual.variance.noise);
        residual.variance.noise += (residual.variance.noise - known) * logarithm.exp_m1();
        residual
    };
    // Known noise does not vary with the rest. A row that has some is no outlier either, and may be the
    // site of a censored value, which only a normal density scores without bias.
    let score = |row: usize, mut residual: Residual, value: f64| {
        let known = known_noise(row).min(residual.variance.noise);
        residual.variance = Variance {
            signal: residual.variance.signal + known,
            noise: residual.variance.noise - known,
        };
        score(
            &residual,
            value,
            if context.data().noise.is_some() && context.choices.robust == Some(false) {
                NORMAL_FREEDOM
            } else {
                FREEDOM
            },
        )
    };
    let (rows, old) =
        (residuals.some_trusted(MOST_ROWS), logarithms(context.model().observation.noise.as_ref()));
    let blur = blur(context);
    let blurred = |residual: Residual| Residual {
        value: residual.mean + residual.error().hypot(blur),
        ..residual
    };
    let even = Vec::from_iter(rows.iter().map(|&row| blurred(with_noise(row, -old[row]))));
    // By latitude alone, the regions where a field is rough would pass for noise all round the globe.
    let inputs = Inputs { sees_latitude: must_vary, ..context.into() };
    let fits = Fits::new(inputs, &rows, PIECES, |i, value| score(rows[i], even[i], value))?;
    let (gain, level) = (fits.gain(), fits.constant.surface.constant);
    let varying = fits.varying.filter(|_| must_vary || gain > 0.0);
    let likelihood = varying.as_ref().map_or(fits.constant.likelihood, |fit| fit.likelihood);
    let mut surface = varying.map(|fit| fit.surface);
    let new = logarithms(surface.as_ref());
    // Student's scale is not the variance. So the level is the one that keeps the mean square of the errors.
    let squares = |logarithm: &dyn Fn(usize) -> f64| {
        rows.iter()
            .map(|&row| with_noise(row, logarithm(row)).standardized().powi(2).min(25.0))
            .sum::<f64>()
    };
    let excess = Some((squares(&|row| new[row] - old[row]) / squares(&|_| 0.0)).ln())
        .filter(|it| it.is_finite())
        .unwrap_or(-level);
    surface.iter_mut().for_each(|surface| surface.constant += excess);
    let shift = if surface.is_some() { excess } else { 0.0 };
    let before: f64 = rows
        .iter()
        .map(|&row| {
            score(row, blurred(residuals.all[row]), if old[row] == 0.0 { level } else { -excess })
                .likelihood
        })
        .sum();
    let all = (0..old.len()).map(|row| with_noise(row, new[row] + shift - old[row])).collect();
    Some(Revision {
        surface,
        gain,
        change: (likelihood - before) / rows.len() as f64,
        residuals: Residuals { all, trusted: residuals.trusted.clone() },
    })
}
