//! Predictions against what was observed.

use plotters::style::Color;

use super::axis::Span;
use super::figure::{Axis, BLUE, Figure, INK, Mark, ORANGE, Panel, Point, Shape};
use super::slice::Sample;
use super::{LEVEL, Svg};
use crate::data::matrix;
use crate::text::Number;
use crate::{AsRows, Prediction, Result};

/// Each predicted mean against its observed value, with the 95% interval of an observation.
///
/// Intervals that miss stand out in colour. Pass predictions of rows that the model has not seen,
/// such as those of [`leave_one_out`](crate::GaussianProcessRegressor::leave_one_out). Of more than
/// 1,000 rows, 1,000 are shown; the figures in the caption cover all but
/// [codes](crate::Scores::codes).
///
/// # Errors
/// As for [`Prediction::score`].
pub fn predicted_against_observed(
    prediction: &Prediction,
    observed: &(impl AsRows + ?Sized),
) -> Result<Svg> {
    let scores = prediction.score(observed)?;
    let observed = matrix("y", observed)?;
    let interval = prediction.observation_interval(LEVEL)?;
    let ends = |row: usize| [interval.lower[row], interval.upper[row]];
    let sample = Sample::of(observed.len());
    let (hits, misses): (Vec<usize>, Vec<usize>) = (sample.rows.iter())
        .partition(|&&row| (interval.lower[row]..=interval.upper[row]).contains(&observed[row]));

    let values = sample.rows.iter().flat_map(|&row| ends(row).into_iter().chain([observed[row]]));
    let span = Span::of(values);
    let span = span.widened(0.02 * span.width());
    let diagonal = [span.low, span.high].map(|end| Point { x: end, y: end });
    let thin = Shape::Segments { width: 1.0 };
    let mut marks = vec![Mark::new(thin, INK.mix(0.6), diagonal.to_vec())];
    for (rows, color, name) in
        [(hits, BLUE, "within its 95% interval"), (misses, ORANGE, "outside it")]
    {
        let at = |row: usize, y| Point { x: observed[row], y };
        let bars = rows.iter().flat_map(|&row| ends(row).map(|end| at(row, end)));
        let means = rows.iter().map(|&row| at(row, prediction.mean()[row]));
        marks.push(Mark::new(thin, color.mix(0.35), bars.collect()));
        marks.push(Mark::new(sample.dots(), color, means.collect()).labeled(name));
    }

    let coverage = 100.0 * scores.coverage(LEVEL)?;
    let caption = format!("RMSE {}, coverage {coverage:.1}%", Number(scores.rmse));
    let x = Axis::new(sample.label("observed")).over(span);
    let panel = Panel::new(x, Axis::new("predicted").over(span), marks);
    let panels = vec![Panel { caption, height: 500.0, ..panel }];
    Svg::new(Figure { width: 600.0, ..Figure::new("Predicted against observed", panels) })
}
