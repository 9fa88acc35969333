//! Predictions of training rows from other rows, with the hyperparameters held.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::fitted::GaussianProcessRegressor;
use crate::error::{Result, require, require_size};
use crate::kernel::Points;
use crate::posterior::{Normals, Posterior};
use crate::prediction::Prediction;

impl GaussianProcessRegressor {
    /// Predicts each training row from all the others, in closed form.
    ///
    /// The hyperparameters are held, and the mean is estimated without the row. The observation
    /// variances include known noise. [`Prediction::score`] turns the result into figures.
    ///
    /// # Errors
    /// If the other rows are too few to determine the mean, or none of them measures the same output.
    pub fn leave_one_out(&self) -> Result<Prediction> {
        self.first().require_outputs_remain(|row| row)?;
        self.validate(Posterior::leave_one_out)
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
        self.first().require_outputs_remain(|row| groups[&labels[row]][0])?;
        let groups = Vec::from_iter(groups.into_values());
        self.validate(|part| part.leave_groups_out(&groups))
    }

    /// For rows in order of time: predicts those from `first` on, `block` at a time, each block from
    /// the rows before it. Entry i of the result is row `first + i`.
    ///
    /// # Errors
    /// Unless `block` is at least 1, and `first` leaves rows on both sides and enough for the mean.
    pub fn rolling_origin(&self, first: usize, block: usize) -> Result<Prediction> {
        let rows = self.x().nrows();
        require(
            (1..rows).contains(&first),
            "the first row to predict",
            first as f64,
            "at least 1 and below the number of rows",
        )?;
        require(block > 0, "the size of a block", 0.0, "at least 1")?;
        self.validate(|part| part.rolling_origin(first, block.min(rows)))
    }

    /// `predict` must give the last rows, or all.
    fn validate(&self, predict: impl Fn(&Posterior) -> Result<Normals>) -> Result<Prediction> {
        let predict = |part: &Posterior| {
            let (normals, rows) = (predict(part)?, self.x().nrows());
            let last = Points::from(self.x()).rows(rows - normals.variances.len()..rows);
            Ok(Normals { circumstances: part.model.observation.circumstances_at(last), ..normals })
        };
        Prediction::new(self.posteriors().map(predict).collect::<Result<Vec<_>>>()?)
    }
}
