//! The mean and the deviation over a map.

use nalgebra::{DMatrix, DVector};
use plotters::style::{Color, RGBColor, WHITE};

use super::axis::{Scale, Span, Tick};
use super::contour::region_below;
use super::figure::{Axis, Figure, INK, Key, Mark, Panel, Point, Shape};
use super::slice::Sample;
use super::svg::require_drawable;
use super::{Slice, Svg, cannot_draw};
use crate::data::column;
use crate::kernel::places::placed;
use crate::numerics::statistics::distinct_in_order;
use crate::{GaussianProcessRegressor, Result};

/// The predictions in all.
const NODES: f64 = 6400.0;
/// The longer side of a map in pixels, and what the axes and margins take beside it.
const WIDTH: f64 = 700.0;
const HEIGHT: f64 = 440.0;
const BESIDE: f64 = 110.0;
/// A narrow strip is widened until its sides have this ratio.
const LARGEST_RATIO: f64 = 4.0;
const MOST_SHADES: f64 = 12.0;

/// From low to high. Each gets lighter or darker throughout, so it needs no colour vision.
const OF_MEAN: [[u8; 3]; 4] =
    [[0xfb, 0xf8, 0xcf], [0x9f, 0xd8, 0xb4], [0x35, 0x9c, 0xc2], [0x1f, 0x35, 0x85]];
const OF_DEVIATION: [[u8; 3]; 4] =
    [[0xff, 0xf6, 0xe8], [0xfb, 0xc9, 0x8e], [0xe8, 0x7e, 0x3a], [0x8f, 0x2f, 0x10]];

/// The part of the map that is shown. Each pair holds what runs across, and then what runs up.
struct View {
    columns: [usize; 2],
    spans: [Span; 2],
    /// How much shorter a unit is across than up.
    shrinkage: f64,
    is_on_sphere: bool,
}

/// Two maps in true proportions, with the stations: the mean, and the standard deviation of the function.
///
/// They show the columns of the model's place, or else its first two columns of numbers. Any others are held
/// as a [`Slice`] holds them, and [`Slice::through`] picks a time or other values. On the sphere the
/// proportions are true at the middle latitude, and a region that crosses the date line stays in one piece.
///
/// # Errors
/// If the model has fewer than two columns of numbers, or as for [`fit`](super::fit).
pub fn map<'a>(slice: impl Into<Slice<'a>>) -> Result<Svg> {
    let slice = slice.into();
    let (gp, held) = (slice.gp, slice.held()?);
    let view = View::of(gp)?;
    let ratio = view.ratio();
    let [across, up] = [ratio, 1.0 / ratio].map(|it| ((NODES * it).sqrt() as usize).clamp(2, 200));
    let place = |node: Point| Point {
        x: view.spans[0].at(node.x / (across - 1) as f64),
        y: view.spans[1].at(node.y / (up - 1) as f64),
    };
    // Local features know only the range of longitudes that the data have.
    let middle = Span::of(column(gp.x(), view.columns[0]).iter().copied()).at(0.5);
    let queries = DMatrix::from_fn(across * up, held.len(), |i, j| {
        let Point { x, y } = place(Point { x: (i % across) as f64, y: (i / across) as f64 });
        match view.columns.iter().position(|&it| it == j) {
            Some(0) if view.is_on_sphere => middle + (x - middle + 180.0).rem_euclid(360.0) - 180.0,
            Some(0) => x,
            Some(_) if view.is_on_sphere => y.clamp(-90.0, 90.0),
            Some(_) => y,
            None => held[j],
        }
    });
    let prediction = gp.predict(&queries)?.target(slice.target)?;
    // Wide maps lie one above the other.
    let columns = if ratio > 1.25 { 1 } else { 2 };
    let width = (WIDTH / columns as f64).min(HEIGHT * ratio);
    let stations = view.stations(gp.x());
    let panel = |caption: &str, values: &DVector<f64>, colors: &[[u8; 3]; 4]| {
        values.iter().copied().try_for_each(require_drawable)?;
        let (key, grid) =
            (key(values, colors), DMatrix::from_column_slice(across, up, values.as_slice()));
        let limits = key.ticks.iter().map(|tick| tick.at).chain([f64::INFINITY]);
        let shades =
            Vec::from_iter(limits.zip(&key.shades)).into_iter().rev().map(|(limit, &shade)| {
                Mark::new(
                    Shape::Area,
                    shade,
                    region_below(&grid, limit).into_iter().map(place).collect(),
                )
            });
        let [x, y] = [0, 1].map(|side| Axis::new(view.name(gp, side)).over(view.spans[side]));
        let marks = shades.chain(stations.clone()).collect();
        Ok(Panel {
            caption: caption.to_owned(),
            height: width / ratio,
            width: Some(width),
            key: Some(key),
            ..Panel::new(x, y, marks)
        })
    };
    let panels = vec![
        panel("Mean", prediction.mean(), &OF_MEAN)?,
        panel("Standard deviation of the function", &prediction.latent_std(), &OF_DEVIATION)?,
    ];
    let title = format!("Map, with the {}", Sample::of(gp.x().nrows()).label("stations"));
    let width = columns as f64 * (width.max(240.0) + BESIDE) + 20.0;
    Svg::new(Figure { columns, width, ..Figure::new(&title, panels) })
}

