//! The function that a model describes, which is E[y | x], in the units of y.
//!
//! It is F(f), the mean of an observation if f were known. F is not linear under a transform, so its
//! moments come from Gauss–Hermite quadrature over f, and its covariances from Mehler's series.

use std::array;

use nalgebra::{DMatrix, DVector};

use super::distribution::Level;
use super::moments::Moments;
use crate::data::Limits;
use crate::model::{Distribution, Point, Response, Scale};
use crate::numerics::special::{log_normal_density, normal_below, normal_score};

/// The nodes from the middle outwards, with their weights.
const NODES: [(f64, f64); 6] = [
    (0.0, 0.369_408_369_408_369_3),
    (0.928_868_997_381_064, 0.242_240_299_873_969_97),
    (1.876_035_020_154_846, 0.066_138_746_071_057_78),
    (2.865_123_160_643_645, 0.006_720_285_235_537_271),
    (3.936_166_607_129_977, 1.956_719_302_712_236e-4),
    (5.188_001_224_374_870_5, 8.121_849_790_214_909e-7),
];
/// The Hermite polynomials that those nodes tell apart, besides the constant.
const TERMS: usize = 10;

/// In the units of y.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Summary {
    pub mean: f64,
    pub latent: f64,
    pub observation: f64,
}

/// F for one factor of the tails, as a function of the standard normal error of f.
struct Expansion {
    mean: f64,
    /// That of f.
    deviation: f64,
    /// Its coefficients in the orthonormal Hermite polynomials, from the first on. Under the logarithm
    /// the series has a closed sum, and this holds only the part of the mean that grows with f.
    terms: [f64; TERMS],
}

impl Distribution<'_> {
    /// F(f), where the tails have this factor.
    pub fn function_at(self, f: f64, factor: f64) -> f64 {
        if self.response.is_linear() {
            return f;
        }
        self.at(self.point.given(f)).mean_given(factor)
    }

    /// The mean of an observation, where the tails have this factor.
    fn mean_given(self, factor: f64) -> f64 {
        match self.discrete() {
            Some(discrete) => discrete.mean(),
            None => self.moments_of(self.parts_given(factor)).mean,
        }
    }

    /// The standard error of what rare values add to the function.
    pub fn error_of_rare(self) -> f64 {
        let (Some(rare), factor) = (self.response.rare, self.response.tails.scale) else {
            return 0.0;
        };
        let gap = self.moments_of(self.rare_parts(factor)).mean
            - self.moments_of(self.ordinary_parts(factor)).mean;
        rare.doubt * self.point.share * (1.0 - self.point.share) * gap
    }

    /// With the share of rare values that a standard normal error in its odds gives. It is Φ(a + be),
    /// which stays between 0 and 1 and has the mean Φ(a / √(1 + b²)).
    pub fn with_error_of_share(self, error: f64) -> Self {
        let share = self.point.share;
        let Some(rare) = self.response.rare.filter(|_| 0.0 < share && share < 1.0) else {
            return self;
        };
        let score = -normal_score(share);
        let slope = rare.doubt * share * (1.0 - share) / log_normal_density(score).exp();
        self.at(Point {
            share: normal_below(score * slope.hypot(1.0) + slope * error),
            ..self.point
        })
    }

    fn expansion(self, factor: f64) -> Expansion {
        let (location, deviation) =
            (self.point.location, factor * self.point.variance.signal.sqrt());
        let mut terms = [0.0; TERMS];
        if self.response.is_exponential() {
            let mean = self.mean_given(factor);
            terms[0] = mean - self.point.share * self.response.point_mass().unwrap_or(0.0);
            return Expansion { mean, deviation, terms };
        }
        let (middle, mut rise) = (self.function_at(location, factor), 0.0);
        for (node, weight) in
            NODES[1..].iter().flat_map(|&(node, weight)| [(-node, weight), (node, weight)])
        {
            let value = weight * (self.function_at(location + deviation * node, factor) - middle);
            let (mut lower, mut polynomial) = (1.0, node);
            rise += value;
            for (term, order) in terms.iter_mut().zip((1..).map(f64::from)) {
                *term += value * polynomial;
                (lower, polynomial) =
                    (polynomial, (node * polynomial - order.sqrt() * lower) / (order + 1.0).sqrt());
            }
        }
        Expansion { mean: middle + rise, deviation, terms }
    }

    /// The variance of the function.
    pub fn latent_variance(self) -> f64 {
        if self.response.is_linear() {
            return self.point.variance.signal * self.response.tails.variance();
        }
        let of_scale = |Scale { probability, factor }| {
            let own = self.expansion(factor);
            let variance = own.covariance(&own, 1.0, self.response);
            (probability, Moments { mean: own.mean, variance })
        };
        Moments::mixture(self.response.tails.scales().map(of_scale)).variance
            + self.error_of_rare().powi(2)
    }

    #[inline]
    pub fn summary(self) -> Summary {
        let Point { location, variance, .. } = self.point;
        if self.response.is_linear() && self.response.is_symmetric() {
            let [latent, observation] = [variance.signal, variance.signal + variance.noise]
                .map(|it| it * self.response.tails.variance());
            return Summary { mean: location, latent, observation };
        }
        let (observed, latent) = (self.moments(), self.latent_variance());
        // Where the noise is negligible, rounding could put the two in the wrong order.
        let latent = if latent > observed.variance { observed.variance } else { latent };
        Summary { mean: observed.mean, latent, observation: observed.variance }
    }

    /// The value that the function lies below with this probability.
    pub fn latent_quantile(self, Level { error, .. }: Level) -> f64 {
        let (location, tails) = (self.point.location, self.response.tails);
        let f = location + error * self.point.variance.signal.sqrt();
        if self.response.is_linear() {
            return f;
        }
        let at = |f: f64, share: f64| {
            let own = self.at(Point { share, ..self.point });
            tails.scales().map(|it| it.probability * own.function_at(f, it.factor)).sum::<f64>()
        };
        let (mut end, of_rare) = (at(f, self.point.share), self.error_of_rare());
        if of_rare != 0.0 {
            let middle = at(location, self.point.share);
            end = middle + (end - middle).hypot(error * of_rare).copysign(error);
            // However doubtful the share of rare values is, it lies between none and all.
            let [none, all] = [0.0, 1.0].map(|share| at(f, share));
            end = Limits { lower: none.min(all), upper: none.max(all) }.nearest(end);
        }
        self.response.range.nearest(end)
    }
}

