//! A mean function and the groups of basis functions, applied to a data set.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use faer::reborrow::Reborrow;
use faer::{Mat, MatRef};
use nalgebra::DMatrix;

use super::basis::Basis;
use super::groups::Groups;
use super::mean::Mean;
use super::outputs::Outputs;
use super::polynomials::Polynomials;
use super::specification::Model;
use super::winsorized::winsorized_targets;
use crate::data::{Dataset, column};
use crate::error::{Error, Result, require, require_index};
use crate::memory::MemoryLimit;
use crate::numerics::matrix::{self, add_product, column_mut, product};
use crate::numerics::statistics::{self, ROUNDING_ERROR, spread_about};

/// The ordinary least-squares fit is taken out of y first. That changes no result, and keeps a large
/// offset or slope from costing digits later.
#[derive(Debug, Clone)]
pub struct Trend {
    pub basis: Basis,
    pub groups: Groups,
    /// For each target, the constant taken out of it.
    pub offsets: Vec<f64>,
    /// The least-squares coefficients, h × t.
    pub least_squares: Mat<f64>,
    /// B: what is left of the t targets, the h functions H of the mean, and those of the groups, Φ.
    pub columns: Mat<f64>,
    /// Room for Bᵀ, which a solver fills if it needs it.
    pub transposed: Arc<OnceLock<Mat<f64>>>,
    /// The mean's coefficients, counting those that the rows do not determine.
    terms: usize,
    /// For each target, the largest residual of that fit.
    largest: Vec<f64>,
}

impl Trend {
    /// For data on the model's transformed scale.
    pub fn new(model: &Model, data: &Dataset, limit: MemoryLimit) -> Result<Self> {
        let mut trend = Self::of_mean(model.transformed_mean(), data, limit)?;
        trend.groups = Groups::new(&*model.kernel, &data.x);
        Self::allow(data.len(), trend.columns.ncols(), trend.groups.functions(), limit)?;
        append_functions(&mut trend.columns, &trend.groups, &data.x);
        Ok(trend)
    }

    fn of_mean(mean: Mean, data: &Dataset, limit: MemoryLimit) -> Result<Self> {
        let (rows, targets, terms) = (data.len(), data.y.ncols(), mean.terms(data.x.ncols()));
        if rows < terms {
            return Err(Error::TooFewRows { rows, terms });
        }
        Self::allow(rows, terms + targets, 0, limit)?;
        let winsorized = winsorized_targets(data);
        let offsets = match mean {
            Mean::Zero => vec![0.0; targets],
            Mean::Fixed(value) => {
                require(value.is_finite(), "the fixed mean", value, "finite")?;
                vec![value; targets]
            }
            _ => (0..targets).map(|j| statistics::mean(column(&winsorized, j))).collect(),
        };
        let basis = match mean {
            Mean::PerOutput(column) => {
                require_index("column", column, data.x.ncols())?;
                Basis::Outputs(Outputs::new(&data.x, column))
            }
            _ => Basis::Polynomials(Polynomials::new(&data.x, terms)),
        };
        let terms = terms.max(basis.len());
        Self::allow(rows, terms + targets, 0, limit)?;
        let least_squares = Mat::zeros(basis.len(), targets);
        let mut trend = Self {
            basis,
            groups: Groups::default(),
            transposed: Arc::default(),
            offsets,
            least_squares,
            columns: Mat::new(),
            terms,
            largest: Vec::new(),
        };
        trend.columns = trend.columns_for(&data.x, &winsorized);
        let (y, basis) = trend.columns.as_mut().split_at_col_mut(targets);
        trend.least_squares =
            product(basis.rb().transpose(), y.rb()) * faer::Scale(1.0 / rows as f64);
        match winsorized {
            Cow::Borrowed(_) => add_product(y, -1.0, basis.rb(), trend.least_squares.as_ref()),
            Cow::Owned(_) => trend.columns = trend.columns_for(&data.x, &data.y),
        }
        trend.largest =
            trend.residuals().col_iter().map(|residuals| residuals.norm_max()).collect();
        Ok(trend)
    }

