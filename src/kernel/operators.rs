//! `+`, `*` and printing, for every built-in kernel.

use std::fmt::{self, Display, Formatter};
use std::ops::{Add, Mul};

use super::expression::{Node, node};
use super::{
    Columns, Constant, Cosine, Kernel, Linear, Periodic, Polynomial, Power, Product, Profile,
    Radial, Sum, White,
};
use crate::text::Number;

macro_rules! operators {
    ($kernel:ty $(, $parameter:ident)?) => {
        impl<K: Into<Box<dyn Kernel>> $(, $parameter: Profile)?> Add<K> for $kernel {
            type Output = Sum;

            fn add(self, term: K) -> Sum {
                Sum::new([Box::<dyn Kernel>::from(self), term.into()])
            }
        }

        impl<K: Into<Box<dyn Kernel>> $(, $parameter: Profile)?> Mul<K> for $kernel {
            type Output = Product;

            fn mul(self, factor: K) -> Product {
                Product::new([Box::<dyn Kernel>::from(self), factor.into()])
            }
        }
    };
}

macro_rules! built_in {
    ($($kernel:ident $(<$parameter:ident>)?),+) => {$(
        operators!($kernel $(<$parameter>, $parameter)?);

        impl $(<$parameter: Profile>)? Display for $kernel $(<$parameter>)? {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                Display::fmt(self as &dyn Kernel, f)
            }
        }
    )+};
}

operators!(Box<dyn Kernel>);
built_in!(
    Columns,
    Constant,
    Cosine,
    Linear,
    Periodic,
    Polynomial,
    Power,
    Product,
    Radial<P>,
    Sum,
    White
);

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
                let settings =
                    self.settings().into_iter().map(|setting| Number(setting).to_string());
                let values = self.hyperparameters().into_iter().map(|p| {
                    format!(
                        "{}={}{}",
                        p.name(),
                        Number(p.value()),
                        if p.is_free() { "" } else { " fixed" }
                    )
                });
                format!("{}({})", self.name(), Vec::from_iter(settings.chain(values)).join(", "))
            }
        };
        // `pad` would take a precision for the number of characters to keep.
        if f.precision().is_some() { f.write_str(&text) } else { f.pad(&text) }
    }
}

fn grouped(kernel: &dyn Kernel) -> String {
    match node(kernel) {
        Node::Sum(_) | Node::Product(_) => format!("({kernel})"),
        _ => kernel.to_string(),
    }
}
