//! What format 3 adds for a y that is not normal: its likelihood, its limits and its sites.

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::ensure;
use crate::data::{Dataset, Limits, Site};
use crate::error::Result;
use crate::model::{Likelihood, Observation, Outcome};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum SavedLikelihood {
    Normal,
    Bernoulli,
    Poisson,
    NegativeBinomial,
}

impl SavedLikelihood {
    pub fn new(likelihood: Likelihood) -> Self {
        match likelihood {
            Likelihood::Normal => Self::Normal,
            Likelihood::Bernoulli => Self::Bernoulli,
            Likelihood::Poisson => Self::Poisson,
            Likelihood::NegativeBinomial => Self::NegativeBinomial,
        }
    }

    pub fn restore(self) -> Likelihood {
        match self {
            Self::Normal => Likelihood::Normal,
            Self::Bernoulli => Likelihood::Bernoulli,
            Self::Poisson => Likelihood::Poisson,
            Self::NegativeBinomial => Likelihood::NegativeBinomial,
        }
    }
}

/// The default, which older formats have, adds nothing to the model or to the checksum.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedOutcome {
    /// `None` for a normal one.
    likelihood: Option<SavedLikelihood>,
    size: Option<f64>,
    range: SavedLimits,
    limits: Vec<SavedLimits>,
    /// The value, the variance and the log normaliser of each.
    sites: Vec<[f64; 3]>,
}

/// `None` for an infinite one, which JSON lacks.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedLimits {
    lower: Option<f64>,
    upper: Option<f64>,
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

impl SavedLimits {
    fn new(limits: Limits) -> Self {
        Self { lower: finite(limits.lower), upper: finite(limits.upper) }
    }

    fn restore(self) -> Limits {
        Limits {
            lower: self.lower.unwrap_or(f64::NEG_INFINITY),
            upper: self.upper.unwrap_or(f64::INFINITY),
        }
    }
}

impl SavedOutcome {
    pub fn new(Observation { response, .. }: &Observation, data: &Dataset) -> Self {
        Self {
            likelihood: response.outcome.map(|outcome| SavedLikelihood::new(outcome.likelihood())),
            size: response.outcome.and_then(Outcome::size).and_then(finite),
            range: SavedLimits::new(response.range),
            limits: data.limits.iter().copied().map(SavedLimits::new).collect(),
            sites: data.sites.iter().map(|it| [it.value, it.variance, it.log_normalizer]).collect(),
        }
    }

    /// Completes the observation, which must have its column of exposures, and the data.
    pub fn restore(&self, observation: &mut Observation, data: &mut Dataset) -> Result<()> {
        let response = &mut observation.response;
        response.outcome = self.likelihood.and_then(|it| Outcome::of(it.restore()));
        response.range = self.range.restore();
        ensure(response.range.lower < response.range.upper, "the range of y is empty")?;
        if let Some(Outcome::NegativeBinomial { size }) = &mut response.outcome {
            *size = self.size.unwrap_or(0.0);
            ensure((1e-3..=1e7).contains(size), "the size of the counts is out of range")?;
        }
        data.limits = self.limits.iter().map(|limits| limits.restore()).collect();
        data.sites = self
            .sites
            .iter()
            .map(|&[value, variance, log_normalizer]| Site { value, variance, log_normalizer })
            .collect();
        observation.has_sites = data.sites.len() == data.len() && data.y.ncols() == 1;
        let needs_sites = response.outcome.is_some() || !data.limits.is_empty();
        ensure(
            observation.has_sites || (data.sites.is_empty() && !needs_sites),
            "the sites do not match the rows",
        )?;
        let is_valid = |site: &Site| {
            site.variance >= 0.0 && (site.value + site.variance + site.log_normalizer).is_finite()
        };
        ensure(data.sites.iter().all(is_valid), "a site is out of range")?;
        let are_valid =
            data.limits.len() == data.len() && data.limits.iter().all(|it| it.are_valid());
        ensure(are_valid || data.limits.is_empty(), "the limits do not match the rows")?;
        let is_plain = response.transform.is_identity()
            && response.rare.is_none()
            && response.range.are_open();
        ensure(
            response.outcome.is_none() || is_plain,
            "whole numbers have a transform or rare values",
        )?;
        ensure(
            response.outcome.is_some() || observation.exposure.is_none(),
            "normal values have an exposure",
        )?;
        observation.check(data, 0)
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        let Self { likelihood, size, range, limits, sites } = self;
        checksum.add_integers(likelihood.map(|it| it as u64));
        checksum.add_integers(range.upper.map(|_| 1));
        checksum.add(range.lower.into_iter().chain(range.upper));
        checksum.add(size.iter().chain(sites.as_flattened()).copied());
        checksum.add(limits.iter().map(|it| it.restore()).flat_map(|it| [it.lower, it.upper]));
    }
}
