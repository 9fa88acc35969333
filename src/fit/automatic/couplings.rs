//! The weight of the first output in a later one that has few rows.

use faer::Mat;
use nalgebra::{DMatrix, DVector};

use super::context::Context;
use crate::fit::recipe::{Recipe, Regression};
use crate::kernel::{Constant, Coregion, Kernel, Product, expression, fixed};
use crate::numerics::statistics::deviation;
use crate::posterior::Component;
use crate::solver::Covariance;

/// With more rows, the search finds the weight, and its error is small beside what the output has of its own.
const MOST_ROWS: usize = 20;
/// The error that is left if the rows say nothing, over the ratio of the two outputs' deviations.
const WIDEST: f64 = 10.0;
/// The output's own variance is fitted to the same few rows, so the error of the weight follows
/// Student's t. This is its variance with three degrees of freedom.
const VARIANCE_OF_STUDENT: f64 = 3.0;

/// Such a later output.
pub struct Follower {
    number: f64,
    /// The trusted ones.
    rows: Vec<usize>,
    values: DVector<f64>,
    /// The first output's mean at those rows.
    of_first: DVector<f64>,
    deviation_of_first: f64,
}

impl Follower {
    pub fn all(context: Context<'_>) -> Vec<Self> {
        let (Some(j), data) = (context.choices.outputs, context.data()) else { return Vec::new() };
        let values = |rows: &[usize]| {
            DVector::from_fn(rows.len(), |i, _| context.residuals.all[rows[i]].value)
        };
        let mut outputs = data.groups(Some(j));
        let number_of_first = data.x[(outputs[0][0], j)];
        outputs.iter_mut().for_each(|rows| rows.retain(|&row| data.discount(row).is_none()));
        let deviation_of_first = deviation(values(&outputs[0]).as_slice());
        let later = outputs.into_iter().skip(1);
        let few = later.filter(|rows| (1..=MOST_ROWS).contains(&rows.len()));
        Vec::from_iter(few.map(|rows| {
            let mut points = data.x.select_rows(&rows);
            points.column_mut(j).fill(number_of_first);
            let at =
                context.posterior.predict(Component::Whole, (&points).into(), Covariance::None);
            let of_first = DVector::from_fn(rows.len(), |i, _| at.means[(i, 0)]);
            Self {
                number: data.x[(rows[0], j)],
                values: values(&rows),
                rows,
                of_first,
                deviation_of_first,
            }
        }))
    }

    /// On the first output and a constant, and on the columns of numbers if its rows allow.
    fn regression(&self, context: Context<'_>) -> Option<Regression> {
        let (x, rows) = (&*context.data().x, self.rows.len());
        let mut columns =
            Vec::from_iter((0..x.ncols()).filter(|&j| context.inputs.columns[j].is_some()));
        if rows <= 2 + columns.len() {
            columns.clear();
        }
        let mut design: DMatrix<f64> =
            x.select_rows(&self.rows).select_columns(&columns).insert_column(0, 0.0);
        design.set_column(0, &self.of_first);
        design.column_iter_mut().for_each(|mut it| it.add_scalar_mut(-it.mean()));
        let y = self.values.add_scalar(-self.values.mean());
        let coefficients = design.tr_mul(&design).cholesky()?.solve(&design.tr_mul(&y));
        let freedom = rows.checked_sub(1 + design.ncols()).filter(|&it| it > 0)?;
        let left = (y - design * &coefficients).norm_squared() / freedom as f64;
        left.is_finite().then(|| Regression { number: self.number, weight: coefficients[0], left })
    }

    /// A term for the error of its weight.
    ///
    /// That error adds a multiple of the first function to the output. On average over such functions,
    /// this is a further function of the same kind, which the output has to itself.
    pub fn widening(&self, context: Context<'_>) -> Option<Box<dyn Kernel>> {
        let (x, j) = (&*context.data().x, context.choices.outputs?);
        let mut regressor = Mat::zeros(x.nrows(), 1);
        self.rows.iter().zip(&self.of_first).for_each(|(&row, &mean)| regressor[(row, 0)] = mean);
        let information = context.posterior.quadratic_forms(regressor.as_ref())[0].max(0.0);
        // A single value has no deviation, and is taken to be in the units of the first output.
        let ratio = Some(deviation(self.values.as_slice()) / self.deviation_of_first)
            .filter(|it| it.is_normal())
            .unwrap_or(1.0);
        let variance = VARIANCE_OF_STUDENT / (information + (WIDEST * ratio).powi(-2));
        let held = |leaf: &dyn Kernel| {
            let own = Coregion::new(j, &[(self.number, 1.0)]);
            let mut leaf = if leaf.name() == own.name() { own.boxed() } else { leaf.boxed() };
            leaf.hyperparameters_mut().into_iter().for_each(|p| *p = p.clone().fix());
            leaf
        };
        let first = expression::terms(&*context.model().kernel)[0];
        let factors =
            [Constant::new(fixed(variance)).boxed(), expression::map_leaves(first, &held)];
        variance.is_normal().then(|| Product::new(factors).into())
    }
}

/// A start at the weights that least squares gives. Where few rows follow the first output closely, the
/// likelihood has a peak there that is too narrow for other starts to find.
pub fn regressed(context: Context<'_>, recipe: &Recipe) -> Option<Recipe> {
    let followers = Follower::all(context);
    let regressions = Vec::from_iter(followers.iter().filter_map(|it| it.regression(context)));
    (!regressions.is_empty()).then(|| recipe.with_regressions(&regressions))
}
