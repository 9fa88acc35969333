//! A Gaussian process as Rasmussen and Williams write it (eq. 2.30, 2.41 and 2.42), with Titsias's
//! variational form (2009, eq. 9) where there are inducing points.

use std::f64::consts::TAU;

use gaussian_process::kernel::Kernel;
use gaussian_process::nalgebra::{Cholesky, DMatrix, DVector, Dyn};
use gaussian_process::{Mean, Prediction};

use crate::compare::assert_close;

pub fn rows(x: &DMatrix<f64>) -> Vec<Vec<f64>> {
    x.row_iter().map(|row| row.iter().copied().collect()).collect()
}

pub fn covariance(kernel: &dyn Kernel, a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
    let (a, b) = (rows(a), rows(b));
    DMatrix::from_fn(a.len(), b.len(), |i, j| kernel.value(&a[i], &b[j]))
}

pub fn noise(kernel: &dyn Kernel, x: &DMatrix<f64>) -> DVector<f64> {
    DVector::from_iterator(x.nrows(), rows(x).iter().map(|row| kernel.noise(row)))
}

pub fn normal_log_density(errors: &DVector<f64>, covariance: &DMatrix<f64>) -> f64 {
    let factor = covariance.clone().cholesky().unwrap();
    let size = errors.len() as f64;
    -0.5 * (errors.dot(&factor.solve(errors)) + factor.ln_determinant() + size * TAU.ln())
}

/// All that defines a model.
#[derive(Clone)]
pub struct Textbook {
    pub kernel: Box<dyn Kernel>,
    pub mean: Mean,
    pub x: DMatrix<f64>,
    pub y: DMatrix<f64>,
    pub known_noise: Option<DVector<f64>>,
    pub inducing: Option<DMatrix<f64>>,
}

impl Textbook {
    pub fn on_rows(&self, rows: &[usize]) -> Self {
        Self {
            x: self.x.select_rows(rows),
            y: self.y.select_rows(rows),
            known_noise: self.known_noise.as_ref().map(|noise| noise.select_rows(rows)),
            ..self.clone()
        }
    }

    pub fn solve(&self) -> Solved {
        let mut noise = noise(&*self.kernel, &self.x);
        if let Some(known) = &self.known_noise {
            noise += known;
        }
        let signal = self.cross(&*self.kernel, &self.x);
        let left_out = rows(&self.x).into_iter().enumerate();
        let slack: f64 =
            left_out.map(|(i, x)| (self.kernel.value(&x, &x) - signal[(i, i)]) / noise[i]).sum();
        let factor = (signal + DMatrix::from_diagonal(&noise)).cholesky().unwrap();

        let (basis, y) = (self.basis(&self.x), self.y.add_scalar(-self.offset()));
        let solved_basis = factor.solve(&basis);
        let uncertainty = basis.tr_mul(&solved_basis).try_inverse().unwrap();
        let coefficients = &uncertainty * solved_basis.tr_mul(&y);
        let residuals = y - basis * &coefficients;
        let alpha = factor.solve(&residuals);
        let per_target = factor.ln_determinant() + slack + self.x.nrows() as f64 * TAU.ln();
        let likelihood = -0.5 * (residuals.dot(&alpha) + self.y.ncols() as f64 * per_target);
        let model = self.clone();
        Solved { model, factor, solved_basis, uncertainty, coefficients, alpha, likelihood }
    }

    /// The covariance of the training rows with one part of the function at the queries.
    fn cross(&self, part: &dyn Kernel, queries: &DMatrix<f64>) -> DMatrix<f64> {
        let Some(z) = &self.inducing else { return covariance(part, &self.x, queries) };
        let among = covariance(&*self.kernel, z, z).cholesky().unwrap();
        covariance(&*self.kernel, &self.x, z) * among.solve(&covariance(part, z, queries))
    }

    fn offset(&self) -> f64 {
        if let Mean::Fixed(value) = self.mean { value } else { 0.0 }
    }

    fn basis(&self, x: &DMatrix<f64>) -> DMatrix<f64> {
        let mut columns = vec![DVector::repeat(x.nrows(), 1.0)];
        match self.mean {
            Mean::Zero | Mean::Fixed(_) => return DMatrix::zeros(x.nrows(), 0),
            Mean::Constant => {}
            _ => columns.extend(x.column_iter().map(|column| column.into_owned())),
        }
        if self.mean == Mean::Quadratic {
            for i in 0..x.ncols() {
                columns.extend((0..=i).map(|j| x.column(i).component_mul(&x.column(j))));
            }
        }
        DMatrix::from_columns(&columns)
    }
}

pub struct Solved {
    model: Textbook,
    factor: Cholesky<f64, Dyn>,
    /// K⁻¹H.
    solved_basis: DMatrix<f64>,
    /// (HᵀK⁻¹H)⁻¹.
    uncertainty: DMatrix<f64>,
    coefficients: DMatrix<f64>,
    alpha: DMatrix<f64>,
    pub likelihood: f64,
}

impl Solved {
    pub fn posterior(&self, queries: &DMatrix<f64>) -> Posterior {
        self.part(&*self.model.kernel, true, queries)
    }

    /// The posterior of one term of the kernel, with or without the mean function.
    pub fn part(&self, term: &dyn Kernel, with_mean: bool, queries: &DMatrix<f64>) -> Posterior {
        let share = f64::from(with_mean);
        let (cross, basis) = (self.model.cross(term, queries), self.model.basis(queries) * share);
        let means = cross.tr_mul(&self.alpha) + &basis * &self.coefficients;
        let unexplained = basis - cross.tr_mul(&self.solved_basis);
        Posterior {
            means: means.add_scalar(share * self.model.offset()),
            latent: covariance(term, queries, queries) - cross.tr_mul(&self.factor.solve(&cross))
                + &unexplained * &self.uncertainty * unexplained.transpose(),
            noise: noise(term, queries),
        }
    }
}

pub struct Posterior {
    pub means: DMatrix<f64>,
    pub latent: DMatrix<f64>,
    pub noise: DVector<f64>,
}

impl Posterior {
    pub fn observation(&self) -> DMatrix<f64> {
        &self.latent + DMatrix::from_diagonal(&self.noise)
    }

    /// Asserts that `found` says the same at these positions.
    #[track_caller]
    pub fn assert_is_at(&self, found: &Prediction, at: &[usize], tolerance: f64, name: &str) {
        let (latent, observation) = (found.latent_variance(), found.observation_variance());
        let check = |found: &[f64], expected: &[f64], what| {
            assert_close(found, expected, tolerance, &format!("{name}: {what}"));
        };
        check(found.means().select_rows(at).as_slice(), self.means.as_slice(), "means");
        check(latent.select_rows(at).as_slice(), self.latent.diagonal().as_slice(), "latent");
        let expected = self.observation().diagonal();
        check(observation.select_rows(at).as_slice(), expected.as_slice(), "observation");
    }

    #[track_caller]
    pub fn assert_is(&self, found: &Prediction, tolerance: f64, name: &str) {
        self.assert_is_at(found, &Vec::from_iter(0..found.mean().len()), tolerance, name);
    }
}
