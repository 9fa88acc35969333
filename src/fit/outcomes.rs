//! What y can be: any number, yes or no, a count, or an amount that is often 0.

use super::choices::{Choices, KernelSource};
use super::record::{Earlier, Fitted};
use super::schedule::Search;
use super::{conditioning, driver, sites};
use crate::data::{Cause, Censored, Dataset, Discount};
use crate::error::{Error, Result};
use crate::kernel::Points;
use crate::model::{Likelihood, Model, Observation, Outcome, Response, is_sentinel};
use crate::numerics::statistics::{median, spread_subset};
use crate::posterior::{Normals, Posterior};
use crate::prediction::Prediction;
use crate::solver::Backend;

/// Whole numbers may be counts if this share of them is at most `SMALL`. Further from 0, a normal
/// distribution on a fitted scale describes them as well, and discounts wild values too.
const SHARE_OF_SMALL: f64 = 0.05;
const SMALL: f64 = 2.0;
/// Zeros beside whole numbers that are typically larger than this are those of a rounded amount.
/// Beyond the second, they may be a point mass.
const LARGEST_TYPICAL_COUNT: f64 = 50.0;
const FAR_FROM_ZERO: f64 = 5.0;
/// A value this many times the next one is no count like the others.
const WILD: f64 = 30.0;
/// An amount has at least this share of zeros.
const SHARE_OF_ZEROS: f64 = 0.08;
/// Fewer rows than this do not show what y can be, unless it is 0 or 1.
const FEWEST_ROWS: usize = 20;
/// Whole numbers whose errors vary by this many times their mean are counts. Others may be scores.
const CLEAR_DISPERSION: f64 = 2.0;
/// The log probability by which scores must beat counts, over all the rows.
const LEAD_OF_COUNTS: f64 = 3.0;
/// The rows on which two models are compared.
const MOST_SCORED: usize = 3000;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Real,
    Whole(Outcome),
    /// Whole numbers that a negative binomial may suit.
    Count {
        /// Whether its zeros stand apart from the rest, and so may be a point mass.
        has_spare_zeros: bool,
    },
    Amount,
}

impl Kind {
    fn of(choices: &Choices, data: &Dataset) -> Self {
        let counts = Outcome::of(Likelihood::NegativeBinomial);
        let named =
            choices.likelihood.map_or(counts.filter(|_| choices.has_whole_numbers()), Outcome::of);
        if let Some(outcome) = named {
            return Self::Whole(outcome);
        }
        if !is_open(choices, data) || data.y.iter().any(|&y| y < 0.0 && !is_sentinel(y)) {
            return Self::Real;
        }
        let largest = largest_ordinary(data);
        let y = Vec::from_iter(data.y.iter().copied().filter(|&y| !is_sentinel(y) && y <= largest));
        let positive = Vec::from_iter(y.iter().copied().filter(|&y| y > 0.0));
        if positive.is_empty() {
            return Self::Real;
        }
        let share = |most: f64| y.iter().filter(|&&y| y <= most).count() as f64 / y.len() as f64;
        let typical = median(positive);
        let are_whole = y.iter().all(|&y| Outcome::Poisson.check(0, y, 1.0).is_ok());
        if are_whole && share(1.0) == 1.0 && share(0.0) > 0.0 {
            Self::Whole(Outcome::Bernoulli)
        } else if y.len() < FEWEST_ROWS {
            Self::Real
        } else if are_whole
            && share(SMALL) >= SHARE_OF_SMALL
            && (share(0.0) < SHARE_OF_ZEROS || typical <= LARGEST_TYPICAL_COUNT)
        {
            Self::Count { has_spare_zeros: share(0.0) >= SHARE_OF_ZEROS && typical > FAR_FROM_ZERO }
        } else if share(0.0) >= SHARE_OF_ZEROS {
            Self::Amount
        } else {
            Self::Real
        }
    }
}

/// Whether the kind of y is for the fit to find. Each of these settings says that it is a real number.
fn is_open(choices: &Choices, data: &Dataset) -> bool {
    choices.source() == KernelSource::Library
        && (choices.likelihood, choices.mean, choices.transform, choices.outputs)
            == (None, None, None, None)
        && choices.robust.is_none()
        && choices.varying_noise != Some(true)
        && data.noise.is_none()
        && data.limits.is_empty()
}

fn observation(choices: &Choices, outcome: Option<Outcome>, is_amount: bool) -> Observation {
    let response =
        Response { transform: choices.given_scale(), outcome, is_amount, ..Response::default() };
    Observation { response, exposure: choices.exposure, ..Observation::default() }
}

