//! The doubt about how much of the first output is in an output that has few rows.
//!
//! An error in that weight adds a multiple of the first function to the output. On average over such
//! functions, that is a further function of the same kind, which the output has to itself.

use faer::Mat;

use super::context::Context;
use crate::kernel::{Constant, Coregion, Kernel, Product, expression, fixed};
use crate::numerics::statistics::deviation;
use crate::posterior::Component;
use crate::solver::Covariance;

/// With more rows, the doubt is small beside what the output has of its own.
const MOST_ROWS: usize = 20;
/// The doubt that is left if the rows say nothing, over the ratio of the two outputs' deviations.
const WIDEST: f64 = 10.0;

/// The output's own variance is fitted to the same few rows, so the error of the weight follows
/// Student's t. This is its variance with three degrees of freedom.
const VARIANCE_OF_STUDENT: f64 = 3.0;

/// A fixed term for each later output with few rows.
pub fn terms_of_doubt(context: Context<'_>) -> Vec<Box<dyn Kernel>> {
    let Some(j) = context.choices.outputs else { return Vec::new() };
    let mut outputs = context.data().groups(Some(j));
    outputs.iter_mut().for_each(|rows| rows.retain(|&row| context.data().discount(row).is_none()));
    let few = outputs.iter().skip(1).filter(|rows| rows.len() <= MOST_ROWS);
    few.filter_map(|rows| term_of_doubt(context, j, &outputs[0], rows)).collect()
}

fn term_of_doubt(
    context: Context<'_>,
    j: usize,
    first: &[usize],
    rows: &[usize],
) -> Option<Box<dyn Kernel>> {
    let (posterior, x) = (context.posterior, &*context.data().x);
    let [of_first, own] = [x[(*first.first()?, j)], x[(*rows.first()?, j)]];
    let mut points = x.select_rows(rows);
    points.column_mut(j).fill(of_first);
    let means = posterior.predict(Component::Whole, (&points).into(), Covariance::None).means;
    let mut regressor = Mat::zeros(x.nrows(), 1);
    rows.iter().enumerate().for_each(|(i, &row)| regressor[(row, 0)] = means[(i, 0)]);
    let information = posterior.quadratic_forms(regressor.as_ref())[0].max(0.0);
    let spread = |rows: &[usize]| {
        deviation(&Vec::from_iter(rows.iter().map(|&row| context.residuals.all[row].value)))
    };
    let variance =
        VARIANCE_OF_STUDENT / (information + (WIDEST * spread(rows) / spread(first)).powi(-2));
    let held = |leaf: &dyn Kernel| {
        let own = Coregion::new(j, &[(own, 1.0)]);
        let mut leaf = if leaf.name() == own.name() { own.boxed() } else { leaf.boxed() };
        leaf.hyperparameters_mut().into_iter().for_each(|p| *p = p.clone().fix());
        leaf
    };
    let function = expression::map_leaves(expression::terms(&*context.model().kernel)[0], &held);
    variance
        .is_normal()
        .then(|| Product::new([Constant::new(fixed(variance)).boxed(), function]).into())
}
