//! The finished picture.

use std::path::Path;
use std::{fmt, fs, io};

use super::cannot_draw;
use super::figure::{Figure, Panel};
use super::layout::render;
use crate::Result;
use crate::text::Number;

/// Beyond this, the width of an axis could overflow.
const LARGEST: f64 = 1e300;

/// A picture, as a self-contained SVG document with a white background. It prints as that document.
///
/// Titles and labels are plain text, never markup. An empty one is left out, and one that is too
/// long is cut short.
#[derive(Clone)]
#[must_use]
pub struct Svg {
    figure: Figure,
    document: String,
}

pub(super) fn require_drawable(value: f64) -> Result<()> {
    if value.abs() <= LARGEST {
        Ok(())
    } else {
        Err(cannot_draw(format!("{} does not fit on an axis", Number(value))))
    }
}

impl Svg {
    pub(super) fn new(figure: Figure) -> Result<Self> {
        let points = figure.panels.iter().flat_map(Panel::points);
        points.flat_map(|point| [point.x, point.y]).try_for_each(require_drawable)?;
        Ok(Self { document: render(&figure), figure })
    }

    /// Replaces the title.
    pub fn title(self, title: &str) -> Self {
        self.redrawn(|figure| figure.title = title.to_owned())
    }

    /// Replaces the label of the x axis, under the lowest panels.
    pub fn x_label(self, label: &str) -> Self {
        self.redrawn(|figure| {
            let lowest = figure.panels.iter_mut().rev().take(figure.columns);
            lowest.for_each(|panel| panel.x.label = label.to_owned());
        })
    }

    /// Replaces the label of the y axis, beside each row of panels.
    pub fn y_label(self, label: &str) -> Self {
        self.redrawn(|figure| {
            let leftmost = figure.panels.iter_mut().step_by(figure.columns);
            leftmost.for_each(|panel| panel.y.label = label.to_owned());
        })
    }

    /// Replaces the captions above the panels, in order, as far as both go.
    pub fn captions(self, captions: impl IntoIterator<Item: Into<String>>) -> Self {
        self.redrawn(|figure| {
            for (panel, caption) in figure.panels.iter_mut().zip(captions) {
                panel.caption = caption.into();
            }
        })
    }

    /// The document.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.document
    }

    /// Writes the document to a file, replacing any that is there.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        fs::write(path, &self.document)
    }

    fn redrawn(mut self, change: impl FnOnce(&mut Figure)) -> Self {
        change(&mut self.figure);
        Self { document: render(&self.figure), ..self }
    }
}

impl fmt::Display for Svg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.document)
    }
}

/// Leaves out the thousands of coordinates.
impl fmt::Debug for Svg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Svg").field("title", &self.figure.title).finish_non_exhaustive()
    }
}
