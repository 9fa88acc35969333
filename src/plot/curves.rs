//! Curves along a slice: the posterior whole and term by term, and draws from it or from a prior.

use std::ops::RangeInclusive;

use super::figure::{Axis, Figure, MID_BLUE, Mark, PALE_BLUE, Panel, series_color};
use super::positions::Positions;
use super::slice::{Grid, chosen_span};
use super::{LEVEL, Slice, Svg, cannot_draw, is_one_trial};
use crate::kernel::Kernel;
use crate::{JointPrediction, Mean, Prediction, Result, Term};

/// About one for each pixel.
const QUERIES: usize = 750;
/// The points of a curve across the whole picture.
const QUERIES_OF_DRAWS: usize = 360;
const MOST_DRAWS: usize = 1000;

/// The mean, the 95% bands of the function and of a new observation, and the data.
///
/// Pass a model, or a [`Slice`] of it. Of more than 1,000 rows, 1,000 are shown.
///
/// # Errors
/// If the slice does not suit the model, or the model cannot predict along it.
pub fn fit<'a>(slice: impl Into<Slice<'a>>) -> Result<Svg> {
    let slice = slice.into();
    let Grid { along, queries } = slice.grid(QUERIES)?;
    let prediction = slice.gp.predict(&queries)?.target(slice.target)?;
    let mut marks = Vec::new();
    // Noise that is known only for the rows of the data is not known along the slice.
    // Nor does a band from 0 to 1 say anything of a single trial.
    if !is_one_trial(slice.gp) && prediction.observation_variance() != prediction.latent_variance()
    {
        let label = match slice.gp.first().data().noise {
            Some(_) => "95% with noise, less the known part",
            None => "95% of observations",
        };
        marks.push(along.band(PALE_BLUE, &prediction.observation_interval(LEVEL)?).labeled(label));
    }
    marks.extend([
        along.band(MID_BLUE, &prediction.latent_interval(LEVEL)?).labeled("95% for the function"),
        along.mean(prediction.mean()).labeled("mean"),
    ]);
    marks.extend(slice.data(&along));
    let panel = Panel::new(slice.x_axis(&along), Axis::new("y"), marks);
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
    let Grid { along, queries } = slice.grid(QUERIES)?;
    let parts = slice.gp.target(slice.target)?.predict_terms(&queries)?;
    let panel = |caption: String, prediction: &Prediction| -> Result<Panel> {
        let band = along.band(PALE_BLUE, &prediction.observation_interval(LEVEL)?);
        let marks = vec![band, along.mean(prediction.mean())];
        let x = Axis { label: String::new(), ..slice.x_axis(&along) };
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
        lowest.x = slice.x_axis(&along);
    }
    Svg::new(Figure::new("Terms of the model, with 95% bands", panels))
}

/// A term of a series has a name. Any other is known by its kernel.
fn caption(term: &Term) -> String {
    if term.name == term.kernel.name() { term.kernel.to_string() } else { term.name.clone() }
}

/// `count` draws of the function from the posterior, over its 95% band, with the data.
///
/// Pass a model, or a [`Slice`] of it. The same seed gives the same picture.
///
/// # Errors
/// Unless `count` is from 1 to 1,000, or as for [`fit`](super::fit).
pub fn posterior_draws<'a>(slice: impl Into<Slice<'a>>, count: usize, seed: u64) -> Result<Svg> {
    let slice = slice.into();
    let Grid { along, queries } = slice.grid(QUERIES_OF_DRAWS)?;
    let band = slice.gp.predict(&queries)?.target(slice.target)?.latent_interval(LEVEL)?;
    let joint = slice.gp.predict_joint(&queries)?.target(slice.target)?;
    let mut marks = vec![along.band(PALE_BLUE, &band).labeled("95% for the function")];
    marks.extend(curves(&along, &joint, count, seed)?);
    marks.extend(slice.data(&along));
    let panel = Panel::new(slice.x_axis(&along), Axis::new("y"), marks);
    Svg::new(Figure::new("Draws from the posterior", vec![panel]))
}

/// A panel for each kernel, with `count` draws from its prior over one column, without noise.
///
/// ```
/// use gaussian_process::kernel::Matern;
/// use gaussian_process::plot;
///
/// let kernels = [0.5, 1.5, 2.5].map(|nu| Matern::new(nu, 1.0));
/// let svg = plot::prior_draws(kernels, 0.0..=10.0, 3, 0)?.captions(["rough", "finer", "smooth"]);
/// assert!(svg.as_str().contains("rough"));
/// # Ok::<(), gaussian_process::Error>(())
/// ```
///
/// # Errors
/// If there is no kernel, or one is invalid or needs several columns; if the range is empty or not
/// finite; or unless `count` is from 1 to 1,000.
pub fn prior_draws(
    kernels: impl IntoIterator<Item: Into<Box<dyn Kernel>>>,
    range: RangeInclusive<f64>,
    count: usize,
    seed: u64,
) -> Result<Svg> {
    let kernels: Vec<Box<dyn Kernel>> = kernels.into_iter().map(Into::into).collect();
    if kernels.is_empty() {
        return Err(cannot_draw("there is no kernel to draw from"));
    }
    let span = chosen_span(&range)?;
    let columns = kernels.len().isqrt().min(3);
    let along = Positions::of_numbers(span, span.grid(QUERIES_OF_DRAWS / columns));
    let panel = |kernel: &dyn Kernel| {
        let marks = curves(&along, &JointPrediction::prior(kernel, &along.x)?, count, seed)?;
        let panel = Panel::new(Axis::default().over(span), Axis::default(), marks);
        let height = if kernels.len() == 1 { panel.height } else { 130.0 };
        Ok(Panel { caption: kernel.to_string(), height, ..panel })
    };
    let panels = kernels.iter().map(|kernel| panel(&**kernel)).collect::<Result<_>>()?;
    Svg::new(Figure { columns, ..Figure::new("Draws from the prior", panels) })
}

fn curves(
    along: &Positions,
    joint: &JointPrediction,
    count: usize,
    seed: u64,
) -> Result<Vec<Mark>> {
    if !(1..=MOST_DRAWS).contains(&count) {
        return Err(cannot_draw(format!("a picture holds 1 to {MOST_DRAWS} draws, not {count}")));
    }
    let draws = joint.draws(count, seed)?;
    let curve = |j| along.line(series_color(j), 1.3, draws.column(j));
    Ok((0..count).map(curve).collect())
}
