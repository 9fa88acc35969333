//! The points that a domain allows before any run, as the image of the unit cube.

use std::collections::HashSet;

use nalgebra::DMatrix;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::SliceRandom;

use super::domain::{Domain, Known};
use crate::data::column;
use crate::error::{Error, Result, require_index, require_size};
use crate::numerics::statistics::distinct_in_order;
use crate::{GaussianProcessRegressor, Mean};

/// Allowed points are sought among this many draws, or among `DRAWS_PER_POINT` for each that is wanted.
const MOST_DRAWS: usize = 200_000;
/// This many draws for each point of a finite space miss a given one with a probability of e⁻³⁰.
const DRAWS_PER_POINT: usize = 30;

/// Points are the same if they differ by less than this share of each interval.
const SAME: f64 = 1e-6;

pub struct Space<'a> {
    pub ranges: Vec<Range>,
    known: Vec<Known<'a>>,
}

/// A point, in a form that can be hashed.
#[derive(PartialEq, Eq, Hash)]
pub struct Key(Vec<u64>);

impl Key {
    pub fn of(point: &[f64]) -> Self {
        // Adding 0 turns −0 into 0.
        Self(point.iter().map(|value| (value + 0.0).to_bits()).collect())
    }
}

fn invalid(domain: &Domain<'_>, names: &[String], column: usize, role: &str) -> Error {
    let name = names.get(column).map_or(column.to_string(), |name| format!("{name:?}"));
    let (lower, upper) = domain.bounds[column];
    Error::InvalidBounds { name: format!("column {name}{role}"), lower, upper }
}

impl<'a> Space<'a> {
    pub fn new(domain: &Domain<'a>, names: &[String]) -> Result<Self> {
        for &j in &domain.integers {
            require_index("column of whole numbers", j, domain.bounds.len())?;
        }
        let range = |(j, &(lower, upper)): (usize, &(f64, f64))| {
            let is_whole = domain.integers.contains(&j);
            let [lower, upper] =
                if is_whole { [lower.ceil() + 0.0, upper.floor()] } else { [lower, upper] };
            match upper - lower {
                0.0 => Ok(Range::Levels(vec![lower])),
                width if !(width > 0.0 && width.is_finite()) => {
                    let role = if is_whole { ", which takes whole numbers," } else { "" };
                    Err(invalid(domain, names, j, role))
                }
                _ if is_whole => Ok(Range::Integers { lower, upper }),
                _ => Ok(Range::Interval { lower, upper }),
            }
        };
        let ranges = domain.bounds.iter().enumerate().map(range).collect::<Result<_>>()?;
        Ok(Self { ranges, known: domain.known.clone() })
    }

    /// With the levels and the outputs of this model.
    pub fn of(gp: &GaussianProcessRegressor, domain: &Domain<'a>) -> Result<Self> {
        require_size("pairs of bounds, one for each column", gp.x().ncols(), domain.bounds.len())?;
        let names = gp.column_names();
        let mut space = Self::new(domain, names)?;
        for j in gp.categorical_columns() {
            if !space.ranges[j].is_held() {
                let mut levels = distinct_in_order(column(gp.x(), j));
                levels.retain(|&level| space.ranges[j].contains(level));
                if levels.is_empty() {
                    return Err(invalid(domain, names, j, ", which is categorical,"));
                }
                space.ranges[j] = Range::Levels(levels);
            }
        }
        if let Mean::PerOutput(j) = gp.mean()
            && !space.ranges[j].is_held()
        {
            return Err(invalid(domain, names, j, ", which must be held at one output,"));
        }
        let models = domain.measured.iter().map(|it| it.model).chain([gp]);
        for j in models.filter_map(GaussianProcessRegressor::exposure_column) {
            if space.ranges.get(j).is_some_and(|range| !range.is_held() || range.at(0.0) <= 0.0) {
                return Err(invalid(
                    domain,
                    names,
                    j,
                    ", which must be held at one positive exposure,",
                ));
            }
        }
        Ok(space)
    }

    pub fn point(&self, shares: &[f64]) -> Vec<f64> {
        self.ranges.iter().zip(shares).map(|(range, &share)| range.at(share)).collect()
    }

    pub fn points(&self, shares: &[Vec<f64>]) -> DMatrix<f64> {
        DMatrix::from_fn(shares.len(), self.ranges.len(), |i, j| self.ranges[j].at(shares[i][j]))
    }

    /// The shares of the nearest point within the ranges.
    pub fn shares_of(&self, point: &[f64]) -> Vec<f64> {
        self.ranges.iter().zip(point).map(|(range, &value)| range.share_of(value)).collect()
    }

    pub fn is_within_ranges(&self, point: &[f64]) -> bool {
        self.ranges.iter().zip(point).all(|(range, &value)| range.contains(value))
    }

    pub fn has_constraints(&self) -> bool {
        !self.known.is_empty()
    }

    /// Whether a point within the ranges meets the known constraints.
    pub fn allows(&self, point: &[f64]) -> bool {
        self.known.iter().all(|Known(allows)| allows(point))
    }

    /// Whether the point is none of the rows of x.
    pub fn is_new(&self, point: &[f64], x: &DMatrix<f64>) -> bool {
        let is_same = |row: usize, j: usize, range: &Range| {
            let tolerance = if range.is_interval() { SAME * range.width() } else { 0.0 };
            (point[j] - x[(row, j)]).abs() <= tolerance
        };
        !(0..x.nrows()).any(|row| self.ranges.iter().enumerate().all(|(j, it)| is_same(row, j, it)))
    }

