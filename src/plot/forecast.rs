//! The end of a series, and what the model expects after it.

use nalgebra::DMatrix;

use super::axis::{Scale, Span};
use super::figure::{Axis, BLUE, Figure, INK, MID_BLUE, Mark, ORANGE, PALE_BLUE, Panel, Point};
use super::figure::{Shape, points};
use super::slice::chosen_span;
use super::{LEVEL, Slice, Svg, cannot_draw};
use crate::Result;
use crate::data::{column, point};
use crate::kernel::Trend;
use crate::numerics::statistics::{distinct_in_order, median_gap, spread_subset};

/// The history that is shown, in horizons.
const HISTORY: f64 = 3.0;
/// About one for each pixel.
const MOST_POINTS: usize = 1500;
const INNER_LEVEL: f64 = 0.8;

/// The last values of a series, and their forecast for a `horizon` in the units of time: the median,
/// and the bands that hold 80% and 95% of new observations.
///
/// The series is that of the latest row, whose other columns are held. [`Slice::through`] picks another
/// series or other values, and [`Slice::held_out`] adds what really happened.
///
/// # Errors
/// Unless `horizon` is positive, or as for [`fit`](super::fit).
pub fn forecast<'a>(slice: impl Into<Slice<'a>>, horizon: f64) -> Result<Svg> {
    let slice = slice.into();
    let (gp, time) = (slice.gp, slice.column);
    // It checks the slice.
    slice.grid(2)?;
    if !(horizon > 0.0 && horizon.is_finite()) {
        return Err(cannot_draw(format!(
            "the horizon is {horizon}, but must be positive and finite"
        )));
    }
    let mut latest = point(gp.x(), gp.x().column(time).imax());
    latest.truncate(latest.len() - gp.encoding.indicated.len());
    let held = gp.encoding.completed(slice.through.as_ref().unwrap_or(&latest));
    let mut series = gp.first().series_columns();
    // Without a trend, a label may be a holiday's. Labels name series only if rows share their times.
    if !Trend::is_in(gp.kernel()) {
        let times_repeat = distinct_in_order(column(gp.x(), time)).len() < gp.x().nrows();
        series.retain(|&j| {
            (times_repeat && j < latest.len()) || gp.mean().output_column() == Some(j)
        });
    }
    let line = |x: &DMatrix<f64>, y: &DMatrix<f64>, span: Span| {
        let is_shown = |&row: &usize| {
            span.contains(x[(row, time)]) && series.iter().all(|&j| x[(row, j)] == held[j])
        };
        let mut rows = Vec::from_iter((0..x.nrows()).filter(is_shown));
        rows.sort_by(|&a, &b| x[(a, time)].total_cmp(&x[(b, time)]));
        let at = |row| Point { x: x[(row, time)], y: y[(row, slice.target)] };
        Vec::from_iter(spread_subset(&rows, MOST_POINTS).into_iter().map(at))
    };

    let whole = Span::of(column(gp.x(), time).iter().copied());
    let span =
        chosen_span(&((whole.high - HISTORY * horizon).max(whole.low)..=whole.high + horizon))?;
    // Between its steps, a series has no values to forecast.
    let steps = median_gap(column(gp.x(), time)).map_or(0.0, |step| (horizon / step).round());
    let count =
        if (2.0..=MOST_POINTS as f64).contains(&steps) { steps as usize } else { MOST_POINTS };
    let times = Vec::from_iter((1..=count).map(|i| whole.high + horizon * i as f64 / count as f64));
    let queries =
        DMatrix::from_fn(count, held.len(), |i, j| if j == time { times[i] } else { held[j] });
    let prediction = gp.predict(&queries)?.target(slice.target)?;

    let curve = Shape::Line { width: 1.5 };
    let mut marks = vec![
        Mark::band(PALE_BLUE, &times, &prediction.observation_interval(LEVEL)?).labeled("95%"),
        Mark::band(MID_BLUE, &times, &prediction.observation_interval(INNER_LEVEL)?).labeled("80%"),
        Mark::new(curve, BLUE, points(&times, &prediction.median())).labeled("forecast"),
        Mark::new(curve, INK, line(gp.x(), gp.y(), span)).labeled("data"),
    ];
    for rows in slice.held_out.iter().flatten() {
        let dots = line(&rows.x, &rows.y, span);
        marks.push(Mark::new(Shape::Dots { radius: 2.0 }, ORANGE, dots).labeled("held out"));
    }
    let name = gp.column_names().get(time).map_or("time", String::as_str);
    let panel =
        Panel::new(Axis::new(name).scaled(Scale::of(gp, time)).over(span), Axis::new("y"), marks);
    Svg::new(Figure::new("Forecast", vec![panel]))
}
