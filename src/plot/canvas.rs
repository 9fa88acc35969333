//! Shapes and text at pixel positions, through plotters' SVG backend.

use plotters::prelude::{DrawingBackend, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color, FontTransform, IntoFont, RGBAColor, RGBColor};

use super::figure::{INK, Point, Shape};
use crate::text::plain;

/// The backend takes whole coordinates, which would make curves jagged. So it draws this many times
/// too large, and the document scales the drawing back.
const MAGNIFICATION: f64 = 10.0;

/// The backend divides every font size by this.
const FONT_DIVISOR: f64 = 1.24;

/// Attributes that the backend repeats, although every element inherits them.
const INHERITED: [&str; 4] = [
    r#" opacity="1""#,
    r#" stroke="none""#,
    r#" stroke-width="1""#,
    r#" font-family="sans-serif""#,
];

const GREY: RGBColor = RGBColor(0x5b, 0x64, 0x70);

/// A size in pixels, and a colour.
#[derive(Clone, Copy)]
pub struct Font {
    size: f64,
    color: RGBColor,
}

impl Font {
    pub const TITLE: Self = Self { size: 18.0, color: INK };
    pub const LABEL: Self = Self { size: 13.0, color: INK };
    pub const SMALL: Self = Self { size: 12.0, color: GREY };

    /// The viewer chooses the typeface, so this is an estimate that suits a wide one.
    pub fn width(self, text: &str) -> f64 {
        0.58 * self.size * text.chars().count() as f64
    }

    /// `text`, cut short if it is wider than `room`.
    pub fn shorten(self, text: &str, room: f64) -> String {
        if self.width(text) <= room {
            return text.to_owned();
        }
        let kept = (room / self.width("…") - 1.0) as usize;
        text.chars().take(kept).chain(['…']).collect()
    }
}

/// How text lies about its position.
#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
    /// Centred, and read from the bottom up.
    Upright,
}

pub struct Canvas<'a>(SVGBackend<'a>);

/// The document of what `draw` draws. It returns the height that it has used.
pub fn document(width: f64, draw: impl FnOnce(&mut Canvas<'_>) -> f64) -> String {
    let mut drawing = String::new();
    let height = draw(&mut Canvas(SVGBackend::with_string(&mut drawing, (0, 0)))).ceil();
    // The first line is the backend's own opening tag. Users' text has no quotes left to match.
    let body = drawing.split_once('\n').map_or("", |(_, body)| body);
    let body = INHERITED.iter().fold(body.to_owned(), |body, default| body.replace(default, ""));
    let (right, bottom) = (magnified(width), magnified(height));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {right} {bottom}" font-family="Helvetica, Arial, sans-serif" stroke-linejoin="round">
<rect width="{right}" height="{bottom}" fill="white"/>
{body}"#
    )
}

impl Canvas<'_> {
    pub fn shape(&mut self, shape: Shape, color: RGBAColor, pixels: &[Point]) {
        let mut places = pixels.iter().copied().map(place);
        let stroke = |width| color.stroke_width(magnified(width) as u32);
        written(match shape {
            Shape::Line { width } => self.0.draw_path(places, &stroke(width)),
            Shape::Area => self.0.fill_polygon(places, &color),

            Shape::Segments { width } => pixels.chunks_exact(2).try_for_each(|ends| {
                self.0.draw_line(place(ends[0]), place(ends[1]), &stroke(width))
            }),
            Shape::Dots { radius } => places
                .try_for_each(|at| self.0.draw_circle(at, magnified(radius) as u32, &color, true)),
        });
    }

    pub fn text(&mut self, text: &str, font: Font, anchor: Anchor, at: Point) {
        if text.is_empty() {
            return;
        }
        let (side, turn) = match anchor {
            Anchor::Start => (HPos::Left, FontTransform::None),
            Anchor::Middle => (HPos::Center, FontTransform::None),
            Anchor::End => (HPos::Right, FontTransform::None),
            Anchor::Upright => (HPos::Center, FontTransform::Rotate270),
        };
        let face = ("sans-serif", font.size * MAGNIFICATION * FONT_DIVISOR).into_font();
        let style = face.transform(turn).color(&font.color).pos(Pos::new(side, VPos::Center));
        // The backend escapes markup, but lets through characters that XML forbids.
        let text = plain(text).replace(['\u{fffe}', '\u{ffff}'], " ");
        written(self.0.draw_text(&text, &style, place(at)));
    }
}

fn written(outcome: Result<(), impl std::fmt::Debug>) {
    outcome.expect("the backend fails only on files, and this one writes to a string");
}

fn magnified(pixels: f64) -> i32 {
    // The cast would hide it as 0.
    debug_assert!(!pixels.is_nan(), "a coordinate is NaN");
    (pixels * MAGNIFICATION).round() as i32
}

fn place(pixel: Point) -> (i32, i32) {
    (magnified(pixel.x), magnified(pixel.y))
}
