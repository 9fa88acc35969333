//! Classes with labels of the user's own type, as outcomes of 0 or 1.

use std::collections::BTreeSet;

use nalgebra::DMatrix;

use crate::data::AsRows;
use crate::error::{Error, Result, require, require_size};
use crate::model::Likelihood;
use crate::regressor::{Builder, GaussianProcessRegressor};

/// Each class has a model of its own, so more would be numbers or names sooner than classes.
const MOST_CLASSES: usize = 100;

/// Gives each of two or more classes a probability.
///
/// Two classes share one model under [`Likelihood::Bernoulli`]. Of more, each has a model against the
/// rest, and their probabilities are scaled to add up to 1. [`Builder::classify`] takes any settings.
///
/// ```
/// use gaussian_process::GaussianProcessClassifier;
///
/// let kelvin: Vec<f64> = (0..30).map(|i| 220.0 + 7.0 * f64::from(i)).collect();
/// let state = |t: &f64| if *t < 273.0 { "ice" } else if *t < 373.0 { "water" } else { "steam" };
/// let states: Vec<&str> = kelvin.iter().map(state).collect();
///
/// let classifier = GaussianProcessClassifier::fit(&kelvin, &states)?;
/// assert_eq!(classifier.classes(), ["ice", "steam", "water"]);
/// assert_eq!(classifier.predict(&[240.0, 320.0])?, ["ice", "water"]);
/// assert!(classifier.probabilities(&[410.0])?[(0, 1)] > 0.8);
/// # Ok::<(), gaussian_process::Error>(())
/// ```
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct GaussianProcessClassifier<Label> {
    classes: Vec<Label>,
    model: GaussianProcessRegressor,
}

impl Builder<'_> {
    /// Fits a classifier with these settings: `x` has a row for each observation, and `labels` a class.
    ///
    /// # Errors
    /// Unless there are from 2 to 100 classes, or as for [`fit`](Self::fit).
    pub fn classify<Label: Ord + Clone>(
        self,
        x: &(impl AsRows + ?Sized),
        labels: &[Label],
    ) -> Result<GaussianProcessClassifier<Label>> {
        require_size("labels, one for each row of x", x.row_count(), labels.len())?;
        let classes = Vec::from_iter(BTreeSet::from_iter(labels).into_iter().cloned());
        require(
            (2..=MOST_CLASSES).contains(&classes.len()),
            "the number of classes",
            classes.len() as f64,
            "from 2 to 100",
        )?;
        let model = self.likelihood(Likelihood::Bernoulli).fit(x, &outcomes(&classes, labels)?)?;
        Ok(GaussianProcessClassifier { classes, model })
    }
}

/// The classes that have a model. Of two, only the second has one.
fn modelled<Label>(classes: &[Label]) -> &[Label] {
    &classes[usize::from(classes.len() == 2)..]
}

/// The place of each label among the classes.
fn places<Label: Ord>(classes: &[Label], labels: &[Label]) -> Result<Vec<usize>> {
    let place =
        |(row, label)| classes.binary_search(label).map_err(|_| Error::UnknownClass { row });
    labels.iter().enumerate().map(place).collect()
}

/// A column of zeros and ones for each model.
fn outcomes<Label: Ord>(classes: &[Label], labels: &[Label]) -> Result<DMatrix<f64>> {
    let (places, count) = (places(classes, labels)?, modelled(classes).len());
    Ok(DMatrix::from_fn(labels.len(), count, |row, j| {
        f64::from(places[row] + count == j + classes.len())
    }))
}

impl<Label: Ord + Clone> GaussianProcessClassifier<Label> {
    /// Fits the default model to raw data: `x` has a row for each observation, and `labels` a class.
    ///
    /// # Errors
    /// As for [`Builder::classify`].
    pub fn fit(x: &(impl AsRows + ?Sized), labels: &[Label]) -> Result<Self> {
        GaussianProcessRegressor::automatic().classify(x, labels)
    }

    /// In increasing order.
    #[must_use]
    pub fn classes(&self) -> &[Label] {
        &self.classes
    }

    /// The models, for a report, validation or plots. Target j is class j against the rest, or with two
    /// classes the only target is the second class.
    #[must_use]
    pub fn model(&self) -> &GaussianProcessRegressor {
        &self.model
    }

    /// A row for each row of `x`, with a column for each of the [classes](Self::classes).
    ///
    /// # Errors
    /// As for [`GaussianProcessRegressor::predict`].
    pub fn probabilities(&self, x: &(impl AsRows + ?Sized)) -> Result<DMatrix<f64>> {
        let mut all = self.model.predict_means(x)?;
        if self.classes.len() == 2 {
            all = DMatrix::from_fn(
                all.nrows(),
                2,
                |row, j| if j == 0 { 1.0 - all[row] } else { all[row] },
            );
        }
        // A probability that rounds to 0 would call a class impossible.
        all.apply(|probability| *probability = probability.max(f64::EPSILON));
        all.row_iter_mut().for_each(|mut row| row /= row.sum());
        Ok(all)
    }

    /// The most probable class at each row of `x`.
    ///
    /// # Errors
    /// As for [`probabilities`](Self::probabilities).
    pub fn predict(&self, x: &(impl AsRows + ?Sized)) -> Result<Vec<Label>> {
        let all = self.probabilities(x)?.transpose();
        Ok(all.column_iter().map(|of_row| self.classes[of_row.imax()].clone()).collect())
    }

    /// The mean of minus the log probability of each label. Lower is better.
    ///
    /// # Errors
    /// Unless each row of `x` has a label that is one of the classes, and there is a row.
    pub fn log_loss(&self, x: &(impl AsRows + ?Sized), labels: &[Label]) -> Result<f64> {
        require_size("labels, one for each row of x", x.row_count(), labels.len())?;
        require(!labels.is_empty(), "the number of labels", 0.0, "at least 1")?;
        let (all, places) = (self.probabilities(x)?, places(&self.classes, labels)?);
        Ok(-places.into_iter().enumerate().map(|at| all[at].ln()).sum::<f64>()
            / labels.len() as f64)
    }

    /// As [`GaussianProcessRegressor::add_observations`].
    ///
    /// # Errors
    /// As there, or if a label is none of the classes.
    pub fn add_observations(&mut self, x: &(impl AsRows + ?Sized), labels: &[Label]) -> Result<()> {
        self.model.add_observations(x, &outcomes(&self.classes, labels)?)
    }

    /// As [`GaussianProcessRegressor::refit`].
    ///
    /// # Errors
    /// As there.
    pub fn refit(&mut self) -> Result<()> {
        self.model.refit()
    }
}

#[cfg(feature = "serde")]
impl<'de, Label: Ord + serde::Deserialize<'de>> serde::Deserialize<'de>
    for GaussianProcessClassifier<Label>
{
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(serde::Deserialize)]
        #[serde(rename = "GaussianProcessClassifier", deny_unknown_fields)]
        struct Unchecked<Label> {
            classes: Vec<Label>,
            model: GaussianProcessRegressor,
        }
        let Unchecked::<Label> { classes, model } = Unchecked::deserialize(deserializer)?;
        let matches = classes.len() > 1
            && classes.is_sorted_by(|a, b| a < b)
            && modelled(&classes).len() == model.y().ncols()
            && model.likelihood() == Likelihood::Bernoulli;
        matches
            .then_some(Self { classes, model })
            .ok_or_else(|| serde::de::Error::custom("the classes do not match the model"))
    }
}
