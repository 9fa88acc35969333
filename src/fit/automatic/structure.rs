//! The discrete choices about the kernel. Each is kept if it raises the evidence by more than its price.

use super::context::{Context, FEWEST_ROWS, SIGNIFICANT};
use super::{levels, season, shifts};
use crate::data::{column, groups};
use crate::fit::baseline::gain_over_noise;
use crate::fit::choices::Policy;
use crate::fit::fitter::{Fitter, Starts, Trial};
use crate::fit::recipe::priors::{SHORT_SHARE, diagonal_ratio, starting_at};
use crate::fit::recipe::{Latent, Recipe};
use crate::fit::refinement::Refinement;
use crate::kernel::smooth::{Axis, Smoothness};
use crate::kernel::{Place, Prior};

const PRICE_OF_WARPS: f64 = 1.0;
/// The best of all directions gains a half by chance, and more than this one time in twenty.
const PRICE_OF_ROTATION: f64 = 2.0;
/// A rotation starts from the more likely of these diagonal ratios.
const DIAGONAL_RATIOS: [f64; 2] = [0.6, 1.0 / 0.6];
const PRICE_OF_RBF: f64 = 2.5;
/// More rows show detail that a sample does not, and the RBF model has no term to follow it.
const PRICE_OF_RBF_ON_SAMPLE: f64 = 12.0;
/// The RBF falls off more slowly at first, so it needs shorter lengths: these shares of the present ones.
const SHORTENINGS: [f64; 3] = [0.7, 0.45, 0.25];
/// A spline may have stood in for a column, so the lengths also start at this many times their priors' centres.
const LONGEST: f64 = 2.0;
/// A choice is not tried if an evaluation may take this many times as long, as for the RBF on a long series.
const MOST_SLOWDOWN: f64 = 10.0;

/// With no more values than this, the spline of the column has a piece for each.
const FEWEST_VALUES: usize = 18;
/// For each column. An offset makes the function jump at its value, so chance must not pass for one.
const PRICE_OF_OFFSETS: f64 = 3.0;

/// What a length gains by chance. A short one gains the choice of its column too.
const CHANCE_GAIN: f64 = 0.5;
/// Among more lengths than this, each has too little effect to gain anything.
const MOST_COUNTED: usize = 30;
/// A signal that gains this many times as much over pure noise is real, whatever its lengths.
const CLEAR_SIGNAL: f64 = 3.0;

/// Another kernel to try.
pub struct Alternative {
    /// The most likely of these is fitted. They differ only in their values.
    pub starts: Vec<Recipe>,
    pub price: f64,
}

