//! The posterior along a slice, whole and term by term.

use super::figure::{Axis, Figure, MID_BLUE, PALE_BLUE, Panel};
use super::slice::Sweep;
use super::{LEVEL, Slice, Svg};
use crate::{Likelihood, Mean, Prediction, Result, Term};

/// About one for each pixel.
const QUERIES: usize = 750;

/// The mean, the 95% bands of the function and of a new observation, and the data.
///
/// Pass a model, or a [`Slice`] of it. Of more than 1,000 rows, 1,000 are shown.
///
/// # Errors
/// If the slice does not suit the model, or the model cannot predict along it.
pub fn fit<'a>(slice: impl Into<Slice<'a>>) -> Result<Svg> {
    let slice = slice.into();
    let Sweep { course, queries } = slice.sweep(QUERIES)?;
    let prediction = slice.gp.predict(&queries)?.target(slice.target)?;
    let mut marks = Vec::new();
    // Noise that is known only for the rows of the data is not known along the slice.
    // Nor does a band from 0 to 1 say anything of a single trial.
    let is_one_trial =
        slice.gp.likelihood() == Likelihood::Bernoulli && slice.gp.choices.exposure.is_none();
    if !is_one_trial && prediction.observation_variance() != prediction.latent_variance() {
        let label = match slice.gp.first().data().noise {
            Some(_) => "95% with noise, less the known part",
            None => "95% of observations",
        };
        marks.push(course.band(PALE_BLUE, &prediction.observation_interval(LEVEL)?).labeled(label));
    }
    marks.extend([
        course.band(MID_BLUE, &prediction.latent_interval(LEVEL)?).labeled("95% for the function"),
        course.mean(prediction.mean()).labeled("mean"),
    ]);
    marks.extend(slice.data(&course));
    let panel = Panel::new(slice.x_axis(&course), Axis::new("y"), marks);
    Svg::new(Figure::new("Gaussian process fit", vec![panel]))
}

/// A panel for each term of the kernel's sum, with its mean and its 95% band.
///
/// The mean function comes first, unless it is [`Mean::Zero`]. The band of a noise term shows the
/// size of the noise. [`Svg::captions`] gives the terms names of your own.
///
/// # Errors
/// As for [`fit`].
pub fn terms<'a>(slice: impl Into<Slice<'a>>) -> Result<Svg> {
    let slice = slice.into();
    let Sweep { course, queries } = slice.sweep(QUERIES)?;
    let parts = slice.gp.target(slice.target)?.predict_terms(&queries)?;
    let panel = |caption: String, prediction: &Prediction| -> Result<Panel> {
        let band = course.band(PALE_BLUE, &prediction.observation_interval(LEVEL)?);
        let marks = vec![band, course.mean(prediction.mean())];
        let x = Axis { label: String::new(), ..slice.x_axis(&course) };
        Ok(Panel { caption, height: 120.0, ..Panel::new(x, Axis::default(), marks) })
    };
    let mut panels = Vec::new();
    if slice.gp.mean() != Mean::Zero {
        panels.push(panel("Mean function".to_owned(), &parts.mean_function)?);
    }
    for term in &parts.terms {
        panels.push(panel(caption(term), &term.prediction)?);
    }
    if let Some(lowest) = panels.last_mut() {
        lowest.x = slice.x_axis(&course);
    }
    Svg::new(Figure::new("Terms of the model, with 95% bands", panels))
}

/// A term of a series has a name. Any other is known by its kernel.
fn caption(term: &Term) -> String {
    if term.name == term.kernel.name() { term.kernel.to_string() } else { term.name.clone() }
}
