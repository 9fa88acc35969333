//! Parallel, damped expectation propagation (Minka 2001; Rasmussen and Williams, section 3.6).
//!
//! Each row's likelihood is replaced by a site: a normal observation with a known variance, which every
//! solver takes. A row's cavity is its leave-one-out prediction, and a sweep gives each site the moments
//! that its likelihood would give that cavity.

use super::basis::Component;
use super::conditioned::Posterior;
use crate::data::{Dataset, Limits, Site};
use crate::error::{Error, Result, require_computed};
use crate::kernel::Points;
use crate::model::{Cavity, Mean, Observation, Outcome, Tilted, censored};
use crate::numerics::statistics::{deviation, mean, spread_subset};
use crate::numerics::threads::{Threads, pieces};
use crate::solver::{Covariance, Stage};

/// The share of its step that a site takes at first. It falls whenever a sweep overshoots.
const DAMPING: f64 = 0.85;
/// The sizes of a negative binomial. At the largest it is as good as Poisson's distribution.
const SIZES: [f64; 2] = [1e-2, 1e6];
/// More rows than this would barely change the size.
const ROWS_FOR_SIZE: usize = 3000;

/// When to stop.
#[derive(Clone, Copy)]
pub struct Sweeps {
    pub most: usize,
    /// The root mean square of what a sweep would move the rows' means by, in their deviations.
    pub tolerance: f64,
}

impl Sweeps {
    pub const TO_THE_END: Self = Self { most: 200, tolerance: 1e-7 };
}

/// A site for every row, and how far they are from the present ones.
struct Sweep {
    sites: Vec<Site>,
    change: f64,
}

struct Rows<'a> {
    observation: &'a Observation,
    data: &'a Dataset,
}

/// Sites to start from, as if the function were independent from row to row.
pub fn first_sites(
    observation: &Observation,
    mean: Mean,
    data: &Dataset,
    cavity: Cavity,
) -> Result<Vec<Site>> {
    let rows = Rows { observation, data };
    rows.require_bounded(mean)?;
    rows.sites(|_| cavity)
}

/// The spread of the function, as far as y alone shows it.
pub fn spread_of_rows(observation: &Observation, data: &Dataset) -> Result<Cavity> {
    let rows = data.rows_except(data.discounted_rows());
    if let Some(outcome) = observation.response.outcome {
        let exposure = |row: usize| observation.exposure_of(data, row);
        let links =
            Vec::from_iter(rows.iter().map(|&row| outcome.link(data.y[row], exposure(row))));
        let totals =
            rows.iter().fold([0.0; 2], |[y, all], &row| [y + data.y[row], all + exposure(row)]);
        let variance = 1.0 + deviation(&links).powi(2);
        return Ok(Cavity { mean: outcome.link(totals[0], totals[1]), variance });
    }
    let limits = Vec::from_iter(
        rows.iter().map(|&row| observation.response.transformed_limits(data.limits(row))),
    );
    if let Some(at) = limits.iter().position(|it| it.upper == f64::NEG_INFINITY) {
        return Err(Error::OutsideTransform { row: rows[at], value: data.y[rows[at]] });
    }
    let ends = limits.iter().flat_map(|it| [it.lower, it.upper]).filter(|it| it.is_finite());
    let ends = Vec::from_iter(ends);
    let variance = Some(deviation(&ends).powi(2)).filter(|it| it.is_normal()).unwrap_or(1.0);
    Ok(widened(&limits, Cavity { mean: mean(&ends), variance }))
}

/// A normal distribution of these values, from one that takes each limit for a value. Where most are
/// censored, that is far too narrow. So it is widened for as long as that makes them more likely.
fn widened(limits: &[Limits], mut best: Cavity) -> Cavity {
    const MOST_DOUBLINGS: usize = 10;
    const NEWTON_STEPS: usize = 6;
    let (mut tried, mut highest) = (best, f64::NEG_INFINITY);
    for _ in 0..=MOST_DOUBLINGS {
        let mut likelihood = 0.0;
        for _ in 0..NEWTON_STEPS {
            let (mut slope, mut curvature) = (0.0, 0.0);
            likelihood = 0.0;
            for &limits in limits.iter().filter(|it| it.are_valid()) {
                let own = if limits.is_exact() {
                    tried.exact(limits.lower)
                } else {
                    censored::tilted(limits, tried)
                };
                (slope, curvature) = (slope + own.slope, curvature + own.curvature);
                likelihood += own.log_probability;
            }
            tried.mean += slope / curvature;
        }
        if !(likelihood > highest && tried.mean.is_finite()) {
            break;
        }
        (best, highest) = (tried, likelihood);
        tried.variance *= 4.0;
    }
    best
}

