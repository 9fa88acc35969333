//! Numbers and tables for people to read.

use std::fmt::{self, Display, Formatter};

/// A number to six significant digits, without trailing zeros.
pub struct Number(pub f64);

impl Number {
    pub fn rounded(&self) -> f64 {
        format!("{:.5e}", self.0).parse().unwrap_or(self.0)
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let rounded = self.rounded();
        let ordinary = rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs());
        f.pad(&if ordinary { format!("{rounded}") } else { format!("{rounded:e}") })
    }
}

/// Text without the line breaks or escape codes that a user's name might bring.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The first few numbers of a list, and how many more it has.
pub fn some_of(numbers: &[usize]) -> String {
    let shown = Vec::from_iter(numbers.iter().take(10).map(usize::to_string));
    match numbers.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Such as `a, b and c`.
pub fn list(items: &[String]) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Writes rows of cells in aligned columns: the first to the left, the others to the right.
pub fn write_table(f: &mut Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let columns = rows.first().map_or(0, Vec::len);
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| cell.chars().count())
            .max()
    };
    let widths: Vec<usize> = (0..columns).filter_map(width).collect();
    for row in rows {
        let cells = row.iter().map(|cell| plain(cell)).zip(&widths).enumerate().map(
            |(column, (cell, &width))| {
                let padding = " ".repeat(width - cell.chars().count());
                if column == 0 { cell + &padding } else { padding + &cell }
            },
        );
        writeln!(f, "{}", Vec::from_iter(cells).join("  ").trim_end())?;
    }
    Ok(())
}
