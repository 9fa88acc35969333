//! The moments, probabilities and quantiles of an observation at one point, in the units of y.

use std::f64::consts::SQRT_2;

use nalgebra::DVector;

use super::moments::{Moments, within};
use crate::data::Limits;
use crate::error::{Result, require, require_computed};
use crate::model::{
    Cavity, Distribution, Part, Response, Tails, censored, log_density, log_sum_exp,
};
use crate::numerics::special::normal_score;

/// A probability, with the error in deviations that the tails alone have it below.
#[derive(Clone, Copy)]
pub struct Level {
    /// The probability beyond it, on the nearer side.
    beyond: f64,
    pub error: f64,
}

impl Level {
    pub const MEDIAN: Self = Self { beyond: 0.5, error: 0.0 };

    pub fn new(tails: Tails, level: f64) -> Result<Self> {
        require_probability(level)?;
        let beyond = level.min(1.0 - level);
        Ok(Self { beyond, error: tails.inverse_survival(beyond).copysign(level - 0.5) })
    }

    /// The ends of the central interval that holds this probability.
    pub fn ends(tails: Tails, level: f64) -> Result<[Self; 2]> {
        require_probability(level)?;
        let beyond = 0.5 * (1.0 - level);
        let error = tails.inverse_survival(beyond);
        Ok([-error, error].map(|error| Self { beyond, error }))
    }
}

fn require_probability(level: f64) -> Result<()> {
    require(0.0 < level && level < 1.0, "the level", level, "between 0 and 1, such as 0.95")
}

pub fn require_number(y: f64) -> Result<()> {
    require(!y.is_nan(), "the value", y, "a number")
}

