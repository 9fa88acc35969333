//! What y can be: any number, yes or no, a count, or a number that is often at a limit.

use std::cell::OnceCell;

use super::automatic::FEWEST_REPEATS;
use super::choices::{Choices, KernelSource, conflict};
use super::record::{Earlier, Fitted};
use super::schedule::Search;
use super::{conditioning, driver, sites};
use crate::data::{Cause, Censored, Dataset, Discount, Limits, column};
use crate::error::Result;
use crate::kernel::Points;
use crate::model::{Likelihood, Model, Observation, Outcome, Response, is_code, is_sentinel};
use crate::numerics::statistics::{distinct_in_order, median, spread_subset};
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
/// Values pile up if at least this share of them is at a limit.
const SHARE_AT_LIMITS: f64 = 0.08;
/// Rounding alone could put fewer at one end.
const FEWEST_IN_PILE: usize = 6;
/// Fewer values than this do not show what y can be, unless it is 0 or 1.
const FEWEST_VALUES: usize = 20;
/// Whole numbers whose errors vary by this many times their mean are counts. Others may be scores.
const CLEAR_DISPERSION: f64 = 2.0;
/// The log probability by which scores must beat counts, over all the rows.
const LEAD_OF_COUNTS: f64 = 3.0;
/// A whole number stands for all those this near, so that a density can be compared with a probability.
const ROUNDING: f64 = 0.5;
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
    fn of(choices: &Choices, values: &Values<'_>) -> Self {
        // An exposure alone says that y is a count.
        let implied = choices.has_whole_numbers().then_some(Likelihood::NegativeBinomial);
        if let Some(outcome) = choices.likelihood.or(implied).and_then(Outcome::of) {
            return Self::Whole(outcome);
        }
        let y = if is_open(choices, values.data) { &values.ordinary().sorted[..] } else { &[] };
        let positive = &y[y.partition_point(|&y| y <= 0.0)..];
        if positive.is_empty() || y[0] < 0.0 {
            return Self::Real;
        }
        let share = |most: f64| y.partition_point(|&y| y <= most) as f64 / y.len() as f64;
        let typical = positive[positive.len() / 2];
        let are_whole = y.iter().all(|&y| Outcome::Poisson.check(0, y, 1.0).is_ok());
        if are_whole && share(1.0) == 1.0 && share(0.0) > 0.0 {
            Self::Whole(Outcome::Bernoulli)
        } else if y.len() < FEWEST_VALUES {
            Self::Real
        } else if are_whole
            && share(SMALL) >= SHARE_OF_SMALL
            && (share(0.0) < SHARE_AT_LIMITS || typical <= LARGEST_TYPICAL_COUNT)
        {
            Self::Count {
                has_spare_zeros: share(0.0) >= SHARE_AT_LIMITS && typical > FAR_FROM_ZERO,
            }
        } else if share(0.0) >= SHARE_AT_LIMITS {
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

fn observation(choices: &Choices, outcome: Option<Outcome>, range: Limits) -> Observation {
    let response =
        Response { transform: choices.given_scale(), outcome, range, ..Response::default() };
    Observation { response, exposure: choices.exposure, has_sites: true, ..Observation::default() }
}

/// The values of y that are neither codes nor among a few that dwarf all the others.
pub struct Ordinary {
    sorted: Vec<f64>,
    /// The largest that is no run of nines, or else 0.
    pub largest: f64,
}

impl Ordinary {
    pub fn of(data: &Dataset) -> Self {
        let mut sorted = data.y.as_slice().to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let y = Vec::from_iter(sorted.iter().copied().filter(|&y| !is_sentinel(y)));
        let top = &y[y.len().saturating_sub(2 + y.len() / 100)..];
        // Among mostly zeros, they must be few of the others too.
        let above = |least: f64| y.len() - y.partition_point(|&it| it <= least);
        let is_gap = |pair: &&[f64]| pair[1] > WILD * pair[0] && 5 * above(pair[0]) <= above(0.0);
        let gap = top.windows(2).find(is_gap).filter(|_| y.len() >= FEWEST_VALUES);
        let gap = gap.filter(|pair| !lie_together(data, |y| y >= pair[1] && !is_sentinel(y)));
        let largest = gap.map_or(y.last(), <[f64]>::first).map_or(0.0, |y| y.max(0.0));
        sorted.retain(|&y| cause_to_discount(y, largest).is_none());
        Self { sorted, largest }
    }

    /// The least and the greatest, where they are far more common than the values next to them.
    fn piles(&self) -> Limits {
        let ties = Vec::from_iter(self.sorted.chunk_by(|a, b| a == b));
        let [least, second, .., next, greatest] = ties[..] else { return Limits::default() };
        let piles = [[least, second], [greatest, next]].map(|[end, next]| {
            if end.len() >= FEWEST_IN_PILE.max(FEWEST_REPEATS * next.len()) { end } else { &[] }
        });
        let share = (piles[0].len() + piles[1].len()) as f64 / self.sorted.len() as f64;
        let are_common = ties.len() >= FEWEST_VALUES && share >= SHARE_AT_LIMITS;
        limits(piles.map(|pile| pile.first().copied().filter(|_| are_common)))
    }
}

/// Whether several rows have such values, and no other row lies among them along some column, which
/// chance would not explain. They are then a level or a stretch, and no accidents.
fn lie_together(data: &Dataset, is_far: impl Fn(f64) -> bool) -> bool {
    const SIGNIFICANCE: f64 = 0.05;
    let (far, copies) =
        (Vec::from_iter((0..data.len()).filter(|&row| is_far(data.y[row]))), data.copies());
    let distinct = far.iter().filter(|row| !copies.contains(row)).count();
    let subsets: f64 = (0..distinct).map(|i| (data.len() - i) as f64 / (i + 1) as f64).product();
    let is_stretch = |j: usize| {
        let (values, own) = (column(&data.x, j), data.x.column(j).select_rows(&far));
        let stretch = own.min()..=own.max();
        values.iter().filter(|value| stretch.contains(value)).count() == far.len()
            && ((data.x.ncols() * distinct_in_order(values).len()) as f64) < SIGNIFICANCE * subsets
    };
    far.len() > 1 && (0..data.x.ncols()).any(is_stretch)
}

fn limits([lower, upper]: [Option<f64>; 2]) -> Limits {
    Limits { lower: lower.unwrap_or(f64::NEG_INFINITY), upper: upper.unwrap_or(f64::INFINITY) }
}

/// The data, with what is worked out from y when it is first needed.
struct Values<'a> {
    data: &'a Dataset,
    ordinary: OnceCell<Ordinary>,
}

impl<'a> Values<'a> {
    fn new(data: &'a Dataset) -> Self {
        Self { data, ordinary: OnceCell::new() }
    }

    fn ordinary(&self) -> &Ordinary {
        self.ordinary.get_or_init(|| Ordinary::of(self.data))
    }

    /// The data without what an earlier fit made of them. The default fit discounts their codes.
    fn prepared(&self, choices: &Choices) -> Result<Dataset> {
        if choices.robust == Some(true) {
            return conflict("`robust` does not suit censored values");
        }
        let mut data = Dataset { discounts: Vec::new(), sites: Vec::new(), ..self.data.clone() };
        discount_wild(choices, &mut data, self.ordinary().largest);
        Ok(data)
    }
}

/// Why a value says nothing, among whole numbers that go up to the `largest`.
fn cause_to_discount(y: f64, largest: f64) -> Option<Cause> {
    is_code(y, &(0.0..largest))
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
    let values = Values::new(&data);
    let kind = Kind::of(choices, &values);
    let piles = if is_open(choices, &data) { values.ordinary().piles() } else { Limits::default() };
    let rivals = Rivals { choices, values, kind, piles, backend, earlier };
    let best = match kind {
        Kind::Real if !data.limits.is_empty() => rivals.with_sites(search, None, Limits::default()),
        Kind::Real | Kind::Amount => rivals.of_real_numbers(search),
        Kind::Whole(outcome) => rivals.with_sites(search, Some(outcome), Limits::default()),
        Kind::Count { has_spare_zeros } => {
            let outcome = Outcome::of(Likelihood::NegativeBinomial);
            let counts = rivals.with_sites(search, outcome, Limits::default());
            let held_out = counts.as_ref().ok().and_then(|it| it.held_out(&rivals.values));
            let may_be_scores = has_spare_zeros || piles.upper.is_finite();
            if !may_be_scores && held_out.is_some_and(|it| it.dispersion() > CLEAR_DISPERSION) {
                counts
            } else {
                search.gains.clear();
                let lead = LEAD_OF_COUNTS / data.len().min(MOST_SCORED) as f64;
                rivals.better(counts, rivals.of_real_numbers(search), lead, ROUNDING)
            }
        }
    };
    best.map(|it| it.fitted)
}

/// What the models of one y share.
struct Rivals<'a> {
    choices: &'a Choices,
    values: Values<'a>,
    kind: Kind,
    piles: Limits,
    backend: &'a Backend,
    earlier: Option<Earlier<'a>>,
}

