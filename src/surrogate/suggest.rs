//! The next points to try.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus as Random;

use super::acquisition::{Acquisition, Factor, Goal, Threshold, best_first};
use super::constraint::Constraint;
use super::discounted::Runs;
use super::domain::Domain;
use super::search::{self, SearchSize};
use super::space::{Range, Space};
use crate::GaussianProcessRegressor;
use crate::data::point;
use crate::error::{Error, Result, require};

/// A point is not worth a second run if the variance there is below this share of the prior one.
const NEGLIGIBLE_VARIANCE: f64 = 1e-6;

/// A batch takes a search for each point, and an update of the models.
const MOST_IN_BATCH: usize = 1000;

/// The point of the domain that is most worth trying next. The domain may be plain bounds.
///
/// It maximises the expected improvement on the best posterior mean at a feasible row of the data, on
/// the transformed scale, times the probability of being feasible. While no row is feasible, it
/// maximises that probability alone. Rows that the model discounts, such as those with a penalty for
/// a failed run, count as infeasible. A point is proposed a second time only if the model has noise,
/// and either every column is held or categorical, or no other point is left.
///
/// # Errors
/// If the domain does not suit the model, is empty, which is [`Error::EmptyDomain`], or holds no
/// point that is left to try, which is [`Error::NoPointLeft`].
pub fn suggest<'a>(
    gp: &GaussianProcessRegressor,
    domain: impl Into<Domain<'a>>,
    goal: Goal,
    seed: u64,
) -> Result<Vec<f64>> {
    Ok(suggest_batch(gp, domain, goal, 1, seed)?.remove(0))
}

/// `count` points to try side by side. Each is chosen as if the earlier ones had come out as predicted.
///
/// # Errors
/// As for [`suggest`], or if `count` is above 1,000. It is [`Error::NoPointLeft`] too if fewer than
/// `count` points are left.
pub fn suggest_batch<'a>(
    gp: &GaussianProcessRegressor,
    domain: impl Into<Domain<'a>>,
    goal: Goal,
    count: usize,
    seed: u64,
) -> Result<Vec<Vec<f64>>> {
    let (domain, random): (Domain<'_>, _) = (domain.into(), &mut Random::seed_from_u64(seed));
    require(count <= MOST_IN_BATCH, "the size of a batch", count as f64, "at most 1,000")?;
    let space = &Space::of(gp, &domain)?;
    let runs = Runs::new(gp, space, goal);
    let classifier = runs.classifier()?;
    let domain = classifier.iter().fold(domain, Domain::succeeding);
    let constraints = domain.measured.iter().map(|&it| Constraint::new(it, space));
    let constraints = constraints.filter_map(Result::transpose).collect::<Result<_>>()?;
    let mut follow_up = runs.follow_up(space, random);
    let (objective, trusted) = (gp.process()?, runs.trusted);
    let mut plan = Plan { space, goal, objective, constraints, trusted, batch: Vec::new() };
    while plan.batch.len() < count {
        plan.add_latest()?;
        let next = follow_up.take().map_or_else(|| plan.best_point(random), Ok)?;
        plan.batch.push(next);
    }
    Ok(plan.batch)
}

/// A batch so far, with the models as they would be after it.
struct Plan<'a> {
    space: &'a Space<'a>,
    goal: Goal,
    /// The process of the model that is optimised.
    objective: GaussianProcessRegressor,
    constraints: Vec<Constraint>,
    /// The rows of the objective that are not discounted.
    trusted: Vec<usize>,
    batch: Vec<Vec<f64>>,
}

/// The best feasible rows, or else the best that the space allows.
struct Incumbents {
    /// The best first.
    shares: Vec<Vec<f64>>,
    /// The posterior mean to improve on. `None` if no row is feasible.
    best: Option<f64>,
}

