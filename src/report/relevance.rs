//! Whether the kernel, and each input, is of any use. A finding here advises dropping something, so
//! each needs two independent signs: one from the likelihood, and one from the predictions.

use std::sync::Arc;

use nalgebra::DMatrix;

use crate::data::column;
use crate::fit::gain_over_noise;
use crate::kernel::{Hyperparameter, Kind};
use crate::model::winsorized_targets;
use crate::numerics::matrix::view;
use crate::numerics::statistics;
use crate::posterior::{Component, Posterior};
use crate::solver::Covariance;

/// What a hyperparameter gains on pure noise: ½ on average, and a margin.
const CHANCE_GAIN: f64 = 0.75;

/// A change of the predictions is negligible below this share of the noise's deviation, kept within
/// these shares of the deviation of y.
const NEGLIGIBLE_SHARE_OF_NOISE: f64 = 0.5;
const NEGLIGIBLE_SHARES_OF_Y: [f64; 2] = [2e-4, 0.06];

/// Past this many, further hyperparameters are mostly the lengths of irrelevant columns, which
/// gain nothing.
const MOST_COUNTED: usize = 8;

/// The share of the variance that leave-one-out predictions of pure noise can seem to explain.
const EXPLAINED_BY_CHANCE: f64 = 0.3;

/// The rows whose likelihood confirms that a column has no effect.
const MOST_ROWS: usize = 1000;
/// The loss of log likelihood that is no evidence against a simpler model.
const NEGLIGIBLE_LOSS: f64 = 2.0;

/// Whether the fit gains no more over pure noise than its hyperparameters would by chance.
/// This also catches a length scale so short that the signal acts as noise.
pub fn explains_only_noise(posterior: &Posterior) -> bool {
    let (data, trend) = (posterior.transformed_data(), &posterior.problem.trend);
    let squares = trend.winsorized_residuals(data).squared_norm_l2();
    // A free period is the best of many frequencies, which gains about the log of their number.
    let by_chance = |p: &Hyperparameter| match p.kind() {
        Kind::Period { .. } => (10.0 * data.len() as f64).ln(),
        _ => CHANCE_GAIN,
    };
    let by_chance = 1.0 + posterior.model.free().take(MOST_COUNTED).map(by_chance).sum::<f64>();
    let predicts = || {
        let errors = posterior
            .leave_one_out()
            .map(|held_out| held_out.means - view(&winsorized_targets(data)));
        errors.is_ok_and(|errors| errors.squared_norm_l2() < (1.0 - EXPLAINED_BY_CHANCE) * squares)
    };
    squares > 0.0 && gain_over_noise(posterior) < by_chance && !predicts()
}

/// Whether there are too many columns or hyperparameters for the rows to judge each one. Trying would
/// also take time as the square of their number.
pub fn is_too_wide(posterior: &Posterior, count: usize) -> bool {
    count > posterior.data().len().max(100)
}

/// Columns that can all be left out together, whatever the kernel.
pub fn inputs_without_effect(posteriors: &[&Posterior]) -> Vec<usize> {
    let columns = posteriors[0].data().x.ncols();
    if is_too_wide(posteriors[0], columns) {
        return Vec::new();
    }
    let mut suspects = Vec::from_iter(
        (0..columns)
            .filter(|&j| columns > 1 && Some(j) != posteriors[0].model.mean.output_column()),
    );
    posteriors.iter().for_each(|posterior| keep_those_that_barely_move(posterior, &mut suspects));
    // Each check is a factorisation, which on all the rows could take as long as the fit did.
    let rows = statistics::spread_indices(posteriors[0].data().len(), MOST_ROWS);
    let is_large = !suspects.is_empty() && rows.len() < posteriors[0].data().len();
    let thinned =
        posteriors.iter().filter(|_| is_large).map(|it| it.with_data(it.data().select(&rows)));
    let Ok(thinned) = thinned.collect::<crate::error::Result<Vec<_>>>() else { return Vec::new() };
    let posteriors = if is_large { &Vec::from_iter(&thinned) } else { posteriors };
    let mut irrelevant = Vec::new();
    add_dispensable(posteriors, &suspects, &mut irrelevant);
    irrelevant
}

/// Keeps the columns whose change barely moves the predictions.
fn keep_those_that_barely_move(posterior: &Posterior, columns: &mut Vec<usize>) {
    let (data, diagonal) =
        (posterior.transformed_data(), &posterior.factorization().diagonal.entries);
    let rows = statistics::spread_indices(data.len(), 64);
    let noise = statistics::median(rows.iter().map(|&row| diagonal[row].noise).collect()).sqrt();
    let y = winsorized_targets(data);
    let negligible = Vec::from_iter((0..y.ncols()).map(|target| {
        let variation = statistics::deviation(column(&y, target));
        let [least, most] = NEGLIGIBLE_SHARES_OF_Y.map(|share| share * variation);
        (NEGLIGIBLE_SHARE_OF_NOISE * noise).min(most).max(least) * (rows.len() as f64).sqrt()
    }));
    let sample = data.x.select_rows(&rows);
    let means =
        |x: DMatrix<f64>| posterior.predict(Component::Whole, (&x).into(), Covariance::None).means;
    let usual = means(sample.clone());
    columns.retain(|&j| {
        // Swapping each value for the far end of its range shows even an input that is rarely set.
        let (least, greatest) = (data.x.column(j).min(), data.x.column(j).max());
        let mut moved = sample.clone();
        moved
            .column_mut(j)
            .apply(|x| *x = if *x - least < greatest - *x { greatest } else { least });
        let changes = means(moved) - &usual;
        changes.col_iter().zip(&negligible).all(|(change, most)| change.norm_l2() <= *most)
    });
}

/// Adds to `irrelevant` those suspects that cost no likelihood beside it: all at once, or else by halves.
fn add_dispensable(posteriors: &[&Posterior], suspects: &[usize], irrelevant: &mut Vec<usize>) {
    let costs_nothing = |posterior: &&Posterior| {
        let mut data = posterior.data().clone();
        for &j in irrelevant.iter().chain(suspects) {
            let centre = statistics::mean(column(&data.x, j));
            Arc::make_mut(&mut data.x).column_mut(j).fill(centre);
        }
        let least = posterior.log_likelihood() - NEGLIGIBLE_LOSS;
        posterior.with_data(data).is_ok_and(|without| without.log_likelihood() >= least)
    };
    if suspects.is_empty() || posteriors.iter().all(costs_nothing) {
        irrelevant.extend(suspects);
    } else if suspects.len() > 1 {
        suspects
            .chunks(suspects.len().div_ceil(2))
            .for_each(|half| add_dispensable(posteriors, half, irrelevant));
    }
}
