//! How the release that wrote format 2 read a kernel, with labels and outputs as numbers.
//!
//! A file does not list its neighbours, so any change here moves the predictions of saved models.

use std::any::Any;

use crate::kernel::expression::{self, Node};
use crate::kernel::{Coregion, Kernel, Kind};

/// What the leaves of a kernel say about one column.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub is_seen: bool,
    pub names_outputs: bool,
    shortest_length: Option<f64>,
    /// If its numbers are labels, their length scale. Two labels differ by about their deviation.
    level_length: Option<f64>,
}

impl Usage {
    /// For each of this many columns.
    pub fn of(kernel: &dyn Kernel, columns: usize) -> Vec<Self> {
        let mut usage = vec![Self::default(); columns];
        note_lengths(kernel, &Vec::from_iter(0..columns), &mut usage);
        usage
    }

    /// The length scale of a column with this deviation.
    pub fn length(self, deviation: f64) -> f64 {
        let of_levels = self.level_length.map(|length| length * deviation);
        of_levels.or(self.shortest_length).unwrap_or(deviation)
    }
}

/// The kernel sees the columns `seen`.
fn note_lengths(kernel: &dyn Kernel, seen: &[usize], usage: &mut [Usage]) {
    if kernel.uniform_value().is_some() {
        return;
    }
    if let Node::Columns { inner, columns } = expression::node(kernel) {
        return note_lengths(inner, &Vec::from_iter(columns.iter().map(|&j| seen[j])), usage);
    }
    if let Some(operands) = expression::operands(kernel) {
        return operands.kernels().iter().for_each(|inner| note_lengths(&**inner, seen, usage));
    }
    let hyperparameters = kernel.hyperparameters();
    for (own, &j) in seen.iter().enumerate() {
        let lengths = hyperparameters.iter().filter_map(|p| match p.kind() {
            Kind::Length { column } | Kind::Period { column } => {
                column.is_none_or(|column| column == own).then(|| p.value())
            }
            _ => None,
        });
        let shortest_length = lengths.chain(usage[j].shortest_length).reduce(f64::min);
        let levels = hyperparameters.iter().filter(|p| p.kind() == Kind::Level { column: own });
        let level_length = levels.map(|p| p.value()).chain(usage[j].level_length).reduce(f64::min);
        let coregion = (kernel as &dyn Any).downcast_ref::<Coregion>();
        let names_outputs = usage[j].names_outputs || coregion.is_some_and(|it| it.column() == own);
        usage[j] = Usage { is_seen: true, names_outputs, shortest_length, level_length };
    }
}

/// With a period, labels, or parts on different columns, distant points can be close in correlation.
pub fn follows_distance(kernel: &dyn Kernel) -> bool {
    let kinds = Vec::from_iter(kernel.hyperparameters().iter().map(|p| p.kind()));
    let is_part = |part: &&dyn Kernel| matches!(expression::node(*part), Node::Columns { .. });
    kinds.iter().any(|kind| matches!(kind, Kind::Length { .. }))
        && !kinds.iter().any(|kind| matches!(kind, Kind::Period { .. } | Kind::Level { .. }))
        && !expression::postfix(kernel).iter().any(is_part)
}
