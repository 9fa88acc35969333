//! Where the parts of a figure go on the canvas, from the top down. Lengths are in pixels.

use plotters::style::{Color, RGBColor};

use super::axis::{Span, Tick};
use super::canvas::{Anchor, Canvas, Font, document};
use super::figure::{Figure, Key, Mark, Panel, Point, Shape};

const MARGIN: f64 = 20.0;
const LINE_HEIGHT: f64 = 20.0;
const TICK_GAP: f64 = 8.0;
const SWATCH: f64 = 18.0;
const GRID: RGBColor = RGBColor(0xe9, 0xec, 0xf0);
const FRAME: RGBColor = RGBColor(0xb4, 0xbb, 0xc4);

pub fn render(figure: &Figure) -> String {
    document(figure.width, |canvas| {
        // The same gutter everywhere keeps the panels aligned.
        let gutter = figure.panels.iter().map(gutter).fold(0.0, f64::max);
        let pitch = (figure.width - MARGIN) / figure.columns as f64;
        let mut top = 14.0;
        if !figure.title.is_empty() {
            let title = Font::TITLE.shorten(&figure.title, figure.width - MARGIN - gutter);
            canvas.text(&title, Font::TITLE, Anchor::Start, Point { x: MARGIN + gutter, y: 26.0 });
            top += 30.0;
        }
        for row in figure.panels.chunks(figure.columns) {
            let bottoms = row.iter().enumerate().map(|(column, panel)| {
                let edge = MARGIN + column as f64 * pitch;
                let room = Span { low: edge + gutter, high: edge + pitch - MARGIN };
                let top = draw_heading(canvas, panel, room, top);
                let top = panel.key.as_ref().map_or(top, |key| draw_key(canvas, key, room, top));
                let across =
                    Span { high: panel.width.map_or(room.high, |it| room.low + it), ..room };
                let frame = Frame { across, down: Span { low: top, high: top + panel.height } };
                frame.draw_panel(canvas, panel);
                frame.draw_labels(canvas, panel, edge)
            });
            top = bottoms.fold(top, f64::max) + 8.0;
        }
        top + 4.0
    })
}

/// The room that the y axis needs.
fn gutter(panel: &Panel) -> f64 {
    let label = if panel.y.label.is_empty() { 0.0 } else { LINE_HEIGHT + 2.0 };
    label + widest(&y_ticks(panel)) + TICK_GAP
}

fn widest(ticks: &[Tick]) -> f64 {
    ticks.iter().map(|tick| Font::SMALL.width(&tick.label)).fold(0.0, f64::max)
}

fn y_ticks(panel: &Panel) -> Vec<Tick> {
    panel.y_span().ticks(panel.y.scale, (panel.height / 40.0).max(5.0))
}

/// Long labels, such as timestamps, get fewer ticks.
fn x_ticks(panel: &Panel, room: f64) -> Vec<Tick> {
    if !panel.x.levels.is_empty() {
        let tick = |(i, level): (usize, &String)| Tick {
            at: i as f64,
            label: Font::SMALL.shorten(level, 0.5 * room),
        };
        let all = Vec::from_iter(panel.x.levels.iter().enumerate().map(tick));
        let stride = stride(&all, room / all.len() as f64);
        return all.into_iter().step_by(stride).collect();
    }
    let ticks = |most: f64| panel.x_span().ticks(panel.x.scale, most.min(12.0));
    ticks(room / (widest(&ticks(12.0)) + 24.0))
}

/// Of ticks that are `pitch` apart, one in this many has room for its label.
fn stride(ticks: &[Tick], pitch: f64) -> usize {
    (((widest(ticks) + TICK_GAP) / pitch).ceil() as usize).max(1)
}

/// Returns where it ends.
fn draw_key(canvas: &mut Canvas<'_>, Key { shades, ticks }: &Key, across: Span, top: f64) -> f64 {
    let pitch = across.width().min(420.0) / shades.len() as f64;
    let edge = |i: usize, y| Point { x: across.low + i as f64 * pitch, y };
    for (i, shade) in shades.iter().enumerate() {
        canvas.shape(
            Shape::Line { width: 10.0 },
            shade.to_rgba(),
            &[i, i + 1].map(|i| edge(i, top + 5.0)),
        );
    }
    for (i, tick) in ticks.iter().enumerate().step_by(stride(ticks, pitch)) {
        canvas.text(&tick.label, Font::SMALL, Anchor::Middle, edge(i + 1, top + 20.0));
    }
    top + 34.0
}

