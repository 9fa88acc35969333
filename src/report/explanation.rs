//! What a fit chose and why, in plain words.

use nalgebra::{DMatrix, DVector};

use crate::data::{ColumnNames, Limits, column, point};
use crate::fit::{KernelSource, Record, Refinement};
use crate::kernel::places::{Placed, distance_of, placed};
use crate::kernel::smooth::Smooth;
use crate::kernel::{Ellipse, Hyperparameter, Kernel, Kind, Trend, expression};
use crate::model::{Mean, Model, Outcome, Response, Tails};
use crate::numerics::statistics::{distinct_in_order, median, spread_indices};
use crate::posterior::Posterior;
use crate::regressor::GaussianProcessRegressor;
use crate::text::{Number, list};

/// A sentence for each way in which the model is not the textbook's with its first kernel.
pub fn explain(
    posterior: &Posterior,
    record: Option<&Record>,
    gp: &GaussianProcessRegressor,
) -> Vec<String> {
    let choices = &gp.choices;
    let with_reason = |refinement: Refinement| {
        let gain = record
            .into_iter()
            .flat_map(|record| &record.gains)
            .find(|gain| gain.refinement == refinement);
        let reason = match gain.filter(|gain| gain.evidence >= 0.05) {
            Some(gain) => format!(" That raises the log evidence by {:.1}.", gain.evidence),
            None => String::new(),
        };
        Some(describe(refinement, posterior, gp, gain.is_some())? + &reason)
    };
    let mut sentences = Vec::from_iter(Refinement::ALL.into_iter().filter_map(with_reason));
    if let Some(trend) =
        expression::postfix(&*posterior.model.kernel).into_iter().find_map(Trend::of)
    {
        let time = choices.column_names.describe(trend.column);
        sentences.insert(0, format!("The rows are a series along {time}, whose level wanders."));
    }
    let (kernel, x) = (&*posterior.model.kernel, &posterior.data().x);
    sentences.extend(distances(kernel, x, &choices.column_names));
    sentences.splice(0..0, kind_of_outcome(posterior));
    if choices.source() == KernelSource::Library && choices.outputs.is_none() && record.is_some() {
        sentences.extend(super::terms::shares(posterior, &choices.column_names));
    }
    sentences.extend(correlations(posterior));
    let Response { tails, errors, .. } = posterior.response();
    let is_one_normal = errors.parts().len() == 1;
    if is_one_normal && errors.parts()[0].variance != 1.0 {
        sentences.push("The rows come in tight groups that share their error, so the intervals are those of a new group.".to_owned());
    } else if !is_one_normal {
        sentences.push("The noise is not normal, so predictions take its shape from the errors on held-out rows.".to_owned());
    } else if tails != Tails::default() {
        let factor = tails.inverse_survival(0.025) / Tails::default().inverse_survival(0.025);
        sentences.push(format!(
            "The 95% intervals are {factor:.2} times as wide as the kernel alone would make them, to match \
             the errors on held-out rows and the uncertainty of the hyperparameters."
        ));
    }
    sentences
}

/// `None` if y is any real number, and every value is exact.
fn kind_of_outcome(posterior: &Posterior) -> Option<String> {
    let (response, data) = (posterior.response(), posterior.data());
    let censored = data.limits.iter().filter(|limits| !limits.is_exact()).count();
    let Limits { lower, upper } = response.range;
    let below =
        if lower == 0.0 { "negative".to_owned() } else { format!("below {}", Number(lower)) };
    let ends = [(lower, below), (upper, format!("above {}", Number(upper)))];
    let beyond = ends.into_iter().filter(|(limit, _)| limit.is_finite()).map(|(_, words)| words);
    let beyond = Vec::from_iter(beyond).join(" or ");
    let of_counts = "The kernel and the mean are on the scale of the logarithm of the rate.";
    Some(match response.outcome {
        Some(Outcome::Bernoulli) => "Each trial is a yes or a no, so the function is a probability. The kernel and the mean are on the probit scale.".to_owned(),
        Some(Outcome::Poisson) => format!("The values are Poisson counts. {of_counts}"),
        Some(Outcome::NegativeBinomial { size }) => format!("The values are counts, with a negative binomial distribution of size {}. {of_counts}", Number(size)),
        None if censored > 0 => format!("Of the values, {censored} are censored. Predictions are of the uncensored value."),
        None if response.range.are_open() => return None,
        None if data.sites.is_empty() => format!("No value is {beyond}, so no prediction is either."),
        None => format!("The values pile up at a limit, which stands for any value that would be {beyond}."),
    })
}

/// A sentence for each pair of outputs, on the correlation of their functions at one point.
fn correlations(posterior: &Posterior) -> Vec<String> {
    let Some(outputs) = posterior.problem.trend.basis.outputs() else { return Vec::new() };
    let covariance = |a: f64, b: f64| {
        let [a, b] = [a, b].map(|number| {
            let mut point = point(&posterior.data().x, 0);
            point[outputs.column] = number;
            point
        });
        posterior.model.kernel.value(&a, &b)
    };
    let numbers = outputs.numbers.iter().enumerate();
    let pairs = numbers.flat_map(|(i, &a)| outputs.numbers[i + 1..].iter().map(move |&b| (a, b)));
    let sentence = |(a, b)| {
        let correlation = covariance(a, b) / (covariance(a, a).sqrt() * covariance(b, b).sqrt());
        correlation
            .is_finite()
            .then(|| format!("Outputs {a} and {b} have a correlation of {correlation:.4}."))
    };
    pairs.filter_map(sentence).collect()
}

