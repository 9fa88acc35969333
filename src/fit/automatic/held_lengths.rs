//! Length scales held at the centres of their priors.
//!
//! The evidence is taken at the best lengths, and many free ones gain something even on pure noise. A
//! model without them is credited with what they would gain by chance.

use super::structure::Alternative;
use crate::fit::baseline::gain_over_noise;
use crate::fit::fitter::{Fitter, Trial};
use crate::fit::recipe::Recipe;
use crate::fit::recipe::priors::SHORT_SHARE;
use crate::kernel::smooth::Axis;

/// What a length gains by chance. A short one gains the choice of its column too.
const CHANCE_GAIN: f64 = 0.5;
/// Among more lengths than this, each has too little effect to gain anything.
const MOST_COUNTED: usize = 30;
/// A signal that gains this many times as much over pure noise is real, whatever its lengths.
const CLEAR_SIGNAL: f64 = 3.0;

pub fn propose(
    fitter: &mut Fitter<'_, '_, '_>,
    trial: &Trial,
    recipe: &Recipe,
) -> Option<Alternative> {
    // More rows may show what a sample does not, and no run could free the lengths.
    let mut held = fitter.sample_of.is_none().then(|| recipe.clone())?;
    let [latent] = &mut held.latents[..] else { return None };
    let count = Some(latent.smooth.axes.iter().filter(|it| it.length.is_free()).count())
        .filter(|&it| it > 1)?;
    let mut by_chance = CHANCE_GAIN * count.min(MOST_COUNTED) as f64;
    for Axis { length, .. } in &mut latent.smooth.axes {
        let centre = length.prior()?.median()?;
        by_chance += f64::from(length.value() < SHORT_SHARE * centre) * (count as f64).ln();
        length.set_value(centre);
        *length = length.clone().fix();
    }
    // Rough detail and the pieces of splines could follow the noise as the lengths did.
    (latent.smooth.rough, latent.splines) = (None, None);
    // The noise takes over what the lengths explained.
    latent.noise.set_value(
        latent.noise.value().max(latent.smooth.variance.value().min(recipe.variance_of_y())),
    );
    let gain = gain_over_noise(&fitter.examine(trial)?.posterior);
    (gain < CLEAR_SIGNAL * by_chance).then(|| Alternative { starts: vec![held], price: -by_chance })
}