/// Shades between round values.
fn key(values: &DVector<f64>, colors: &[[u8; 3]; 4]) -> Key {
    let ticks: Vec<Tick> = Span::of(values.iter().copied()).ticks(Scale::Linear, MOST_SHADES);
    let shade = |i: usize| {
        let along = 3.0 * i as f64 / ticks.len().max(1) as f64;
        let stop = (along as usize).min(2);
        let [red, green, blue] = [0, 1, 2].map(|k| {
            let [from, to] = [stop, stop + 1].map(|stop| f64::from(colors[stop][k]));
            (from + (along - stop as f64) * (to - from)).round() as u8
        });
        RGBColor(red, green, blue)
    };
    Key { shades: (0..=ticks.len()).map(shade).collect(), ticks }
}

impl View {
    fn of(gp: &GaussianProcessRegressor) -> Result<Self> {
        let place = placed(gp.kernel()).into_iter().next().map(|it| it.place);
        let place = place.or(gp.choices.location.as_ref().map(|it| it.place()));
        let is_on_sphere = place.as_ref().is_some_and(|it| it.is_on_sphere());
        let labels = gp.first().model.label_columns(gp.x().ncols());
        let mut numbers = (0..gp.x().ncols()).filter(|j| !labels.contains(j));
        let [first, second] = (place.map(|it| it.columns))
            .or_else(|| Some([numbers.next()?, numbers.next()?]))
            .ok_or_else(|| cannot_draw("a map needs two columns of numbers"))?;
        let columns = if is_on_sphere { [second, first] } else { [first, second] };
        let [x, y] = columns.map(|j| column(gp.x(), j));
        x.iter().chain(y).copied().try_for_each(require_drawable)?;
        let across = if is_on_sphere { shortest_arc(x) } else { Span::of(x.iter().copied()) };
        let up = Span::of(y.iter().copied());
        let shrinkage = if is_on_sphere { up.at(0.5).to_radians().cos().max(0.01) } else { 1.0 };
        let longer = up.width().max(shrinkage * across.width());
        let margin = |side: f64| (0.03 * longer).max(0.5 * (longer / LARGEST_RATIO - side));
        let mut spans = [
            across.widened(margin(shrinkage * across.width()) / shrinkage),
            up.widened(margin(up.width())),
        ];
        if is_on_sphere {
            spans[0] = spans[0].widened((180.0 - 0.5 * spans[0].width()).min(0.0));
            spans[1] = Span { low: spans[1].low.max(-90.0), high: spans[1].high.min(90.0) };
        }
        Ok(Self { columns, spans, shrinkage, is_on_sphere })
    }

    /// Its width over its height.
    fn ratio(&self) -> f64 {
        self.shrinkage * self.spans[0].width() / self.spans[1].width()
    }

    fn name(&self, gp: &GaussianProcessRegressor, side: usize) -> String {
        match self.is_on_sphere && gp.column_names().is_empty() {
            true => ["longitude", "latitude"][side].to_owned(),
            false => gp.choices.column_names.describe(self.columns[side]),
        }
    }

    /// Dark dots with light rims, which show on any shade.
    fn stations(&self, x: &DMatrix<f64>) -> [Mark; 2] {
        let (rows, west) = (Sample::of(x.nrows()).rows, self.spans[0].low);
        let at = |&row: &usize| {
            let [x, y] = self.columns.map(|j| x[(row, j)]);
            Point { x: if self.is_on_sphere { west + (x - west).rem_euclid(360.0) } else { x }, y }
        };
        let radius = if rows.len() > 200 { 1.1 } else { 2.0 };
        [(WHITE.mix(0.7), radius + 0.7), (INK.mix(1.0), radius)].map(|(color, radius)| {
            Mark::new(Shape::Dots { radius }, color, rows.iter().map(at).collect())
        })
    }
}

/// The longitudes from the end of the widest gap round to its start. They may run past 180°.
fn shortest_arc(longitudes: &[f64]) -> Span {
    let wrapped = longitudes.iter().map(|it| (it + 180.0).rem_euclid(360.0) - 180.0);
    let sorted = distinct_in_order(&Vec::from_iter(wrapped));
    let whole = [sorted[0], sorted[sorted.len() - 1]];
    // Data that nearly circle the Earth keep the usual cut.
    let arcs =
        sorted.windows(2).filter(|gap| gap[1] - gap[0] > 20.0).map(|gap| [gap[1], gap[0] + 360.0]);
    Span::of(
        arcs.fold(whole, |best, arc| if arc[1] - arc[0] < best[1] - best[0] { arc } else { best }),
    )
}