/// The data without what an earlier fit made of them. The default fit discounts their codes.
fn prepared(choices: &Choices, data: &Dataset) -> Result<Dataset> {
    if data.noise.is_some() || choices.robust == Some(true) {
        let reason =
            "known noise and `robust` suit neither whole numbers nor censored values".to_owned();
        return Err(Error::ConflictingSettings { reason });
    }
    let mut data = Dataset { discounts: Vec::new(), sites: Vec::new(), ..data.clone() };
    let largest = largest_ordinary(&data);
    discount_wild(choices, &mut data, largest);
    Ok(data)
}

/// The largest y that is neither a code nor one of a few that dwarf all the others.
pub fn largest_ordinary(data: &Dataset) -> f64 {
    let mut y = Vec::from_iter(data.y.iter().copied().filter(|&y| !is_sentinel(y)));
    y.sort_unstable_by(f64::total_cmp);
    let top = &y[y.len().saturating_sub(2 + y.len() / 100)..];
    // Among mostly zeros, they must be few of the others too.
    let above = |least: f64| y.len() - y.partition_point(|&it| it <= least);
    let is_gap = |pair: &&[f64]| pair[1] > WILD * pair[0] && 5 * above(pair[0]) <= above(0.0);
    let gap = top.windows(2).find(is_gap);
    gap.filter(|_| y.len() >= FEWEST_ROWS)
        .map_or(y.last(), <[f64]>::first)
        .map_or(0.0, |y| y.max(0.0))
}

/// Why a value says nothing, among whole numbers that go up to the `largest`. Among large ones, 999 counts.
fn cause_to_discount(y: f64, largest: f64) -> Option<Cause> {
    let is_code = is_sentinel(y) && !(0.0..=3.0 * largest).contains(&y);
    is_code
        .then_some(Cause::Code)
        .or((largest > 0.0 && y > WILD * largest).then_some(Cause::Accident))
}

/// The default fit discounts codes and wild values, unless the user has said what y can be.
pub fn discount_wild(choices: &Choices, data: &mut Dataset, largest: f64) {
    let may_discount = choices.source() == KernelSource::Library
        && choices.robust.is_none()
        && choices.likelihood.is_none();
    for row in 0..data.len() {
        let cause = cause_to_discount(data.y[row], largest)
            .filter(|it| *it == Cause::Code || data.limits.is_empty());
        if let Some(cause) = cause.filter(|_| may_discount && data.limits(row).is_exact()) {
            data.set_discount(row, Discount::new(0.0, &(0.0..1.0), cause));
        }
    }
}

pub fn fit(
    search: &mut Search<'_, '_>,
    choices: &Choices,
    data: Dataset,
    backend: &Backend,
    earlier: Option<Earlier<'_>>,
) -> Result<Fitted> {
    let with_sites = |search: &mut Search<'_, '_>, outcome, is_amount| {
        sites::fit(
            search,
            choices,
            observation(choices, outcome, is_amount),
            prepared(choices, &data)?,
            backend,
            earlier,
        )
    };
    let earlier_normal = earlier.filter(|it| {
        it.recent.is_none_or(|it| it.posterior.data().sites.is_empty())
            && it.model.observation.response.outcome.is_none()
    });
    let as_normal = |search: &mut Search<'_, '_>, has_zeros| {
        let data = Dataset { sites: Vec::new(), ..data.clone() };
        driver::fit(search, choices, data, has_zeros, backend, earlier_normal)
    };
    match Kind::of(choices, &data) {
        Kind::Real if data.limits.is_empty() => driver::fit(
            search,
            choices,
            Dataset { sites: Vec::new(), ..data },
            false,
            backend,
            earlier_normal,
        ),
        Kind::Real => with_sites(search, None, false),
        Kind::Whole(outcome) => with_sites(search, Some(outcome), false),
        Kind::Count { has_spare_zeros } => {
            let counts = with_sites(search, Outcome::of(Likelihood::NegativeBinomial), false);
            let of_counts = counts.as_ref().ok().map(|it| &it.posterior);
            if !has_spare_zeros
                && of_counts.is_some_and(|it| dispersion(it).is_ok_and(|it| it > CLEAR_DISPERSION))
            {
                return counts;
            }
            search.gains.clear();
            let scores = as_normal(search, has_spare_zeros).map(|mut scores| {
                scores.posterior.model.observation.response.is_amount = true;
                scores
            });
            let lead = LEAD_OF_COUNTS / data.len().min(MOST_SCORED) as f64;
            better(counts, scores, lead, Reading::Rounded)
        }
        // Zeros are a point mass, or else what a normal value is when it would be negative.
        Kind::Amount => {
            let hurdle = as_normal(search, true);
            search.gains.clear();
            if !search.budget.allows_more() {
                return hurdle;
            }
            better(hurdle, with_sites(search, None, true), 0.0, Reading::Exact)
        }
    }
}

