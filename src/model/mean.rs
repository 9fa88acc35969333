//! Mean functions.

use std::borrow::Cow;

use faer::reborrow::Reborrow;
use faer::{Mat, MatRef};
use nalgebra::DMatrix;

use super::basis::Basis;
use super::winsorized::{Winsorized, winsorized_targets};
use crate::data::{Dataset, column};
use crate::error::{Error, Result, require};
use crate::numerics::matrix::{add_product, column_mut, product};
use crate::numerics::statistics;
use crate::solver::Plan;

/// What the function reverts to far from the data.
///
/// Unknown coefficients are estimated by generalised least squares at every θ, and their uncertainty
/// is part of every predicted variance.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Mean {
    /// Zero.
    Zero,
    /// A known constant.
    Fixed(f64),
    /// An unknown constant.
    #[default]
    Constant,
    /// An unknown plane: 1 + d coefficients.
    Linear,
    /// An unknown quadratic with all cross terms: (d + 1)(d + 2)/2 coefficients.
    Quadratic,
}

impl Mean {
    /// The number of coefficients for inputs with this many columns.
    pub(crate) fn terms(self, columns: usize) -> usize {
        match self {
            Self::Zero | Self::Fixed(_) => 0,
            Self::Constant => 1,
            Self::Linear => 1 + columns,
            Self::Quadratic => (columns + 1).saturating_mul(columns + 2) / 2,
        }
    }
}

/// A mean function applied to a data set.
///
/// The ordinary least-squares fit is taken out of y first. That changes no result, and keeps a large
/// offset or slope from costing digits later.
#[derive(Debug, Clone)]
pub struct Trend {
    pub mean: Mean,
    pub basis: Basis,
    /// For each target, the constant taken out of it.
    pub offsets: Vec<f64>,
    /// For each target, its unit in terms of the first one's.
    pub scales: Vec<f64>,
    /// If the scales are left to the likelihood, the targets that count. The first keeps its scale.
    pub free_targets: Option<Vec<usize>>,
    /// The least-squares coefficients of the scaled targets, h × t.
    pub least_squares: Mat<f64>,
    /// B: what is left of the t targets, and then the h basis functions.
    pub columns: Mat<f64>,
}

impl Trend {
    pub fn new(mean: Mean, data: &Dataset, scales: Vec<f64>, plan: &Plan) -> Result<Self> {
        let (rows, targets, terms) = (data.len(), data.y.ncols(), mean.terms(data.x.ncols()));
        if rows < terms {
            return Err(Error::TooFewRows { rows, terms });
        }
        if terms + targets > 2 {
            plan.memory_limit.allow(
                "the mean and the targets",
                4.0 * (rows + terms + targets) as f64 * (terms + targets) as f64,
            )?;
        }
        let winsorized = winsorized_targets(data);
        let offsets = match mean {
            Mean::Zero => vec![0.0; targets],
            Mean::Fixed(value) => {
                require(value.is_finite(), "the fixed mean", value, "finite")?;
                vec![value; targets]
            }
            _ => (0..targets).map(|j| statistics::mean(column(&winsorized, j))).collect(),
        };
        let basis = Basis::new(&data.x, terms);
        let mut trend = Self {
            mean,
            least_squares: Mat::zeros(basis.len(), targets),
            basis,
            offsets,
            scales,
            free_targets: None,
            columns: Mat::new(),
        };
        trend.columns = trend.columns_for(&data.x, &winsorized);
        let (y, basis) = trend.columns.as_mut().split_at_col_mut(targets);
        trend.least_squares =
            product(basis.rb().transpose(), y.rb()) * faer::Scale(1.0 / rows as f64);
        match winsorized {
            Cow::Borrowed(_) => add_product(y, -1.0, basis.rb(), trend.least_squares.as_ref()),
            Cow::Owned(_) => trend.columns = trend.columns_for(&data.x, &data.y),
        }
        Ok(trend)
    }

    fn columns_for(&self, x: &DMatrix<f64>, y: &DMatrix<f64>) -> Mat<f64> {
        let mut columns = Mat::zeros(x.nrows(), self.targets() + self.basis.len());
        for (j, (offset, scale)) in self.offsets.iter().zip(&self.scales).enumerate() {
            let entries = column_mut(columns.as_mut(), j).iter_mut().zip(column(y, j));
            entries.for_each(|(entry, y)| *entry = (y - offset) / scale);
        }
        let (y, mut basis) = columns.as_mut().split_at_col_mut(self.targets());
        basis.copy_from(self.basis.at(x.into()));
        add_product(y, -1.0, basis.rb(), self.least_squares.as_ref());
        columns
    }

    /// The same basis over further rows too, unless they call for a new one.
    pub fn extended(&self, more: &Dataset) -> Option<Self> {
        let rows = self.columns_for(&more.x, &more.y);
        let complete = self.basis.len() == self.mean.terms(more.x.ncols());
        let (residuals, basis) = rows.split_at_col(self.targets());
        // A wild value moves the least-squares fit, and a loaded copy would use the new one.
        let wild = |j| residuals.col(j).norm_max() > 1e3 * self.columns.col(j).norm_max();
        let same_fit = self.basis.len() == 0 || !(0..self.targets()).any(wild);
        (complete && same_fit && basis.norm_max() <= 10.0).then(|| Self {
            mean: self.mean,
            basis: self.basis.clone(),
            offsets: self.offsets.clone(),
            scales: self.scales.clone(),
            free_targets: self.free_targets.clone(),
            least_squares: self.least_squares.clone(),
            columns: faer::concat![[self.columns], [rows]],
        })
    }

    pub fn targets(&self) -> usize {
        self.offsets.len()
    }

    /// The scaled targets, less their least-squares fit.
    pub fn residuals(&self) -> MatRef<'_, f64> {
        self.columns.get(.., ..self.targets())
    }

    /// The [tempered](winsorized_targets) form of the data that it was made from.
    pub fn winsorized<'a>(&self, data: &'a Dataset) -> Winsorized<'a> {
        let y = winsorized_targets(data);
        let residuals = match &y {
            Cow::Borrowed(_) => self.residuals().to_owned(),
            Cow::Owned(y) => self.columns_for(&data.x, y).get(.., ..self.targets()).to_owned(),
        };
        Winsorized { y, residuals }
    }
}
