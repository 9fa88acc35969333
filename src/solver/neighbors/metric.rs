//! What "near" means for a kernel: distance in its length scales (Katzfuss, Guinness and Lawrence 2022).

use std::any::Any;

use nalgebra::DMatrix;

use crate::data::column;
use crate::kernel::expression::{self, Node};
use crate::kernel::{Coregion, Kernel, Kind};
use crate::numerics::statistics;

/// Coordinates are held within this, so that sums of their squares are finite.
const LARGEST_COORDINATE: f64 = 1e150;

/// Two kernels with equal metrics have the same neighbours.
#[derive(Debug, Clone, PartialEq)]
pub struct Metric {
    /// The columns that vary and that the kernel sees.
    axes: Vec<Axis>,
    /// The kernel's hyperparameters, if its correlation does not follow from this distance.
    ranked_by: Option<Vec<f64>>,
    /// The column that says which output a row measures.
    pub output_column: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Axis {
    column: usize,
    centre: f64,
    scale: f64,
}

/// What the leaves of a kernel say about one column.
#[derive(Clone, Copy, Default)]
struct Usage {
    is_seen: bool,
    names_outputs: bool,
    shortest_length: Option<f64>,
    /// If its numbers are labels, their length scale. Two labels differ by about their deviation.
    level_length: Option<f64>,
}

impl Metric {
    pub fn new(kernel: &dyn Kernel, x: &DMatrix<f64>) -> Self {
        let mut usage = vec![Usage::default(); x.ncols()];
        note_lengths(kernel, &Vec::from_iter(0..x.ncols()), &mut usage);
        let output_column = usage.iter().position(|usage| usage.names_outputs);
        let used = (0..x.ncols()).filter(|&j| usage[j].is_seen && statistics::varies(column(x, j)));
        let used = Vec::from_iter(used.map(|j| (j, statistics::deviation(column(x, j)))));
        let length = |&(j, deviation): &(usize, f64)| {
            let of_levels = usage[j].level_length.map(|length| length * deviation);
            of_levels.or(usage[j].shortest_length).unwrap_or(deviation)
        };
        // Only the ratios of the lengths matter, so one length scale gives one metric at any value.
        let widest = used.iter().max_by(|a, b| (a.1 / length(a)).total_cmp(&(b.1 / length(b))));
        let sample = statistics::spread_indices(x.nrows(), 15);
        let axes = used.iter().filter_map(|entry @ &(column, _)| {
            let scale = widest.map(|widest| length(widest) / length(entry) / widest.1)?;
            let centre = statistics::median(sample.iter().map(|&i| x[(i, column)]).collect());
            scale.is_normal().then_some(Axis { column, centre, scale })
        });
        let values = || kernel.hyperparameters().iter().map(|p| p.value()).collect();
        let is_ranked = output_column.is_some() || !follows_distance(kernel);
        Self { axes: axes.collect(), ranked_by: is_ranked.then(values), output_column }
    }

    pub fn dimensions(&self) -> usize {
        self.axes.len()
    }

    /// Whether the two give so nearly the same neighbours that a search need not choose them anew.
    pub fn is_near(&self, other: &Self) -> bool {
        const WIDEST_RATIO: f64 = 1.3;
        let pairs = self.axes.iter().zip(&other.axes);
        let ratios = pairs.clone().map(|(a, b)| a.scale / b.scale);
        (self.dimensions(), &self.ranked_by) == (other.dimensions(), &other.ranked_by)
            && pairs.clone().all(|(a, b)| a.column == b.column)
            && ratios.clone().fold(0.0, f64::max)
                <= WIDEST_RATIO * ratios.fold(f64::INFINITY, f64::min)
    }

    /// Whether candidates must be ranked by their correlation too.
    pub fn needs_ranking(&self) -> bool {
        self.ranked_by.is_some()
    }

    /// The point with each of its coordinates raised by `step`, but no column by more than `most`.
    pub fn shifted(&self, point: &[f64], step: f64, most: &[f64]) -> Vec<f64> {
        let mut shifted = point.to_vec();
        for &Axis { column, scale, .. } in &self.axes {
            shifted[column] += (step / scale).min(most[column]);
        }
        shifted
    }

    /// The coordinates of a point, given the value of each of its columns.
    pub fn coordinates(&self, value: impl Fn(usize) -> f64) -> impl Iterator<Item = f64> {
        self.axes.iter().map(move |axis| {
            let coordinate = (value(axis.column) - axis.centre) * axis.scale;
            coordinate.clamp(-LARGEST_COORDINATE, LARGEST_COORDINATE)
        })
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
fn follows_distance(kernel: &dyn Kernel) -> bool {
    let kinds = Vec::from_iter(kernel.hyperparameters().iter().map(|p| p.kind()));
    let is_part = |part: &&dyn Kernel| matches!(expression::node(*part), Node::Columns { .. });
    kinds.iter().any(|kind| matches!(kind, Kind::Length { .. }))
        && !kinds.iter().any(|kind| matches!(kind, Kind::Period { .. } | Kind::Level { .. }))
        && !expression::postfix(kernel).iter().any(is_part)
}
