//! Noise that varies with x.
//!
//! The test fits the noise surface to the leave-one-out errors alone, by Fisher scoring. The same
//! Fisher information gives the evidence, by Laplace's approximation.

use nalgebra::{DMatrix, DVector};

use super::residuals::Residual;
use super::trial::{Context, Priority, Proposal};
use crate::fit::plan::Policy;
use crate::fit::refinement::Refinement;
use crate::model::{NoiseBasis, NoiseSurface};

const PENALTY: f64 = 1.5;

/// The kernel will adapt too, so it is tried even if the test falls this far short.
const TEST_SLACK: f64 = 0.75;

/// The prior deviations of the logarithm of the noise variance that are tried: mild and strong.
const DEVIATIONS: [f64; 2] = [0.5, 1.3];

/// Scoring has all but converged by then, and the search takes it from there.
const SCORING_STEPS: usize = 5;

/// An error counts as this many deviations at most, so that one outlier does not pass for a region.
const LARGEST_ERROR: f64 = 4.0;

fn functions(basis: &NoiseBasis, context: Context<'_>) -> DMatrix<f64> {
    let values = basis.at((&*context.posterior.data().x).into());
    DMatrix::from_fn(values.nrows(), values.ncols(), |i, k| values[(i, k)])
}

/// The posterior precision of the coefficients over their prior precision, for rows whose noise is
/// these shares of their leave-one-out variance.
fn precision(functions: &DMatrix<f64>, shares: &[f64], deviation: f64) -> DMatrix<f64> {
    let weighted = functions.map_with_location(|i, _, value| value * shares[i] * deviation);
    weighted.tr_mul(&weighted) * 0.5 + DMatrix::identity(functions.ncols(), functions.ncols())
}

fn fitted_precision(context: Context<'_>) -> Option<DMatrix<f64>> {
    let surface = context.posterior.model.observation.noise.as_ref()?;
    let shares = Vec::from_iter(context.residuals.of_trusted().map(Residual::noise_share));
    Some(precision(&functions(&surface.basis, context), &shares, surface.deviation))
}

fn occam_factor(precision: DMatrix<f64>) -> f64 {
    precision.cholesky().map_or(f64::NEG_INFINITY, |root| -0.5 * root.ln_determinant()) - PENALTY
}

/// What the likelihood and the prior leave out of a model's evidence.
pub fn evidence(context: Context<'_>) -> f64 {
    fitted_precision(context).map_or(0.0, occam_factor)
}

/// How many of the coefficients the data determine.
pub fn effective_parameters(context: Context<'_>) -> f64 {
    let root = fitted_precision(context).and_then(DMatrix::cholesky);
    root.map_or(0.0, |root| root.l_dirty().nrows() as f64 - root.inverse().trace())
}

struct Scored {
    deviation: f64,
    coefficients: DVector<f64>,
    /// The evidence that they gain.
    gain: f64,
}

fn fit_to_errors(rows: &[Residual], functions: &DMatrix<f64>, deviation: f64) -> Option<Scored> {
    let squares =
        Vec::from_iter(rows.iter().map(|it| it.standardized().abs().min(LARGEST_ERROR).powi(2)));
    let mut coefficients = DVector::zeros(functions.ncols());
    for step in 0.. {
        let factors = (functions * &coefficients).map(f64::exp);
        // Each row's variance, over what it was.
        let ratios = Vec::from_iter(
            rows.iter().zip(&factors).map(|(it, factor)| 1.0 + it.noise_share() * (factor - 1.0)),
        );
        let shares =
            Vec::from_iter((0..rows.len()).map(|i| rows[i].noise_share() * factors[i] / ratios[i]));
        let precision = precision(functions, &shares, deviation);
        if step == SCORING_STEPS {
            let gains = ratios
                .iter()
                .zip(&squares)
                .map(|(ratio, square)| 0.5 * (square - square / ratio - ratio.ln()));
            let gain = gains.sum::<f64>() - 0.5 * (coefficients.norm() / deviation).powi(2)
                + occam_factor(precision);
            return gain.is_finite().then_some(Scored { deviation, coefficients, gain });
        }
        let slopes =
            DVector::from_fn(rows.len(), |i, _| 0.5 * shares[i] * (squares[i] / ratios[i] - 1.0));
        coefficients += precision
            .cholesky()?
            .solve(&(functions.tr_mul(&slopes) * deviation.powi(2) - &coefficients));
    }
    None
}

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let Context { residuals, .. } = context;
    let is_forced = context.plan.policy(Refinement::VaryingNoise) == Policy::Forced;
    if context.model().observation.noise.is_some()
        || (!is_forced && (residuals.are_noise_free(&residuals.trusted) || context.is_tied()))
    {
        return None;
    }
    let deviations = Vec::from_iter(
        context.scales.inputs.columns.iter().map(|scale| scale.map(|it| it.deviation)),
    );
    let basis = NoiseBasis::new(&context.posterior.data().x, &deviations)?;
    let (rows, functions) =
        (Vec::from_iter(residuals.of_trusted().copied()), functions(&basis, context));
    let fits =
        DEVIATIONS.into_iter().filter_map(|deviation| fit_to_errors(&rows, &functions, deviation));
    let Scored { deviation, coefficients, gain } = fits.max_by(|a, b| a.gain.total_cmp(&b.gain))?;
    let mut model = context.model().clone();
    let factors = coefficients.iter().map(|coefficient| coefficient.clamp(-10.0, 10.0).exp());
    model.observation.noise = Some(NoiseSurface::new(basis, deviation, factors));
    (is_forced || gain > -TEST_SLACK)
        .then(|| Proposal::new(context, Priority::ExpectedGain(gain), vec![model]))
}
