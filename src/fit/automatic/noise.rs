//! Noise that varies with x or by level.
//!
//! Its logarithm is fitted to the leave-one-out errors of the full model, and is held while θ is searched.

use super::context::{Context, FEWEST_ROWS};
use super::surface::{Fits, Inputs, MOST_ROWS, Score};
use crate::fit::choices::Policy;
use crate::fit::residuals::{Residual, Residuals};
use crate::model::Surface;
use crate::numerics::statistics::{median_gap, spread_about, spread_subset};

const PIECES: usize = 4;
/// The errors are taken to have Student's distribution with these degrees of freedom, so that a few
/// outliers do not pass for a region.
const FREEDOM: f64 = 6.0;
/// Where the user trusts rows with known noise, none is an outlier. They may also be the sites of
/// censored values, which only a density that is all but normal scores without bias.
const FREEDOM_OF_TRUSTED: f64 = 1e3;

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
fn least_error(context: Context<'_>) -> f64 {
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
    // Known noise does not vary with the rest.
    let known_noise = |row: usize, residual: &Residual| {
        let is_discounted = context.data().discount(row).is_some();
        let data =
            if is_discounted { context.data() } else { context.posterior.transformed_data() };
        data.known_noise(row).min(residual.variance.noise)
    };
    let with_noise = |row: usize, logarithm: f64| {
        let mut residual = residuals.all[row];
        let unknown = residual.variance.noise - known_noise(row, &residual);
        residual.variance.noise += unknown * logarithm.exp_m1();
        residual
    };
    let are_trusted = context.data().noise.is_some() && context.choices.robust == Some(false);
    let freedom = if are_trusted { FREEDOM_OF_TRUSTED } else { FREEDOM };
    let score = |row: usize, mut residual: Residual, value: f64| {
        let known = known_noise(row, &residual);
        residual.variance.signal += known;
        residual.variance.noise -= known;
        score(&residual, value, freedom)
    };
    let (rows, old) = (
        spread_subset(&residuals.trusted, MOST_ROWS),
        logarithms(context.model().observation.noise.as_ref()),
    );
    let least_error = least_error(context);
    let floored = |residual: Residual| Residual {
        value: residual.mean + residual.error().hypot(least_error),
        ..residual
    };
    let even = Vec::from_iter(rows.iter().map(|&row| floored(with_noise(row, -old[row]))));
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
            score(row, floored(residuals.all[row]), if old[row] == 0.0 { level } else { -excess })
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
