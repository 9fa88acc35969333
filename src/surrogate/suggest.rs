//! The search for the next point.

use std::borrow::Cow;

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::acquisition::{Acquisition, Goal};
use super::design::latin_hypercube;
use super::domain::{Domain, Range};
use crate::data::Dataset;
use crate::error::{Error, Result, require, require_computed};
use crate::kernel::Variance;
use crate::optimize::Lbfgsb;
use crate::posterior::{Component, Posterior};
use crate::regressor::GaussianProcessRegressor;
use crate::solver::Covariance;

/// The acquisition has many peaks. It is evaluated at some points all over and at as many near the
/// best rows, and the optimiser runs from the best few of each kind.
struct SearchSize {
    candidates: usize,
    runs: usize,
}

impl SearchSize {
    /// Where predictions are slow there are many rows, and the best of them are near the peak already.
    fn for_model(posterior: &Posterior) -> Self {
        match posterior.predicts_quickly(Covariance::Diagonal) {
            true => Self { candidates: 512, runs: 5 },
            false => Self { candidates: 64, runs: 1 },
        }
    }
}

const BEST_ROWS: usize = 4;

/// Points are the same if they differ by less than this share of each range.
const SAME: f64 = 1e-6;

/// A follow-up lies this share of the way to the nearest trusted row.
const FOLLOW_UP_STEP: f64 = 0.1;

/// A model has no noise to speak of if it is below this share of the signal.
const NEGLIGIBLE_NOISE: f64 = 1e-6;

/// A batch takes a search for each point, and an update of the model.
const MOST_IN_BATCH: usize = 1000;

/// The point within the bounds that is most worth trying next.
///
/// It maximises the logarithm of the expected improvement on the best posterior mean at a row of the
/// data, on the transformed scale. A point is proposed a second time only if the model has noise
/// and every column is held or categorical.
///
/// # Errors
/// If the bounds do not suit the model, or hold no point that is left to try, which is
/// [`Error::NoPointLeft`].
pub fn suggest(
    gp: &GaussianProcessRegressor,
    bounds: &[(f64, f64)],
    goal: Goal,
    seed: u64,
) -> Result<Vec<f64>> {
    Ok(suggest_batch(gp, bounds, goal, 1, seed)?.remove(0))
}

/// `count` points to try side by side. Each is chosen as if the earlier ones had come out as predicted.
///
/// # Errors
/// As for [`suggest`], or if `count` is above 1,000.
pub fn suggest_batch(
    gp: &GaussianProcessRegressor,
    bounds: &[(f64, f64)],
    goal: Goal,
    count: usize,
    seed: u64,
) -> Result<Vec<Vec<f64>>> {
    require(count <= MOST_IN_BATCH, "the size of a batch", count as f64, "at most 1,000")?;
    let (domain, mut random) = (Domain::of(gp, bounds)?, Random::seed_from_u64(seed));
    let mut posterior = Cow::Borrowed(gp.first());
    let mut points = Vec::from_iter(
        follow_up(posterior.data(), &domain, goal, &mut random).filter(|_| count > 0),
    );
    while points.len() < count {
        if let Some(last) = points.last() {
            let x = DMatrix::from_row_slice(1, last.len(), last);
            let means = posterior.predict(Component::Whole, (&x).into(), Covariance::None).means;
            let y =
                DMatrix::from_fn(1, means.ncols(), |_, j| gp.transform().inverse(means[(0, j)]));
            require_computed("the prediction at a point of the batch", y.as_slice())?;
            posterior.to_mut().append(&Dataset::new(x, y, None)?)?;
        }
        points.push(best_point(&posterior, &domain, goal, &points, &mut random)?);
    }
    Ok(points)
}

/// A discounted row that beats all the trusted ones may be a narrow optimum that was hit once, which
/// the model cannot see. This is a point beside it, unless one was tried and came out as usual.
fn follow_up(data: &Dataset, domain: &Domain, goal: Goal, random: &mut Random) -> Option<Vec<f64>> {
    let (mut promising, trusted) =
        (data.discounted_rows(), data.rows_except(data.discounted_rows()));
    let gain = |row: usize| goal.gain(data.y[row]);
    let best = trusted.iter().map(|&row| gain(row)).fold(f64::NEG_INFINITY, f64::max);
    promising
        .retain(|&row| goal != Goal::Explore && gain(row) > best && domain.allows(&data.x, row));
    promising.sort_by(|&a, &b| gain(b).total_cmp(&gain(a)));
    promising.into_iter().find_map(|row| {
        let own = domain.shares_of(&data.x, row);
        let mut distances =
            Vec::from_iter(trusted.iter().map(|&other| domain.distance(&own, &data.x, other)));
        distances.sort_by(f64::total_cmp);
        let step = FOLLOW_UP_STEP
            * distances.first().filter(|&&nearest| {
                distances.get(1).is_some_and(|next| nearest > 1.5 * FOLLOW_UP_STEP * next)
            })?;
        let free = domain.0.iter().filter(|range| range.is_interval()).count() as f64;
        let moved = domain.0.iter().zip(own).map(|(range, share)| {
            let step = if range.is_interval() { (step / free.sqrt()).min(0.5) } else { 0.0 };
            if share + step > 1.0 || share >= step && random.random() {
                share - step
            } else {
                share + step
            }
        });
        Some(domain.point(&Vec::from_iter(moved)))
    })
}

