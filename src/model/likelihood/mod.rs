//! How the function turns into outcomes that are not real numbers: yes or no, counts and limits.
//!
//! Expectation propagation needs one thing of a likelihood, which is its [`Tilted`] moments.

mod bernoulli;
pub mod censored;
mod counts;
mod quadrature;
mod tilted;

use rand::rngs::Xoshiro256PlusPlus;

use self::bernoulli::Binomial;
use self::counts::Count;
use self::quadrature::Discrete;
pub use self::tilted::{Cavity, Tilted};
use crate::error::{Error, Result};

/// Beyond this, the logarithm of a count's probability is lost in rounding.
const LARGEST_COUNT: f64 = 1e12;

/// The distribution of an observation, given the function.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Likelihood {
    /// Any real number, which may be [`Censored`](crate::Censored).
    Normal,
    /// 0 or 1, through the probit link. With an [exposure](crate::Builder::exposure), y is the number of
    /// successes in that many trials.
    Bernoulli,
    /// A count whose variance is its mean, through the logarithm.
    Poisson,
    /// A count with the variance μ + μ²/r for the mean μ. The size r is fitted.
    NegativeBinomial,
}

/// A likelihood of whole numbers, with its fitted value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Bernoulli,
    Poisson,
    NegativeBinomial { size: f64 },
}

/// Runs `$body` with the likelihood of one row.
macro_rules! with_row {
    ($outcome:expr, $exposure:expr, |$row:ident| $body:expr) => {
        match $outcome.size() {
            None => {
                let $row = Binomial { trials: $exposure };
                $body
            }
            Some(size) => {
                let $row = Count { exposure: $exposure, size };
                $body
            }
        }
    };
}

impl Outcome {
    /// A negative binomial starts at a moderate size.
    pub fn of(likelihood: Likelihood) -> Option<Self> {
        match likelihood {
            Likelihood::Normal => None,
            Likelihood::Bernoulli => Some(Self::Bernoulli),
            Likelihood::Poisson => Some(Self::Poisson),
            Likelihood::NegativeBinomial => Some(Self::NegativeBinomial { size: 5.0 }),
        }
    }

    pub fn likelihood(self) -> Likelihood {
        match self {
            Self::Bernoulli => Likelihood::Bernoulli,
            Self::Poisson => Likelihood::Poisson,
            Self::NegativeBinomial { .. } => Likelihood::NegativeBinomial,
        }
    }

    /// That of a count, which is infinite for Poisson's distribution.
    pub fn size(self) -> Option<f64> {
        match self {
            Self::Bernoulli => None,
            Self::Poisson => Some(f64::INFINITY),
            Self::NegativeBinomial { size } => Some(size),
        }
    }

    /// The greatest value that a row with this exposure can have.
    pub fn greatest(self, exposure: f64) -> f64 {
        if self == Self::Bernoulli { exposure } else { f64::INFINITY }
    }

    pub fn check(self, row: usize, value: f64, exposure: f64) -> Result<()> {
        let requirement = match self {
            Self::Bernoulli if exposure == 1.0 => "0 or 1",
            Self::Bernoulli => "a whole number from 0 to the number of trials",
            _ => "a whole number from 0 to 1e12",
        };
        let allowed = 0.0..=self.greatest(exposure).min(LARGEST_COUNT);
        match value.fract() == 0.0 && allowed.contains(&value) {
            true => Ok(()),
            false => Err(Error::OutsideLikelihood { row, value, requirement }),
        }
    }

    /// The exposures in this column of x.
    pub fn check_exposures(self, column: usize, exposures: &[f64]) -> Result<()> {
        let (is_valid, requirement): (fn(&f64) -> bool, _) = match self {
            Self::Bernoulli => (
                |it| it.fract() == 0.0 && (1.0..=LARGEST_COUNT).contains(it),
                "a whole number of trials from 1 to 1e12",
            ),
            _ => (|it| (1e-100..=1e100).contains(it), "from 1e-100 to 1e100"),
        };
        match exposures.iter().position(|it| !is_valid(it)) {
            Some(row) => {
                Err(Error::InvalidExposure { row, column, value: exposures[row], requirement })
            }
            None => Ok(()),
        }
    }

    /// The value of the function at which a row's mean is nearly y, but never at an end of its range.
    pub fn link(self, y: f64, exposure: f64) -> f64 {
        with_row!(self, exposure, |row| row.link(y))
    }

    /// The mean of y where the function is normal.
    pub fn mean(self, f: Cavity, exposure: f64) -> f64 {
        with_row!(self, exposure, |row| row.mean(f))
    }

    /// Its variance there, where its mean given the function has the variance `of_mean`.
    pub fn variance(self, mean: f64, of_mean: f64, exposure: f64) -> f64 {
        let square = mean * mean + of_mean;
        of_mean + mean + square * self.size().map_or(-1.0 / exposure, f64::recip)
    }

    pub fn tilted(self, y: f64, exposure: f64, cavity: Cavity) -> Tilted {
        with_row!(self, exposure, |row| row.tilted(y, cavity))
    }

    /// The probability of y or less, for a whole number y.
    pub fn at_most(self, y: f64, exposure: f64, f: Cavity) -> f64 {
        if y < 0.0 || y >= self.greatest(exposure) {
            return f64::from(y >= 0.0);
        }
        with_row!(self, exposure, |row| row.at_most(y, f)).clamp(0.0, 1.0)
    }

    /// An observation where the function is f.
    pub fn draw(self, f: f64, exposure: f64, random: &mut Xoshiro256PlusPlus) -> f64 {
        with_row!(self, exposure, |row| row.draw(f, random)).unwrap_or(f64::NAN)
    }
}