    /// In units of the ranges. Different levels are 1 apart.
    pub fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let along = |(j, range): (usize, &Range)| match a[j] - b[j] {
            gap if range.is_ordered() => (gap / range.width()).powi(2),
            gap => f64::from(gap != 0.0),
        };
        self.ranges.iter().enumerate().map(along).sum::<f64>().sqrt()
    }

    /// The shares of up to `wanted` different points that are allowed, and that `keep` accepts.
    pub fn sample(
        &self,
        wanted: usize,
        random: &mut Random,
        keep: impl Fn(&[f64]) -> bool,
    ) -> Result<Vec<Vec<f64>>> {
        let size = self.ranges.iter().map(Range::count).product::<f64>() as usize;
        let draws =
            MOST_DRAWS.max(DRAWS_PER_POINT * wanted).min(size.saturating_mul(DRAWS_PER_POINT));
        let (mut seen, mut sample) = (HashSet::new(), Vec::new());
        let rounds = std::iter::repeat_with(|| latin_hypercube(wanted, self.ranges.len(), random));
        for shares in rounds.flatten().take(draws) {
            let point = self.point(&shares);
            if self.allows(&point) && seen.insert(Key::of(&point)) && keep(&point) {
                sample.push(shares);
            }
            if sample.len() == wanted {
                break;
            }
        }
        if seen.is_empty() { Err(Error::EmptyDomain { draws }) } else { Ok(sample) }
    }
}

/// The values that one column may take, as the image of the shares from 0 to 1.
#[derive(Debug, Clone)]
pub enum Range {
    Interval {
        lower: f64,
        upper: f64,
    },
    /// At least two whole numbers, which include both ends.
    Integers {
        lower: f64,
        upper: f64,
    },
    /// At least one. Equal bounds give exactly one.
    Levels(Vec<f64>),
}

impl Range {
    /// The value that lies this share of the way.
    pub fn at(&self, share: f64) -> f64 {
        match self {
            Self::Interval { lower, upper } => (lower + share * self.width()).clamp(*lower, *upper),
            Self::Integers { lower, upper } => (lower + (share * self.width()).floor()).min(*upper),
            Self::Levels(levels) => {
                levels[((share * levels.len() as f64) as usize).min(levels.len() - 1)]
            }
        }
    }

    /// The same, but a whole number is not yet rounded.
    pub fn relaxed_at(&self, share: f64) -> f64 {
        match self {
            Self::Integers { lower, .. } => lower - 0.5 + share * self.width(),
            _ => self.at(share),
        }
    }

    /// The share of the nearest value. A level that is not allowed gets the first.
    pub fn share_of(&self, value: f64) -> f64 {
        match self {
            Self::Interval { lower, .. } => ((value - lower) / self.width()).clamp(0.0, 1.0),
            Self::Integers { lower, upper } => {
                (value.round().clamp(*lower, *upper) - lower + 0.5) / self.width()
            }
            Self::Levels(levels) => {
                (levels.iter().position(|level| *level == value).unwrap_or(0) as f64 + 0.5)
                    / levels.len() as f64
            }
        }
    }

    pub fn contains(&self, value: f64) -> bool {
        match self {
            Self::Interval { lower, upper } => (*lower..=*upper).contains(&value),
            Self::Integers { lower, upper } => {
                (*lower..=*upper).contains(&value) && value.fract() == 0.0
            }
            Self::Levels(levels) => levels.contains(&value),
        }
    }

    /// The values one step from this one. An interval has no steps.
    pub fn steps_from(&self, value: f64) -> Vec<f64> {
        match self {
            Self::Interval { .. } => Vec::new(),
            Self::Integers { .. } => vec![value - 1.0, value + 1.0],
            Self::Levels(levels) => levels.clone(),
        }
    }

    /// How far a relaxed value moves over all the shares. Nothing lies between levels.
    pub fn width(&self) -> f64 {
        match self {
            Self::Interval { lower, upper } => upper - lower,
            Self::Integers { lower, upper } => upper - lower + 1.0,
            Self::Levels(_) => 0.0,
        }
    }

    /// How many values it has.
    pub fn count(&self) -> f64 {
        match self {
            Self::Interval { .. } => f64::INFINITY,
            Self::Integers { .. } => self.width(),
            Self::Levels(levels) => levels.len() as f64,
        }
    }

    pub fn is_interval(&self) -> bool {
        matches!(self, Self::Interval { .. })
    }

    /// Whether its values are free numbers, and neither labels nor held.
    pub fn is_ordered(&self) -> bool {
        !matches!(self, Self::Levels(_))
    }

    pub fn is_held(&self) -> bool {
        self.count() == 1.0
    }
}

/// Points in the unit cube. Each column has one point in each of `count` equal stretches.
pub fn latin_hypercube(count: usize, columns: usize, random: &mut Random) -> Vec<Vec<f64>> {
    let (mut points, mut stretches) = (vec![Vec::new(); count], Vec::from_iter(0..count));
    for _ in 0..columns {
        stretches.shuffle(random);
        for (point, &stretch) in points.iter_mut().zip(&stretches) {
            point.push((stretch as f64 + random.random::<f64>()) / count as f64);
        }
    }
    points
}