/// The allowed rows, best first, and the best gain. If none is allowed, the nearest allowed points serve.
fn incumbents(posterior: &Posterior, domain: &Domain, goal: Goal) -> (Vec<Vec<f64>>, f64) {
    let x = &posterior.data().x;
    let mut rows = Vec::from_iter((0..x.nrows()).filter(|&row| domain.allows(x, row)));
    if rows.is_empty() {
        rows.extend(0..x.nrows());
    }
    // The best mean is among the best values, and a prediction of every row could take minutes.
    let y = &posterior.data().y;
    let by_gain =
        |&a: &usize, &b: &usize| goal.gain(y[b]).total_cmp(&goal.gain(y[a])).then(a.cmp(&b));
    let count = SearchSize::for_model(posterior).candidates.min(rows.len());
    rows.select_nth_unstable_by(count - 1, by_gain);
    rows.truncate(count);
    rows.sort_unstable_by(by_gain);
    let shares = Vec::from_iter(rows.into_iter().map(|row| domain.shares_of(x, row)));
    let means = posterior
        .predict(Component::Whole, (&domain.points(&shares)).into(), Covariance::None)
        .means;
    let gains = Vec::from_iter(means.col(0).iter().map(|&mean| goal.gain(mean)));
    let best = gains.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    (best_first(shares, &gains), best)
}

fn best_first(points: Vec<Vec<f64>>, values: &[f64]) -> Vec<Vec<f64>> {
    let mut valued = Vec::from_iter(values.iter().zip(points));
    valued.sort_by(|a, b| b.0.total_cmp(a.0));
    valued.into_iter().map(|(_, point)| point).collect()
}

fn best_point(
    posterior: &Posterior,
    domain: &Domain,
    goal: Goal,
    batch: &[Vec<f64>],
    random: &mut Random,
) -> Result<Vec<f64>> {
    let (rows, best) = incumbents(posterior, domain, goal);
    let SearchSize { candidates, runs } = SearchSize::for_model(posterior);
    let acquisition = Acquisition { posterior, goal, best };
    let ranked = |shares: Vec<Vec<f64>>| {
        let values = acquisition.values(&domain.points(&shares));
        best_first(shares, &values)
    };
    let all_over = ranked(latin_hypercube(candidates, domain.0.len(), random));
    let near = |i: usize| {
        // From a thousandth of each range to a third of it.
        let reach = 10f64.powf(random.random_range(-3.0..-0.5));
        let moved =
            |share: &f64| (share + reach * random.sample::<f64, _>(StandardNormal)).clamp(0.0, 1.0);
        rows[i % BEST_ROWS.min(rows.len())].iter().map(moved).collect()
    };
    let nearby = ranked((0..candidates).map(near).collect());

    let peaks = all_over[..runs].iter().chain(&nearby[..runs]).map(|start| {
        let peak = optimized(&acquisition, domain, start);
        let best = ranked(with_other_levels(domain, peak.clone())).swap_remove(0);
        if domain.point(&best) == domain.point(&peak) {
            peak
        } else {
            optimized(&acquisition, domain, &best)
        }
    });
    let peaks = ranked(peaks.collect());
    // If every peak has been tried, the best other point serves.
    let others = ranked([all_over[..2 * runs].to_vec(), nearby[..2 * runs].to_vec()].concat());
    let candidates = [peaks, others, all_over, nearby].concat();

    let mut points = candidates.iter().map(|shares| domain.point(shares));
    points.find(|point| !is_tried(posterior, domain, batch.len(), point)).ok_or(Error::NoPointLeft)
}

/// Whether trying the point again would be wasted. The last `pending` rows belong to this batch.
///
/// A noisy point is worth repeating only if no continuous column is free: a few rows cannot show that
/// there is no noise, and a point nearby tells as much as a repeat.
fn is_tried(posterior: &Posterior, domain: &Domain, pending: usize, point: &[f64]) -> bool {
    let (x, variances) = (&posterior.data().x, posterior.system().diagonal);
    let can_move = domain.0.iter().any(Range::is_interval);
    let is_at = |row: usize| {
        let is_same =
            |(j, range): (usize, &Range)| (point[j] - x[(row, j)]).abs() <= SAME * range.width();
        domain.0.iter().enumerate().all(is_same)
    };
    (0..x.nrows()).filter(|&row| is_at(row)).any(|row| {
        let Variance { signal, noise } = variances[row];
        let signal = signal + posterior.factorization().diagonal.of_basis;
        can_move || row >= x.nrows() - pending || noise <= NEGLIGIBLE_NOISE * signal
    })
}

/// The point, and all that differ from it in the level of one column.
fn with_other_levels(domain: &Domain, shares: Vec<f64>) -> Vec<Vec<f64>> {
    let mut all = vec![shares.clone()];
    for (j, range) in domain.0.iter().enumerate() {
        let Range::Levels(levels) = range else { continue };
        all.extend(
            levels
                .iter()
                .map(|&level| [&shares[..j], &[range.share_of(level)], &shares[j + 1..]].concat()),
        );
    }
    all
}

/// The peak of the acquisition that the optimiser reaches from these shares, with the levels held.
fn optimized(acquisition: &Acquisition<'_>, domain: &Domain, start: &[f64]) -> Vec<f64> {
    let free_to = |(range, &share): (&Range, _)| {
        if range.is_interval() { (0.0, 1.0) } else { (share, share) }
    };
    let bounds = Vec::from_iter(domain.0.iter().zip(start).map(free_to));
    let mut optimizer = Lbfgsb::new()
        .bounds(&bounds)
        .max_first_step(0.05)
        .value_tolerance(1e-4)
        .max_evaluations(60);
    let peak = optimizer.minimize(start, |shares, gradient| {
        let value = acquisition.value_and_gradient(&domain.point(shares), gradient);
        gradient.iter_mut().zip(&domain.0).for_each(|(entry, range)| *entry *= -range.width());
        -value
    });
    peak.map_or_else(|_| start.to_vec(), |peak| peak.x().to_vec())
}