type Proposer = fn(&mut Fitter<'_, '_, '_>, &Trial, &Recipe) -> Option<Alternative>;

/// A missed season or shift would spoil every other choice, so they come before them all.
pub fn add_events(fitter: &mut Fitter<'_, '_, '_>, trial: Trial) -> Trial {
    let trial = improve(fitter, trial, Refinement::Season, season::propose);
    let before = trial.evidence;
    let trial = improve(fitter, trial, Refinement::Shift, shifts::propose);
    // A shift may have hidden a season.
    if trial.evidence > before {
        improve(fitter, trial, Refinement::Season, season::propose)
    } else {
        trial
    }
}

pub fn choose_smoothness(fitter: &mut Fitter<'_, '_, '_>, trial: Trial) -> Trial {
    improve(fitter, trial, Refinement::Smoother, smoother)
}

pub fn choose(fitter: &mut Fitter<'_, '_, '_>, trial: Trial) -> Trial {
    let trial = improve(fitter, trial, Refinement::Season, season::free_periods);
    let trial = improve(fitter, trial, Refinement::Warps, |_, _, recipe| warped(recipe));
    let trial = improve(fitter, trial, Refinement::SimilarLevels, levels::propose);
    let trial = improve(fitter, trial, Refinement::RepeatedValues, offsets_at_repeats);
    let trial = choose_smoothness(fitter, trial);
    let trial = improve(fitter, trial, Refinement::Rotation, |fitter, _, it| rotated(fitter, it));
    improve(fitter, trial, Refinement::HeldLengths, held_lengths)
}

/// Takes one alternative after another, for as long as they are better.
fn improve(
    fitter: &mut Fitter<'_, '_, '_>,
    mut trial: Trial,
    refinement: Refinement,
    propose: Proposer,
) -> Trial {
    while fitter.policies.structure != Policy::Off
        && fitter.data.len() >= FEWEST_ROWS
        && fitter.may_search()
        && let Some(recipe) = &trial.hypothesis.recipe
        && let Some(Alternative { starts, price }) = propose(fitter, &trial, recipe)
        && let starts = starts.into_iter().map(|it| trial.hypothesis.with_recipe(it)).collect()
        && let Some(start) = fitter.most_likely(starts)
        && let Some(other) =
            fitter.try_out(refinement, start, Starts::Against(trial.evidence + price))
        && other.evidence > trial.evidence + price
    {
        fitter.note(refinement, other.evidence - trial.evidence - price);
        trial = other;
    }
    trial
}

fn warped(recipe: &Recipe) -> Option<Alternative> {
    let mut warped = recipe.clone();
    let mut is_new = false;
    for axis in warped.latents.iter_mut().flat_map(|latent| &mut latent.smooth.axes) {
        is_new |= axis.warp != recipe.warps[axis.column];
        axis.warp = recipe.warps[axis.column];
    }
    is_new.then(|| Alternative { starts: vec![warped], price: PRICE_OF_WARPS })
}

/// Two columns of numbers may be a map whose features run at an angle to both.
fn rotated(fitter: &Fitter<'_, '_, '_>, recipe: &Recipe) -> Option<Alternative> {
    let [Latent { smooth, .. }] = &recipe.latents[..] else { return None };
    let [first, second] = &smooth.axes[..] else { return None };
    // On many rows, the RBF is exact only along the columns.
    let keeps_solver = smooth.smoothness == Smoothness::Matern || fitter.sample_of.is_none();
    let start = |ratio: f64| {
        let mut recipe = recipe.clone();
        let (smooth, ratio) = (&mut recipe.latents[0].smooth, starting_at(ratio, diagonal_ratio()));
        smooth.place = Some(Place::rotated([first.column, second.column], ratio));
        smooth.axes.iter_mut().for_each(|axis| axis.warp = None);
        recipe
    };
    (smooth.place.is_none() && fitter.choices.location.is_none() && keeps_solver).then(|| {
        Alternative { starts: DIAGONAL_RATIOS.map(start).into(), price: PRICE_OF_ROTATION }
    })
}

/// The RBF kernel, for functions as smooth as a simulator's. It has no use for rough or piecewise terms.
fn smoother(
    fitter: &mut Fitter<'_, '_, '_>,
    trial: &Trial,
    recipe: &Recipe,
) -> Option<Alternative> {
    let start = |shortening: f64, longest: f64| {
        let mut recipe = recipe.clone();
        for latent in &mut recipe.latents {
            let smooth = &mut latent.smooth;
            (smooth.smoothness, smooth.rough, latent.rough) = (Smoothness::Rbf, None, None);
            latent.splines = None;
            for Axis { length, .. } in &mut smooth.axes {
                let usual = length.prior().and_then(Prior::median).unwrap_or(length.value());
                length.set_value((shortening * length.value()).min(longest * usual));
            }
            // A Matérn fit to smooth data inflates its variance, so move that back towards the median.
            let value = smooth.variance.value();
            let usual = smooth.variance.prior().and_then(Prior::median).unwrap_or(value);
            smooth.variance.set_value((shortening * shortening * value).max(value.min(usual)));
        }
        recipe.raise_tiny_variances();
        recipe
    };
    let smooth = &recipe.latents[0].smooth;
    (smooth.smoothness == Smoothness::Matern && !smooth.axes.is_empty()).then_some(())?;
    let starts = Vec::from_iter(
        SHORTENINGS
            .into_iter()
            .flat_map(|it| [f64::INFINITY, LONGEST].map(|longest| start(it, longest))),
    );
    let [present, other] = [recipe, &starts[0]]
        .map(|it| fitter.cost(&trial.hypothesis.model.with_kernel(it.kernel())));
    // A long series would lose its exact solver, and neighbours forecast poorly.
    let is_feasible = other.held == present.held && other.flops <= MOST_SLOWDOWN * present.flops;
    is_feasible.then_some(Alternative {
        starts,
        price: if fitter.sample_of.is_some() { PRICE_OF_RBF_ON_SAMPLE } else { PRICE_OF_RBF },
    })
}

/// The score test of a variance for the offsets: the sum of the products of errors at equal values.
fn agreement(context: Context<'_>, j: usize) -> f64 {
    let (trusted, x) = (&context.residuals.trusted, column(&context.data().x, j));
    let (mut products, mut pairs) = (0.0, 0.0);
    for group in groups(&Vec::from_iter(trusted.iter().map(|&row| x[row]))) {
        let errors = group.iter().map(|&i| context.residuals.all[trusted[i]].standardized());
        products +=
            0.5 * (errors.clone().sum::<f64>().powi(2) - errors.map(|it| it * it).sum::<f64>());
        pairs += 0.5 * (group.len() * (group.len() - 1)) as f64;
    }
    products / f64::sqrt(pairs)
}

/// Offsets at the values that columns of numbers repeat, as the coordinates of stations and days do.
/// All such columns get them together, if the replicates of one show offsets.
fn offsets_at_repeats(
    fitter: &mut Fitter<'_, '_, '_>,
    trial: &Trial,
    recipe: &Recipe,
) -> Option<Alternative> {
    let open = recipe.repeated.iter().filter(|_| !recipe.latents[0].has_numeric_offsets());
    let columns =
        Vec::from_iter(open.filter(|it| it.len() >= FEWEST_VALUES).flat_map(|it| it.columns()));
    columns.first()?;
    let context = Context::of(fitter, trial)?;
    columns.iter().any(|&j| agreement(context, j) > SIGNIFICANT).then_some(())?;
    let mut recipe = recipe.clone();
    recipe.add_numeric_offsets(&columns);
    Some(Alternative { starts: vec![recipe], price: PRICE_OF_OFFSETS * columns.len() as f64 })
}

/// Length scales held at the centres of their priors.
///
/// The evidence is taken at the best lengths, and many free ones gain something even on pure noise. A
/// model without them is credited with what they would gain by chance.
fn held_lengths(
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