impl Rivals<'_> {
    fn with_sites(
        &self,
        search: &mut Search<'_, '_>,
        outcome: Option<Outcome>,
        range: Limits,
    ) -> Result<Rival> {
        let Self { choices, backend, earlier, .. } = *self;
        let (observation, data) =
            (observation(choices, outcome, range), self.values.prepared(choices)?);
        sites::fit(search, choices, observation, data, backend, earlier).map(Rival::new)
    }

    /// The usual model, or one in which a value at a limit stands for any value beyond it.
    fn of_real_numbers(&self, search: &mut Search<'_, '_>) -> Result<Rival> {
        let Self { choices, kind, backend, .. } = *self;
        let earlier = self.earlier.filter(|it| {
            it.recent.is_none_or(|it| it.posterior.data().sites.is_empty())
                && it.model.observation.response.outcome.is_none()
        });
        let has_zeros = matches!(kind, Kind::Amount | Kind::Count { has_spare_zeros: true });
        let data = Dataset { sites: Vec::new(), ..self.values.data.clone() };
        let usual = driver::fit(search, choices, data, has_zeros, backend, earlier);
        let piles =
            usual.as_ref().map_or(self.piles, |it| trusted(self.piles, it.posterior.data()));
        let range = if kind == Kind::Real {
            piles
        } else {
            Limits { lower: piles.lower.max(0.0), ..piles }
        };
        let usual = usual.map(|mut fitted| {
            fitted.posterior.model.observation.response.range = range;
            Rival::new(fitted)
        });
        if (piles.are_open() && kind != Kind::Amount) || !search.budget.allows_more() {
            return usual;
        }
        search.gains.clear();
        let (lead, rounding) = (0.0, 0.0);
        self.better(usual, self.with_sites(search, None, range), lead, rounding)
    }

    /// The `other` if its log score is higher by more than the `lead`, or if only it could be fitted.
    fn better(
        &self,
        first: Result<Rival>,
        other: Result<Rival>,
        lead: f64,
        rounding: f64,
    ) -> Result<Rival> {
        let score = |rival: &Rival| {
            let is_density = rival.fitted.posterior.response().outcome.is_none();
            let rounding = if is_density { rounding } else { 0.0 };
            let score = rival.held_out(&self.values).and_then(|it| it.log_score(rounding).ok());
            score.unwrap_or(f64::NEG_INFINITY)
        };
        match (first, other) {
            (Ok(first), Ok(other)) if score(&other) > score(&first) + lead => Ok(other),
            (Err(_), Ok(other)) => Ok(other),
            (first, _) => first,
        }
    }
}

