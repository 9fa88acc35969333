//! Printing a kernel's expression.

use std::fmt::{self, Display, Formatter};

use super::expression::{Node, node};
use super::{Group, Kernel, Kind, Season, Smooth, Spatial, Trend};
use crate::text::Number;

/// The expression with its values, such as `Constant(variance=2) * Rbf(length_scale=0.5)`.
impl Display for dyn Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let text = match node(self) {
            Node::Sum(terms) => Vec::from_iter(terms.iter().map(ToString::to_string)).join(" + "),
            Node::Product(factors) => {
                Vec::from_iter(factors.iter().map(|factor| grouped(&**factor))).join(" * ")
            }
            Node::Power { base, exponent } => {
                format!("{}.pow({})", grouped(base), Number(exponent))
            }
            Node::Columns { inner, columns } => {
                format!("{}.on_columns({columns:?})", grouped(inner))
            }
            Node::Leaf => {
                let settings = match Group::of(self) {
                    Some(group) => vec![group.functions().to_string()],
                    None if Smooth::of(self).is_some() => Vec::new(),
                    None if Trend::of(self).is_some() || Season::of(self).is_some() => Vec::new(),
                    None => Spatial::of(self).map_or_else(
                        || self.settings().into_iter().map(|it| Number(it).to_string()).collect(),
                        describe_place,
                    ),
                };
                let values = self
                    .hyperparameters()
                    .into_iter()
                    .filter(|p| p.kind() != Kind::Coordinate)
                    .map(|p| {
                        format!(
                            "{}={}{}",
                            p.name(),
                            Number(p.value()),
                            if p.is_free() { "" } else { " fixed" }
                        )
                    });
                format!(
                    "{}({})",
                    self.name(),
                    Vec::from_iter(settings.into_iter().chain(values)).join(", ")
                )
            }
        };
        // `pad` would take a precision for the number of characters to keep.
        if f.precision().is_some() { f.write_str(&text) } else { f.pad(&text) }
    }
}

fn describe_place(kernel: &Spatial) -> Vec<String> {
    let [first, second] = kernel.place.columns;
    let columns = format!("latitude={first}, longitude={second}");
    let on_sphere = kernel.place.is_on_sphere().then_some(columns);
    [Number(kernel.nu()).to_string()].into_iter().chain(on_sphere).collect()
}

fn grouped(kernel: &dyn Kernel) -> String {
    match node(kernel) {
        Node::Sum(_) | Node::Product(_) => format!("({kernel})"),
        _ => kernel.to_string(),
    }
}
