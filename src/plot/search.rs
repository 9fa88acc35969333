//! A search step by step, and the likelihood around its path.

use std::f64::consts::LN_10;

use nalgebra::DMatrix;
use plotters::style::{RGBColor, WHITE};

use super::axis::{Scale, Span};
use super::contour::region_below;
use super::figure::{Axis, Figure, INK, Mark, ORANGE, Panel, Point, Shape, series_color};
use super::{Svg, cannot_draw};
use crate::kernel::Kernel;
use crate::text::Number;
use crate::{GaussianProcessRegressor, Result, Step, Trajectory};

/// With more steps, a dot for each would blur into the line.
const MOST_DOTTED_STEPS: usize = 60;
/// The evaluations along each axis.
const NODES: usize = 40;
/// The decades to show around the path.
const SURROUNDINGS: f64 = 0.5;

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

fn dotted_line(color: RGBColor, path: Vec<Point>, label: Option<&str>) -> Vec<Mark> {
    let line = Mark::new(Shape::Line { width: 1.8 }, color, path.clone());
    let mut marks = vec![Mark { label: label.map(str::to_owned), ..line }];
    if path.len() <= MOST_DOTTED_STEPS {
        marks.push(Mark::new(Shape::Dots { radius: 3.0 }, color, path));
    }
    marks
}

/// From the maximum down.
const SHADES: [RGBColor; 7] = [
    RGBColor(0x1c, 0x4f, 0x8f),
    RGBColor(0x35, 0x71, 0xb4),
    RGBColor(0x5c, 0x94, 0xcc),
    RGBColor(0x87, 0xb3, 0xde),
    RGBColor(0xad, 0xcc, 0xea),
    RGBColor(0xcd, 0xe0, 0xf3),
    RGBColor(0xe6, 0xef, 0xf9),
];

/// Contours of the log marginal likelihood over two free hyperparameters, with the search's path.
///
/// Name them as [`Trajectory::names`](crate::Trajectory::names) does, such as `"Rbf.length_scale"`.
/// Any others keep their fitted values, so the path is then a projection. Where the likelihood
/// cannot be computed, the picture is blank. It takes 1,600 evaluations of the likelihood.
///
/// # Errors
/// Unless the names are those of two different free hyperparameters.
pub fn likelihood_surface(gp: &GaussianProcessRegressor, x: &str, y: &str) -> Result<Svg> {
    let (across, up) = (position(gp.kernel(), x)?, position(gp.kernel(), y)?);
    if across == up {
        return Err(cannot_draw(format!("both axes are {x}; name two different hyperparameters")));
    }
    let mut theta = gp.kernel().theta();
    let fitted = Point { x: theta[across] / LN_10, y: theta[up] / LN_10 };
    // The kernel may have gained terms since its last run.
    let in_run = |name| gp.trajectory().names().iter().position(|known| known == name);
    let path = Vec::from_iter(gp.trajectory().steps().filter_map(|step| {
        Some(Point { x: step.values()[in_run(x)?].log10(), y: step.values()[in_run(y)?].log10() })
    }));
    let around = |coordinate: fn(&Point) -> f64| {
        Span::of(path.iter().chain([&fitted]).map(coordinate)).widened(SURROUNDINGS)
    };
    let (x_span, y_span) = (around(|point| point.x), around(|point| point.y));
    let place = |node: Point| Point {
        x: x_span.at(node.x / (NODES - 1) as f64),
        y: y_span.at(node.y / (NODES - 1) as f64),
    };

    let likelihoods = DMatrix::from_fn(NODES, NODES, |i, j| {
        let point = place(Point { x: i as f64, y: j as f64 });
        (theta[across], theta[up]) = (point.x * LN_10, point.y * LN_10);
        gp.log_marginal_likelihood_at(&theta).map_or(f64::NEG_INFINITY, |(value, _)| value)
    });
    let highest = likelihoods.max().max(gp.log_marginal_likelihood());
    let drops = likelihoods.map(|likelihood| highest - likelihood);
    // Near a maximum the drop is quadratic, so its root interpolates well.
    let roots = drops.map(f64::sqrt);
    let contours = levels(&drops).into_iter().zip(SHADES).rev().map(|(level, shade)| {
        let outline = region_below(&roots, level.sqrt()).into_iter().map(place);
        Mark::new(Shape::Area, shade, outline.collect()).labeled(format!("< {}", Number(level)))
    });

    let mut marks = Vec::from_iter(contours);
    if !path.is_empty() {
        marks.extend(dotted_line(ORANGE, path, Some("search")));
    }
    marks.push(Mark::new(Shape::Dots { radius: 5.5 }, WHITE, vec![fitted]));
    marks.push(Mark::new(Shape::Dots { radius: 3.5 }, INK, vec![fitted]).labeled("model"));
    let axis = |name, span| Axis::new(name).scaled(Scale::Logarithmic).over(span);
    let caption = format!("Shaded by its distance below the highest value, {}", Number(highest));
    let panel =
        Panel { caption, height: 460.0, ..Panel::new(axis(x, x_span), axis(y, y_span), marks) };
    Svg::new(Figure::new("Log marginal likelihood", vec![panel]))
}

/// The index in θ of the hyperparameter with this label.
fn position(kernel: &dyn Kernel, name: &str) -> Result<usize> {
    let names = kernel.theta_names();
    names.iter().position(|known| known == name).ok_or_else(|| {
        cannot_draw(format!("{name:?} is not among the free hyperparameters, which are {names:?}"))
    })
}

/// One of 1, 3, 10, 30, … for each shade, high enough to cover most of the picture.
fn levels(drops: &DMatrix<f64>) -> Vec<f64> {
    let mut finite = Vec::from_iter(drops.iter().copied().filter(|drop| drop.is_finite()));
    finite.sort_unstable_by(f64::total_cmp);
    let typical = finite.get(finite.len() * 3 / 4).map_or(1.0, |drop| drop.clamp(1.0, 1e300));
    let end = ((2.0 * typical.log10()).ceil() as usize + 1).max(SHADES.len());
    let level = |k: usize| [1.0, 3.0][k % 2] * 10f64.powi(k as i32 / 2);
    (end - SHADES.len()..end).map(level).collect()
}
