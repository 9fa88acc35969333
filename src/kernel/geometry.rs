//! Where a kernel's points lie, for the search for neighbours.
//!
//! Distances are in length scales: points at a distance r have a correlation of about exp(−r²/2).

use std::f64::consts::SQRT_2;

use super::coordinate::{Chart, Projection};
use super::{Hyperparameter, Kernel, Kind, Points, Warp, tiles};

/// What one column of x means to a kernel.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dimension {
    Unseen,
    /// The distance is the difference of the warped numbers over the length. Without a length, the
    /// column's deviation serves.
    Number {
        length: Option<f64>,
        warp: Option<Warp>,
    },
    /// With the distance between any two different labels, which may be infinite.
    Label {
        distance: f64,
    },
    /// It says which output a row measures.
    Output,
}

#[derive(Debug, Clone)]
pub struct Geometry {
    /// For each column.
    pub dimensions: Vec<Dimension>,
    /// Whether distant points can be more correlated than near ones, as with a period.
    pub is_irregular: bool,
    /// For each column, the share that its levels' offsets have of the variance that the nearest rows
    /// of other levels leave: that of all offsets and of the noise.
    pub offset_shares: Vec<f64>,
    /// If two columns make coordinates together, their lengths are along those.
    pub chart: Option<Chart>,
}

impl Dimension {
    /// Labels whose correlation is exp(−1/length²) where they differ.
    pub fn levels(length: f64) -> Self {
        Self::Label { distance: SQRT_2 / length }
    }

    /// What two kernels make of one column. `join` combines their distances between labels.
    fn and(self, other: Self, join: fn(f64, f64) -> f64) -> Self {
        use Dimension::{Label, Number, Output, Unseen};
        match (self, other) {
            (Output, _) | (_, Output) => Output,
            (Label { distance: a }, Label { distance: b }) => Label { distance: join(a, b) },
            (only, Unseen) | (Unseen, only) => only,
            (label @ Label { .. }, _) | (_, label @ Label { .. }) => label,
            (Number { length: a, .. }, Number { length: b, .. }) => {
                if b.is_some_and(|b| a.is_none_or(|a| b < a)) { other } else { self }
            }
        }
    }
}

impl Geometry {
    /// That of a kernel whose correlation falls with distance. It sees only the `seen` of this many
    /// columns.
    pub fn new(columns: usize, seen: impl IntoIterator<Item = (usize, Dimension)>) -> Self {
        let mut dimensions = vec![Dimension::Unseen; columns];
        for (column, dimension) in seen.into_iter().filter(|&(column, _)| column < columns) {
            dimensions[column] = dimensions[column].and(dimension, f64::hypot);
        }
        Self { dimensions, is_irregular: false, offset_shares: vec![0.0; columns], chart: None }
    }

    pub(super) fn with_chart(self, chart: Option<Chart>) -> Self {
        let is_seen = |it: &Chart| it.columns.iter().all(|&j| j < self.dimensions.len());
        Self { chart: chart.filter(is_seen), ..self }
    }

    /// What the kinds of its hyperparameters tell of a kernel that sees every column.
    pub(super) fn from_kinds(hyperparameters: &[&Hyperparameter], columns: usize) -> Self {
        let number = |length| Dimension::Number { length, warp: None };
        let mut seen = Vec::from_iter((0..columns).map(|j| (j, number(None))));
        for p in hyperparameters {
            match p.kind() {
                Kind::Length { column } | Kind::Period { column } => {
                    let along = column.map_or(0..columns, |j| j..j.saturating_add(1));
                    seen.extend(along.map(|j| (j, number(Some(p.value())))));
                }
                Kind::Level { column } => seen.push((column, Dimension::levels(p.value()))),
                _ => {}
            }
        }
        let is_irregular = hyperparameters.iter().any(|p| matches!(p.kind(), Kind::Period { .. }));
        Self { is_irregular, ..Self::new(columns, seen) }
    }

