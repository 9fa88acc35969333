//! What one row's likelihood does to a normal belief about the function there.

use std::f64::consts::TAU;

use crate::data::Site;

/// A site's variance is at most this many times its cavity's or the function's unit, whichever is more.
/// A vaguer one says nothing, and would lose the cavity to rounding.
const VAGUEST: f64 = 1e5;

/// A normal belief about the function at a row, from the other rows.
#[derive(Debug, Clone, Copy)]
pub struct Cavity {
    pub mean: f64,
    pub variance: f64,
}

/// The moments of a cavity times a likelihood.
#[derive(Debug, Clone, Copy)]
pub struct Tilted {
    /// That of the row's value, under the cavity.
    pub log_probability: f64,
    /// Its first derivative by the cavity's mean, and its second negated.
    pub slope: f64,
    pub curvature: f64,
    /// The variance that is left, over the cavity's. It is 1 − curvature · variance, without cancellation.
    pub left: f64,
}

impl Cavity {
    /// Its moments if the function is known to have this value.
    pub fn exact(self, value: f64) -> Tilted {
        let slope = (value - self.mean) / self.variance;
        let log_probability = -0.5 * ((TAU * self.variance).ln() + slope * (value - self.mean));
        Tilted { log_probability, slope, curvature: 1.0 / self.variance, left: 0.0 }
    }
}

impl Tilted {
    /// The site that gives the cavity those moments.
    pub fn site(self, cavity: Cavity, unit_variance: f64) -> Site {
        let vaguest = VAGUEST * cavity.variance.max(unit_variance);
        let variance = (self.left / self.curvature.max(0.0)).min(vaguest);
        let value = cavity.mean + self.slope * (cavity.variance + variance);
        self.normalized(cavity, Site { value, variance, log_normalizer: 0.0 })
    }

    /// Any site, scaled to give the row its probability under this cavity.
    pub fn normalized(self, cavity: Cavity, site: Site) -> Site {
        let total = cavity.variance + site.variance;
        let of_site = -0.5 * ((TAU * total).ln() + (site.value - cavity.mean).powi(2) / total);
        Site { log_normalizer: self.log_probability - of_site, ..site }
    }
}