    /// A solver holds up to four copies of B. Its own estimate already covers a B of two columns.
    /// The groups' functions also have a few square matrices, and one for each task of a pass.
    fn allow(rows: usize, others: usize, functions: usize, limit: MemoryLimit) -> Result<()> {
        let columns = others + functions;
        let values = if columns > 2 { 4.0 * rows as f64 * columns as f64 } else { 0.0 };
        let what = if functions > 0 { "the basis functions" } else { "the mean and the targets" };
        limit.allow(what, values + 24.0 * (functions as f64).powi(2))
    }

    /// B without Φ.
    fn columns_for(&self, x: &DMatrix<f64>, y: &DMatrix<f64>) -> Mat<f64> {
        let mut columns = Mat::zeros(x.nrows(), self.targets() + self.basis.len());
        for (j, offset) in self.offsets.iter().enumerate() {
            let entries = column_mut(columns.as_mut(), j).iter_mut().zip(column(y, j));
            entries.for_each(|(entry, y)| *entry = y - offset);
        }
        let (y, mut basis) = columns.as_mut().split_at_col_mut(self.targets());
        basis.copy_from(self.basis.at(x.into()));
        add_product(y, -1.0, basis.rb(), self.least_squares.as_ref());
        columns
    }

    /// Takes in further rows and says so, unless they call for a new basis or least-squares fit.
    pub fn append(&mut self, more: &Dataset, limit: MemoryLimit) -> bool {
        // Beyond these, the basis is far from orthonormal, or the fit no longer centres the targets.
        const LARGEST_BASIS_VALUE: f64 = 10.0;
        const LARGEST_RESIDUAL_RATIO: f64 = 1e3;
        let (known, mut rows) = (self.columns.nrows(), self.columns_for(&more.x, &more.y));
        let (residuals, basis) = rows.split_at_col(self.targets());
        let is_centred =
            |j| residuals.col(j).norm_max() <= LARGEST_RESIDUAL_RATIO * self.largest[j];
        let total = known + more.len();
        let fits = self.basis.len() == self.terms
            && basis.norm_max() <= LARGEST_BASIS_VALUE
            && (self.terms == 0 || basis.row_iter().all(|row| row.norm_max() > 0.0))
            && (self.terms == 0 || (0..self.targets()).all(is_centred))
            && self.groups.cover((&*more.x).into())
            && Self::allow(total, rows.ncols(), self.groups.functions(), limit).is_ok();
        if fits {
            self.forget_copies();
            append_functions(&mut rows, &self.groups, &more.x);
            self.columns.reserve(total.next_power_of_two(), rows.ncols());
            self.columns.resize_with(total, rows.ncols(), |i, j| rows[(i - known, j)]);
        }
        fits
    }

    /// Frees the other forms of B that a search made for its speed.
    pub fn forget_copies(&mut self) {
        self.transposed = Arc::default();
        self.groups.forget_tables();
    }

    pub fn targets(&self) -> usize {
        self.offsets.len()
    }

    /// The targets, less their least-squares fit.
    pub fn residuals(&self) -> MatRef<'_, f64> {
        self.columns.get(.., ..self.targets())
    }

    /// The same for the [winsorized](winsorized_targets) form of the data that it was made from.
    /// A target that the mean explains to within rounding error has residuals of exactly 0.
    pub fn winsorized_residuals(&self, data: &Dataset) -> Mat<f64> {
        let y = winsorized_targets(data);
        let mut residuals = match &y {
            Cow::Borrowed(_) => self.residuals().to_owned(),
            Cow::Owned(y) => self.columns_for(&data.x, y).get(.., ..self.targets()).to_owned(),
        };
        for j in 0..self.targets() {
            let size = spread_about(0.0, matrix::column(residuals.as_ref(), j));
            if size <= ROUNDING_ERROR * spread_about(0.0, column(&y, j)) {
                residuals.col_mut(j).fill(0.0);
            }
        }
        residuals
    }
}

fn append_functions(columns: &mut Mat<f64>, groups: &Groups, x: &DMatrix<f64>) {
    /// Far too small to matter, this keeps a solve from decaying into slow subnormal numbers.
    const UNDERFLOW_GUARD: f64 = 1e-40;
    let first = columns.ncols();
    columns.resize_with(x.nrows(), first + groups.functions(), |_, _| 0.0);
    groups.fill(x.into(), columns.get_mut(.., first..));
    for j in first..columns.ncols() {
        column_mut(columns.as_mut(), j).iter_mut().for_each(|value| *value += UNDERFLOW_GUARD);
    }
}
