//! A kernel seen as an expression tree: its structure, its labels and its validation.

use std::any::Any;
use std::collections::HashMap;

use super::operands::Operands;
use super::{Columns, Group, Hyperparameter, Kernel, Kind, Power, Product, Sum};
use crate::error::Result;

/// The top of an expression.
pub enum Node<'a> {
    Leaf,
    Sum(&'a [Box<dyn Kernel>]),
    Product(&'a [Box<dyn Kernel>]),
    Power { base: &'a dyn Kernel, exponent: f64 },
    Columns { inner: &'a dyn Kernel, columns: &'a [usize] },
}

pub fn node(kernel: &dyn Kernel) -> Node<'_> {
    let any: &dyn Any = kernel;
    if let Some(sum) = any.downcast_ref::<Sum>() {
        Node::Sum(sum.terms())
    } else if let Some(product) = any.downcast_ref::<Product>() {
        Node::Product(product.factors())
    } else if let Some(power) = any.downcast_ref::<Power>() {
        Node::Power { base: power.base(), exponent: power.exponent }
    } else if let Some(chosen) = any.downcast_ref::<Columns>() {
        Node::Columns { inner: chosen.inner(), columns: &chosen.columns }
    } else {
        Node::Leaf
    }
}

/// The terms of a sum. Any other kernel is its own only term.
pub fn terms(kernel: &dyn Kernel) -> Vec<&dyn Kernel> {
    match node(kernel) {
        Node::Sum(terms) => terms.iter().map(|term| &**term).collect(),
        _ => vec![kernel],
    }
}

/// The operands of a composite, or `None` for a leaf.
pub fn operands(kernel: &dyn Kernel) -> Option<&Operands> {
    let any: &dyn Any = kernel;
    (any.downcast_ref::<Sum>().map(|sum| &sum.operands))
        .or_else(|| any.downcast_ref::<Product>().map(|product| &product.operands))
        .or_else(|| any.downcast_ref::<Power>().map(|power| &power.operands))
        .or_else(|| any.downcast_ref::<Columns>().map(|columns| &columns.operands))
}

/// Gathers kernels as operands, opening up those of the composite's own type.
pub(super) fn flatten<Composite: Kernel>(
    kernels: impl IntoIterator<Item: Into<Box<dyn Kernel>>>,
    open: impl Fn(Composite) -> Operands,
) -> Operands {
    let mut operands = Operands::new([]);
    for kernel in kernels.into_iter().map(Into::into) {
        if !(&*kernel as &dyn Any).is::<Composite>() {
            operands.push(kernel);
        } else if let Ok(composite) = (kernel as Box<dyn Any>).downcast() {
            operands.append(open(*composite));
        }
    }
    operands
}

/// Every kernel of the expression, each after its operands.
pub fn postfix(kernel: &dyn Kernel) -> Vec<&dyn Kernel> {
    let inner = operands(kernel).into_iter().flat_map(Operands::kernels);
    inner.flat_map(|operand| postfix(&**operand)).chain([kernel]).collect()
}

/// The labels of [`Kernel::theta_names`], for fixed hyperparameters too.
pub fn labels(kernel: &dyn Kernel) -> Vec<String> {
    let mut leaves = postfix(kernel);
    leaves.retain(|&leaf| operands(leaf).is_none());
    let mut totals = HashMap::new();
    leaves.iter().for_each(|leaf| *totals.entry(leaf.name()).or_insert(0) += 1);
    let mut seen = HashMap::new();
    let mut labels = Vec::new();
    for leaf in leaves {
        let name = leaf.name();
        let number = seen.entry(name).and_modify(|number| *number += 1).or_insert(1);
        let prefix = if totals[name] > 1 { format!("{name}#{number}") } else { name.to_owned() };
        labels.extend(leaf.hyperparameters().iter().map(|p| format!("{prefix}.{}", p.name())));
    }
    labels
}

/// For each hyperparameter, the one column that it lies along, if any. The kernel sees `seen`.
pub fn columns(kernel: &dyn Kernel, seen: &[usize]) -> Vec<Option<usize>> {
    if let Node::Columns { inner, columns: chosen } = node(kernel) {
        return columns(
            inner,
            &Vec::from_iter(chosen.iter().filter_map(|&j| seen.get(j)).copied()),
        );
    }
    let along = |p: &Hyperparameter| match p.kind() {
        Kind::Length { column } | Kind::Period { column } => seen.get(column?).copied(),
        Kind::Level { column } => seen.get(column).copied(),
        _ => None,
    };
    match operands(kernel) {
        Some(operands) => operands.kernels().iter().flat_map(|k| columns(&**k, seen)).collect(),
        None => kernel.hyperparameters().into_iter().map(along).collect(),
    }
}

/// Of this many columns, those that the kernel takes as labels.
pub fn label_columns(kernel: &dyn Kernel, count: usize) -> Vec<usize> {
    if let Node::Columns { inner, columns: chosen } = node(kernel) {
        let of_inner = label_columns(inner, chosen.len());
        return of_inner.into_iter().map(|j| chosen[j]).filter(|&column| column < count).collect();
    }
    if let Some(operands) = operands(kernel) {
        return operands.kernels().iter().flat_map(|k| label_columns(&**k, count)).collect();
    }
    let of_levels = kernel.hyperparameters().into_iter().filter_map(|p| match p.kind() {
        Kind::Level { column } => Some(column),
        _ => None,
    });
    let of_offsets = Group::of(kernel).and_then(|group| group.functions().label_column());
    of_levels.chain(of_offsets).filter(|&column| column < count).collect()
}

/// A copy of a sum of products, in which each single kernel is what `replace` makes of it.
pub fn map_leaves(
    kernel: &dyn Kernel,
    replace: &impl Fn(&dyn Kernel) -> Box<dyn Kernel>,
) -> Box<dyn Kernel> {
    let map = |parts: &[Box<dyn Kernel>]| {
        Vec::from_iter(parts.iter().map(|part| map_leaves(&**part, replace)))
    };
    match node(kernel) {
        Node::Sum(terms) => Sum::new(map(terms)).into(),
        Node::Product(factors) => Product::new(map(factors)).into(),
        _ => replace(kernel),
    }
}

/// Checks everything about a kernel that is to see inputs with this many columns.
pub fn validate(kernel: &dyn Kernel, columns: usize) -> Result<()> {
    kernel.validate(columns)?;
    validate_hyperparameters(kernel)
}

/// Checks what can be checked without data.
#[cfg(feature = "serde")]
pub fn validate_alone(kernel: &dyn Kernel) -> Result<()> {
    for part in postfix(kernel) {
        if let Some(too_deep) = (part as &dyn Any).downcast_ref::<super::operands::TooDeep>() {
            too_deep.validate(0)?;
        }
        crate::data::require_finite("a kernel's settings", 1, &part.settings())?;
    }
    validate_hyperparameters(kernel)
}

fn validate_hyperparameters(kernel: &dyn Kernel) -> Result<()> {
    let hyperparameters = kernel.hyperparameters();
    hyperparameters
        .iter()
        .enumerate()
        .try_for_each(|(i, p)| p.validate(|| labels(kernel).swap_remove(i)))
}

/// Whether any part of the kernel has this name and these settings.
pub fn contains(kernel: &dyn Kernel, name: &str, settings: &[f64]) -> bool {
    postfix(kernel).iter().any(|part| part.name() == name && part.settings() == settings)
}
