//! Predictions of training rows from the other rows, with the hyperparameters held.
//!
//! With P = K⁻¹ − K⁻¹H(HᵀK⁻¹H)⁻¹HᵀK⁻¹ and α = Py, a group G of rows, predicted from the rest with
//! the mean estimated anew, has errors P_GG⁻¹ α_G and covariance P_GG⁻¹ (Dubrule 1983).

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut};

use super::conditioned::Posterior;
use super::predict::{Component, Normals, at_least};
use crate::error::Result;
use crate::kernel::Variance;
use crate::numerics::cholesky::{self, NotPositiveDefinite};
use crate::numerics::matrix::{add_lower_product, select_rows};
use crate::numerics::threads::Threads;
use crate::numerics::triangular;
use crate::solver::{Covariance, InverseBlock, subtract_mean};

/// Small groups are gathered until they have this many rows, which makes the solves efficient.
const BATCH: usize = 48;

/// What all groups share.
struct Shared {
    alpha: Mat<f64>,
    /// The factor F of the mean's part of P, which is K⁻¹ − FFᵀ.
    mean_part: Mat<f64>,
}

/// Some whole groups, one after another.
#[derive(Default)]
struct Batch {
    rows: Vec<usize>,
    sizes: Vec<usize>,
}

impl Posterior {
    pub fn leave_one_out(&self) -> Result<Normals> {
        let (x, mut rows) = (&self.data().x, Vec::from_iter(0..self.data().len()));
        // A factor of a long series works along it, and is fastest for rows that are close together.
        if x.ncols() == 1 && self.support() < rows.len() {
            rows.sort_by(|&a, &b| x[a].total_cmp(&x[b]));
        }
        let batches = rows
            .chunks(BATCH)
            .map(|rows| Batch { sizes: vec![1; rows.len()], rows: rows.to_vec() });
        self.hold_out(batches.collect())
    }

    /// Each row must be in exactly one group.
    pub fn leave_groups_out(&self, groups: &[Vec<usize>]) -> Result<Normals> {
        let mut batches: Vec<Batch> = Vec::new();
        for group in groups {
            match batches.last_mut().filter(|batch| batch.rows.len() + group.len() <= BATCH) {
                Some(batch) => {
                    batch.sizes.push(group.len());
                    batch.rows.extend(group);
                }
                None => batches.push(Batch { sizes: vec![group.len()], rows: group.clone() }),
            }
        }
        self.hold_out(batches)
    }

    /// What another posterior predicts for these training rows.
    pub(super) fn predict_rows_by(&self, other: &Self, rows: &[usize]) -> Normals {
        let x = self.data().x.select_rows(rows);
        let mut normals = other.predict(Component::Whole, (&x).into(), Covariance::Diagonal);
        self.add_known_noise(&mut normals, rows.iter().copied());
        normals
    }

    /// Completes a prediction of these training rows.
    pub(super) fn add_known_noise(&self, normals: &mut Normals, rows: impl Iterator<Item = usize>) {
        let variances = normals.variances.iter_mut().zip(rows);
        variances.for_each(|(variance, row)| {
            variance.noise += self.seen().known_noise(row) - self.discount(row)
        });
    }

    /// An outlier is predicted as any other row is, without the noise that discounts it.
    fn discount(&self, row: usize) -> f64 {
        self.data().discount(row).map_or(0.0, |discount| discount.variance)
    }

    fn hold_out(&self, batches: Vec<Batch>) -> Result<Normals> {
        let (rows, estimate) = (self.data().len(), &self.factorization.estimate);
        let solved = self.factor().solved(&self.system());
        let mut mean_part = solved.get(.., self.targets()..).to_owned();
        triangular::forward_rows(estimate.root.as_ref(), mean_part.as_mut());
        let shared =
            Shared { alpha: subtract_mean(solved.as_ref(), estimate.beta.as_ref()), mean_part };

        let threads = Threads::for_flops(rows as f64 * ((self.support() + BATCH) as f64).powi(2));
        // A large group takes much memory, so those go one at a time.
        let largest = batches.iter().map(|batch| batch.rows.len()).max().unwrap_or(0);
        let threads = if largest > 1024 { Threads::One } else { threads };
        let parts = threads.map(&batches, |batch| self.hold_out_batch(batch, &shared));
        let mut normals = Normals::zeros(rows, self.targets(), self.response());
        for (batch, part) in batches.iter().zip(parts) {
            normals.place(batch.rows.iter().copied(), &part?);
        }
        Ok(normals)
    }

    fn hold_out_by_refactorizing(&self, group: &[usize]) -> Result<Normals> {
        let others = self.data().select(&self.data().rows_except(group.iter().copied()));
        Ok(self.predict_rows_by(&self.with_data(others)?, group))
    }

    fn hold_out_batch(&self, batch: &Batch, shared: &Shared) -> Result<Normals> {
        let (size, rest) = (batch.rows.len() as f64, self.data().len() - batch.rows.len());
        let refactorizing = 4.0 * rest as f64 * (self.support().min(rest) as f64).powi(2);
        if batch.sizes.len() == 1 && size.powi(3) > refactorizing {
            return self.hold_out_by_refactorizing(&batch.rows);
        }
        self.backend
            .limit
            .allow("holding out so large a group", size * (size + self.support() as f64))?;
        let InverseBlock { entries: mut precision, residuals } =
            self.factor().inverse_block(&self.system(), &batch.rows);
        let floors = Vec::from_iter((0..batch.rows.len()).map(|i| 1e-7 * precision[(i, i)]));
        let mean_part = select_rows(shared.mean_part.as_ref(), &batch.rows);
        add_lower_product(precision.as_mut(), -1.0, mean_part.as_ref(), mean_part.transpose());
        let mut errors = select_rows(shared.alpha.as_ref(), &batch.rows);

        let mut normals = Normals::zeros(batch.rows.len(), self.targets(), self.response());
        let (mut start, floor) = (0, self.variance_floor());
        for size in &batch.sizes {
            let group = start..start + size;
            start = group.end;
            let block = precision.get_mut(group.clone(), group.clone());
            if invert_and_apply(block, &floors[group.clone()], errors.get_mut(group.clone(), ..))
                .is_err()
            {
                // The other rows barely determine the mean, and cancellation has eaten the digits.
                normals.place(group.clone(), &self.hold_out_by_refactorizing(&batch.rows[group])?);
                continue;
            }
            for i in group {
                let row = batch.rows[i];
                let Variance { signal, noise } = self.factorization.diagonal.entries[row];
                normals.variances[i] = Variance {
                    signal: at_least(floor * signal, precision[(i, i)] - noise + residuals[i]),
                    noise: at_least(0.0, noise - self.jitter() - self.discount(row)),
                };
                for j in 0..self.targets() {
                    normals.means[(i, j)] = self.seen().y[(row, j)] - errors[(i, j)];
                }
            }
        }
        Ok(normals)
    }
}

/// Replaces a matrix by its inverse, and multiplies `columns` by that.
fn invert_and_apply(
    mut matrix: MatMut<'_, f64>,
    floors: &[f64],
    mut columns: MatMut<'_, f64>,
) -> Result<(), NotPositiveDefinite> {
    if matrix.nrows() == 1 && matrix[(0, 0)] > floors[0] {
        matrix[(0, 0)] = 1.0 / matrix[(0, 0)];
        columns *= faer::Scale(matrix[(0, 0)]);
        return Ok(());
    }
    cholesky::factorize(matrix.rb_mut(), floors, Threads::One)?;
    triangular::solve(matrix.rb(), columns);
    cholesky::invert(matrix, Threads::One);
    Ok(())
}
