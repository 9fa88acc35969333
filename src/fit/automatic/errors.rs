//! Calibrated intervals: the distribution of the leave-one-out errors, and the uncertainty of θ.

use std::f64::consts::TAU;

use crate::fit::residuals::Residual;
use crate::model::{MOST_PARTS, Part, Scale, Shape, Tails};
use crate::numerics::simd::Math;
use crate::numerics::statistics::{deviation, mean};

/// The degrees of freedom of the Student distributions whose tails are tried.
const FREEDOMS: [f64; 8] = [3.0, 4.0, 5.5, 8.0, 12.0, 20.0, 40.0, f64::INFINITY];
/// The errors are those of the rows that θ was fitted to, so they may narrow the intervals only a little.
const LEAST_SCALE: f64 = 0.9;
/// Fitting p parameters to n rows makes the errors on those rows smaller by about p/n, and those on new
/// rows larger by as much. Choosing the model among several adds a little.
const OPTIMISM: f64 = 2.5;
/// For each row beyond the two that give a mean and a variance. Any more are set by their priors.
const MOST_PARAMETERS_PER_ROW: f64 = 0.5;
/// The errors on the fitted rows hide the rare large ones, so their tails are taken as no lighter
/// than those of one degree of freedom for this many rows.
const ROWS_PER_FREEDOM: f64 = 6.0;
/// Expectation maximisation has all but converged after these steps, for a scale and for a shape.
const SCALE_STEPS: usize = 6;
const SHAPE_STEPS: usize = 40;
const LARGEST_VARIANCE: f64 = 10.0;

/// The factor on every deviation for the uncertainty of this many fitted parameters.
pub fn inflation(parameters: f64, rows: f64) -> f64 {
    (1.0 + OPTIMISM * parameters.min(MOST_PARAMETERS_PER_ROW * (rows - 2.0).max(1.0)) / rows).sqrt()
}

/// Approximately the deviation of ln variance when Student's t is written as a scale mixture of normals.
fn weight_of(freedom: f64) -> f64 {
    (2.0 / (freedom - 1.0)).sqrt()
}

/// A distribution, and the log likelihood of the standardised errors under it.
pub struct Fit<Distribution> {
    pub distribution: Distribution,
    pub likelihood: f64,
}

/// The symmetric tails that suit these errors of a model of this many rows.
pub fn fit_tails(residuals: &[Residual], rows: f64) -> Fit<Tails> {
    let errors = Vec::from_iter(residuals.iter().map(Residual::standardized));
    let least = weight_of((rows / ROWS_PER_FREEDOM).max(FREEDOMS[0]));
    let heavier = FREEDOMS.into_iter().map(weight_of).filter(|weight| *weight > least);
    let fits = heavier.map(|weight| best_scale(&errors, weight));
    fits.fold(
        best_scale(&errors, least),
        |best, fit| if fit.likelihood > best.likelihood { fit } else { best },
    )
}

