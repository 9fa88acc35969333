//! What "near" means for a kernel: distance in its length scales (Katzfuss, Guinness and Lawrence 2022).

use std::sync::Arc;

use nalgebra::DMatrix;

use super::format_2::{self, Usage};
use crate::data::{column, groups, point};
use crate::kernel::coordinate::{Coordinate, Formula};
use crate::kernel::{Dimension, Kernel};
use crate::numerics::statistics;

/// Coordinates are held within this, so that sums of their squares are finite.
const LARGEST_COORDINATE: f64 = 1e150;

/// Labels this many lengths apart are uncorrelated. More would round the other distances away.
const FARTHEST_LABELS: f64 = 6.0;

/// The rules by which neighbours are chosen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rules {
    Current,
    /// Those that a model saved in format 2 predicted with.
    Format2,
}

/// Two kernels with equal metrics have the same neighbours.
#[derive(Debug, Clone, PartialEq)]
pub struct Metric {
    pub rules: Rules,
    /// Of the columns that vary and that the kernel sees.
    numbers: Vec<NumberAxis>,
    pub labels: Vec<LabelAxis>,
    /// About the distance within which a row has its neighbours.
    radius: f64,
    /// The kernel's hyperparameters, if its correlation does not follow from this distance.
    ranked_by: Option<Vec<f64>>,
    /// The column that says which output a row measures.
    pub output_column: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct NumberAxis {
    coordinate: Coordinate,
    centre: f64,
    scale: f64,
    /// Of the coordinate, before it is scaled.
    deviation: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct LabelAxis {
    column: usize,
    pub levels: Arc<Levels>,
    /// Between any two different labels.
    pub distance: f64,
    /// How much of a point's uncertainty only rows of its own level can remove, from 0 to 1.
    pub own_share: f64,
}

impl LabelAxis {
    /// That of numbers which are as far apart on average.
    fn deviation(&self) -> f64 {
        self.distance * (0.5 * (1.0 - self.levels.coincidence)).sqrt()
    }
}

/// How far the rows extend along an axis.
#[derive(Clone, Copy)]
struct Extent {
    deviation: f64,
    length: f64,
}

impl Metric {
    pub fn new(kernel: &dyn Kernel, x: &DMatrix<f64>) -> Self {
        let geometry = kernel.geometry(&point(x, 0));
        let (mut numbers, mut labels) = (Vec::new(), Vec::new());
        for (j, &dimension) in geometry.dimensions.iter().enumerate() {
            let label_axis = |own_share, distance: &dyn Fn(&Levels) -> f64| {
                let levels = Arc::new(Levels::of(column(x, j))?);
                Some(LabelAxis { column: j, distance: distance(&levels), levels, own_share })
            };
            match dimension {
                Dimension::Unseen => {}
                Dimension::Number { length, warp } => numbers.extend(
                    Coordinate::of_column(j, warp, geometry.chart)
                        .filter_map(|it| NumberAxis::unscaled(x, it))
                        .map(|it| (it, length.unwrap_or(it.deviation))),
                ),
                Dimension::Label { distance } => labels
                    .extend(label_axis(geometry.offset_shares[j], &|_| {
                        distance.min(FARTHEST_LABELS)
                    })),
                // Outputs have no length, so as for numbers their deviation serves.
                Dimension::Output => {
                    labels.extend(label_axis(1.0, &|it| (2.0 / (1.0 - it.coincidence)).sqrt()))
                }
            }
        }
        let output_column = geometry.dimensions.iter().position(|&it| it == Dimension::Output);
        let ranked_by = (!geometry.follows_distance()).then(|| values(kernel));
        Self { ranked_by, output_column, ..Self::of_axes(numbers, labels, x.nrows()) }
    }

    pub fn by_rules(rules: Rules, kernel: &dyn Kernel, x: &DMatrix<f64>) -> Self {
        match rules {
            Rules::Current => Self::new(kernel, x),
            Rules::Format2 => Self { rules, ..Self::of_format_2(kernel, x) },
        }
    }

    fn of_format_2(kernel: &dyn Kernel, x: &DMatrix<f64>) -> Self {
        let usage = Usage::of(kernel, x.ncols());
        let seen = (0..x.ncols()).filter(|&j| usage[j].is_seen);
        let plain = seen.flat_map(|j| Coordinate::of_column(j, None, None));
        let axes = plain.filter_map(|it| NumberAxis::unscaled(x, it));
        let numbers =
            axes.map(|axis| (axis, usage[axis.coordinate.column].length(axis.deviation))).collect();
        let output_column = usage.iter().position(|usage| usage.names_outputs);
        let is_ranked = output_column.is_some() || !format_2::follows_distance(kernel);
        let ranked_by = is_ranked.then(|| values(kernel));
        Self { ranked_by, output_column, ..Self::of_axes(numbers, Vec::new(), x.nrows()) }
    }

    /// The distance alone. Each axis of numbers comes with its length scale.
    fn of_axes(numbers: Vec<(NumberAxis, f64)>, mut labels: Vec<LabelAxis>, rows: usize) -> Self {
        // Only the ratios of the lengths matter, so one length scale gives one metric at any value.
        let widest = (numbers.iter())
            .map(|&(NumberAxis { deviation, .. }, length)| Extent { deviation, length })
            .chain(labels.iter().map(|axis| Extent { deviation: axis.deviation(), length: 1.0 }))
            .max_by(|a, b| (a.deviation / a.length).total_cmp(&(b.deviation / b.length)));
        let scale = |length: f64| {
            widest.map(|it| it.length / length / it.deviation).filter(|scale| scale.is_normal())
        };
        let scaled = |(axis, length)| Some(NumberAxis { scale: scale(length)?, ..axis });
        let numbers = Vec::from_iter(numbers.into_iter().filter_map(scaled));
        labels.iter_mut().for_each(|axis| axis.distance *= scale(1.0).unwrap_or(0.0));
        let deviations = numbers.iter().map(|axis| axis.scale * axis.deviation);
        let deviations = deviations.chain(labels.iter().map(LabelAxis::deviation)).collect();
        let radius = neighborhood_radius(deviations, rows);
        Self {
            rules: Rules::Current,
            numbers,
            labels,
            radius,
            ranked_by: None,
            output_column: None,
        }
    }

    pub fn dimensions(&self) -> usize {
        self.numbers.len() + self.labels.len()
    }

    /// Whether the two give so nearly the same neighbours that a search need not choose them anew.
    /// Both must be of the same rows.
    pub fn is_near(&self, other: &Self) -> bool {
        const WIDEST_RATIO: f64 = 1.3;
        const LARGEST_CHANGE_OF_SHARE: f64 = 0.2;
        let mut labels = self.labels.iter().zip(&other.labels);
        let ratios = self.widths().zip(other.widths()).map(|(a, b)| a / b);
        self.ranked_by == other.ranked_by
            && self.labels.iter().map(|it| it.column).eq(other.labels.iter().map(|it| it.column))
            && self.numbers.len() == other.numbers.len()
            && self.numbers.iter().zip(&other.numbers).all(|(a, b)| self.is_along(a, b.coordinate))
            && labels.all(|(a, b)| (a.own_share - b.own_share).abs() <= LARGEST_CHANGE_OF_SHARE)
            && ratios.clone().fold(0.0, f64::max)
                <= WIDEST_RATIO * ratios.fold(f64::INFINITY, f64::min)
    }

    /// Whether one of its axes points in nearly the direction of that coordinate.
    fn is_along(&self, axis: &NumberAxis, other: Coordinate) -> bool {
        /// In the scaled coordinates. It stretches a circle by about the widest ratio.
        const LARGEST_SHEAR: f64 = 0.25;
        let (Formula::Sheared(a), Formula::Sheared(b)) = (axis.coordinate.formula, other.formula)
        else {
            return axis.coordinate == other;
        };
        let mut along = self.numbers.iter().filter(|it| it.coordinate.column == other.other);
        along.all(|it| (a - b).abs() * axis.scale <= LARGEST_SHEAR * it.scale)
    }

    /// Of each axis, as far as it matters: one that is well within the radius changes no neighbours.
    fn widths(&self) -> impl Iterator<Item = f64> + Clone {
        let of_numbers = self.numbers.iter().map(|axis| axis.scale * axis.deviation);
        let of_labels = self.labels.iter().map(|axis| axis.distance);
        of_numbers.chain(of_labels).map(|width| width.hypot(self.radius))
    }

    /// Whether candidates must be ranked by their correlation too.
    pub fn needs_ranking(&self) -> bool {
        self.ranked_by.is_some()
    }

    /// The change in a column from one value to another. A longitude goes the short way round.
    pub fn difference(&self, column: usize, from: f64, to: f64) -> f64 {
        let is_longitude = self.numbers.iter().any(|NumberAxis { coordinate, .. }| {
            coordinate.column == column && matches!(coordinate.formula, Formula::Equatorial(_))
        });
        let change = to - from;
        if is_longitude { change - 360.0 * (change / 360.0).round() } else { change }
    }

    /// The point with each of its numbers' coordinates raised by about `step`, but no column by more
    /// than `most`.
    pub fn shifted(&self, point: &[f64], step: f64, most: &[f64]) -> Vec<f64> {
        let mut shifted = point.to_vec();
        for &NumberAxis { coordinate, scale, .. } in &self.numbers {
            let (column, rate) = (coordinate.column, coordinate.rate_at(point));
            shifted[column] = point[column] + (step / (scale * rate)).min(most[column]);
        }
        shifted
    }

    /// The coordinates of a point's numbers and then the codes of its labels, given the value of each
    /// of its columns.
    pub fn coordinates(&self, value: impl Fn(usize) -> f64 + Copy) -> impl Iterator<Item = f64> {
        let of_numbers = self.numbers.iter().map(move |axis| {
            let coordinate = (axis.coordinate.at(value) - axis.centre) * axis.scale;
            coordinate.clamp(-LARGEST_COORDINATE, LARGEST_COORDINATE)
        });
        of_numbers.chain(self.labels.iter().map(move |axis| axis.levels.code(value(axis.column))))
    }
}

impl NumberAxis {
    /// `None` if the coordinate does not vary.
    fn unscaled(x: &DMatrix<f64>, coordinate: Coordinate) -> Option<Self> {
        let mut values = column(x, coordinate.column).to_vec();
        coordinate.apply(&mut values, column(x, coordinate.other));
        let sample = statistics::spread_indices(values.len(), 15);
        statistics::varies(&values).then(|| Self {
            coordinate,
            centre: statistics::median(sample.iter().map(|&i| values[i]).collect()),
            scale: 1.0,
            deviation: statistics::deviation(&values),
        })
    }
}

fn values(kernel: &dyn Kernel) -> Vec<f64> {
    kernel.hyperparameters().iter().map(|p| p.value()).collect()
}

/// The size of a cube that holds a few dozen rows, if they spread evenly with these deviations.
fn neighborhood_radius(mut deviations: Vec<f64>, rows: usize) -> f64 {
    deviations.sort_by(|a, b| b.total_cmp(a));
    let (mut log_volume, mut radius) = ((30.0 / rows as f64).min(1.0).ln(), 0.0);
    for (wider, deviation) in deviations.into_iter().enumerate() {
        // The cube spans this axis and all narrower ones.
        if deviation <= radius {
            break;
        }
        log_volume += deviation.ln();
        radius = (log_volume / (wider + 1) as f64).exp();
    }
    radius
}

/// The code of a label that no row has.
const UNSEEN: f64 = -1.0;

/// The levels of a column of labels, with codes that do not depend on their numbers.
#[derive(Debug, PartialEq)]
pub struct Levels {
    /// In increasing order.
    labels: Vec<f64>,
    /// For each, the first row that has it.
    codes: Vec<f64>,
    /// The probability that two rows have the same level.
    pub coincidence: f64,
}

impl Levels {
    /// `None` if all rows have the same.
    fn of(labels: &[f64]) -> Option<Self> {
        let groups = groups(labels);
        let pairs: u128 = groups.iter().map(|rows| (rows.len() as u128).pow(2)).sum();
        (groups.len() > 1).then(|| Self {
            labels: groups.iter().map(|rows| labels[rows[0]]).collect(),
            codes: groups.iter().map(|rows| rows[0] as f64).collect(),
            coincidence: pairs as f64 / (labels.len() as f64).powi(2),
        })
    }

    fn code(&self, label: f64) -> f64 {
        let place = self.labels.partition_point(|&other| other < label);
        if self.labels.get(place) == Some(&label) { self.codes[place] } else { UNSEEN }
    }
}
