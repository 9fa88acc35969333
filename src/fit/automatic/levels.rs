//! Positions for the levels of a categorical column, so that those that behave alike share strength.
//!
//! They start at the first principal components of the functions that the model gives the levels.

use std::any::Any;

use nalgebra::DMatrix;

use super::priors::starting_at;
use super::trial::{Context, Priority, Proposal};
use crate::data::column;
use crate::kernel::{AXES, Categorical, Kernel, expression};
use crate::numerics::statistics::spread_indices;
use crate::posterior::Component;
use crate::solver::Covariance;

const PENALTY: f64 = 2.0;

/// What the freedom of one level's position gains by chance.
const PENALTY_PER_LEVEL: f64 = 1.0;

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

fn length(kernel: &Categorical) -> f64 {
    kernel.hyperparameters()[0].value()
}

/// Whether positions could be given to its levels, and could help.
fn is_open(kernel: &Categorical) -> bool {
    kernel.levels().is_empty() && kernel.hyperparameters()[0].is_free() && length(kernel) < ALIKE
}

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
pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let (model, x) = (context.model(), &context.posterior.data().x);
    let leaves = expression::postfix(&*model.kernel)
        .into_iter()
        .filter_map(|leaf| (leaf as &dyn Any).downcast_ref::<Categorical>());
    let open =
        leaves.filter(|leaf| is_open(leaf)).map(|leaf| (leaf, levels_of(column(x, leaf.column()))));
    let axes =
        |levels: &[f64]| (context.rows() / (ROWS_PER_COORDINATE * levels.len() as f64)) as usize;
    let suitable = open.filter(|(_, levels)| LEVELS.contains(&levels.len()) && axes(levels) > 0);
    let (chosen, levels) = suitable.min_by(|a, b| length(a.0).total_cmp(&length(b.0)))?;
    let coordinates = principal_coordinates(context, chosen.column(), &levels)?;
    let start = |lengthening: f64| {
        let positioned = |leaf: &dyn Kernel| match (leaf as &dyn Any).downcast_ref::<Categorical>()
        {
            Some(leaf) if leaf.column() == chosen.column() && is_open(leaf) => {
                let scale = 1.0 / length(leaf).max(SHORTEST);
                let mut leaf =
                    leaf.clone().with_positions(&levels, coordinates.iter().map(|it| scale * it));
                let mut own = leaf.hyperparameters_mut();
                own[0].set_value(lengthening / scale);
                for unused in own[1..]
                    .chunks_mut(AXES)
                    .flat_map(|position| position.iter_mut().skip(axes(&levels)))
                {
                    **unused = starting_at(1.0, unused.clone()).fix();
                }
                leaf.boxed()
            }
            _ => leaf.boxed(),
        };
        model.with_kernel(expression::map_leaves(&*model.kernel, &positioned))
    };
    // It goes first, as the other refinements would take unlike levels for skew or varying noise.
    let penalty = PENALTY + PENALTY_PER_LEVEL * levels.len() as f64;
    Some(Proposal {
        penalty,
        ..Proposal::new(context, Priority::First, LENGTHENINGS.map(start).into())
    })
}
