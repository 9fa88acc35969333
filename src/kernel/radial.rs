//! Kernels that depend on distance alone: the distances, ARD, the chain rule and the vector loops.

use std::any::type_name;
use std::fmt::Debug;

use super::interface::short_name;
use super::markov::{MarkovForm, Primitive};
use super::pairs::{sum_over_coordinates, sum_over_pairs};
use super::shorthand::{pairwise_from_tiles, unit_diagonal};
use super::{Hyperparameter, Kernel, Kind, Math, Points, Variance};
use crate::error::{Result, require_size};
use crate::numerics::simd;

/// A correlation as a function of r² = Σ ((aₖ − bₖ)/ℓₖ)². [`Radial`] makes a kernel of it.
///
/// Mark [`at`](Self::at) `#[inline(always)]` and keep it free of calls, and it runs as vector code;
/// [`Math`] has an exponential and logarithms that allow this.
///
/// ```
/// use gaussian_process::kernel::{Correlation, Math, Profile, Radial, check};
///
/// /// k = 1 / (1 + r²)
/// #[derive(Clone, Debug)]
/// struct Cauchy;
///
/// impl Profile for Cauchy {
///     #[inline(always)]
///     fn at(&self, squared_distance: f64, _: Math) -> Correlation {
///         let value = 1.0 / (1.0 + squared_distance);
///         Correlation::new(value, -value * value)
///     }
/// }
///
/// check(&Radial::per_column(Cauchy, [1.0, 3.0]), &[[0.0, 0.0], [1.0, 2.0], [0.5, -4.0]])?;
/// # Ok::<(), gaussian_process::Error>(())
/// ```
pub trait Profile: Clone + Debug + Send + Sync + 'static {
    /// The correlation at a squared scaled distance. Its value at 0 must be 1.
    fn at(&self, squared_distance: f64, math: Math) -> Correlation;

    /// The kernel's name: by default, the type's.
    fn name(&self) -> &str {
        short_name(type_name::<Self>())
    }

    /// The profile's own hyperparameter, if it has one. It comes after the length scales.
    fn shape(&self) -> Option<&Hyperparameter> {
        None
    }

    /// The same hyperparameter.
    fn shape_mut(&mut self) -> Option<&mut Hyperparameter> {
        None
    }

    /// See [`Kernel::settings`].
    fn settings(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Checks the settings.
    ///
    /// # Errors
    /// Whatever is wrong with them.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// ν − ½, if this is a Matérn profile that the state-space solver knows.
    #[doc(hidden)]
    fn markov_derivatives(&self) -> Option<usize> {
        None
    }

    /// Runs `pass` with this profile. One that chooses between formulas does so here, once a tile.
    #[doc(hidden)]
    fn apply(&self, pass: Pass<'_>) {
        pass.run(self);
    }
}

/// A [`Profile`] and its derivatives at one distance.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Correlation {
    /// k.
    pub value: f64,
    /// ∂k/∂r². Give any finite number at r = 0, even where the true slope is infinite.
    pub slope: f64,
    /// ∂k/∂ ln shape.
    pub shape_derivative: f64,
}

impl Correlation {
    /// That of a profile without a shape hyperparameter.
    #[must_use]
    #[inline(always)]
    pub fn new(value: f64, slope: f64) -> Self {
        Self { value, slope, shape_derivative: 0.0 }
    }
}

/// One sweep of a profile over a tile of squared distances.
#[derive(Debug)]
pub enum Pass<'a> {
    /// Replaces each by the correlation.
    Values { tile: &'a mut [f64] },
    /// Replaces each by weight × slope, and totals what the gradient needs.
    Slopes { tile: &'a mut [f64], weights: &'a [f64], totals: &'a mut Totals },
}

/// Weighted sums over a tile.
#[derive(Debug, Default)]
pub struct Totals {
    pub(super) value: f64,
    slope_times_distance: f64,
    shape_derivative: f64,
}

impl Pass<'_> {
    pub(super) fn run(self, profile: &impl Profile) {
        match self {
            Self::Values { tile } => simd::update(
                tile,
                #[inline(always)]
                |squared, math| profile.at(capped(squared), math).value,
            ),
            Self::Slopes { tile, weights, totals } => {
                let [value, slope_times_distance, shape_derivative] = simd::update_and_sum(
                    tile,
                    weights,
                    #[inline(always)]
                    |entry, weight, math| {
                        let squared = capped(*entry);
                        let k = profile.at(squared, math);
                        *entry = weight * k.slope;
                        [weight * k.value, *entry * squared, weight * k.shape_derivative]
                    },
                );
                *totals = Totals { value, slope_times_distance, shape_derivative };
            }
        }
    }
}

/// Keeps a distance that overflowed from turning a correlation of 0 into 0 · ∞.
#[inline(always)]
pub(super) fn capped(squared_distance: f64) -> f64 {
    if squared_distance > 1e300 { 1e300 } else { squared_distance }
}

/// A [`Profile`] with one length scale, or one for each column.
#[derive(Debug, Clone)]
pub struct Radial<P> {
    profile: P,
    length_scales: Vec<Hyperparameter>,
    per_column: bool,
}