/// For each of the kernel's hyperparameters, whether a report lists it. It leaves out the coordinates
/// of levels, and the fixed lengths that the default kernel has for a column of labels.
pub fn listed(model: &Model, columns: usize) -> Vec<bool> {
    let labels = model.label_columns(columns);
    let along = expression::columns(&*model.kernel, &Vec::from_iter(0..columns));
    let is_listed = |(p, column): (&Hyperparameter, Option<usize>)| {
        p.kind() != Kind::Coordinate && (p.is_free() || column.is_none_or(|j| !labels.contains(&j)))
    };
    model.kernel.hyperparameters().into_iter().zip(along).map(is_listed).collect()
}

/// `None` if the model does not have the refinement.
fn describe(
    refinement: Refinement,
    posterior: &Posterior,
    gp: &GaussianProcessRegressor,
    was_kept: bool,
) -> Option<String> {
    let (model, data, choices) = (&posterior.model, posterior.data(), &gp.choices);
    let is_default = choices.source() == KernelSource::Library;
    let sentence = |is_present: bool, text: &str| is_present.then(|| text.to_owned());
    match refinement {
        Refinement::Outliers => {
            Some(super::events::sentences(posterior, gp).join(" ")).filter(|it| !it.is_empty())
        }
        Refinement::Transform => {
            let transform = Some(model.transform()).filter(|it| !it.is_identity())?;
            Some(format!(
                "The model is of {transform}, which removes skew. The kernel and the mean below are \
                 on that scale."
            ))
        }
        Refinement::VaryingNoise => model.observation.noise.as_ref().map(|_| {
            let sample = data.x.select_rows(&spread_indices(data.len(), 1000));
            let noise = model.variances_at((&sample).into()).into_iter().map(|v| v.noise.sqrt());
            let deviations = DVector::from_vec(noise.collect());
            let [least, most] = [deviations.min(), deviations.max()].map(Number);
            format!("The noise varies with x: its deviation runs from {least} to {most}.")
        }),
        Refinement::Season => {
            let is_period = |p: &&Hyperparameter| matches!(p.kind(), Kind::Period { .. });
            let periods = model.hyperparameters().into_iter().filter(is_period);
            let periods = distinct_in_order(&Vec::from_iter(periods.map(|p| p.value())));
            let periods = Vec::from_iter(periods.into_iter().map(|it| Number(it).to_string()));
            let phrase = if periods.len() == 1 {
                "is a season with a period"
            } else {
                "are seasons with periods"
            };
            (is_default && !periods.is_empty())
                .then(|| format!("There {phrase} of {}.", list(&periods)))
        }
        Refinement::Shift => {
            Some(super::events::shifts(posterior, gp).join(" ")).filter(|it| !it.is_empty())
        }
        Refinement::Warps => {
            let leaves = expression::postfix(&*model.kernel).into_iter();
            let smooth = leaves.filter_map(Smooth::of);
            let warped = smooth.flat_map(|it| &it.axes).filter(|axis| axis.warp.is_some());
            let names =
                Vec::from_iter(warped.map(|axis| choices.column_names.describe(axis.column)));
            let text = format!(
                "These skewed inputs are warped, much as by a logarithm: {}.",
                list(&names)
            );
            sentence(!names.is_empty(), &text)
        }
        Refinement::Trend => sentence(
            model.mean == Mean::Linear && choices.mean.is_none(),
            "There is a linear trend, which forecasts continue.",
        ),
        Refinement::HeldLengths => sentence(
            was_kept,
            "The length scales are held at typical values, as fitting them would only follow noise.",
        ),
        Refinement::SimilarLevels => sentence(
            was_kept,
            "Some levels of a categorical column behave alike, and share their data.",
        ),
        Refinement::Smoother => {
            sentence(was_kept, "The function is very smooth, so its kernel is the RBF.")
        }
        Refinement::Rotation => sentence(was_kept, "The two columns of numbers are rotated."),
        // The sentence on the shares covers these.
        Refinement::RoughTerm | Refinement::RepeatedValues => None,
    }
}

/// A sentence for each kernel with a place, on distances on its map.
fn distances(kernel: &dyn Kernel, x: &DMatrix<f64>, names: &ColumnNames) -> Vec<String> {
    let rough = |length: f64| Number(format!("{length:.2e}").parse().unwrap_or(length));
    let sentence = |Placed { kernel, place }| {
        let distance = distance_of(kernel)?;
        let [first, second] = place.columns.map(|j| names.describe(j));
        if let Some(Ellipse { along, across, degrees }) = distance.ellipse() {
            return Some(format!(
                "Features run at {degrees:.0}° from {first} towards {second}. The length scale is {} \
                 in that direction and {} across it.",
                rough(along),
                rough(across)
            ));
        }
        let [polar, equatorial] = distance.chart?.columns.map(|j| {
            distance.coordinates.iter().find(|it| it.coordinate.column == j).map(|it| it.length)
        });
        let (polar, equatorial) = (polar?, equatorial?);
        let start =
            format!("Distances are on the sphere. The length scale is {} km", rough(equatorial));
        let latitude = median(column(x, place.columns[0]).iter().map(|it| it.abs()).collect());
        let (sin, cos) = latitude.to_radians().sin_cos();
        let northward = rough(1.0 / (cos / polar).hypot(sin / equatorial));
        Some(match polar == equatorial {
            true => format!("{start}."),
            false => format!(
                "{start} from east to west, and at {latitude:.0}° from the equator it is {northward} km from north to south."
            ),
        })
    };
    placed(kernel).into_iter().filter_map(sentence).collect()
}
