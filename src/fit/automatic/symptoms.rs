//! What the default fit's tests see in the residuals of a model that the user named.

use super::context::{Context, FEWEST_ROWS};
use super::season::period_in_residuals;
use super::{features, noise, outliers, transform};
use crate::fit::choices::{Choices, Policies, Policy};
use crate::fit::residuals::Residuals;
use crate::fit::scales::InputScales;
use crate::model::{Mean, Model};
use crate::numerics::statistics::deviation;
use crate::parameter::Kind;
use crate::posterior::Posterior;

/// No fit confirms a symptom, so its test must expect this much more gain than its price.
const CONVINCING: f64 = 5.0;
/// High, as a wrong trend does its harm beyond the data, where the likelihood does not look.
const PRICE_OF_TREND: f64 = 3.5;
/// A slope needs this many rows to be worth its risk beyond the data.
const ROWS_PER_SLOPE: f64 = 6.0;

pub enum Symptom {
    Outliers(Vec<usize>),
    Skew,
    VaryingNoise,
    Trend,
    Season(f64),
}

/// Of a posterior with one target. `None` if its residuals can show nothing.
pub fn symptoms(posterior: &Posterior, choices: &Choices) -> Option<Vec<Symptom>> {
    let (data, residuals) = (posterior.data(), &Residuals::new(posterior).ok()?);
    // Without noise, the residuals show where the function is hard, which none of these cures.
    if residuals.trusted.len() < FEWEST_ROWS || residuals.are_noise_free(&residuals.trusted) {
        return None;
    }
    let inputs = &InputScales::new(&data.x, &choices.label_columns(data.x.ncols())).ok()?;
    let policies = Policies { outliers: Policy::ByEvidence, ..Policies::new(choices, data) };
    let context = Context {
        posterior,
        residuals,
        inputs,
        time: None,
        has_zeros: false,
        choices,
        policies,
        ignored: &[],
    };
    let has_free_noise = posterior.model.free().any(|p| p.kind() == Kind::Noise);
    let mut found = vec![(trend_gain(context), Symptom::Trend)];
    if choices.robust.is_none() {
        let mut rows = outliers::revised(context, &[], |_| true);
        let features = features::find(context, &rows);
        rows.retain(|row| features.iter().all(|it| !it.rows.contains(row)));
        found.push((Some(outliers::expected_gain(residuals, &rows)), Symptom::Outliers(rows)));
    }
    if choices.transform.is_none() && data.noise.is_none() {
        found.push((transform::suggest(context).map(|it| it.gain), Symptom::Skew));
    }
    if choices.varying_noise.is_none() && has_free_noise {
        found.push((noise::fit(context, false).map(|it| it.gain), Symptom::VaryingNoise));
    }
    // One fault shows in several tests, so only the clearest is named.
    let convincing = found
        .into_iter()
        .filter_map(|(gain, it)| Some((gain.filter(|gain| *gain > CONVINCING)?, it)));
    let clearest = convincing.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, symptom)| symptom);
    Some(clearest.into_iter().chain(period_in_residuals(context).map(Symptom::Season)).collect())
}

/// The log evidence that a linear mean gains over a constant one.
fn trend_gain(context: Context<'_>) -> Option<f64> {
    let (posterior, slopes) = (context.posterior, context.inputs.varying as f64);
    (posterior.model.mean == Mean::Constant && context.rows() >= ROWS_PER_SLOPE * (slopes + 1.0))
        .then_some(())?;
    let model = Model { mean: Mean::Linear, ..posterior.model.clone() };
    let sloping =
        Posterior::of(model, posterior.data().clone(), &posterior.backend_in_use()).ok()?;
    // The likelihood is at the best coefficients. This averages over them, under a prior as wide as y.
    let spread = deviation(posterior.transformed_data().y.as_slice());
    let evidence = |posterior: &Posterior| {
        let root = posterior.factorization().estimate.root.diagonal().column_vector();
        posterior.log_likelihood()
            - root.iter().map(|it| (it * spread).hypot(1.0).ln()).sum::<f64>()
    };
    Some(evidence(&sloping) - evidence(posterior) - PRICE_OF_TREND)
}
