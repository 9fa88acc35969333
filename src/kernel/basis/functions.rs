//! A set of basis functions of any family.

use std::any::Any;
use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::sync::Arc;

use faer::{Mat, MatMut};
use nalgebra::DMatrix;

use super::Family;
use super::bumps::{Bump, Bumps, Extent};
use super::harmonics::Harmonics;
use super::offsets::{Offsets, Values};
use super::shift::Shift;
use super::slopes::{Slope, Slopes};
use super::splines::Splines;
use crate::data::point;
use crate::error::{Result, require, require_index};
use crate::kernel::Points;

/// Functions φ of x, which are cheap to clone. There may be none.
///
/// The constructors expect a finite x that has the columns named.
#[derive(Debug, Clone)]
pub struct BasisFunctions {
    family: Arc<dyn Family>,
    /// The columns that a point must have.
    dimensions: usize,
}

impl BasisFunctions {
    fn new(family: impl Family) -> Self {
        let dimensions =
            family.columns().into_iter().max().map_or(0, |last| last.saturating_add(1));
        Self { family: Arc::new(family), dimensions }
    }

    /// One for each slope that varies over the rows. They are centred, and their variances add up
    /// to 1, of which each column of x has an equal part.
    pub fn slopes(x: &DMatrix<f64>, slopes: &[Slope]) -> Self {
        Self::new(Slopes::new(x, slopes))
    }

    /// Up to `pieces` ramps for each column that has more than two values, which are constant beyond
    /// the data. They are centred and scaled as [`slopes`](Self::slopes) are.
    pub fn splines(x: &DMatrix<f64>, columns: &[usize], pieces: usize) -> Self {
        Self::new(Splines::new(x, columns, pieces))
    }

    /// An indicator for each level of a categorical column.
    pub fn offsets(x: &DMatrix<f64>, column: usize) -> Self {
        Self::new(Offsets::new(x, column, Values::Labels))
    }

    /// The same for a column of numbers that repeat, which does not become categorical.
    pub fn numeric_offsets(x: &DMatrix<f64>, column: usize) -> Self {
        Self::new(Offsets::new(x, column, Values::Numbers))
    }

    /// A bump of height 1 at each row of `centres`, with an extent for each column.
    pub fn bumps(centres: &DMatrix<f64>, extents: &[Extent]) -> Self {
        let bump = |row| Bump::new(point(centres, row), extents);
        Self::of_bumps((0..centres.nrows()).map(bump).collect())
    }

    pub fn of_bumps(bumps: Vec<Bump>) -> Self {
        Self::new(Bumps(bumps))
    }

    /// A cosine and a sine for each of these harmonics. Their variances add up to 1.
    pub fn harmonics(column: usize, period: f64, band: Range<usize>) -> Self {
        Self::new(Harmonics { column, period, first: band.start, count: band.len() })
    }

    /// A step of height 1.
    pub fn shift(shift: Shift) -> Self {
        Self::new(shift)
    }

    /// The functions of this [`name`](Self::name) and these [`settings`](Self::settings), if they
    /// are valid. It may ignore some, so the caller must compare the result's settings with them.
    #[cfg(feature = "serde")]
    pub fn from_settings(name: &str, settings: &[f64]) -> Option<Self> {
        match name {
            Slopes::NAME => Slopes::from_settings(settings).map(Self::new),
            Splines::NAME => Splines::from_settings(settings).map(Self::new),
            Offsets::NAME => Offsets::from_settings(settings).map(Self::new),
            Bumps::NAME => Bumps::from_settings(settings).map(Self::new),
            Harmonics::NAME => Harmonics::from_settings(settings).map(Self::new),
            Shift::NAME => Shift::from_settings(settings).map(Self::new),
            _ => None,
        }
    }

    pub fn name(&self) -> &'static str {
        self.family.name()
    }

    pub fn settings(&self) -> Vec<f64> {
        self.family.settings()
    }

    pub fn len(&self) -> usize {
        self.family.len()
    }

    /// The columns of x that they depend on. A column may appear twice.
    pub fn columns(&self) -> Vec<usize> {
        self.family.columns()
    }

    /// The column that they make categorical.
    pub fn label_column(&self) -> Option<usize> {
        let of_offsets = self.as_offsets().filter(|it| it.values == Values::Labels);
        of_offsets.map(|it| it.column).or_else(|| Some(self.as_shift()?.label?.column))
    }

    /// Offsets are the one family whose list of functions is not complete.
    pub fn as_offsets(&self) -> Option<&Offsets> {
        (&*self.family as &dyn Any).downcast_ref()
    }

    pub fn as_shift(&self) -> Option<Shift> {
        (&*self.family as &dyn Any).downcast_ref().copied()
    }

    pub fn are_harmonics(&self) -> bool {
        self.name() == Harmonics::NAME
    }

    /// The functions that span their group's kernel on the rows of `x`.
    pub fn for_rows(&self, x: &DMatrix<f64>) -> Self {
        match self.as_offsets() {
            Some(offsets) => Self::new(Offsets::new(x, offsets.column, offsets.values)),
            None => self.clone(),
        }
    }

    /// For each level that has an offset but no function, the points that have it, in order.
    pub fn unlisted_levels(&self, points: Points<'_>) -> Vec<Vec<usize>> {
        self.as_offsets().map_or_else(Vec::new, |offsets| offsets.unlisted_levels(points))
    }

    /// The functions at each point, in a row.
    pub fn at(&self, points: Points<'_>) -> Mat<f64> {
        let mut values = Mat::zeros(points.len(), self.len());
        self.fill(points, values.as_mut());
        values
    }

    /// The same, written into `out`. Points that lack a column get NaN, as from any kernel.
    pub fn fill(&self, points: Points<'_>, mut out: MatMut<'_, f64>) {
        if points.dimensions() < self.dimensions {
            return out.fill(f64::NAN);
        }
        self.family.fill(points, out);
    }

    /// Their derivatives at one point, a row for each column of x.
    pub fn gradients(&self, point: &[f64]) -> Mat<f64> {
        if point.len() < self.dimensions {
            return Mat::full(point.len(), self.len(), f64::NAN);
        }
        let mut gradients = Mat::zeros(point.len(), self.len());
        self.family.fill_gradients(point, gradients.as_mut());
        gradients
    }

    /// Checks that they suit inputs with this many columns.
    pub fn validate(&self, columns: usize) -> Result<()> {
        // A tile holds all functions at each of its points, unless they are offsets.
        let fits = self.len() <= 10_000 || self.as_offsets().is_some();
        require(fits, "the number of basis functions", self.len() as f64, "at most 10,000")?;
        self.columns().into_iter().try_for_each(|column| require_index("column", column, columns))
    }
}

impl PartialEq for BasisFunctions {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.family, &other.family)
            || (self.name() == other.name() && self.settings() == other.settings())
    }
}

/// What tells them from others of their family, in a few words.
impl Display for BasisFunctions {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.as_offsets() {
            Some(offsets) => write!(f, "column={}", offsets.column),
            None => write!(f, "functions={}", self.len()),
        }
    }
}
