//! The first kernel principal components of the inputs: a few broad functions of all the columns.

use faer::Mat;
use nalgebra::{DMatrix, DVector};

use crate::kernel::{Points, Rbf, tiles};
use crate::numerics::matrix::{product, view};
use crate::numerics::statistics::spread_indices;

/// More components would have too little prior variance to matter.
const COMPONENTS: usize = 12;

/// Each column's length scale, in deviations of that column and for each √d.
const LENGTH: f64 = 1.0;

/// Functions of x that have mean 0 over the data, and whose variances add up to 1.
#[derive(Debug, Clone)]
pub struct Components {
    /// For each column, in three rows: its least value, its greatest, and its length scale.
    pub columns: DMatrix<f64>,
    pub centres: DMatrix<f64>,
    /// A column for each function: the weight of each centre's RBF, and last a constant.
    pub loadings: DMatrix<f64>,
}

impl Components {
    /// `deviations` has one for each column that the noise may depend on. `None` if there is none.
    pub fn new(x: &DMatrix<f64>, deviations: &[Option<f64>]) -> Option<Self> {
        let dimensions = deviations.iter().flatten().count();
        let columns = DMatrix::from_fn(3, x.ncols(), |i, j| match i {
            0 => x.column(j).min(),
            1 => x.column(j).max(),
            _ => deviations[j]
                .map_or(f64::MAX, |deviation| LENGTH * (dimensions as f64).sqrt() * deviation),
        });
        let count = (2 * COMPONENTS + 4 * dimensions).min(64);
        // Sorted, the same rows give the same centres in any order.
        let mut rows = Vec::from_iter(0..x.nrows());
        let used = Vec::from_iter((0..x.ncols()).filter(|&j| deviations[j].is_some()));
        let key = |row: usize| used.iter().map(move |&j| x[(row, j)]);
        rows.sort_by(|&a, &b| key(a).partial_cmp(key(b)).unwrap_or(std::cmp::Ordering::Equal));
        let rows = Vec::from_iter(spread_indices(x.nrows(), count).into_iter().map(|i| rows[i]));
        let centres = x.select_rows(&rows);
        let mut basis = Self { columns, centres, loadings: DMatrix::zeros(0, 0) };
        let (rbfs, count) = (basis.rbfs((&basis.centres).into()), basis.centres.nrows());
        let rbfs = DMatrix::from_fn(count, count, |i, j| rbfs[(i, j)]);
        let (means, overall) = (rbfs.column_mean(), rbfs.mean());
        let centred = rbfs.map_with_location(|i, j, rbf| rbf - means[i] - means[j] + overall);
        let eigen = centred.try_symmetric_eigen(f64::EPSILON, 100 * count)?;
        let mut kept = Vec::from_iter((0..count).filter(|&k| eigen.eigenvalues[k] > 1e-6));
        kept.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        kept.truncate(COMPONENTS);
        let variance = kept.iter().map(|&k| eigen.eigenvalues[k]).sum::<f64>() / count as f64;
        let loading = |&k: &usize| {
            let weights: DVector<f64> =
                eigen.eigenvectors.column(k) / (eigen.eigenvalues[k] * variance).sqrt();
            weights.push(-weights.dot(&means))
        };
        basis.loadings = DMatrix::from_columns(
            &Some(Vec::from_iter(kept.iter().map(loading))).filter(|all| !all.is_empty())?,
        );
        Some(basis)
    }

    /// A row for each point: each centre's RBF, and 1. Beyond the data they keep their edge values.
    fn rbfs(&self, points: Points<'_>) -> Mat<f64> {
        let within = |i: usize, j: usize| {
            points.coordinate(j)[i].max(self.columns[(0, j)]).min(self.columns[(1, j)])
        };
        let points = DMatrix::from_fn(points.len(), points.dimensions(), within);
        let (kernel, count) = (Rbf::ard(self.columns.row(2).iter().copied()), self.centres.nrows());
        let mut rbfs = Mat::ones(points.nrows(), count + 1);
        tiles::fill_matrix(
            &kernel,
            (&points).into(),
            (&self.centres).into(),
            0.0,
            rbfs.get_mut(.., ..count),
        );
        rbfs
    }

    /// The functions at each point, in a row.
    pub fn at(&self, points: Points<'_>) -> Mat<f64> {
        product(self.rbfs(points).as_ref(), view(&self.loadings))
    }
}
