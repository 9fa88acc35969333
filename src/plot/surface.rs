//! The likelihood around the path of a search.

use std::f64::consts::LN_10;

use nalgebra::DMatrix;
use plotters::style::{RGBColor, WHITE};

use super::axis::{Scale, Span};
use super::contour::region_below;
use super::figure::{Axis, Figure, INK, Mark, ORANGE, Panel, Point, Shape};
use super::steps::dotted_line;
use super::{Svg, cannot_draw};
use crate::kernel::Kernel;
use crate::text::Number;
use crate::{GaussianProcessRegressor, Result};

/// The evaluations along each axis.
const NODES: usize = 40;

/// The decades to show around the path.
const SURROUNDINGS: f64 = 0.5;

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
    let path = Vec::from_iter(
        gp.trajectory()
            .steps()
            .map(|step| Point { x: step.values()[across].log10(), y: step.values()[up].log10() }),
    );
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

/// A rung of the ladder 1, 3, 10, 30, … for each shade, high enough to cover most of the picture.
fn levels(drops: &DMatrix<f64>) -> Vec<f64> {
    let mut finite = Vec::from_iter(drops.iter().copied().filter(|drop| drop.is_finite()));
    finite.sort_unstable_by(f64::total_cmp);
    let typical = finite.get(finite.len() * 3 / 4).map_or(1.0, |drop| drop.clamp(1.0, 1e300));
    let end = ((2.0 * typical.log10()).ceil() as usize + 1).max(SHADES.len());
    let rung = |k: usize| [1.0, 3.0][k % 2] * 10f64.powi(k as i32 / 2);
    (end - SHADES.len()..end).map(rung).collect()
}
