//! A transform of y that removes skew.
//!
//! The test is the likelihood of each of a family of transforms under the present covariance matrix,
//! at its best overall scale. One solve serves them all.

use faer::Mat;

use super::outputs;
use super::trial::{Context, Priority, Proposal};
use crate::fit::plan::Policy;
use crate::fit::refinement::Refinement;
use crate::kernel::{Sum, expression};
use crate::model::{Asinh, FittedTransform, Map, Mean, Model};
use crate::numerics::matrix::{column, column_mut, product};
use crate::numerics::statistics::mean;
use crate::numerics::{simd, triangular};
use crate::posterior::{Normals, Posterior};
use crate::prediction::Prediction;

/// The penalty of a logarithm, and what fitting a width adds to it.
const PENALTY: f64 = 2.5;
const PENALTY_FOR_WIDTH: f64 = 1.0;

/// With this share of the least y as its width, the transform is a logarithm over all the data.
const LOGARITHMIC: f64 = 1e-3;

/// The kernel will adapt to a transform, so one is tried even if the test falls this far short.
const TEST_SLACK: f64 = 1.5;

/// A change of a transform that is already there is worth a run only if the test gains this much.
const LEAST_CHANGE: f64 = 0.5;

/// With a width below this share of the least y, a transform is charged as a logarithm.
const NEARLY_LOGARITHMIC: f64 = 0.1;

/// The narrowest width is this percentile of the distances from the origin. A smaller one would single
/// out the few nearest rows.
const NARROWEST_PERCENTILE: usize = 15;

/// The steps from that width to one at which the transform is nearly linear.
const WIDTH_STEPS: i32 = 6;

/// A transform may make the leave-one-out error in the units of y this much larger at most.
const MOST_HARM: f64 = 1.2;

/// The values of y in order, each with the width of the interval that it stands for.
struct Values {
    sorted: Vec<f64>,
    intervals: Vec<f64>,
}

impl Values {
    /// The Jacobian would reward stretching a tie without limit. So tied values stand for an interval
    /// as wide as holds that many of their neighbours.
    fn new(y: &[f64]) -> Self {
        let mut sorted = y.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let (mut intervals, last) = (Vec::new(), sorted.len() - 1);
        for tie in sorted.chunk_by(|a, b| a == b) {
            let (first, others) = (intervals.len(), tie.len() - 1);
            let reaches = [
                tie[0] - sorted[first.saturating_sub(others)],
                sorted[(first + 2 * others).min(last)] - tie[0],
            ];
            let width = reaches.into_iter().filter(|reach| *reach > 0.0).reduce(f64::min);
            intervals.resize(first + tie.len(), width.unwrap_or(0.0));
        }
        Self { sorted, intervals }
    }

    /// The Jacobian with the mean slope over each interval, less the penalty of the transform.
    fn score(&self, transform: FittedTransform) -> f64 {
        let Map::Asinh(asinh) = transform.0 else { return 0.0 };
        let log_slope = |(&y, &width): (&f64, &f64)| match width {
            0.0 => -(y - asinh.origin).hypot(asinh.width).ln(),
            _ => ((transform.forward(y + 0.5 * width) - transform.forward(y - 0.5 * width))
                / width)
                .ln(),
        };
        let is_logarithm = asinh.origin == 0.0 && asinh.width < NEARLY_LOGARITHMIC * self.sorted[0];
        let penalty = PENALTY + if is_logarithm { 0.0 } else { PENALTY_FOR_WIDTH };
        self.sorted.iter().zip(&self.intervals).map(log_slope).sum::<f64>() - penalty
    }

    /// With the origin at either end of the values, or at 0 if they are positive.
    fn family(&self) -> Vec<FittedTransform> {
        let (least, greatest) = (self.sorted[0], self.sorted[self.sorted.len() - 1]);
        let mut family = Vec::new();
        for origin in [least, greatest] {
            let mut distances =
                Vec::from_iter(self.sorted.iter().map(|y| (y - origin).abs()).filter(|d| *d > 0.0));
            distances.sort_unstable_by(f64::total_cmp);
            let Some(&narrowest) = distances.get(distances.len() * NARROWEST_PERCENTILE / 100)
            else {
                continue;
            };
            let steps = (2.0 * (greatest - least) / narrowest).powf(1.0 / f64::from(WIDTH_STEPS));
            family.extend((0..=WIDTH_STEPS).map(|step| {
                Asinh::covering(origin, narrowest * steps.powi(step), greatest - least)
            }));
        }
        if least > 0.0 {
            let quantile = |percent: usize| self.sorted[self.sorted.len() * percent / 100];
            let widths = [LOGARITHMIC * least, 0.5 * quantile(10), quantile(25), quantile(60)];
            family.extend(widths.map(|width| Asinh::covering(0.0, width, greatest)));
        }
        family.into_iter().map(|asinh| FittedTransform(Map::Asinh(asinh))).collect()
    }
}

