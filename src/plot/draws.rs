//! Random functions from a posterior or a prior.

use std::ops::RangeInclusive;

use super::course::Course;
use super::figure::{Axis, Figure, Mark, PALE_BLUE, Panel, series_color};
use super::slice::{Sweep, chosen_span};
use super::{LEVEL, Slice, Svg, cannot_draw};
use crate::kernel::Kernel;
use crate::{JointPrediction, Result};

/// The points of a curve across the whole picture.
const QUERIES: usize = 360;
const MOST_DRAWS: usize = 1000;

/// `count` draws of the function from the posterior, over its 95% band, with the data.
///
/// Pass a model, or a [`Slice`] of it. The same seed gives the same picture.
///
/// # Errors
/// Unless `count` is from 1 to 1,000, or as for [`fit`](super::fit).
pub fn posterior_draws<'a>(slice: impl Into<Slice<'a>>, count: usize, seed: u64) -> Result<Svg> {
    let slice = slice.into();
    let Sweep { course, queries } = slice.sweep(QUERIES)?;
    let band = slice.gp.predict(&queries)?.target(slice.target)?.latent_interval(LEVEL)?;
    let joint = slice.gp.predict_joint(&queries)?.target(slice.target)?;
    let mut marks = vec![course.band(PALE_BLUE, &band).labeled("95% for the function")];
    marks.extend(curves(&course, &joint, count, seed)?);
    marks.extend(slice.data(&course));
    let panel = Panel::new(slice.x_axis(&course), Axis::new("y"), marks);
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
    let course = Course::of_numbers(span, span.grid(QUERIES / columns));
    let panel = |kernel: &dyn Kernel| {
        let marks = curves(&course, &JointPrediction::prior(kernel, &course.x)?, count, seed)?;
        let panel = Panel::new(Axis::default().over(span), Axis::default(), marks);
        let height = if kernels.len() == 1 { panel.height } else { 130.0 };
        Ok(Panel { caption: kernel.to_string(), height, ..panel })
    };
    let panels = kernels.iter().map(|kernel| panel(&**kernel)).collect::<Result<_>>()?;
    Svg::new(Figure { columns, ..Figure::new("Draws from the prior", panels) })
}

fn curves(course: &Course, joint: &JointPrediction, count: usize, seed: u64) -> Result<Vec<Mark>> {
    if !(1..=MOST_DRAWS).contains(&count) {
        return Err(cannot_draw(format!("a picture holds 1 to {MOST_DRAWS} draws, not {count}")));
    }
    let draws = joint.draws(count, seed)?;
    let curve = |j| course.line(series_color(j), 1.3, draws.column(j));
    Ok((0..count).map(curve).collect())
}
