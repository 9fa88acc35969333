//! The average effect of each input that matters.

use nalgebra::DVector;
use plotters::style::Color;

use super::axis::{Scale, Span};
use super::figure::{Axis, Figure, INK, MID_BLUE, Mark, Panel, Point, Shape};
use super::positions::Positions;
use super::{LEVEL, Svg, is_one_trial};
use crate::numerics::statistics::spread_subset;
use crate::{Effect, GaussianProcessRegressor, Result};

/// An input matters if it has this share of the greatest importance.
const LEAST_SHARE: f64 = 0.05;
const MOST_PANELS: usize = 12;
const MOST_DOTS: usize = 400;
/// The share of the dots that may lie beyond either end of the y axis, so that they flatten no curve.
const OFF_AXIS: f64 = 0.01;

/// A row of the data, and how far its y lies from what the other rows predict.
struct Residual {
    row: usize,
    error: f64,
}

/// A panel for each input that matters, the most important first, with its
/// [`effect`](GaussianProcessRegressor::effect), the 95% band and the partial residuals.
///
/// An input matters if it has a twentieth of the greatest [`importance`](GaussianProcessRegressor::importance),
/// and up to 12 are shown, on one y axis. A partial residual is the effect at a row's value plus that row's
/// leave-one-out error. Up to 400 rows get one, but no discounted or censored row, and no single yes or no.
///
/// # Errors
/// As for [`effect`](GaussianProcessRegressor::effect).
pub fn effects(gp: &GaussianProcessRegressor) -> Result<Svg> {
    let (ranked, residuals) = (gp.importance()?, residuals(gp));
    let shown =
        ranked.iter().take(MOST_PANELS).enumerate().take_while(|(rank, it)| {
            *rank == 0 || it.deviation > LEAST_SHARE * ranked[0].deviation
        });
    let mut panels: Vec<_> =
        shown.map(|(_, it)| panel(gp, it.column, &residuals)).collect::<Result<_>>()?;
    let columns = if panels.len() == 4 { 2 } else { panels.len().min(3) };
    let span = common_span(&panels);
    for (i, panel) in panels.iter_mut().enumerate() {
        panel.marks.iter_mut().for_each(|mark| mark.points.retain(|it| span.contains(it.y)));
        panel.y = Axis::new(if i % columns == 0 { "y" } else { "" }).over(span);
        panel.height = [360.0, 240.0, 180.0][columns - 1];
    }
    let dots = if residuals.is_empty() { "" } else { " and partial residuals" };
    let title = format!("Average effect of each input, with 95% bands{dots}");
    Svg::new(Figure { columns, ..Figure::new(&title, panels) })
}

fn residuals(gp: &GaussianProcessRegressor) -> Vec<Residual> {
    let data = gp.first().data();

    let mut rows = data.rows_except(gp.outliers());
    rows.retain(|&row| !is_one_trial(gp) && data.limits(row).is_exact());
    let rows = spread_subset(&rows, MOST_DOTS);
    if rows.len() < 2 {
        return Vec::new();
    }
    // A rough term follows the rows that it has seen, so their own errors would hide the scatter.
    let Ok(held_out) = gp.leave_one_out() else { return Vec::new() };
    let residual = |row: usize| Residual { row, error: gp.y()[(row, 0)] - held_out.mean()[row] };
    rows.into_iter().map(residual).collect()
}

fn panel(gp: &GaussianProcessRegressor, column: usize, residuals: &[Residual]) -> Result<Panel> {
    let effect = gp.effect(column)?;
    let (values, means) = (effect.values().to_vec(), effect.mean());
    let along = match effect.is_categorical() || values.len() == 1 {
        true => Positions::of_levels(values, |level| gp.value_name(column, level)),
        false => {
            let span = Span::of(values.iter().copied());
            Positions::of_numbers(span.widened(0.02 * span.width()), values)
        }
    };
    let dots = residuals.iter().filter_map(|&Residual { row, error }| {
        let value = gp.x()[(row, column)];
        Some(Point { x: along.position(value, row)?, y: at(&effect, &means, value) + error })
    });
    let marks = vec![
        along.band(MID_BLUE, &effect.latent_interval(LEVEL)?),
        Mark::new(Shape::Dots { radius: 1.4 }, INK.mix(0.3), dots.collect()),
        along.mean(&means),
    ];
    let x = along.axis(gp.choices.column_names.describe(column)).scaled(Scale::of(gp, column));
    Ok(Panel::new(x, Axis::default(), marks))
}

/// The effect at any value within its range, along straight lines.
fn at(effect: &Effect, means: &DVector<f64>, value: f64) -> f64 {
    let values = effect.values();
    match values.partition_point(|&known| known < value).min(values.len() - 1) {
        0 => means[0],
        i => {
            let share = (value - values[i - 1]) / (values[i] - values[i - 1]);
            means[i - 1] + share * (means[i] - means[i - 1])
        }
    }
}

/// It holds every band, and all but the farthest dots.
fn common_span(panels: &[Panel]) -> Span {
    let heights = |of_dots: bool| {
        let marks = panels.iter().flat_map(|panel| &panel.marks);
        let marks = marks.filter(move |mark| matches!(mark.shape, Shape::Dots { .. }) == of_dots);
        marks.flat_map(|mark| &mark.points).map(|point| point.y)
    };
    let mut dots = Vec::from_iter(heights(true));
    dots.sort_unstable_by(f64::total_cmp);
    let beyond = (OFF_AXIS * dots.len() as f64) as usize;
    let span = Span::of(heights(false).chain(dots[beyond..dots.len() - beyond].iter().copied()));
    span.widened(0.04 * span.width())
}