/// What the likelihood leaves out of a model's evidence: the ties, and the penalty.
pub fn evidence(Context { posterior, .. }: Context<'_>) -> f64 {
    match posterior.model.transform() {
        transform @ FittedTransform(Map::Asinh(_)) => {
            Values::new(posterior.data().y.as_slice()).score(transform)
                - posterior.problem.log_jacobian()
        }
        _ => 0.0,
    }
}

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let present = context.model().transform();
    let is_forced = context.plan.policy(Refinement::Transform) == Policy::Forced;
    let tested = outputs::largest(context.posterior)?;
    let all = Values::new(context.posterior.data().y.as_slice());
    let of_largest =
        (tested.data().len() < all.sorted.len()).then(|| Values::new(tested.data().y.as_slice()));
    let values = of_largest.as_ref().unwrap_or(&all);
    let identity = (!is_forced && !present.is_identity()).then(FittedTransform::default);
    let family = Vec::from_iter([present].into_iter().chain(identity).chain(all.family()));
    let forms = quadratic_forms(&tested, &family);
    let score =
        |i: usize| values.score(family[i]) - 0.5 * tested.data().len() as f64 * forms[i].ln();
    let scores = Vec::from_iter((0..family.len()).map(score));
    let best = (1..family.len())
        .filter(|&i| scores[i].is_finite())
        .max_by(|&a, &b| scores[a].total_cmp(&scores[b]))?;
    let mut model = context.model().clone();
    model.observation.response.transform = family[best];
    if !context.has_outputs() {
        scale_variances(&mut model, forms[best] / forms[0]);
    }
    let gain = scores[best] - scores[0];
    let is_worth_a_run =
        if present.is_identity() { is_forced || gain > -TEST_SLACK } else { gain > LEAST_CHANGE };
    is_worth_a_run.then(|| {
        Proposal::new(
            context,
            Priority::ExpectedGain(gain),
            vec![outputs::restarted(model, context)],
        )
    })
}

/// rᵀK⁻¹r for the residuals r of each transform of y about its own mean function.
fn quadratic_forms(posterior: &Posterior, family: &[FittedTransform]) -> Vec<f64> {
    let (y, system) = (&posterior.data().y, posterior.system());
    let mut columns = Mat::from_fn(y.len(), family.len(), |row, j| family[j].forward(y[row]));
    for (j, transform) in family.iter().enumerate() {
        let z = column_mut(columns.as_mut(), j);
        let centre = match posterior.model.mean {
            Mean::Zero => 0.0,
            Mean::Fixed(value) => transform.forward(value),
            _ => mean(z),
        };
        z.iter_mut().for_each(|z| *z -= centre);
    }
    let solved = posterior.factor().solve(&system, columns.as_ref());
    let mut of_mean = product(system.columns.get(.., 1..).transpose(), solved.as_ref());
    triangular::forward(posterior.factorization().estimate.root.as_ref(), of_mean.as_mut());
    let form = |j| {
        simd::dot(column(columns.as_ref(), j), column(solved.as_ref(), j))
            - of_mean.col(j).squared_norm_l2()
    };
    (0..family.len()).map(form).collect()
}

/// Multiplies the first free variance of each term.
fn scale_variances(model: &mut Model, factor: f64) {
    let terms = expression::terms(&*model.kernel).into_iter().map(|term| {
        let mut term = term.boxed();
        let first = term.hyperparameters_mut().into_iter().find(|p| p.is_free() && p.is_variance());
        if let Some(p) = first.filter(|p| (factor * p.value()).is_normal()) {
            p.set_value(factor * p.value());
        }
        term
    });
    let mut terms = Vec::from_iter(terms);
    model.kernel = if terms.len() == 1 { terms.remove(0) } else { Sum::new(terms).into() };
}

/// Whether the new model's means of any output are clearly worse in the units of y, as when they blow up.
pub fn does_harm(new: Context<'_>, old: Context<'_>) -> bool {
    let errors = |Context { posterior, residuals, .. }| {
        let mut normals = Normals::zeros(residuals.trusted.len(), 1, posterior.response());
        for (i, residual) in residuals.of_trusted().enumerate() {
            (normals.means[(i, 0)], normals.variances[i]) = (residual.mean, residual.variance);
        }
        Some(Prediction::new([normals]).ok()?.mean() - &posterior.data().y)
    };
    let Some(after) = errors(new) else { return true };
    errors(old).is_some_and(|before| {
        old.posterior.data().groups(old.plan.mean.output_column()).iter().any(|rows| {
            after.select_rows(rows).norm() > MOST_HARM * before.select_rows(rows).norm()
        })
    })
}