impl Plan<'_> {
    /// Conditions the models on the latest point, as if its run had come out as predicted.
    fn add_latest(&mut self) -> Result<()> {
        let Some(latest) = self.batch.last() else { return Ok(()) };
        self.trusted.push(self.objective.x().nrows());
        let of_constraints = self.constraints.iter_mut().map(|it| &mut it.process);
        for process in [&mut self.objective].into_iter().chain(of_constraints) {
            let mean = process.predict_one(latest)?.mean();
            process.add_observations_with_noise(&[&latest[..]], &[mean], &[0.0])?;
        }
        Ok(())
    }

    /// If no row is within the ranges, the nearest points that are serve.
    fn incumbents(&self, most: usize) -> Result<Incumbents> {
        let Self { space, goal, objective: process, .. } = self;
        let gains = Vec::from_iter(self.trusted.iter().map(|&row| goal.gain(process.y()[row])));
        let rows = best_first(self.trusted.clone(), &gains);
        let all = rows.iter().map(|&row| point(process.x(), row));
        let mut points = Vec::from_iter(all.clone().filter(|it| space.is_within_ranges(it)));
        if points.is_empty() {
            points.extend(all.map(|it| space.point(&space.shares_of(&it))));
        }
        points.retain(|point| space.allows(point));
        // The best mean is among the best values, and a prediction of every row could take minutes.
        for some in points.chunks(most) {
            let mut feasible = some.to_vec();
            for constraint in &self.constraints {
                let mut are_met = constraint.are_met(&feasible)?.into_iter();
                feasible.retain(|_| are_met.next() == Some(true));
            }
            let gains = process.predict_mean(&feasible)?.map(|mean| goal.gain(mean));
            if !feasible.is_empty() {
                let shares = feasible.iter().map(|point| space.shares_of(point)).collect();
                let best = Some(goal.gain(gains.max()));
                return Ok(Incumbents { shares: best_first(shares, gains.as_slice()), best });
            }
        }
        let shares = points.iter().take(most).map(|point| space.shares_of(point)).collect();
        Ok(Incumbents { shares, best: None })
    }

    fn best_point(&self, random: &mut Random) -> Result<Vec<f64>> {
        let (space, size) = (self.space, SearchSize::for_model(&self.objective));
        let Incumbents { shares, best } = self.incumbents(size.candidates)?;
        let improvement =
            |value| Factor::Improvement(Threshold { value, side: self.goal.gain(1.0) });
        let of_objective = match best {
            Some(best) if self.goal != Goal::Explore => Some(improvement(best)),
            None if self.goal != Goal::Explore && !self.constraints.is_empty() => None,
            _ => Some(Factor::Deviation),
        };
        let of_constraints =
            self.constraints.iter().map(|it| (&it.process, Factor::Probability(it.threshold)));
        let factors =
            of_objective.map(|it| (&self.objective, it)).into_iter().chain(of_constraints);
        let acquisition = Acquisition { space, factors: factors.collect() };
        let candidates = search::candidates(&acquisition, &shares, size, random)?;
        self.worth_running(candidates.iter().map(|shares| space.point(shares)), random)
    }

    /// The first of these points that would not be wasted, or else any other.
    ///
    /// A few rows cannot show that there is no noise, and a point nearby tells as much as a repeat. So
    /// a repeat comes last, unless no two points are near each other.
    fn worth_running(
        &self,
        mut candidates: impl Iterator<Item = Vec<f64>> + Clone,
        random: &mut Random,
    ) -> Result<Vec<f64>> {
        let Self { space, objective: process, .. } = self;
        let is_broken = |point: &[f64]| self.constraints.iter().any(|it| it.is_broken_at(point));
        let is_new = |point: &[f64]| space.is_new(point, process.x()) && !is_broken(point);
        let may_repeat = |point: &Vec<f64>| {
            let least = NEGLIGIBLE_VARIANCE * process.kernel().value(point, point);
            !self.batch.contains(point)
                && !is_broken(point)
                && process.predict_one(point).is_ok_and(|it| it.latent_variance() > least)
        };
        let has_neighbors = space.ranges.iter().any(Range::is_ordered);
        let is_useful = |point: &Vec<f64>| is_new(point) || (!has_neighbors && may_repeat(point));
        if let Some(point) = candidates.clone().find(is_useful) {
            return Ok(point);
        }
        let other = space.sample(1, random, is_new)?.pop().map(|shares| space.point(&shares));
        other.or_else(|| candidates.find(may_repeat)).ok_or(Error::NoPointLeft)
    }
}
