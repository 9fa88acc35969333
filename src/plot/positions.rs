//! The values of one input along the x axis: numbers, or levels side by side.

use plotters::style::RGBColor;

use super::axis::Span;
use super::figure::{Axis, BLUE, Mark, Point, Shape, points};
use crate::Interval;

/// Half the width of a level's bar, where levels are 1 apart.
const REACH: f64 = 0.3;

#[derive(Clone)]
pub struct Positions {
    pub span: Span,
    /// Where each value is drawn.
    pub x: Vec<f64>,
    /// In increasing order. It is empty for numbers.
    levels: Vec<f64>,
    names: Vec<String>,
}

impl Positions {
    pub fn of_numbers(span: Span, x: Vec<f64>) -> Self {
        Self { span, x, levels: Vec::new(), names: Vec::new() }
    }

    /// Levels are evenly spaced, whatever their numbers.
    pub fn of_levels(levels: Vec<f64>, name: impl Fn(f64) -> String) -> Self {
        let names = levels.iter().map(|&level| name(level)).collect();
        let span = Span { low: -0.5, high: levels.len() as f64 - 0.5 };
        Self { span, x: (0..levels.len()).map(|i| i as f64).collect(), levels, names }
    }

    pub fn values(&self) -> &[f64] {
        if self.levels.is_empty() { &self.x } else { &self.levels }
    }

    pub fn axis(&self, label: impl Into<String>) -> Axis {
        Axis { levels: self.names.clone(), ..Axis::new(label).over(self.span) }
    }

    /// Where a row with this value is drawn, if it is. Those of one level are spread across its bar.
    pub fn position(&self, value: f64, row: usize) -> Option<f64> {
        if self.levels.is_empty() {
            return self.span.contains(value).then_some(value);
        }
        let level =
            self.levels.binary_search_by(|level| (level + 0.0).total_cmp(&(value + 0.0))).ok()?;
        // The multiples of the golden ratio leave no large gaps.
        let share = (row as f64 * 0.618_033_988_749_895).fract();
        Some(level as f64 + 0.8 * REACH * (2.0 * share - 1.0))
    }

    pub fn band(&self, color: RGBColor, interval: &Interval) -> Mark {
        if self.levels.is_empty() {
            return Mark::band(color, &self.x, interval);
        }
        // The bars are one polygon, joined at its first corner by bridges without width.
        let first = Point { x: -REACH, y: interval.lower[0] };
        let bars = self.x.iter().enumerate().flat_map(|(i, x)| {
            let ([left, right], low, high) =
                ([x - REACH, x + REACH], interval.lower[i], interval.upper[i]);
            let corners = [(left, low), (right, low), (right, high), (left, high), (left, low)];
            corners.map(|(x, y)| Point { x, y }).into_iter().chain([first])
        });
        Mark::new(Shape::Area, color, bars.collect())
    }

    /// A curve through a value for each of its own, or a dash for each level.
    pub fn line<'a>(
        &self,
        color: RGBColor,
        width: f64,
        y: impl IntoIterator<Item = &'a f64>,
    ) -> Mark {
        let centres = points(&self.x, y);
        if self.levels.is_empty() {
            return Mark::new(Shape::Line { width }, color, centres);
        }
        let dash = |at: Point| [-REACH, REACH].map(|by| Point { x: at.x + by, ..at });
        Mark::new(Shape::Segments { width }, color, centres.into_iter().flat_map(dash).collect())
    }

    pub fn mean<'a>(&self, y: impl IntoIterator<Item = &'a f64>) -> Mark {
        self.line(BLUE, 1.5, y)
    }
}