impl Rows<'_> {
    /// The site of each row, given its cavity.
    fn sites(&self, cavity: impl Fn(usize) -> Cavity) -> Result<Vec<Site>> {
        let site = |row: usize| {
            let cavity = cavity(row);
            self.site(row, cavity, self.tilted(row, cavity))
        };
        let sites = Vec::from_iter((0..self.data.len()).map(site));
        require_computed("a site", &Vec::from_iter(sites.iter().map(|it| it.value + it.variance)))?;
        Ok(sites)
    }

    /// An estimated mean has no prior, so rows that all push it one way would push it without end.
    fn require_bounded(&self, mean: Mean) -> Result<()> {
        if matches!(mean, Mean::Zero | Mean::Fixed(_)) {
            return Ok(());
        }
        self.data.groups(mean.output_column()).into_iter().try_for_each(|mut rows| {
            rows.retain(|&row| self.data.discount(row).is_none());
            self.require_both_sides(&rows)
        })
    }

    fn require_both_sides(&self, rows: &[usize]) -> Result<()> {
        let Self { observation, data } = *self;
        let all = |is: &dyn Fn(usize) -> bool| rows.iter().all(|&row| is(row));
        let limits = |row: usize| observation.response.transformed_limits(data.limits(row));
        let reason = match observation.response.outcome {
            Some(_) if all(&|row| data.y[row] == 0.0) => "every y is 0",
            Some(it)
                if all(&|row| data.y[row] == it.greatest(observation.exposure_of(data, row))) =>
            {
                "every trial is a success"
            }
            None if all(&|row| limits(row).upper == f64::INFINITY) => "no value has an upper limit",
            None if all(&|row| limits(row).lower == f64::NEG_INFINITY) => {
                "no value has a lower limit"
            }
            _ => return Ok(()),
        };
        Err(Error::OneSided { reason })
    }

    /// `None` for an exact value, which is its own site.
    fn tilted(&self, row: usize, cavity: Cavity) -> Option<Tilted> {
        let Self { observation, data } = *self;
        let limits = observation.response.transformed_limits(data.limits(row));
        let says_nothing = Tilted { log_probability: 0.0, slope: 0.0, curvature: 0.0, left: 1.0 };
        match observation.response.outcome {
            _ if data.discount(row).is_some() => Some(says_nothing),
            Some(outcome) => {
                Some(outcome.tilted(data.y[row], observation.exposure_of(data, row), cavity))
            }
            None if limits.is_exact() => None,
            None if limits.are_valid() => Some(censored::tilted(limits, cavity)),
            None => Some(says_nothing),
        }
    }

    fn site(&self, row: usize, cavity: Cavity, tilted: Option<Tilted>) -> Site {
        let response = &self.observation.response;
        let Some(tilted) = tilted else {
            let value = response.transform.forward(self.data.y[row]);
            return Site {
                value,
                variance: 0.0,
                log_normalizer: response.transform.slope_at(value).ln(),
            };
        };
        tilted.site(cavity, f64::from(response.outcome.is_some()))
    }

    /// Each site moves this share of the way, in its precision and its precision times its value.
    fn sweep(&self, cavities: &[Cavity], damping: f64) -> Sweep {
        let of_row = |row: usize| {
            let (cavity, old) = (cavities[row], self.data.sites[row]);
            let tilted = self.tilted(row, cavity);
            let new = self.site(row, cavity, tilted);
            let Some(tilted) = tilted.filter(|_| old.variance > 0.0 && new.variance > 0.0) else {
                return (new, 0.0);
            };
            let weights = [(1.0 - damping) / old.variance, damping / new.variance];
            let variance = 1.0 / (weights[0] + weights[1]);
            let value = variance * (weights[0] * old.value + weights[1] * new.value);
            let pull = |site: Site| (site.value - cavity.mean) / (site.variance + cavity.variance);
            let left = |site: Site| site.variance / (site.variance + cavity.variance);
            let change = (pull(new) - pull(old)).powi(2) * cavity.variance / left(new)
                + (left(new) / left(old)).ln().powi(2);
            (tilted.normalized(cavity, Site { value, variance, ..new }), change)
        };
        let rows = pieces(0..cavities.len(), 512);
        let all = Threads::for_flops(3e4 * cavities.len() as f64)
            .map(rows, |rows| Vec::from_iter(rows.map(of_row)));
        let (sites, changes): (Vec<_>, Vec<_>) = all.into_iter().flatten().unzip();
        Sweep { sites, change: mean(&changes).sqrt() }
    }

    /// The size that makes the rows most likely under their cavities, by a step of parabolic search.
    fn better_size(&self, size: f64, cavities: &[Cavity]) -> f64 {
        const STEP: f64 = 0.1;
        let rows =
            spread_subset(&self.data.rows_except(self.data.discounted_rows()), ROWS_FOR_SIZE);
        let [below, middle, above] = [-STEP, 0.0, STEP].map(|step| {
            let outcome = Outcome::NegativeBinomial { size: size * step.exp() };
            let of_row = |&row: &usize| {
                let exposure = self.observation.exposure_of(self.data, row);
                outcome.tilted(self.data.y[row], exposure, cavities[row]).log_probability
            };
            rows.iter().map(of_row).sum::<f64>()
        });
        let (slope, curvature) =
            ((above - below) / (2.0 * STEP), (2.0 * middle - below - above) / (STEP * STEP));
        let step = (slope / curvature.max(slope.abs() / 1.5).max(1e-9)).clamp(-1.5, 1.5);
        Some(size * step.exp())
            .filter(|it| it.is_finite())
            .unwrap_or(size)
            .clamp(SIZES[0], SIZES[1])
    }
}