impl<P: Profile> Radial<P> {
    /// One length scale for all columns.
    pub fn isotropic(profile: P, length_scale: impl Into<Hyperparameter>) -> Self {
        let length_scale = length_scale.into().named("length_scale", Kind::Length { column: None });
        Self { profile, length_scales: vec![length_scale], per_column: false }
    }

    /// One length scale for each column: automatic relevance determination (ARD).
    pub fn per_column(
        profile: P,
        length_scales: impl IntoIterator<Item: Into<Hyperparameter>>,
    ) -> Self {
        let length_scales = length_scales.into_iter().enumerate();
        let length_scales = length_scales.map(|(j, length)| length.into().length_of_numbers(j));
        Self { profile, length_scales: length_scales.collect(), per_column: true }
    }

    /// 1/ℓ for each of `dimensions` columns.
    fn scales(&self, dimensions: usize) -> Vec<f64> {
        let length = |column| self.length_scales.get(if self.per_column { column } else { 0 });
        (0..dimensions)
            .map(|column| length(column).map_or(f64::NAN, |length| 1.0 / length.value()))
            .collect()
    }

    /// Weight × slope for each pair.
    fn slopes(
        &self,
        a: Points<'_>,
        b: Points<'_>,
        scales: &[f64],
        weights: &[f64],
        totals: &mut Totals,
    ) -> Vec<f64> {
        let mut tile = vec![0.0; weights.len()];
        fill_squared_distances(a, b, scales, &mut tile);
        self.profile.apply(Pass::Slopes { tile: &mut tile, weights, totals });
        tile
    }
}

impl<P: Profile> Kernel for Radial<P> {
    pairwise_from_tiles!();
    unit_diagonal!();

    fn markov_form(&self) -> Option<MarkovForm> {
        let [length] = &self.length_scales[..] else { return None };
        let derivatives = self.profile.markov_derivatives()?;
        Some(MarkovForm::of(Primitive::Matern { derivatives, length_scale: length.value() }))
    }

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        self.length_scales.iter().chain(self.profile.shape()).collect()
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        self.length_scales.iter_mut().chain(self.profile.shape_mut()).collect()
    }

    fn name(&self) -> &str {
        self.profile.name()
    }

    fn settings(&self) -> Vec<f64> {
        self.profile.settings()
    }

    fn validate(&self, columns: usize) -> Result<()> {
        if self.per_column {
            require_size("length scales, one for each column", columns, self.length_scales.len())?;
        }
        self.profile.validate()
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        fill_squared_distances(a, b, &self.scales(a.dimensions()), tile);
        self.profile.apply(Pass::Values { tile });
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let scales = self.scales(a.dimensions().min(b.dimensions()));
        let mut totals = Totals::default();
        let slopes = self.slopes(a, b, &scales, weights, &mut totals);
        let (lengths, shape) = sums.split_at_mut(self.length_scales.len());
        // ∂r²/∂ ln ℓ is −2 times the part of r² that ℓ scales.
        match lengths {
            [only] => *only -= 2.0 * totals.slope_times_distance,
            _ => contract_lengths(a, b, &scales, &slopes, lengths),
        }
        if let [shape] = shape {
            *shape += totals.shape_derivative;
        }
        totals.value
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let scales = self.scales(a.dimensions());
        let slopes =
            self.slopes(a, Points::single(query), &scales, weights, &mut Totals::default());
        contract_point(a, query, &scales, &slopes, sums);
    }
}

pub(super) fn fill_squared_distances(
    a: Points<'_>,
    b: Points<'_>,
    scales: &[f64],
    tile: &mut [f64],
) {
    // Subtracting before scaling keeps the digits of inputs with a large offset, such as timestamps.
    let square = |a: f64, b: f64, scale: f64, _| ((a - b) * scale) * ((a - b) * scale);
    sum_over_coordinates(a, b, tile, move |k| scales[k], square);
}

/// `slopes` holds weight × ∂k/∂r² for each pair.
pub(super) fn contract_lengths(
    a: Points<'_>,
    b: Points<'_>,
    scales: &[f64],
    slopes: &[f64],
    sums: &mut [f64],
) {
    simd::run(
        #[inline(always)]
        || {
            for (k, (sum, scale)) in sums.iter_mut().zip(scales).enumerate() {
                // Starting from the slope keeps a 0 from meeting a distance that overflowed.
                let term = |slope, gap| slope * gap * scale * gap;
                *sum -=
                    2.0 * sum_over_pairs(a.coordinate(k), b.coordinate(k), slopes, term) * scale;
            }
        },
    );
}

/// The same for the coordinates of a query.
pub(super) fn contract_point(
    a: Points<'_>,
    query: &[f64],
    scales: &[f64],
    slopes: &[f64],
    sums: &mut [f64],
) {
    simd::run(
        #[inline(always)]
        || {
            for (k, (sum, scale)) in sums.iter_mut().zip(scales).enumerate() {
                let along = sum_over_pairs(a.coordinate(k), &query[k..=k], slopes, |slope, gap| {
                    slope * gap
                });
                *sum -= 2.0 * along * scale * scale;
            }
        },
    );
}
