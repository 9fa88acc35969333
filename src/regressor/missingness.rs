//! Whether it says anything about y that a cell is missing.
//!
//! The rows with that gap are predicted in two ways: by what the model learns from the other such rows,
//! and as ordinary rows whose value is unknown. The first follows the chance of a few rows, so it must be
//! clearly better.

use faer::Mat;

use super::queries::{Missingness, Queries};
use crate::data::{Censored, Dataset, Encoding, Imputer};
use crate::error::Result;
use crate::numerics::statistics::spread_subset;
use crate::posterior::{Component, Normals, Posterior};
use crate::prediction::Prediction;
use crate::solver::Covariance;

/// In log density, over all the rows that are compared.
const CLEAR_GAIN: f64 = 3.0;
/// Each costs dozens of predictions.
const MOST_ROWS: usize = 100;
/// Fewer rows with a gap cannot show how much more noise they have.
const FEWEST_TO_LEARN: usize = 20;

/// For each of the user's columns. A gap is informative if it is so for any target.
pub(super) fn of_columns<'m>(
    parts: impl Iterator<Item = &'m Posterior>,
    encoding: &Encoding,
    imputer: &Imputer,
) -> Vec<Missingness> {
    let mut found = vec![Missingness::Random; encoding.inputs];
    let all_random = found.clone();
    for part in parts {
        let (data, cells) = (part.data(), encoding.with_gaps(&part.data().x));
        let mut left_out = None;
        for (j, found) in found.iter_mut().enumerate() {
            let counts = |&row: &usize| cells[(row, j)].is_nan() && data.discount(row).is_none();
            let rows = spread_subset(&Vec::from_iter((0..data.len()).filter(counts)), MOST_ROWS);
            if rows.is_empty() {
                continue;
            }
            let queries =
                Queries::with_gaps(&cells.select_rows(&rows), encoding, imputer, &all_random);
            let left_out = left_out.get_or_insert_with(|| part.leave_one_out());
            let gain = left_out.as_ref().ok().and_then(|all| gain(part, &rows, all, &queries).ok());
            // Where the two cannot be compared, the fitted model stands.
            if gain.is_none_or(|gain| gain > CLEAR_GAIN) {
                let is_many = rows.len() >= FEWEST_TO_LEARN;
                *found = if is_many { Missingness::Learnt } else { Missingness::Informative };
            }
        }
    }
    found
}

/// How much better these rows are predicted when `left_out` than as `queries`.
fn gain(
    part: &Posterior,
    rows: &[usize],
    left_out: &Normals,
    queries: &Queries<'_>,
) -> Result<f64> {
    let data = part.data().select(rows);
    let mut random =
        Prediction::new([queries.predict(part, Component::Whole, Covariance::Diagonal)])?;
    if let Some(noise) = &data.noise {
        random = random.with_known_noise(noise)?;
    }
    Ok(left_out_density(part, rows, left_out)? - log_density(&random, &data)?)
}

/// The log density of these rows, given the leave-one-out predictions of all.
pub(super) fn left_out_density(part: &Posterior, rows: &[usize], all: &Normals) -> Result<f64> {
    let data = part.data().select(rows);
    let normals = Normals {
        means: Mat::from_fn(rows.len(), 1, |i, _| all.means[(rows[i], 0)]),
        variances: rows.iter().map(|&row| all.variances[row]).collect(),
        circumstances: part.model.observation.circumstances_at((&*data.x).into()),
        response: all.response,
    };
    log_density(&Prediction::new([normals])?, &data)
}

fn log_density(prediction: &Prediction, data: &Dataset) -> Result<f64> {
    let limits = (0..data.len()).map(|row| data.limits(row));
    let (lower, upper): (Vec<_>, Vec<_>) = limits.map(|it| (it.lower, it.upper)).unzip();
    Ok(prediction.log_densities(&Censored::between(&lower, &upper))?.sum())
}
