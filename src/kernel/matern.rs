//! The Matérn kernels.

use super::bessel::BesselProfile;
use super::radial::Pass;
use super::{Correlation, Hyperparameter, Math, Profile, Radial};
use crate::error::{Result, require_positive};

/// k = 2^(1−ν)/Γ(ν) · s^ν K_ν(s), with s = √(2ν) r and r the distance in length scales.
///
/// Its functions have ⌈ν⌉ − 1 derivatives. The smoothness ν is any positive number and is not
/// fitted; 0.5, 1.5, 2.5 and 3.5 have closed forms and are the fastest.
pub type Matern = Radial<MaternProfile>;

/// The profile of [`Matern`].
#[derive(Debug, Clone)]
pub struct MaternProfile {
    nu: f64,
    formula: Formula,
}

#[derive(Debug, Clone)]
enum Formula {
    Half,
    ThreeHalves,
    FiveHalves,
    SevenHalves,
    Bessel(BesselProfile),
}

impl Matern {
    /// One length scale for all columns.
    pub fn new(nu: f64, length_scale: impl Into<Hyperparameter>) -> Self {
        Self::isotropic(MaternProfile::new(nu), length_scale)
    }

    /// One length scale for each column.
    pub fn ard(nu: f64, length_scales: impl IntoIterator<Item: Into<Hyperparameter>>) -> Self {
        Self::per_column(MaternProfile::new(nu), length_scales)
    }
}

impl MaternProfile {
    pub(crate) fn new(nu: f64) -> Self {
        let formula = match nu {
            0.5 => Formula::Half,
            1.5 => Formula::ThreeHalves,
            2.5 => Formula::FiveHalves,
            3.5 => Formula::SevenHalves,
            _ => Formula::Bessel(BesselProfile::new(nu)),
        };
        Self { nu, formula }
    }
}

impl Profile for MaternProfile {
    fn at(&self, squared_distance: f64, math: Math) -> Correlation {
        match &self.formula {
            Formula::Half => Halves::<1>.at(squared_distance, math),
            Formula::ThreeHalves => Halves::<3>.at(squared_distance, math),
            Formula::FiveHalves => Halves::<5>.at(squared_distance, math),
            Formula::SevenHalves => Halves::<7>.at(squared_distance, math),
            Formula::Bessel(profile) => profile.at(squared_distance, math),
        }
    }

    fn name(&self) -> &str {
        "Matern"
    }

    fn settings(&self) -> Vec<f64> {
        vec![self.nu]
    }

    fn validate(&self) -> Result<()> {
        require_positive("the smoothness ν of Matern", self.nu)
    }

    fn markov_derivatives(&self) -> Option<usize> {
        (!matches!(self.formula, Formula::Bessel(_))).then_some(self.nu as usize)
    }

    fn apply(&self, pass: Pass<'_>) {
        match &self.formula {
            Formula::Half => pass.run(&Halves::<1>),
            Formula::ThreeHalves => pass.run(&Halves::<3>),
            Formula::FiveHalves => pass.run(&Halves::<5>),
            Formula::SevenHalves => pass.run(&Halves::<7>),
            Formula::Bessel(profile) => pass.run(profile),
        }
    }
}

/// The closed form for ν = `TWICE_NU` / 2.
#[derive(Debug, Clone)]
struct Halves<const TWICE_NU: u8>;

impl<const TWICE_NU: u8> Profile for Halves<TWICE_NU> {
    #[inline(always)]
    fn at(&self, squared_distance: f64, math: Math) -> Correlation {
        let s = (f64::from(TWICE_NU) * squared_distance).sqrt();
        let decay = math.exp(-s);
        match TWICE_NU {
            1 => Correlation::new(decay, if s > 0.0 { -0.5 * decay / s } else { 0.0 }),
            3 => Correlation::new((1.0 + s) * decay, -1.5 * decay),
            5 => Correlation::new(
                (1.0 + s + s * s * (1.0 / 3.0)) * decay,
                -5.0 / 6.0 * (1.0 + s) * decay,
            ),
            // The decay comes first, as the cube of a distance can overflow.
            _ => Correlation::new(
                decay + decay * s * (1.0 + s * (0.4 + s * (1.0 / 15.0))),
                -0.7 * (1.0 + s + s * s * (1.0 / 3.0)) * decay,
            ),
        }
    }
}
