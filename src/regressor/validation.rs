//! Predictions of training rows from the other rows, with the hyperparameters held.
//!
//! With P = K⁻¹ − K⁻¹H(HᵀK⁻¹H)⁻¹HᵀK⁻¹ and α = Py, a group G of rows, predicted from the rest with
//! the mean estimated anew, has errors P_GG⁻¹ α_G and covariance P_GG⁻¹ (Dubrule 1983).

use std::collections::BTreeMap;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::predict::not_negative;
use super::{GaussianProcessRegressor, Prediction};
use crate::error::{Result, require, require_size};
use crate::numerics::cholesky::{self, NotPositiveDefinite};
use crate::numerics::matrix::{add_lower_product, product, select_rows};
use crate::numerics::threads::{Threads, pieces};
use crate::numerics::triangular;
use crate::solver::{Covariance, InverseBlock, Route};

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

impl GaussianProcessRegressor {
    /// Predicts each training row from all the others, in closed form.
    ///
    /// The hyperparameters are held, and the mean is estimated without the row. The observation
    /// variances include known noise. [`Prediction::score`] turns the result into figures.
    ///
    /// # Errors
    /// If the other rows are too few to determine the mean.
    pub fn leave_one_out(&self) -> Result<Prediction> {
        let batches = pieces(0..self.x().nrows(), BATCH)
            .map(|rows| Batch { sizes: vec![1; rows.len()], rows: rows.collect() });
        self.hold_out(batches.collect())
    }

    /// Deals the training rows at random into `folds` groups, and predicts each from the others.
    ///
    /// # Errors
    /// Unless there are from 2 to n folds, or as for [`leave_one_out`](Self::leave_one_out).
    pub fn k_fold(&self, folds: usize, seed: u64) -> Result<Prediction> {
        let rows = self.x().nrows();
        require(
            (2..=rows).contains(&folds),
            "the number of folds",
            folds as f64,
            "from 2 to the number of rows",
        )?;
        let mut labels = Vec::from_iter((0..rows).map(|row| row % folds));
        labels.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        self.leave_groups_out(&labels)
    }

    /// Predicts the rows of each label from the rows with other labels.
    ///
    /// # Errors
    /// Unless there is a label for each row, or as for [`leave_one_out`](Self::leave_one_out).
    pub fn leave_groups_out<Label: Ord>(&self, labels: &[Label]) -> Result<Prediction> {
        require_size("labels, one for each row", self.x().nrows(), labels.len())?;
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        labels
            .iter()
            .enumerate()
            .for_each(|(row, label)| groups.entry(label).or_default().push(row));
        require(groups.len() > 1, "the number of different labels", 1.0, "at least 2")?;
        let mut batches: Vec<Batch> = Vec::new();
        for group in groups.into_values() {
            match batches.last_mut().filter(|batch| batch.rows.len() + group.len() <= BATCH) {
                Some(batch) => {
                    batch.sizes.push(group.len());
                    batch.rows.extend(group);
                }
                None => batches.push(Batch { sizes: vec![group.len()], rows: group }),
            }
        }
        self.hold_out(batches)
    }

    pub(super) fn predict_rows_by(&self, model: &Self, rows: &[usize]) -> Result<Prediction> {
        let prediction =
            model.predict_part(model.whole(), &self.x().select_rows(rows), Covariance::Each)?;
        self.with_known_noise(prediction, rows.iter().copied()).checked()
    }

    /// Completes a prediction of these training rows.
    pub(super) fn with_known_noise(
        &self,
        mut prediction: Prediction,
        rows: impl Iterator<Item = usize>,
    ) -> Prediction {
        let variances = prediction.observation.iter_mut().zip(rows);
        variances.for_each(|(variance, row)| *variance += self.problem.data.known_noise(row));
        prediction
    }

    fn hold_out(&self, batches: Vec<Batch>) -> Result<Prediction> {
        let (rows, estimate) = (self.x().nrows(), &self.posterior.estimate);
        let solved = self.posterior.factor.solved(&self.system());
        let mut mean_part = solved.get(.., self.y().ncols()..).to_owned();
        triangular::forward_rows(estimate.root.as_ref(), mean_part.as_mut());
        let shared =
            Shared { alpha: product(solved.as_ref(), estimate.combination.as_ref()), mean_part };

        let threads = Threads::for_flops(rows as f64 * ((self.support() + BATCH) as f64).powi(2));
        // A large group takes much memory, so those go one at a time.
        let largest = batches.iter().map(|batch| batch.rows.len()).max().unwrap_or(0);
        let threads = if largest > 1024 { Threads::One } else { threads };
        let parts = threads.map(&batches, |batch| self.hold_out_batch(batch, &shared));
        let mut prediction = Prediction::zeros(rows, self.target_scales());
        for (batch, part) in batches.iter().zip(parts) {
            prediction.place(batch.rows.iter().copied(), &part?);
        }
        prediction.checked()
    }

    fn hold_out_batch(&self, batch: &Batch, shared: &Shared) -> Result<Prediction> {
        let the_slow_way = |group: &[usize]| {
            self.predict_rows_by(&self.restricted_to(&self.rows_except(group)?)?, group)
        };
        let size = batch.rows.len() as f64;
        let rest = self.x().nrows() as f64 - size;
        let refactoring = match self.route() {
            Route::Dense => 4.0 * rest.powi(3),
            _ => 4.0 * (rest + size) * (self.support() as f64).powi(2),
        };
        if batch.sizes.len() == 1 && size.powi(3) > refactoring {
            return the_slow_way(&batch.rows);
        }
        self.plan
            .memory_limit
            .allow("holding out so large a group", size * (size + self.support() as f64))?;
        let InverseBlock { entries: mut precision, residuals } =
            self.posterior.factor.inverse_block(&self.system(), &batch.rows);
        let floors = Vec::from_iter((0..batch.rows.len()).map(|i| 1e-7 * precision[(i, i)]));
        let mean_part = select_rows(shared.mean_part.as_ref(), &batch.rows);
        add_lower_product(precision.as_mut(), -1.0, mean_part.as_ref(), mean_part.transpose());
        let mut errors = select_rows(shared.alpha.as_ref(), &batch.rows);

        let mut prediction = Prediction::zeros(batch.rows.len(), self.target_scales());
        let mut start = 0;
        for size in &batch.sizes {
            let group = start..start + size;
            start = group.end;
            let block = precision.get_mut(group.clone(), group.clone());
            if invert_and_apply(block, &floors[group.clone()], errors.get_mut(group.clone(), ..))
                .is_err()
            {
                // The other rows barely determine the mean, and cancellation has eaten the digits.
                prediction.place(group.clone(), &the_slow_way(&batch.rows[group])?);
                continue;
            }
            for i in group {
                let row = batch.rows[i];
                let noise = self.posterior.diagonal.entries[row].noise;
                prediction.latent[i] = not_negative(precision[(i, i)] - noise + residuals[i]);
                prediction.observation[i] =
                    prediction.latent[i] + not_negative(noise - self.jitter());
                for (j, scale) in self.target_scales().iter().enumerate() {
                    prediction.means.vectors[j][i] = self.y()[(row, j)] - scale * errors[(i, j)];
                }
            }
        }
        Ok(prediction)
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
