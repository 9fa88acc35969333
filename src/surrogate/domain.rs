//! The points that some bounds allow, as the image of the unit cube.

use nalgebra::DMatrix;

use crate::data::column;
use crate::error::{Error, Result, require_size};
use crate::kernel::Points;
use crate::numerics::statistics::distinct_in_order;
use crate::regressor::GaussianProcessRegressor;

#[derive(Debug, Clone)]
pub enum Range {
    Interval {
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
            Self::Interval { lower, upper } => {
                (lower + share * (upper - lower)).clamp(*lower, *upper)
            }
            Self::Levels(levels) => {
                levels[((share * levels.len() as f64) as usize).min(levels.len() - 1)]
            }
        }
    }

    /// The share of the nearest value, for an interval. A level that is not allowed gets the first.
    pub fn share_of(&self, value: f64) -> f64 {
        match self {
            Self::Interval { lower, upper } => ((value - lower) / (upper - lower)).clamp(0.0, 1.0),
            Self::Levels(levels) => {
                (levels.iter().position(|level| *level == value).unwrap_or(0) as f64 + 0.5)
                    / levels.len() as f64
            }
        }
    }

    pub fn contains(&self, value: f64) -> bool {
        match self {
            Self::Interval { lower, upper } => (*lower..=*upper).contains(&value),
            Self::Levels(levels) => levels.contains(&value),
        }
    }

    /// That of an interval. Levels have none, as nothing lies between them.
    pub fn width(&self) -> f64 {
        if let Self::Interval { lower, upper } = self { upper - lower } else { 0.0 }
    }

    pub fn is_interval(&self) -> bool {
        matches!(self, Self::Interval { .. })
    }

    pub fn is_held(&self) -> bool {
        matches!(self, Self::Levels(levels) if levels.len() == 1)
    }
}

pub struct Domain(pub Vec<Range>);

fn name(names: &[String], column: usize) -> String {
    names.get(column).map_or(format!("column {column}"), |name| format!("column {name:?}"))
}

impl Domain {
    pub fn new(bounds: &[(f64, f64)], names: &[String]) -> Result<Self> {
        let range = |(column, &(lower, upper)): (usize, &(f64, f64))| match upper - lower {
            0.0 => Ok(Range::Levels(vec![lower])),
            width if width > 0.0 && width.is_finite() => Ok(Range::Interval { lower, upper }),
            _ => Err(Error::InvalidBounds { name: name(names, column), lower, upper }),
        };
        bounds.iter().enumerate().map(range).collect::<Result<_>>().map(Self)
    }

    pub fn of(gp: &GaussianProcessRegressor, bounds: &[(f64, f64)]) -> Result<Self> {
        require_size("pairs of bounds, one for each column", gp.x().ncols(), bounds.len())?;
        let mut domain = Self::new(bounds, gp.column_names())?;
        let invalid = |j: usize, role: &str| Error::InvalidBounds {
            name: format!("{}, {role},", name(gp.column_names(), j)),
            lower: bounds[j].0,
            upper: bounds[j].1,
        };
        for j in gp.categorical_columns().into_iter().filter(|&j| bounds[j].0 < bounds[j].1) {
            let mut levels = distinct_in_order(column(gp.x(), j));
            levels.retain(|&level| domain.0[j].contains(level));
            domain.0[j] = Range::Levels(
                Some(levels)
                    .filter(|levels| !levels.is_empty())
                    .ok_or_else(|| invalid(j, "which is categorical"))?,
            );
        }
        if let Some(j) = gp.mean().output_column().filter(|&j| !domain.0[j].is_held()) {
            return Err(invalid(j, "which must be held at one output"));
        }
        gp.first().require_valid(Points::single(&domain.point(&vec![0.0; bounds.len()])))?;
        Ok(domain)
    }

    pub fn point(&self, shares: &[f64]) -> Vec<f64> {
        self.0.iter().zip(shares).map(|(range, &share)| range.at(share)).collect()
    }

    pub fn points(&self, shares: &[Vec<f64>]) -> DMatrix<f64> {
        DMatrix::from_fn(shares.len(), self.0.len(), |i, j| self.0[j].at(shares[i][j]))
    }

    pub fn allows(&self, x: &DMatrix<f64>, row: usize) -> bool {
        self.0.iter().zip(&x.row(row)).all(|(range, &value)| range.contains(value))
    }

    /// From some shares to a row of x, in units of the ranges. Different levels are 1 apart.
    pub fn distance(&self, shares: &[f64], x: &DMatrix<f64>, row: usize) -> f64 {
        let along = |(j, range): (usize, &Range)| match range.at(shares[j]) - x[(row, j)] {
            gap if range.is_interval() => (gap / range.width()).powi(2),
            gap => f64::from(gap != 0.0),
        };
        self.0.iter().enumerate().map(along).sum::<f64>().sqrt()
    }

    /// The shares of the allowed point that is nearest to a row of x.
    pub fn shares_of(&self, x: &DMatrix<f64>, row: usize) -> Vec<f64> {
        self.0.iter().zip(&x.row(row)).map(|(range, &value)| range.share_of(value)).collect()
    }
}