/// Those of the piles that a fit trusts. A code, a penalty or an optimum that was run again is no limit.
fn trusted(piles: Limits, data: &Dataset) -> Limits {
    let is_trusted = |limit: &f64| {
        let rows = data.rows_except([data.discounted_rows(), data.copies()].concat());
        rows.iter().filter(|&&row| data.y[row] == *limit).count() >= FEWEST_REPEATS
    };
    limits(
        [piles.lower, piles.upper].map(|it| Some(it).filter(|it| it.is_finite() && is_trusted(it))),
    )
}

/// The posterior at the given hyperparameters, for the kind of y that an earlier model had.
pub fn condition(
    choices: &Choices,
    data: Dataset,
    backend: &Backend,
    earlier: Option<&Model>,
) -> Result<Posterior> {
    let values = Values::new(&data);
    let kind = Kind::of(choices, &values);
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
    let holds = |range: &Limits| {
        let is_possible = |&y: &f64| {
            range.nearest(y) == y || cause_to_discount(y, values.ordinary().largest).is_some()
        };
        is_open(choices, &data) && data.y.iter().all(is_possible)
    };
    let range = kept.map(|it| it.range).filter(holds).unwrap_or_default();
    let earlier = earlier.filter(|_| kept.is_some());
    let is_cut_off = !range.are_open()
        && earlier.is_some_and(|it| it.observation.has_sites)
        && data.y.iter().any(|&y| range.lower < y && y < range.upper);
    if outcome.is_some() || !data.limits.is_empty() || is_cut_off {
        let observation = observation(choices, outcome, range);
        return sites::condition(choices, observation, values.prepared(choices)?, backend, earlier);
    }
    let has_zeros = range.lower == 0.0 && kept.is_some_and(|it| it.point_mass() == Some(0.0));
    let mut posterior = conditioning::condition(choices, data, has_zeros, backend, earlier)?;
    posterior.model.observation.response.range = range;
    Ok(posterior)
}