    /// Squared distances between labels add up.
    pub(super) fn of_product(factors: &[Box<dyn Kernel>], typical: &[f64]) -> Self {
        let factors = factors.iter().map(|factor| factor.geometry(typical));
        factors.fold(Self::new(typical.len(), []), |all, factor| all.and(&factor, f64::hypot))
    }

    /// A term that sees only labels is an offset for each level. It sets two levels as far apart as
    /// the points between which the other terms vary as much.
    pub(super) fn of_sum(terms: &[Box<dyn Kernel>], typical: &[f64]) -> Self {
        let mut sum = Self::new(typical.len(), []);
        let (mut offsets, mut of_others, mut noise) = (vec![0.0; typical.len()], 0.0, 0.0);
        for term in terms {
            let geometry = term.geometry(typical);
            let variance = tiles::diagonal(&**term, Points::single(typical))[0];
            noise += variance.noise;
            if !geometry.sees_only_labels() {
                of_others += variance.signal;
                sum = sum.and(&geometry, f64::max);
                continue;
            }
            sum.is_irregular |= geometry.is_irregular;
            for (offset, dimension) in offsets.iter_mut().zip(geometry.dimensions) {
                if let Dimension::Label { distance } = dimension {
                    let own = -variance.signal * (-0.5 * distance * distance).exp_m1();
                    // Labels stay labels, however little they differ.
                    *offset += own.max(f64::MIN_POSITIVE);
                }
            }
        }
        let total: f64 = offsets.iter().sum();
        let unit = if of_others > 0.0 { of_others } else { total };
        for (j, &offset) in offsets.iter().enumerate().filter(|&(_, &offset)| offset > 0.0) {
            let label = Dimension::Label { distance: (2.0 * offset / unit).sqrt() };
            sum.dimensions[j] = sum.dimensions[j].and(label, f64::hypot);
            sum.offset_shares[j] = offset / (total + noise);
        }
        sum
    }

    /// That of a kernel which has this geometry on the `chosen` of this many columns.
    pub(super) fn on_columns(self, chosen: &[usize], columns: usize) -> Self {
        let mut whole = Self::new(columns, chosen.iter().copied().zip(self.dimensions));
        for (&j, share) in chosen.iter().zip(self.offset_shares).filter(|&(&j, _)| j < columns) {
            whole.offset_shares[j] = share;
        }
        let chart = self.chart.map(|it| Chart { columns: it.columns.map(|j| chosen[j]), ..it });
        // Other parts of the expression may lie along other columns.
        Self { is_irregular: true, ..whole }.with_chart(chart)
    }

    /// Whether the nearest points are the most correlated ones.
    pub fn follows_distance(&self) -> bool {
        let has_length = |it: &Dimension| matches!(it, Dimension::Number { length: Some(_), .. });
        let is_label = |it: &Dimension| matches!(it, Dimension::Label { .. });
        let has_scale = self.dimensions.iter().any(has_length)
            || (self.sees_only_labels() && self.dimensions.iter().any(is_label));
        has_scale && !self.is_irregular && !self.dimensions.contains(&Dimension::Output)
    }

    fn sees_only_labels(&self) -> bool {
        self.dimensions.iter().all(|it| matches!(it, Dimension::Unseen | Dimension::Label { .. }))
    }

    fn and(mut self, other: &Self, join: fn(f64, f64) -> f64) -> Self {
        // Lengths in kilometres cannot be compared with those in degrees, and take their place.
        let on_sphere =
            [&self, other].map(|it| it.chart.filter(|it| it.projection == Projection::Sphere));
        for (j, (own, &other)) in self.dimensions.iter_mut().zip(&other.dimensions).enumerate() {
            *own = match on_sphere.map(|it| it.is_some_and(|it| it.columns.contains(&j))) {
                [true, false] if matches!(other, Dimension::Number { .. }) => *own,
                [false, true] if matches!(own, Dimension::Number { .. }) => other,
                _ => own.and(other, join),
            };
        }
        for (own, &other) in self.offset_shares.iter_mut().zip(&other.offset_shares) {
            *own = own.max(other);
        }
        let chart = self.chart.or(other.chart);
        Self { is_irregular: self.is_irregular || other.is_irregular, chart, ..self }
    }
}