/// The `other` if its log score is higher by more than the `lead`, or if only it could be fitted.
fn better(
    first: Result<Fitted>,
    other: Result<Fitted>,
    lead: f64,
    reading: Reading,
) -> Result<Fitted> {
    let score = |it: &Fitted| log_score(&it.posterior, reading).unwrap_or(f64::NEG_INFINITY);
    match (first, other) {
        (Ok(first), Ok(other)) if score(&other) > score(&first) + lead => Ok(other),
        (Err(_), Ok(other)) => Ok(other),
        (first, _) => first,
    }
}

/// The posterior at the given hyperparameters, for the kind of y that an earlier model had.
pub fn condition(
    choices: &Choices,
    data: Dataset,
    backend: &Backend,
    earlier: Option<&Model>,
) -> Result<Posterior> {
    let kind = Kind::of(choices, &data);
    let may_keep = |response: &Response| match (response.outcome, kind) {
        (outcome, Kind::Whole(needed)) if choices.has_whole_numbers() => {
            outcome.map(Outcome::likelihood) == Some(needed.likelihood())
        }
        (Some(outcome), _) => {
            let is_possible = |&y: &f64| is_sentinel(y) || outcome.check(0, y, 1.0).is_ok();
            is_open(choices, &data) && data.y.iter().all(is_possible)
        }
        (None, _) => true,
    };
    let kept = earlier.map(|it| it.observation.response).filter(may_keep);
    let outcome = match (kept, kind) {
        (Some(kept), _) => kept.outcome,
        (None, Kind::Whole(outcome)) => Some(outcome),
        (None, _) => None,
    };
    let is_amount = kept.is_some_and(|it| it.is_amount) && data.y.min() >= 0.0;
    let is_censored = !data.limits.is_empty()
        || (is_amount && kind == Kind::Amount && kept.is_some_and(|it| it.rare.is_none()));
    if outcome.is_some() || is_censored {
        let observation = observation(choices, outcome, is_amount);
        return sites::condition(
            choices,
            observation,
            prepared(choices, &data)?,
            backend,
            earlier.filter(|_| kept.is_some()),
        );
    }
    conditioning::condition(choices, data, is_amount, backend, earlier.filter(|_| kept.is_some()))
}

/// Some rows that are no codes, and their predictions from the other rows.
fn held_out(posterior: &Posterior) -> Result<(Prediction, Vec<f64>)> {
    let data = posterior.data();
    let largest = largest_ordinary(data);
    let rows = spread_subset(
        &data.rows_except(
            (0..data.len()).filter(|&row| cause_to_discount(data.y[row], largest).is_some()),
        ),
        MOST_SCORED,
    );
    let x = data.x.select_rows(&rows);
    let circumstances = posterior.model.observation.circumstances_at(Points::from(&x));
    let normals = Normals { circumstances, ..posterior.predict_left_out(&rows)? };
    Ok((Prediction::new([normals])?, rows.iter().map(|&row| data.y[row]).collect()))
}

/// What a value of y stands for when two models are compared.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Exact,
    /// All the numbers that round to it, so that a density can be compared with a probability.
    Rounded,
}

fn log_score(posterior: &Posterior, reading: Reading) -> Result<f64> {
    let (prediction, y) = held_out(posterior)?;
    let is_rounded = reading == Reading::Rounded && posterior.response().outcome.is_none();
    let limits = |step: f64| Vec::from_iter(y.iter().map(|y| y + step * f64::from(is_rounded)));
    // An accident that one of the models discounts must not decide.
    let densities =
        prediction.score(&Censored::between(&limits(-0.5), &limits(0.5)))?.log_densities;
    let least = median(densities.as_slice().to_vec()) - 10.0;
    Ok(densities.map(|density| density.max(least)).mean())
}

/// The variance of the errors over that of Poisson's distribution.
fn dispersion(posterior: &Posterior) -> Result<f64> {
    let (prediction, y) = held_out(posterior)?;
    let squares: f64 = prediction.mean().iter().zip(y).map(|(mean, y)| (y - mean).powi(2)).sum();
    Ok(squares / prediction.mean().sum())
}
