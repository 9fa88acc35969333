//! The conformance check for kernels.

use nalgebra::DMatrix;

use super::differences::{difference_step, query_difference};
use super::{Kernel, Points, Variance, expression};
use crate::data::{AsRows, matrix};
use crate::error::{Error, Result, require};

/// More points add cost, and find little that these do not.
const MOST_POINTS: usize = 40;

/// Tests a kernel at some typical points, and names the first thing that is wrong.
///
/// It checks that the values are finite, symmetric and positive semi-definite, that each derivative
/// agrees with finite differences, and that the tile methods agree with the pairwise ones. Choose
/// points within a few length scales of each other; the first 40 are used.
///
/// # Errors
/// [`Error::KernelCheck`] for a fault in the kernel's code, or the error that a fit would give for
/// invalid settings or points.
pub fn check(kernel: &dyn Kernel, points: &(impl AsRows + ?Sized)) -> Result<()> {
    check_at(kernel, &matrix("points", points)?)
}

fn check_at(kernel: &dyn Kernel, points: &DMatrix<f64>) -> Result<()> {
    require(points.nrows() >= 2, "the number of points", points.nrows() as f64, "at least 2")?;
    expression::validate(kernel, points.ncols())?;
    let points = points.rows(0, points.nrows().min(MOST_POINTS)).into_owned();
    let rows = points.row_iter().map(|row| row.iter().copied().collect()).collect();
    let subject =
        Subject { kernel, points: (&points).into(), rows, labels: expression::labels(kernel) };
    subject.check_values()?;
    subject.check_derivatives()?;
    subject.check_tiles()?;
    subject.check_query_gradient()
}

struct Subject<'a> {
    kernel: &'a dyn Kernel,
    points: Points<'a>,
    rows: Vec<Vec<f64>>,
    labels: Vec<String>,
}

