//! What a fit chose and why, in plain words.

use nalgebra::DVector;

use crate::fit::{Choices, Record, Refinement};
use crate::kernel::{Hyperparameter, Kind, expression};
use crate::model::{Mean, Tails};
use crate::numerics::statistics::spread_indices;
use crate::posterior::Posterior;
use crate::text::{Number, some_of};

/// A sentence for each way in which the model is not the textbook's with its first kernel.
pub fn explain(posterior: &Posterior, record: Option<&Record>, choices: &Choices) -> Vec<String> {
    let with_reason = |refinement: Refinement| {
        let gain = record
            .into_iter()
            .flat_map(|record| &record.gains)
            .find(|gain| gain.refinement == refinement);
        let reason = match gain.filter(|gain| gain.evidence >= 0.05) {
            Some(gain) => format!(" That raises the log evidence by {:.1}.", gain.evidence),
            None => String::new(),
        };
        Some(describe(refinement, posterior, choices, gain.is_some())? + &reason)
    };
    let mut sentences = Vec::from_iter(Refinement::ALL.into_iter().filter_map(with_reason));
    if sentences.is_empty()
        && choices.kernel.is_none()
        && choices.output_column().is_none()
        && record.is_some()
    {
        sentences.push(
            "The base model is kept: a smooth function with even noise, and no outliers."
                .to_owned(),
        );
    }
    sentences.extend(correlations(posterior));
    let tails = posterior.response().tails;
    if tails != Tails::default() {
        let factor = tails.exceeded_with(0.025) / Tails::default().exceeded_with(0.025);
        sentences.push(format!(
            "The 95% intervals are {factor:.2} times as wide as the kernel alone would make them, to match \
             the errors on held-out rows and the doubt about the hyperparameters."
        ));
    }
    sentences
}

/// A sentence for each pair of outputs, on the correlation of their functions at one point.
fn correlations(posterior: &Posterior) -> Vec<String> {
    let Some(outputs) = posterior.problem.trend.basis.outputs() else { return Vec::new() };
    let covariance = |a: f64, b: f64| {
        let [a, b] = [a, b].map(|number| {
            let mut point = Vec::from_iter(posterior.data().x.row(0).iter().copied());
            point[outputs.column] = number;
            point
        });
        posterior.model.kernel.value(&a, &b)
    };
    let pairs = outputs
        .numbers
        .iter()
        .enumerate()
        .flat_map(|(i, &a)| outputs.numbers[i + 1..].iter().map(move |&b| (a, b)));
    let sentence = |(a, b)| {
        let correlation = covariance(a, b) / (covariance(a, a).sqrt() * covariance(b, b).sqrt());
        correlation
            .is_finite()
            .then(|| format!("Outputs {a} and {b} have a correlation of {correlation:.4}."))
    };
    pairs.filter_map(sentence).collect()
}

/// Whether a report lists this hyperparameter. It leaves out the coordinates of levels, and the
/// fixed lengths that the default kernel has for a column of labels.
pub fn is_listed(p: &Hyperparameter, labels: &[usize]) -> bool {
    match p.kind() {
        Kind::Coordinate => false,
        Kind::Length { column: Some(column) } | Kind::Level { column } => {
            p.is_free() || !labels.contains(&column)
        }
        _ => true,
    }
}

/// `None` if the model does not have the refinement.
fn describe(
    refinement: Refinement,
    posterior: &Posterior,
    choices: &Choices,
    was_kept: bool,
) -> Option<String> {
    let (model, is_ours) = (&posterior.model, choices.kernel.is_none());
    let parts = expression::postfix(&*model.kernel);
    let part = |name: &str| parts.iter().find(|part| is_ours && part.name() == name);
    match refinement {
        Refinement::Outliers => Some(posterior.data().outliers()).filter(|rows| !rows.is_empty()).map(|rows| {
            format!("These rows are discounted as outliers, because the others contradict them: {}.", some_of(&rows))
        }),
        Refinement::Transform => (!model.transform().is_identity()).then(|| {
            format!("The model is of {}, which removes skew. The kernel and the mean below are on that scale.", model.transform())
        }),
        Refinement::VaryingNoise => model.observation.noise.as_ref().map(|_| {
            let sample = posterior.data().x.select_rows(&spread_indices(posterior.data().len(), 1000));
            let deviations = DVector::from_vec(model.variances_at((&sample).into()).iter().map(|v| v.noise.sqrt()).collect());
            let [least, most] = [deviations.min(), deviations.max()].map(Number);
            format!("The noise varies with x: its deviation runs from {least} to {most}.")
        }),
        Refinement::Season => part("Periodic").or(part("Cosine")).and_then(|cycle| cycle.hyperparameters().pop()).map(|period| format!("There is a season with a period of {}.", Number(period.value()))),
        Refinement::Trend => (model.mean == Mean::Linear && choices.mean.is_none()).then(|| "There is a linear trend, which forecasts continue.".to_owned()),
        Refinement::HeldLengths => was_kept.then(|| "The length scales are held at typical values, as fitting them would only follow noise.".to_owned()),
        Refinement::SimilarLevels => was_kept.then(|| "Some levels of a categorical column behave alike, and share their data.".to_owned()),
        Refinement::Smoother => (is_ours && !expression::contains(&*model.kernel, "Matern", &[2.5])).then(|| "The function is very smooth, so its kernel is the RBF.".to_owned()),
        Refinement::RoughTerm => (is_ours && expression::contains(&*model.kernel, "Matern", &[0.5])).then(|| "The function has rough detail, which a Matérn 1/2 term follows.".to_owned()),
    }
}
