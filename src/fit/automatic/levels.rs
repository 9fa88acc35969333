//! Positions for the levels of a categorical column, so that those that behave alike share strength.
//!
//! They start at the first principal components of the functions that the model gives the levels.

use nalgebra::DMatrix;

use super::context::Context;
use super::structure::Alternative;
use crate::data::column;
use crate::fit::fitter::{Fitter, Trial};
use crate::fit::recipe::priors::starting_at;
use crate::fit::recipe::{Latent, Recipe};
use crate::kernel::smooth::Labels;
use crate::kernel::{AXES, Kernel};
use crate::numerics::statistics::spread_indices;
use crate::posterior::Component;
use crate::solver::Covariance;

const PRICE: f64 = 2.0;

/// What the freedom of one level's position gains by chance.
const PRICE_PER_LEVEL: f64 = 1.0;

/// Two levels have only one distance, and very many would make the search too slow.
const LEVELS: std::ops::RangeInclusive<usize> = 3..=100;

/// With fewer rows than this for each coordinate, the positions fit the noise and the intervals collapse.
const ROWS_PER_COORDINATE: f64 = 4.5;

/// The rows at which the levels' functions are compared.
const PROBES: usize = 32;

/// Levels with a longer length scale than this already share nearly everything.
const ALIKE: f64 = 30.0;

/// A shorter length scale would start the positions so far apart that no gradient could join them.
const SHORTEST: f64 = 0.7;

/// The positions take over most of the distance between levels, so the length grows by one of these.
const LENGTHENINGS: [f64; 2] = [2.0, 6.0];

/// In the order of their first rows, so that their numbering does not matter.
fn levels_of(labels: &[f64]) -> Vec<f64> {
    let mut levels = Vec::new();
    for label in labels {
        if !levels.contains(label) && levels.len() <= *LEVELS.end() {
            levels.push(*label);
        }
    }
    levels
}

/// The coordinates of each level in turn, whose mean square distance from the centre is 1.
fn principal_coordinates(context: Context<'_>, j: usize, levels: &[f64]) -> Option<Vec<f64>> {
    let posterior = context.posterior;
    let mut probes =
        posterior.data().x.select_rows(&spread_indices(posterior.data().len(), PROBES));
    let mut functions = DMatrix::zeros(probes.nrows(), levels.len());
    for (mut function, &level) in functions.column_iter_mut().zip(levels) {
        probes.column_mut(j).fill(level);
        let means = posterior.predict(Component::Whole, (&probes).into(), Covariance::None).means;
        function.iter_mut().zip(means.col(0).iter()).for_each(|(value, mean)| *value = *mean);
        // Remove each level's offset, which the intercept term models.
        function.add_scalar_mut(-function.mean());
    }
    let centre = functions.column_mean();
    functions.column_iter_mut().for_each(|mut function| function -= &centre);
    functions /= Some(functions.norm()).filter(|size| size.is_normal())?;
    let eigen =
        functions.tr_mul(&functions).try_symmetric_eigen(f64::EPSILON, 100 * levels.len())?;
    let mut order = Vec::from_iter(0..levels.len());
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    let coordinate = |level: usize, axis: usize| {
        eigen.eigenvectors[(level, axis)]
            * (eigen.eigenvalues[axis].max(0.0) * levels.len() as f64).sqrt()
    };
    Some(
        (0..levels.len())
            .flat_map(|level| order[..AXES].iter().map(move |&axis| (level, axis)))
            .map(|(level, axis)| coordinate(level, axis))
            .collect(),
    )
}

/// For the column whose levels differ most, among those that have no positions yet.
pub fn propose(
    fitter: &mut Fitter<'_, '_, '_>,
    trial: &Trial,
    recipe: &Recipe,
) -> Option<Alternative> {
    recipe.latents[0].smooth.labels.first()?;
    let context = Context::of(fitter, trial)?;
    let (first, x) = (&recipe.latents[0], &context.data().x);
    let is_open = |labels: &&Labels| {
        labels.length.value() < ALIKE
            && first.positions.iter().all(|it| it.column() != labels.column)
    };
    let open =
        first.smooth.labels.iter().filter(is_open).map(|it| (it, levels_of(column(x, it.column))));
    let axes =
        |levels: &[f64]| (context.rows() / (ROWS_PER_COORDINATE * levels.len() as f64)) as usize;
    let suitable = open.filter(|(_, levels)| LEVELS.contains(&levels.len()) && axes(levels) > 0);
    let (chosen, levels) =
        suitable.min_by(|a, b| a.0.length.value().total_cmp(&b.0.length.value()))?;
    let coordinates = principal_coordinates(context, chosen.column, &levels)?;
    let start = |lengthening: f64| {
        let mut recipe = recipe.clone();
        for Latent { smooth, positions, .. } in &mut recipe.latents {
            for Labels { column, length } in
                smooth.labels.iter_mut().filter(|it| it.column == chosen.column)
            {
                let unit = length.value().max(SHORTEST);
                length.set_value(lengthening * unit);
                let coordinates = Vec::from_iter(coordinates.iter().map(|it| it / unit));
                let mut factor = Latent::positioned(*column, &levels, &coordinates);
                let mut own = factor.hyperparameters_mut();
                for unused in
                    own[1..].chunks_mut(AXES).flat_map(|it| it.iter_mut().skip(axes(&levels)))
                {
                    **unused = starting_at(1.0, unused.clone()).fix();
                }
                positions.push(factor);
            }
        }
        recipe
    };
    let price = PRICE + PRICE_PER_LEVEL * levels.len() as f64;
    Some(Alternative { starts: LENGTHENINGS.map(start).into(), price })
}