/// Draws the caption and the legend, and returns where they end.
fn draw_heading(canvas: &mut Canvas<'_>, panel: &Panel, across: Span, mut top: f64) -> f64 {
    if !panel.caption.is_empty() {
        let caption = Font::LABEL.shorten(&panel.caption, across.width());
        canvas.text(&caption, Font::LABEL, Anchor::Start, Point { x: across.low, y: top + 10.0 });
        top += LINE_HEIGHT;
    }
    let mut x = f64::INFINITY;
    for mark in &panel.marks {
        let Some(label) = &mark.label else { continue };
        let label = Font::SMALL.shorten(label, across.width() - SWATCH);
        let width = SWATCH + 6.0 + Font::SMALL.width(&label);
        if x + width > across.high {
            (x, top) = (across.low, top + LINE_HEIGHT);
        }
        let y = top - LINE_HEIGHT / 2.0;
        draw_swatch(canvas, mark, Point { x, y });
        canvas.text(&label, Font::SMALL, Anchor::Start, Point { x: x + SWATCH + 6.0, y });
        x += width + 16.0;
    }
    top + 4.0
}

fn draw_swatch(canvas: &mut Canvas<'_>, mark: &Mark, left: Point) {
    let along = |share: f64| Point { x: left.x + share * SWATCH, ..left };
    let (shape, pixels) = match mark.shape {
        Shape::Dots { .. } => (mark.shape, vec![along(0.7)]),
        Shape::Area => (Shape::Line { width: 11.0 }, vec![left, along(1.0)]),
        line => (line, vec![left, along(1.0)]),
    };
    canvas.shape(shape, mark.color, &pixels);
}

/// The rectangle within a panel's axes.
struct Frame {
    across: Span,
    down: Span,
}

impl Frame {
    fn draw_panel(&self, canvas: &mut Canvas<'_>, panel: &Panel) {
        let (x_span, y_span) = (panel.x_span(), panel.y_span());
        let to_x = |x| self.across.at(x_span.share(x));
        let to_y = |y| self.down.at(1.0 - y_span.share(y));
        let (Span { low: left, high: right }, Span { low: top, high: bottom }) =
            (self.across, self.down);
        let hairline = Shape::Line { width: 1.0 };

        for tick in x_ticks(panel, self.across.width()) {
            let x = to_x(tick.at);
            canvas.shape(hairline, GRID.to_rgba(), &[top, bottom].map(|y| Point { x, y }));
            if x + Font::SMALL.width(&tick.label) / 2.0 < right + MARGIN {
                canvas.text(
                    &tick.label,
                    Font::SMALL,
                    Anchor::Middle,
                    Point { x, y: bottom + 13.0 },
                );
            }
        }
        for tick in y_ticks(panel) {
            let y = to_y(tick.at);
            canvas.shape(hairline, GRID.to_rgba(), &[left, right].map(|x| Point { x, y }));
            canvas.text(&tick.label, Font::SMALL, Anchor::End, Point { x: left - TICK_GAP, y });
        }
        for mark in &panel.marks {
            let pixels = mark.points.iter().map(|p| Point { x: to_x(p.x), y: to_y(p.y) });
            canvas.shape(mark.shape, mark.color, &Vec::from_iter(pixels));
        }
        let axes = [(left, top), (left, bottom), (right, bottom)].map(|(x, y)| Point { x, y });
        canvas.shape(hairline, FRAME.to_rgba(), &axes);
    }

    /// Draws the labels of the axes, that of y at `edge`, and returns where they end.
    fn draw_labels(&self, canvas: &mut Canvas<'_>, panel: &Panel, edge: f64) -> f64 {
        let mut label = |text: &str, room: f64, anchor, at| {
            canvas.text(&Font::LABEL.shorten(text, room), Font::LABEL, anchor, at);
        };
        let beside = Point { x: edge + 4.0, y: self.down.at(0.5) };
        label(&panel.y.label, panel.height + 2.0 * LINE_HEIGHT, Anchor::Upright, beside);
        let below = Point { x: self.across.at(0.5), y: self.down.high + 34.0 };
        label(&panel.x.label, self.across.width(), Anchor::Middle, below);
        self.down.high + if panel.x.label.is_empty() { 24.0 } else { 44.0 }
    }
}
