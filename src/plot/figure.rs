//! What a picture holds, in the data's own coordinates.

use plotters::style::{Color, RGBAColor, RGBColor};

use super::axis::{Scale, Span, Tick};

pub const INK: RGBColor = RGBColor(0x24, 0x2b, 0x36);
pub const BLUE: RGBColor = RGBColor(0x1f, 0x66, 0xb5);
pub const ORANGE: RGBColor = RGBColor(0xe0, 0x6c, 0x1b);
pub const MID_BLUE: RGBColor = RGBColor(0xa9, 0xc8, 0xea);
pub const PALE_BLUE: RGBColor = RGBColor(0xdc, 0xe9, 0xf7);

/// The colour of one of several curves.
pub fn series_color(index: usize) -> RGBColor {
    const COLORS: [RGBColor; 12] = [
        BLUE,
        ORANGE,
        RGBColor(0x1a, 0x96, 0x6e),
        RGBColor(0xb5, 0x4a, 0x9c),
        RGBColor(0xd4, 0xa8, 0x10),
        RGBColor(0x4c, 0xb8, 0xe0),
        RGBColor(0xc4, 0x2b, 0x35),
        RGBColor(0x5e, 0x45, 0xa8),
        RGBColor(0x8a, 0x5a, 0x35),
        RGBColor(0x8c, 0xbf, 0x3f),
        RGBColor(0xf0, 0x96, 0xb0),
        RGBColor(0x7d, 0x85, 0x90),
    ];
    COLORS[index % COLORS.len()]
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

/// Pairs up two sequences of coordinates.
pub fn points<'a>(x: &[f64], y: impl IntoIterator<Item = &'a f64>) -> Vec<Point> {
    x.iter().zip(y).map(|(&x, &y)| Point { x, y }).collect()
}

/// How the points of a mark are drawn. Sizes are in pixels.
#[derive(Debug, Clone, Copy)]
pub enum Shape {
    Line {
        width: f64,
    },
    /// A separate line for each two points.
    Segments {
        width: f64,
    },
    Dots {
        radius: f64,
    },
    Area,
}

#[derive(Debug, Clone)]
pub struct Mark {
    pub shape: Shape,
    pub color: RGBAColor,
    pub points: Vec<Point>,
    /// Its entry in the legend.
    pub label: Option<String>,
}

impl Mark {
    pub fn new(shape: Shape, color: impl Color, points: Vec<Point>) -> Self {
        Self { shape, color: color.to_rgba(), points, label: None }
    }

    /// The area between the ends of an interval.
    pub fn band(color: RGBColor, x: &[f64], interval: &crate::Interval) -> Self {
        let mut outline = points(x, &interval.lower);
        outline.extend(points(x, &interval.upper).into_iter().rev());
        Self::new(Shape::Area, color, outline)
    }

    pub fn labeled(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Axis {
    pub label: String,
    pub scale: Scale,
    /// Without one, the axis holds every mark with a little room to spare.
    pub span: Option<Span>,
    /// If it has any, they are its ticks, at 0, 1, 2, ….
    pub levels: Vec<String>,
}

impl Axis {
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    pub fn scaled(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    pub fn over(self, span: Span) -> Self {
        Self { span: Some(span), ..self }
    }

    fn span_for(&self, values: impl Iterator<Item = f64>) -> Span {
        self.span.unwrap_or_else(|| {
            let tight = Span::of(values);
            tight.widened(0.04 * tight.width())
        })
    }
}

/// The bar that says what the shades of a map stand for.
#[derive(Debug, Clone)]
pub struct Key {
    pub shades: Vec<RGBColor>,
    /// One between each two shades.
    pub ticks: Vec<Tick>,
}

/// One pair of axes. Later marks cover earlier ones.
#[derive(Debug, Clone)]
pub struct Panel {
    pub caption: String,
    pub x: Axis,
    pub y: Axis,
    pub marks: Vec<Mark>,
    /// The height within the axes, in pixels.
    pub height: f64,
    /// The same for the width. Without one, it takes all the room.
    pub width: Option<f64>,
    pub key: Option<Key>,
}

impl Panel {
    pub fn new(x: Axis, y: Axis, marks: Vec<Mark>) -> Self {
        Self { caption: String::new(), x, y, marks, height: 360.0, width: None, key: None }
    }

    pub fn points(&self) -> impl Iterator<Item = &Point> {
        self.marks.iter().flat_map(|mark| &mark.points)
    }

    pub fn x_span(&self) -> Span {
        self.x.span_for(self.points().map(|point| point.x))
    }

    pub fn y_span(&self) -> Span {
        self.y.span_for(self.points().map(|point| point.y))
    }
}

/// Panels in rows, under one title.
#[derive(Debug, Clone)]
pub struct Figure {
    pub title: String,
    pub panels: Vec<Panel>,
    pub columns: usize,
    /// In pixels.
    pub width: f64,
}

impl Figure {
    /// Panels one above the other.
    pub fn new(title: &str, panels: Vec<Panel>) -> Self {
        Self { title: title.to_owned(), panels, columns: 1, width: 840.0 }
    }
}
