//! Offsets at the values that a column of numbers repeats, as the coordinates of stations and days do.

use super::context::{Context, SIGNIFICANT};
use super::structure::Alternative;
use crate::data::{column, groups};
use crate::fit::recipe::Recipe;

/// With no more values than this, the spline of the column has a piece for each.
const FEWEST_VALUES: usize = 18;
/// For each column. An offset makes the function jump at its value, so chance must not pass for one.
const PRICE: f64 = 3.0;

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

/// The columns that may have such offsets.
pub fn columns(recipe: &Recipe) -> Vec<usize> {
    let open = recipe.repeated.iter().filter(|_| !recipe.latents[0].has_numeric_offsets());
    open.filter(|it| it.len() >= FEWEST_VALUES).flat_map(|it| it.columns()).collect()
}

/// For all those columns together, if the replicates of one show offsets.
pub fn propose(context: Context<'_>, recipe: &Recipe) -> Option<Alternative> {
    let columns = columns(recipe);
    columns.iter().any(|&j| agreement(context, j) > SIGNIFICANT).then_some(())?;
    let mut recipe = recipe.clone();
    recipe.add_numeric_offsets(&columns);
    Some(Alternative { starts: vec![recipe], price: PRICE * columns.len() as f64 })
}