impl Subject<'_> {
    /// The values of `kernel` for all pairs, with the noise at each point as a last column.
    fn table(
        &self,
        value: impl Fn(&[f64], &[f64]) -> f64,
        noise: impl Fn(&[f64]) -> f64,
    ) -> DMatrix<f64> {
        let n = self.rows.len();
        DMatrix::from_fn(n, n + 1, |i, j| {
            if j < n { value(&self.rows[i], &self.rows[j]) } else { noise(&self.rows[i]) }
        })
    }

    fn values(&self, kernel: &dyn Kernel) -> DMatrix<f64> {
        self.table(|a, b| kernel.value(a, b), |a| kernel.noise(a))
    }

    /// The table of what the kernel gives as its derivatives for one hyperparameter.
    fn derivatives(&self, index: usize) -> DMatrix<f64> {
        let entry = |write: &dyn Fn(&mut [f64])| {
            let mut out = vec![0.0; self.labels.len()];
            write(&mut out);
            out[index]
        };
        self.table(
            |a, b| entry(&|out| self.kernel.derivatives(a, b, out)),
            |a| entry(&|out| self.kernel.noise_derivatives(a, out)),
        )
    }

    fn compare_tables(
        &self,
        what: &str,
        found: &DMatrix<f64>,
        expected: &DMatrix<f64>,
        tolerance: f64,
    ) -> Result<()> {
        let n = self.rows.len();
        found.iter().zip(expected).enumerate().try_for_each(|(at, (&found, &expected))| {
            compare("", found, expected, tolerance).or_else(|_| {
                let (a, b) = (&self.rows[at % n], self.rows.get(at / n));
                let place = b.map_or(format!("for the noise at {a:?}"), |b| {
                    format!("between {a:?} and {b:?}")
                });
                compare(&format!("{what} {place}"), found, expected, tolerance)
            })
        })
    }

    fn check_values(&self) -> Result<()> {
        let n = self.rows.len();
        let table = self.values(self.kernel);
        let finite = table.map(|value| if value.is_finite() { value } else { 0.0 });
        self.compare_tables("the value, which must be finite,", &table, &finite, 0.0)?;
        let values = table.columns(0, n).into_owned();
        let scale = values.amax();
        self.compare_tables(
            "the value, against that of the swapped pair,",
            &values,
            &values.transpose(),
            1e-12 * scale,
        )?;
        compare(
            "the least noise, which cannot be negative,",
            table.column(n).min().min(0.0),
            0.0,
            0.0,
        )?;
        let least = (values / scale.max(f64::MIN_POSITIVE)).symmetric_eigenvalues().min() * scale;
        compare(
            "the least eigenvalue, which cannot be negative,",
            least.min(0.0),
            0.0,
            1e-10 * scale,
        )
    }

    fn check_derivatives(&self) -> Result<()> {
        let scale = self.values(self.kernel).amax();
        for (index, label) in self.labels.iter().enumerate() {
            let moved = |step: f64| {
                let mut kernel = self.kernel.boxed();
                if let Some(hyperparameter) = kernel.hyperparameters_mut().get_mut(index) {
                    hyperparameter.set_value(hyperparameter.value() * step.exp());
                }
                self.values(&*kernel)
            };
            let expected = (moved(1e-6) - moved(-1e-6)) / 2e-6;
            let what = format!("derivative {index}, with respect to ln {label},");
            self.compare_tables(
                &what,
                &self.derivatives(index),
                &expected,
                1e-5 * expected.amax() + 1e-8 * scale,
            )?;
        }
        Ok(())
    }

    fn check_tiles(&self) -> Result<()> {
        let (kernel, points, n) = (self.kernel, self.points, self.rows.len());
        let expected = self.values(kernel);
        let tolerance = 1e-11 * expected.amax();
        let mut found = expected.clone();
        kernel.fill(points, points, &mut found.as_mut_slice()[..n * n]);
        self.compare_tables("the result of `fill`", &found, &expected, tolerance)?;
        let mut diagonal = vec![Variance::default(); n];
        kernel.fill_diagonal(points, &mut diagonal);
        for (i, variance) in diagonal.iter().enumerate() {
            (found[(i, i)], found[(i, n)]) = (variance.signal, variance.noise);
        }
        self.compare_tables("the result of `fill_diagonal`", &found, &expected, tolerance)?;

        let weights =
            DMatrix::from_fn(n, n + 1, |i, j| ((3 * i + 7 * j + 1) as f64).sin() / (n * n) as f64);
        let on_diagonal = Vec::from_iter(
            (0..n).map(|i| Variance { signal: weights[(i, i)], noise: weights[(i, n)] }),
        );
        let (mut sums, mut diagonal_sums) =
            (vec![0.0; self.labels.len()], vec![0.0; self.labels.len()]);
        let total = kernel.contract(points, points, &weights.as_slice()[..n * n], &mut sums);
        kernel.contract_diagonal(points, &on_diagonal, &mut diagonal_sums);
        compare(
            "the result of `contract`",
            total,
            weights.component_mul(&expected).columns(0, n).sum(),
            tolerance,
        )?;
        for (index, label) in self.labels.iter().enumerate() {
            let derivatives = self.derivatives(index);
            let (terms, tolerance) =
                (weights.component_mul(&derivatives), tolerance + 1e-11 * derivatives.amax());
            let (pairs, diagonal) =
                (terms.columns(0, n).sum(), terms.columns(0, n).trace() + terms.column(n).sum());
            compare(&format!("the sum of `contract` for {label}"), sums[index], pairs, tolerance)?;
            compare(
                &format!("the sum of `contract_diagonal` for {label}"),
                diagonal_sums[index],
                diagonal,
                tolerance,
            )?;
        }
        Ok(())
    }

    fn check_query_gradient(&self) -> Result<()> {
        // An irregular blend of two points, to stay clear of any kink at a point itself.
        let query = Vec::from_iter(
            self.rows[0].iter().zip(&self.rows[1]).map(|(a, b)| a + 0.382 * (b - a)),
        );
        let weights = Vec::from_iter((0..self.rows.len()).map(|i| (i as f64).cos()));
        let mut found = vec![0.0; query.len()];
        self.kernel.contract_query(self.points, &query, &weights, &mut found);
        let scale = self.values(self.kernel).amax() * self.rows.len() as f64;
        for (column, found) in found.into_iter().enumerate() {
            let step = difference_step(&self.kernel.hyperparameters(), self.points, &query, column);
            let step = step.min(difference_step(&[], self.points, &query, column));
            let expected =
                query_difference(self.kernel, self.points, &query, &weights, column, step);
            let what = format!("the sum of `contract_query` for column {column}");
            compare(&what, found, expected, 1e-4 * expected.abs() + 1e-11 * scale / step)?;
        }
        Ok(())
    }
}

fn compare(what: &str, found: f64, expected: f64, tolerance: f64) -> Result<()> {
    if (found - expected).abs() <= tolerance {
        return Ok(());
    }
    Err(Error::KernelCheck { what: what.to_owned(), found, expected })
}
