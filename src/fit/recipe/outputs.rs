//! What joins correlated outputs.
//!
//! Output j is a weighted sum of latent functions 1 to j, and has a noise of its own. With the cheapest
//! fidelity first, that is Kennedy and O'Hagan's model (2000).

use super::priors::{SIGNAL_SCALE, around, central_length, minor_around, starting_at};
use super::units::Units;
use crate::fit::scales::InputScales;
use crate::kernel::{Constant, Coregion, Kernel, Prior, Rbf};
use crate::parameter::{Hyperparameter, fixed};

/// The scale of the prior on each coupling, which is centred on no correlation.
const COUPLING_SCALE: f64 = 1.0;
/// The factor on that scale between outputs with as many rows. A weight then costs about 8 in log evidence.
const AMONG_EQUALS: f64 = 0.05;
/// A coupling starts off 1, where the weight is 0 and no gradient says which sign it should take.
const FIRST_COUPLING: f64 = 1.5;
/// The bounds of a latent function's variance, over that of its output.
const SIGNAL_BOUNDS: [f64; 2] = [1e-9, 1e3];
/// The nugget's prior median and its bounds, on that same scale. The upper bound keeps it from
/// replacing the noise.
const NUGGET: f64 = 1e-6;
const NUGGET_BOUNDS: [f64; 2] = [1e-12, 1e-5];
/// The nugget's length scale over the shortest usual one, so that only equal points share it.
const NUGGET_LENGTH: f64 = 1e-6;

/// A later output as a multiple of the first, plus slopes.
pub struct Regression {
    pub number: f64,
    pub weight: f64,
    /// The variance that they leave.
    pub left: f64,
}

impl Regression {
    /// The coupling that gives its weight to output j.
    pub(super) fn coupling(&self, units: &Units, j: usize) -> f64 {
        let [first, own] = [0, j].map(|j| units.outputs[j].size.variance);
        (self.weight * (first / own).sqrt()).asinh().exp()
    }
}

/// The variance of latent function j.
pub fn variance(units: &Units, j: usize) -> Hyperparameter {
    relative(units, j, 1.0, SIGNAL_BOUNDS)
}

/// That of each of its other terms.
pub fn minor_variance(units: &Units, j: usize) -> Hyperparameter {
    let (unit, [lower, upper]) = (units.outputs[j].size.mean_square, SIGNAL_BOUNDS);
    match units.column {
        Some(_) => minor_around(unit).with_bounds(lower * unit, upper * unit),
        None => minor_around(unit),
    }
}

fn relative(units: &Units, j: usize, median: f64, [lower, upper]: [f64; 2]) -> Hyperparameter {
    let unit = units.outputs[j].size.variance;
    around(median * unit, SIGNAL_SCALE).with_bounds(lower * unit, upper * unit)
}

/// The weights of latent function j in output j and the later ones.
pub fn loadings(units: &Units, j: usize) -> Option<Coregion> {
    let own = units.outputs[j].size.variance;
    let later = units.outputs[j..].iter().map(|it| (it.number, (it.size.variance / own).sqrt()));
    let mut loadings = Coregion::new(units.column?, &Vec::from_iter(later));
    for (coupling, k) in loadings.hyperparameters_mut().into_iter().zip(j + 1..) {
        let prior = Prior::log_student(1.0, coupling_scale(units, j, k));
        *coupling = starting_at(FIRST_COUPLING, coupling.clone().with_prior(prior));
    }
    Some(loadings)
}

/// The scale of the prior on the weight of latent function j in output k.
///
/// With weights on several functions, an output can match another by chance where both have rows, and
/// would then overrule it everywhere else. Its power to do so grows with its rows, as its need to
/// borrow falls. So the more rows it has, the more evidence each weight after its first must show.
fn coupling_scale(units: &Units, j: usize, k: usize) -> f64 {
    let share = (units.outputs[k].rows as f64 / units.outputs[j].rows as f64).min(1.0);
    if j == 0 { COUPLING_SCALE } else { COUPLING_SCALE * AMONG_EQUALS.powf(share) }
}

/// A term that later outputs share at the same x, for the part of a deterministic simulator that a
/// smooth kernel cannot fit.
pub fn nugget(units: &Units, j: usize, inputs: &InputScales) -> Option<Box<dyn Kernel>> {
    let lengths = (0..inputs.columns.len()).filter_map(|j| Some((j, central_length(inputs, j)?)));
    let (columns, lengths): (Vec<_>, Vec<_>) = lengths.unzip();
    let length = fixed(NUGGET_LENGTH * lengths.into_iter().reduce(f64::min)?);
    let size = Constant::new(relative(units, j, NUGGET, NUGGET_BOUNDS));
    (j + 1 < units.outputs.len()).then(|| (size * Rbf::new(length).on_columns(&columns)).into())
}