impl Expansion {
    fn covariance(&self, other: &Self, correlation: f64, response: &Response) -> f64 {
        if response.is_exponential() {
            return self.terms[0]
                * other.terms[0]
                * (correlation * self.deviation * other.deviation).exp_m1();
        }
        let products: [f64; TERMS] = array::from_fn(|k| self.terms[k] * other.terms[k]);
        products.iter().rfold(0.0, |sum, product| (sum + product) * correlation)
    }
}

/// The covariance of the function at these points, where f has this one. It leaves out the
/// error of what rare values add.
pub fn covariance(response: &Response, points: &[Point], of_f: &DMatrix<f64>) -> DMatrix<f64> {
    if response.is_linear() {
        return of_f * response.tails.variance();
    }
    let (count, deviations) = (points.len(), of_f.map_diagonal(f64::sqrt));
    let of_scale = |Scale { probability, factor }| {
        let expansion = |&point| Distribution { response, point }.expansion(factor);
        (probability, Vec::from_iter(points.iter().map(expansion)))
    };
    let scales = Vec::from_iter(response.tails.scales().map(of_scale));
    let means = DVector::from_fn(count, |i, _| {
        scales.iter().map(|(probability, all)| probability * all[i].mean).sum::<f64>()
    });
    let mut covariance = DMatrix::zeros(count, count);
    for (probability, all) in &scales {
        for (i, j) in (0..count).flat_map(|j| (j..count).map(move |i| (i, j))) {
            let correlation = of_f[(i, j)] / (deviations[i] * deviations[j]).max(f64::MIN_POSITIVE);
            let within = all[i].covariance(&all[j], correlation.clamp(-1.0, 1.0), response);
            let between = (all[i].mean - means[i]) * (all[j].mean - means[j]);
            covariance[(i, j)] += probability * (within + between);
        }
    }
    covariance.fill_upper_triangle_with_lower_triangle();
    covariance
}