/// By expectation maximisation.
fn best_scale(errors: &[f64], weight: f64) -> Fit<Tails> {
    let (mut tails, mut likelihood) = (Tails { scale: 1.0, weight }, 0.0);
    for _ in 0..if errors.is_empty() { 0 } else { SCALE_STEPS } {
        let (scales, mut squares) = (Vec::from_iter(tails.scales()), 0.0);
        likelihood = -0.5 * TAU.ln() * errors.len() as f64;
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
    Fit { distribution: tails, likelihood }
}

/// The shape of the noise in these errors, if Schwarz's criterion prefers one to tails of this likelihood.
pub fn fit_shape(residuals: &[Residual], of_tails: f64) -> Option<Shape> {
    residuals.first()?;
    let price_of_parameter = 0.5 * (residuals.len() as f64).ln();
    let parameters = |shape: &Shape| (3 * shape.parts().len() - 2) as f64;
    let (mut best, mut is_preferred) = (None::<Fit<Shape>>, false);
    for count in 2..=MOST_PARTS {
        let fit = mixture(residuals, count);
        // Akaike's criterion picks the number of parts, since too few would bias a mean.
        let value = |fit: &Fit<Shape>| fit.likelihood - parameters(&fit.distribution);
        if !fit.likelihood.is_finite()
            || best.as_ref().is_some_and(|best| value(best) >= value(&fit))
        {
            break;
        }
        let price = (parameters(&fit.distribution) - 2.0) * price_of_parameter;
        is_preferred |= fit.likelihood - price > of_tails;
        best = Some(fit);
    }
    // The noise has a variance of about 1. Far more comes from errors of the function where it has next to none.
    let variance = |shape: &Shape| -> f64 {
        shape.parts().iter().map(|it| it.probability * (it.mean * it.mean + it.variance)).sum()
    };
    best.map(|fit| fit.distribution).filter(|it| is_preferred && variance(it) < LARGEST_VARIANCE)
}

/// A part for each stretch of the sorted errors. The stretches are shorter at the ends.
fn first_parts(residuals: &[Residual], count: usize) -> Vec<Part> {
    let mut errors = Vec::from_iter(residuals.iter().map(Residual::standardized));
    errors.sort_unstable_by(f64::total_cmp);
    let total = errors.len() as f64;
    let end =
        |k: usize| (total * (0.25 * TAU * k as f64 / count as f64).sin().powi(2)).round() as usize;
    let part = |own: &[f64]| Part {
        probability: (own.len() + 1) as f64 / (total + count as f64),
        mean: mean(own),
        variance: 2.0 * deviation(own).powi(2) + 1.0 / total,
    };
    (0..count).map(|k| part(&errors[end(k)..end(k + 1)])).collect()
}

/// By expectation maximisation. Each error is the noise plus a normal error of the function, which
/// would count twice in a prediction if the shape had it too.
fn mixture(residuals: &[Residual], count: usize) -> Fit<Shape> {
    let mut parts = first_parts(residuals, count);
    let mut likelihood = 0.0;
    for _ in 0..SHAPE_STEPS {
        let mut sums = [Sums::default(); MOST_PARTS];
        likelihood = residuals.iter().map(|it| add_noise(it, &parts, &mut sums)).sum();
        // One standard normal row in each part keeps it from shrinking onto a few equal errors.
        for (part, Sums { weight, noise, square }) in parts.iter_mut().zip(sums) {
            let (weight, rows) = (weight + 1.0, (residuals.len() + count) as f64);
            let mean = noise / weight;
            let variance = (square + 1.0) / weight - mean * mean;
            *part = Part { probability: weight / rows, mean, variance };
        }
    }
    // The mean function is fitted, so any mean that is left is chance.
    let centre = Shape::new(parts.iter().copied()).mean();
    let centred = parts.into_iter().map(|part| Part { mean: part.mean - centre, ..part });
    Fit { distribution: Shape::new(centred), likelihood }
}

/// The expected number of rows in a part, and the sums of their noise and of its square.
#[derive(Clone, Copy, Default)]
struct Sums {
    weight: f64,
    noise: f64,
    square: f64,
}

/// Adds what a residual tells of its noise to the sums of each part, and returns its log density.
fn add_noise(residual: &Residual, parts: &[Part], sums: &mut [Sums]) -> f64 {
    let (share, error) = (residual.noise_share(), residual.standardized());
    let (mut own, unit) = ([Sums::default(); MOST_PARTS], share.sqrt());
    for (own, Part { probability, mean, variance }) in own.iter_mut().zip(parts) {
        let (precision, gap) = (1.0 / (1.0 - share + share * variance), error - unit * mean);
        let height = Math::default().exp(-0.5 * (gap * gap * precision).min(1e3));
        let noise = mean + unit * variance * precision * gap;
        let square = noise * noise + variance * (1.0 - share) * precision;
        *own = Sums { weight: probability * precision.sqrt() * height, noise, square };
    }
    let density = own.iter().map(|it| it.weight).sum::<f64>() + f64::MIN_POSITIVE;
    for (sum, own) in sums.iter_mut().zip(own) {
        let weight = own.weight / density;
        sum.weight += weight;
        sum.noise += weight * own.noise;
        sum.square += weight * own.square;
    }
    density.ln() - 0.5 * TAU.ln()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::{Exp1, StandardNormal};

    use super::*;
    use crate::kernel::Variance;

    #[test]
    fn a_shape_has_the_moments_of_the_noise_without_the_error_of_the_function() {
        let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(0);
        let residuals = Vec::from_iter((0..20_000).map(|_| {
            let (noise, latent): (f64, f64) = (random.sample(Exp1), random.sample(StandardNormal));
            Residual {
                value: 2.0 * (noise - 1.0) + latent,
                mean: 0.0,
                variance: Variance { signal: 1.0, noise: 4.0 },
            }
        }));
        let shape = fit_shape(&residuals, fit_tails(&residuals, 2e4).likelihood).unwrap();
        let moment = |of: fn(&Part) -> f64| {
            shape.parts().iter().map(|it| it.probability * of(it)).sum::<f64>()
        };
        // An exponential variable has a variance of 1 and a third central moment of 2.
        assert!((moment(|it| it.mean.powi(2) + it.variance) - 1.0).abs() < 0.05, "{shape:?}");
        assert!(
            (moment(|it| it.mean.powi(3) + 3.0 * it.mean * it.variance) - 2.0).abs() < 0.3,
            "{shape:?}"
        );
    }
}