impl Distribution<'_> {
    /// Those of y under a mixture of these normals.
    pub fn moments_of(self, parts: impl Iterator<Item = Part>) -> Moments {
        let Response { transform, range, .. } = *self.response;
        let of_part = |Part { mean, variance, .. }| within(range, transform, mean, variance);
        Moments::mixture(parts.map(|it| (it.probability, of_part(it))))
    }

    /// Those of an observation.
    pub fn moments(self) -> Moments {
        if let Some(discrete) = self.discrete() {
            return discrete.moments();
        }
        let moments = self.moments_of(self.parts());
        // The errors have mean 0, but not to the last digit.
        let mean = if self.response.is_linear() { self.point.location } else { moments.mean };
        Moments { mean: self.response.range.nearest(mean), ..moments }
    }

    fn deviation(self) -> f64 {
        (self.point.variance.signal + self.point.variance.noise).sqrt()
    }

    /// The probability beyond z, upwards if `side` is 1 and downwards if it is −1. Half of any at z counts.
    fn beyond(parts: impl Iterator<Item = Part>, z: f64, side: f64) -> f64 {
        let of_part = |part: Part| match side * (z - part.mean) {
            0.0 => 0.5 * part.probability,
            gap => 0.5 * part.probability * libm::erfc(gap / (SQRT_2 * part.variance.sqrt())),
        };
        parts.map(of_part).sum::<f64>().min(1.0)
    }

    pub fn probability_below(self, y: f64) -> f64 {
        if let Some(discrete) = self.discrete() {
            return discrete.below(y);
        }
        if y <= self.response.range.lower || y > self.response.range.upper {
            return f64::from(y > self.response.range.upper);
        }
        self.cumulative(y, -1.0).max(0.0)
    }

    /// The probability below y. That of a point mass at y counts if `side` is 1, and not if it is −1.
    fn cumulative(self, y: f64, side: f64) -> f64 {
        let of_mass = if self.response.point_mass() == Some(y) { self.point.share } else { 0.0 };
        Self::beyond(self.parts(), self.response.transform.forward(y), -1.0) + side * 0.5 * of_mass
    }

    /// The logarithm of the probability of a value within these limits.
    pub fn log_probability_between(self, limits: Limits) -> f64 {
        let z @ Limits { lower, upper } = self.response.transformed_limits(limits);
        let of_part = move |Part { probability, mean, variance }| {
            let within = match variance > 0.0 && z.are_valid() {
                true => censored::tilted(z, Cavity { mean, variance }).log_probability,
                false => f64::from((lower..=upper).contains(&mean)).ln(),
            };
            probability.ln() + within
        };
        log_sum_exp(self.parts().map(of_part))
    }

    /// The standard normal value nearest to 0 that some value within these limits is as rare as.
    pub fn normal_equivalent_between(self, Limits { lower, upper }: Limits) -> f64 {
        let at_most = self.cumulative(upper, 1.0);
        let at_least = 1.0 - self.probability_below(lower);
        normal_score(at_most.min(at_least).clamp(1e-300, 0.5)).copysign(at_most - at_least)
    }

    pub fn quantile(self, Level { beyond, error }: Level) -> f64 {
        /// Each halves the bracket, so these leave it a billionth of a billionth of its width.
        const STEPS: usize = 60;
        let transform = self.response.transform;
        if let Some(discrete) = self.discrete() {
            return discrete.quantile(if error < 0.0 { beyond } else { 1.0 - beyond });
        }
        if self.response.rare.is_none() && self.response.errors.has_normal_shape() {
            let centre = self.point.location
                + self.point.variance.noise.sqrt() * self.response.errors.mean();
            return self.response.in_units_of_y(centre + error * self.deviation());
        }
        let (parts, side) = (Vec::from_iter(self.parts()), error.signum());
        let excess = |z: f64| Self::beyond(parts.iter().copied(), z, side) - beyond;
        if let Some(y) = self.response.point_mass()
            && excess(transform.forward(y)).abs() <= 0.5 * self.point.share
        {
            return y;
        }
        // The quantile lies among those of the parts. Newton's steps are taken where they stay inside.
        let score = normal_score(beyond);
        let own = parts.iter().map(|part| side * part.mean + score * part.variance.sqrt());
        let (mut low, mut high) =
            (own.clone().fold(f64::INFINITY, f64::min), own.fold(f64::NEG_INFINITY, f64::max));
        let mut at =
            (side * self.point.location + error.abs() * self.deviation()).max(low).min(high);
        for _ in 0..STEPS {
            let excess = excess(side * at);
            if excess.abs() <= 1e-12 * beyond {
                break;
            }
            *if excess > 0.0 { &mut low } else { &mut high } = at;
            let next = at + excess / log_density(parts.iter().copied(), side * at).exp();
            at = if low < next && next < high { next } else { 0.5 * (low + high) };
        }
        self.response.in_units_of_y(side * at)
    }

    /// The log density of y, or at a point mass its log probability.
    pub fn log_density(self, y: f64) -> f64 {
        if let Some(discrete) = self.discrete() {
            return discrete.log_probability(y);
        }
        let (transform, z) = (self.response.transform, self.response.transform.forward(y));
        match self.response.point_mass() == Some(y) {
            true => self.point.share.ln(),
            false => log_density(self.parts(), z) + transform.slope_at(z).ln(),
        }
    }

    /// The standard normal value that is as rare as y.
    pub fn normal_equivalent(self, y: f64) -> f64 {
        if let Some(discrete) = self.discrete() {
            return discrete.normal_equivalent(y);
        }
        let z = self.response.transform.forward(y);
        let errors = self.parts().map(|part| (z - part.mean) / part.variance.sqrt());
        let mildest = errors.clone().min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0);
        // Further out than this the probability underflows, and only the nearest normal matters.
        if errors.count() == 1 || mildest.abs() > 30.0 {
            return mildest;
        }
        let [above, below] = [1.0, -1.0].map(|side| Self::beyond(self.parts(), z, side));
        normal_score(above.min(below)).copysign(below - above)
    }
}

/// The ends of a central interval: vectors for some points, or numbers for one.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Interval<Ends = DVector<f64>> {
    /// The lower end at each point.
    pub lower: Ends,
    /// The upper end at each point.
    pub upper: Ends,
}

impl Interval<f64> {
    pub(super) fn between(ends: [Level; 2], quantile: impl Fn(Level) -> f64) -> Result<Self> {
        let [lower, upper] = ends.map(quantile);
        require_computed("the interval", &[upper - lower])?;
        // Rounding could put the ends of a very narrow interval in the wrong order.
        Ok(Self { lower, upper: upper.max(lower) })
    }
}

impl Interval {
    /// That of some points, from the interval of each.
    pub(crate) fn of_points(all: impl Iterator<Item = Result<Interval<f64>>>) -> Result<Self> {
        let (lower, upper) =
            all.map(|it| it.map(|it| (it.lower, it.upper))).collect::<Result<_>>()?;
        Ok(Self { lower: DVector::from_vec(lower), upper: DVector::from_vec(upper) })
    }
}