/// A model that may be compared with another.
struct Rival {
    fitted: Fitted,
    held_out: OnceCell<Option<HeldOut>>,
}

impl Rival {
    fn new(fitted: Fitted) -> Self {
        Self { fitted, held_out: OnceCell::new() }
    }

    fn held_out(&self, values: &Values<'_>) -> Option<&HeldOut> {
        let predict = || HeldOut::new(&self.fitted.posterior, values.ordinary().largest).ok();
        self.held_out.get_or_init(predict).as_ref()
    }
}

/// Some ordinary values, and their predictions from the other rows.
struct HeldOut {
    y: Vec<f64>,
    prediction: Prediction,
}

impl HeldOut {
    fn new(posterior: &Posterior, largest: f64) -> Result<Self> {
        let data = posterior.data();
        let rows = (0..data.len()).filter(|&row| cause_to_discount(data.y[row], largest).is_none());
        let rows = spread_subset(&Vec::from_iter(rows), MOST_SCORED);
        let x = data.x.select_rows(&rows);
        let circumstances = posterior.model.observation.circumstances_at(Points::from(&x));
        let normals = Normals { circumstances, ..posterior.predict_left_out(&rows)? };
        let y = rows.iter().map(|&row| data.y[row]).collect();
        Ok(Self { y, prediction: Prediction::new([normals])? })
    }

    /// Each value stands for all the numbers within `rounding` of it.
    fn log_score(&self, rounding: f64) -> Result<f64> {
        let [lower, upper] =
            [-rounding, rounding].map(|step| Vec::from_iter(self.y.iter().map(|y| y + step)));
        let densities = self.prediction.log_densities(&Censored::between(&lower, &upper))?;
        // An accident that one of the models discounts must not decide.
        let least = median(densities.as_slice().to_vec()) - 10.0;
        Ok(densities.map(|density| density.max(least)).mean())
    }

    /// The variance of the errors over that of Poisson's distribution.
    fn dispersion(&self) -> f64 {
        let means = self.prediction.mean();
        means.iter().zip(&self.y).map(|(mean, y)| (y - mean).powi(2)).sum::<f64>() / means.sum()
    }
}
