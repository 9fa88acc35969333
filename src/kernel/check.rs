//! The conformance check for kernels.

use nalgebra::DMatrix;

use super::interface::{difference_step, query_difference};
use super::{Kernel, Points, Variance, expression};
use crate::data::{AsRows, matrix, require_filled};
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
    require_filled("points", points)?;
    expression::validate(kernel, points.ncols())?;
    let points = points.rows(0, points.nrows().min(MOST_POINTS)).into_owned();
    let rows = points.row_iter().map(|row| row.iter().copied().collect()).collect();
    let subject =
        Subject { kernel, points: (&points).into(), rows, labels: expression::labels(kernel) };
    subject.check_values()?;
    subject.check_derivatives()?;
    subject.check_fills()?;
    subject.check_contractions()?;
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

    /// The two sides of the tile that is tested. They differ, so that a transposed tile shows.
    fn tile_sides(&self) -> (Points<'_>, Points<'_>) {
        (self.points, self.points.rows(0..self.rows.len() - 1))
    }

    fn check_fills(&self) -> Result<()> {
        let (n, (a, b)) = (self.rows.len(), self.tile_sides());
        let expected = self.values(self.kernel);
        let tolerance = 1e-11 * expected.amax();
        let mut found = expected.clone();
        if let Some(value) = self.kernel.uniform_value() {
            found.columns_mut(0, n).fill(value);
            self.compare_tables("the result of `uniform_value`", &found, &expected, tolerance)?;
        }
        // A buffer arrives holding anything, so every entry must be overwritten.
        let tile = &mut found.as_mut_slice()[..a.len() * b.len()];
        tile.fill(f64::NAN);
        self.kernel.fill(a, b, tile);
        self.compare_tables("the result of `fill`", &found, &expected, tolerance)?;
        let mut diagonal = vec![Variance { signal: f64::NAN, noise: f64::NAN }; n];
        self.kernel.fill_diagonal(self.points, &mut diagonal);
        for (i, variance) in diagonal.iter().enumerate() {
            (found[(i, i)], found[(i, n)]) = (variance.signal, variance.noise);
        }
        self.compare_tables("the result of `fill_diagonal`", &found, &expected, tolerance)
    }

    fn check_contractions(&self) -> Result<()> {
        let (kernel, n, (a, b)) = (self.kernel, self.rows.len(), self.tile_sides());
        let values = self.values(kernel);
        let tolerance = 1e-11 * values.amax();
        let weights =
            DMatrix::from_fn(n, n + 1, |i, j| ((3 * i + 7 * j + 1) as f64).sin() / (n * n) as f64);
        let on_diagonal = Vec::from_iter(
            (0..n).map(|i| Variance { signal: weights[(i, i)], noise: weights[(i, n)] }),
        );
        let mut total = 0.0;
        let sums = added_twice(self.labels.len(), |sums| {
            total = kernel.contract(a, b, &weights.as_slice()[..a.len() * b.len()], sums);
        });
        let diagonal_sums = added_twice(self.labels.len(), |sums| {
            kernel.contract_diagonal(self.points, &on_diagonal, sums);
        });
        let expected = weights.component_mul(&values).columns(0, b.len()).sum();
        compare("the result of `contract`", total, expected, tolerance)?;
        for (index, label) in self.labels.iter().enumerate() {
            let derivatives = self.derivatives(index);
            let terms = weights.component_mul(&derivatives);
            let tolerance = tolerance + 1e-11 * derivatives.amax();
            let what = |method| format!("the sum of `{method}` for {label}, after two calls,");
            let pairs = terms.columns(0, b.len()).sum();
            compare(&what("contract"), sums[index], 2.0 * pairs, tolerance)?;
            let diagonal = terms.columns(0, n).trace() + terms.column(n).sum();
            compare(&what("contract_diagonal"), diagonal_sums[index], 2.0 * diagonal, tolerance)?;
        }
        Ok(())
    }

    fn check_query_gradient(&self) -> Result<()> {
        // An irregular blend of two points, to stay clear of any kink at a point itself.
        let query = Vec::from_iter(
            self.rows[0].iter().zip(&self.rows[1]).map(|(a, b)| a + 0.382 * (b - a)),
        );
        let weights = Vec::from_iter((0..self.rows.len()).map(|i| (i as f64).cos()));
        let found = added_twice(query.len(), |sums| {
            self.kernel.contract_query(self.points, &query, &weights, sums);
        });
        let scale = self.values(self.kernel).amax() * self.rows.len() as f64;
        for (column, found) in found.into_iter().enumerate() {
            let step = difference_step(&self.kernel.hyperparameters(), self.points, &query, column);
            let step = step.min(difference_step(&[], self.points, &query, column));
            let expected =
                2.0 * query_difference(self.kernel, self.points, &query, &weights, column, step);
            let what = format!("the sum of `contract_query` for column {column}, after two calls,");
            compare(&what, found, expected, 1e-4 * expected.abs() + 1e-11 * scale / step)?;
        }
        Ok(())
    }
}

/// The sums after two calls, which tell a method that adds to them from one that overwrites them.
fn added_twice(count: usize, mut add: impl FnMut(&mut [f64])) -> Vec<f64> {
    let mut sums = vec![0.0; count];
    add(&mut sums);
    add(&mut sums);
    sums
}

fn compare(what: &str, found: f64, expected: f64, tolerance: f64) -> Result<()> {
    if (found - expected).abs() <= tolerance {
        return Ok(());
    }
    Err(Error::KernelCheck { what: what.to_owned(), found, expected })
}
