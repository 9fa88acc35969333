//! What y can be: any number, yes or no, a count, or an amount that is often 0.

use super::choices::{Choices, KernelSource};
use super::record::{Earlier, Fitted};
use super::schedule::Search;
use super::{conditioning, driver, sites};
use crate::data::{Cause, Dataset, Discount};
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
const LARGEST_TYPICAL_COUNT: f64 = 50.0;
/// An amount has at least this share of zeros.
const SHARE_OF_ZEROS: f64 = 0.08;
/// Fewer rows than this do not show what y can be, unless it is 0 or 1.
const FEWEST_ROWS: usize = 20;
/// Whole numbers that vary less than this share of their mean are scores sooner than counts.
const LEAST_DISPERSION: f64 = 0.7;
/// The rows on which two models are compared.
const MOST_SCORED: usize = 3000;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Real,
    Whole(Outcome),
    /// Whole numbers that a negative binomial may suit.
    Count,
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
        // Any of these says that the user thinks of y as a real number.
        let is_open = choices.source() == KernelSource::Library
            && (choices.likelihood, choices.mean, choices.transform, choices.outputs)
                == (None, None, None, None)
            && choices.robust.is_none()
            && choices.varying_noise != Some(true)
            && data.noise.is_none()
            && data.limits.is_empty();
        let y = Vec::from_iter(data.y.iter().copied().filter(|&y| !is_sentinel(y)));
        let positive = Vec::from_iter(y.iter().copied().filter(|&y| y > 0.0));
        if !is_open || positive.is_empty() || y.iter().any(|&y| y < 0.0) {
            return Self::Real;
        }
        let share = |most: f64| y.iter().filter(|&&y| y <= most).count() as f64 / y.len() as f64;
        let are_whole = y.iter().all(|&y| Outcome::Poisson.check(0, y, 1.0).is_ok());
        if are_whole && share(1.0) == 1.0 && share(0.0) > 0.0 {
            Self::Whole(Outcome::Bernoulli)
        } else if y.len() < FEWEST_ROWS {
            Self::Real
        } else if are_whole
            && share(SMALL) >= SHARE_OF_SMALL
            && (share(0.0) < SHARE_OF_ZEROS || median(positive) <= LARGEST_TYPICAL_COUNT)
        {
            Self::Count
        } else if share(0.0) >= SHARE_OF_ZEROS {
            Self::Amount
        } else {
            Self::Real
        }
    }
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
    let largest = data.y.iter().copied().filter(|&y| !is_sentinel(y)).fold(0.0, f64::max);
    // Among large counts, 999 is one of them.
    let is_code = |y: f64| is_sentinel(y) && !(0.0..=3.0 * largest).contains(&y);
    let may_discount = choices.source() == KernelSource::Library
        && choices.robust.is_none()
        && choices.likelihood.is_none();
    for row in 0..data.len() {
        if may_discount && is_code(data.y[row]) && data.limits(row).is_exact() {
            data.set_discount(row, Discount::new(0.0, &(0.0..1.0), Cause::Code));
        }
    }
    Ok(data)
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
        Kind::Count => {
            let counts = with_sites(search, Outcome::of(Likelihood::NegativeBinomial), false)?;
            if dispersion(&counts.posterior)? > LEAST_DISPERSION {
                return Ok(counts);
            }
            search.gains.clear();
            let mut scores = as_normal(search, false)?;
            scores.posterior.model.observation.response.is_amount = true;
            Ok(scores)
        }
        // Zeros are a point mass, or else what a normal value is when it would be negative.
        Kind::Amount => {
            let hurdle = as_normal(search, true);
            search.gains.clear();
            let censored =
                search.budget.allows_more().then(|| with_sites(search, None, true).ok()).flatten();
            let score = |it: &Fitted| log_score(&it.posterior).unwrap_or(f64::NEG_INFINITY);
            match (hurdle, censored) {
                (Ok(hurdle), Some(censored)) if score(&censored) > score(&hurdle) => Ok(censored),
                (Err(_), Some(censored)) => Ok(censored),
                (hurdle, _) => hurdle,
            }
        }
    }
}

/// The posterior at the given hyperparameters, for the kind of y that an earlier model had.
pub fn condition(
    choices: &Choices,
    data: Dataset,
    backend: &Backend,
    earlier: Option<&Model>,
) -> Result<Posterior> {
    let kept = earlier.map(|it| it.observation.response).filter(|it| {
        choices.likelihood.is_none_or(|named| {
            Outcome::of(named).map(Outcome::likelihood) == it.outcome.map(Outcome::likelihood)
        })
    });
    let outcome = match (kept, Kind::of(choices, &data)) {
        (Some(kept), _) => kept.outcome,
        (None, Kind::Whole(outcome)) => Some(outcome),
        (None, _) => None,
    };
    let is_amount = kept.is_some_and(|it| it.is_amount) && data.y.min() >= 0.0;
    let is_censored =
        !data.limits.is_empty() || (is_amount && kept.is_some_and(|it| it.rare.is_none()));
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
    let rows = spread_subset(
        &data.rows_except((0..data.len()).filter(|&row| is_sentinel(data.y[row]))),
        MOST_SCORED,
    );
    let x = data.x.select_rows(&rows);
    let circumstances = posterior.model.observation.circumstances_at(Points::from(&x));
    let normals = Normals { circumstances, ..posterior.predict_left_out(&rows)? };
    Ok((Prediction::new([normals])?, rows.iter().map(|&row| data.y[row]).collect()))
}

fn log_score(posterior: &Posterior) -> Result<f64> {
    let (prediction, y) = held_out(posterior)?;
    // An accident that one of the models discounts must not decide.
    let densities = prediction.score(&y)?.log_densities;
    let least = median(densities.as_slice().to_vec()) - 10.0;
    Ok(densities.map(|density| density.max(least)).mean())
}

/// The variance of the errors over that of Poisson's distribution.
fn dispersion(posterior: &Posterior) -> Result<f64> {
    let (prediction, y) = held_out(posterior)?;
    let squares: f64 = prediction.mean().iter().zip(y).map(|(mean, y)| (y - mean).powi(2)).sum();
    Ok(squares / prediction.mean().sum())
}
