//! A search, step by step.

use plotters::style::RGBColor;

use super::axis::Scale;
use super::figure::{Axis, Figure, INK, Mark, Panel, Point, Shape, series_color};
use super::{Svg, cannot_draw};
use crate::{Result, Step, Trajectory};

/// With more steps, a dot for each would blur into the line.
const MOST_DOTTED_STEPS: usize = 60;

/// The free hyperparameters against the iteration on a logarithmic axis, above the log marginal
/// likelihood. Iteration 0 is the start.
///
/// # Errors
/// If the trajectory is empty, as that of a model without a search is.
pub fn trajectory(trajectory: &Trajectory) -> Result<Svg> {
    let steps = trajectory.steps().filter(|step| step.log_marginal_likelihood().is_finite());
    if steps.clone().next().is_none() {
        return Err(cannot_draw("the trajectory is empty; only a search leaves one"));
    }
    let path = |height: &dyn Fn(&Step) -> f64| {
        steps.clone().map(|step| Point { x: step.iteration() as f64, y: height(step) }).collect()
    };
    let curves = trajectory.names().iter().enumerate().flat_map(|(i, name)| {
        dotted_line(series_color(i), path(&|step| step.values()[i].log10()), Some(name))
    });
    let values = Panel::new(
        Axis::default().scaled(Scale::Count),
        Axis::new("hyperparameter").scaled(Scale::Logarithmic),
        curves.collect(),
    );
    let likelihood = Panel::new(
        Axis::new("iteration").scaled(Scale::Count),
        Axis::new("log marginal likelihood"),
        dotted_line(INK, path(&Step::log_marginal_likelihood), None),
    );
    let panels = [Panel { height: 260.0, ..values }, Panel { height: 150.0, ..likelihood }];
    let panels = panels.into_iter().filter(|panel| !panel.marks.is_empty()).collect();
    Svg::new(Figure::new("The search for the hyperparameters", panels))
}

pub fn dotted_line(color: RGBColor, path: Vec<Point>, label: Option<&str>) -> Vec<Mark> {
    let line = Mark::new(Shape::Line { width: 1.8 }, color, path.clone());
    let mut marks = vec![Mark { label: label.map(str::to_owned), ..line }];
    if path.len() <= MOST_DOTTED_STEPS {
        marks.push(Mark::new(Shape::Dots { radius: 3.0 }, color, path));
    }
    marks
}