impl Posterior {
    /// What the other rows say of each row's function plus the kernel's noise.
    pub fn cavities(&self) -> Result<Vec<Cavity>> {
        let normals = self.predict_left_out(&Vec::from_iter(0..self.data().len()))?;
        // The kernel's own noise would be lost beside the variance of a vague site.
        let noise = self.model.variances_of(self.system().kernel, Points::from(&*self.data().x));
        let cavity = |row: usize| {
            let mut point = normals.point(row, 0);
            point.variance.noise = noise[row].noise + self.jitter();
            point.as_cavity()
        };
        Ok((0..self.data().len()).map(cavity).collect())
    }

    /// The posterior whose sites have converged, at the same θ. It must have sites to start from.
    pub fn propagated(mut self, sweeps: Sweeps, stage: Stage) -> Result<Self> {
        let data = self.data();
        Rows { observation: &self.model.observation, data }.require_bounded(self.model.mean)?;
        let (mut damping, mut last_change) = (DAMPING, f64::INFINITY);
        for _ in 0..sweeps.most {
            let (cavities, mut model, mut data) =
                (self.cavities()?, self.model.clone(), self.data().clone());
            if let Some(Outcome::NegativeBinomial { size }) =
                &mut model.observation.response.outcome
            {
                *size = Rows { observation: &self.model.observation, data: &data }
                    .better_size(*size, &cavities);
            }
            let Sweep { sites, change } =
                Rows { observation: &model.observation, data: &data }.sweep(&cavities, damping);
            let sums = Vec::from_iter(sites.iter().map(|it| it.value + it.log_normalizer));
            require_computed("a site", &sums)?;
            data.sites = sites;
            let backend = self.backend_of_factor().at(stage);
            // Two factors may not fit in the memory limit.
            drop(self);
            self = Self::of(model, data, &backend)?;
            if change < sweeps.tolerance {
                break;
            }
            damping = if change > last_change { (0.7 * damping).max(0.1) } else { damping };
            last_change = change;
        }
        Ok(self)
    }

    /// Gives further rows the sites that its predictions of them call for.
    pub fn add_sites(&self, more: &mut Dataset) -> Result<()> {
        if self.data().sites.is_empty() {
            return Ok(());
        }
        let normals = self.predict(Component::Whole, (&*more.x).into(), Covariance::Diagonal);
        let rows = Rows { observation: &self.model.observation, data: more };
        more.sites = rows.sites(|row| normals.point(row, 0).as_cavity())?;
        Ok(())
    }
}
