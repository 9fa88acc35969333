//! The discrete choices about the kernel. Each is kept if it raises the evidence by more than its price.

use super::context::{Context, FEWEST_ROWS};
use super::{held_lengths, levels, repeats, season, shifts};
use crate::fit::choices::Policy;
use crate::fit::fitter::{Fitter, Starts, Trial};
use crate::fit::recipe::priors::{diagonal_ratio, starting_at};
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
    let trial = improve(fitter, trial, Refinement::SimilarLevels, |fitter, trial, recipe| {
        recipe.latents[0].smooth.labels.first()?;
        let examination = fitter.examine(trial)?;
        levels::propose(Context::new(fitter, examination), recipe)
    });
    let trial = improve(fitter, trial, Refinement::RepeatedValues, |fitter, trial, recipe| {
        repeats::columns(recipe).first()?;
        let examination = fitter.examine(trial)?;
        repeats::propose(Context::new(fitter, examination), recipe)
    });
    let trial = choose_smoothness(fitter, trial);
    let trial = improve(fitter, trial, Refinement::Rotation, |fitter, _, it| rotated(fitter, it));
    improve(fitter, trial, Refinement::HeldLengths, held_lengths::propose)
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
