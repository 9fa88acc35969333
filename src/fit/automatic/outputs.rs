//! The library's kernel for correlated outputs.
//!
//! Output j is a weighted sum of latent functions 1 to j, and has a noise of its own. With the cheapest
//! fidelity first, that is Kennedy and O'Hagan's model (2000).

use std::any::Any;
use std::borrow::Cow;

use super::priors::{SIGNAL_SCALE, around, central_length, noise_around, scaled, starting_at};
use super::trial::Context;
use crate::data::Dataset;
use crate::error::{Result, require};
use crate::fit::scales::InputScales;
use crate::kernel::{Constant, Coregion, Kernel, Prior, Product, Rbf, Sum, White, expression};
use crate::model::Model;
use crate::numerics::statistics::{deviation, varies};
use crate::parameter::{Hyperparameter, fixed};
use crate::posterior::Posterior;

/// Each output adds a function, and a coupling to every earlier one.
const MOST_OUTPUTS: usize = 32;

/// The scale of the prior on each coupling, which is centred on no correlation.
const COUPLING_SCALE: f64 = 1.0;

/// A coupling starts off 1, where the weight is 0 and no gradient says which sign it should take.
const FIRST_COUPLING: f64 = 1.5;

/// The bounds of an output's variance and noise, over the variance of its values. They limit the
/// condition number. Jitter is relative to the mean variance, and would swamp a small output.
const SIGNAL_BOUNDS: [f64; 2] = [1e-9, 1e3];
const NOISE_BOUNDS: [f64; 2] = [1e-9, 1e2];

/// The nugget's prior median and its bounds, on that same scale. The upper bound keeps it from
/// replacing the noise.
const NUGGET: f64 = 1e-6;
const NUGGET_BOUNDS: [f64; 2] = [1e-12, 1e-5];

/// The nugget's length scale over the shortest usual one, so that only equal points share it.
const NUGGET_LENGTH: f64 = 1e-6;

pub struct Outputs {
    column: usize,
    /// In increasing order, each with the deviation of its values.
    numbers: Vec<f64>,
    deviations: Vec<f64>,
}

impl Outputs {
    /// On the model's transformed scale. `None` if it has only one output.
    pub fn of(model: &Model, data: &Dataset) -> Result<Option<Self>> {
        let Some(column) = model.mean.output_column() else { return Ok(None) };
        let (groups, z) = (data.groups(Some(column)), data.y.map(|y| model.transform().forward(y)));
        let count = groups.len();
        require(count <= MOST_OUTPUTS, "the number of outputs", count as f64, "at most 32")?;
        let spread = |values: &[f64]| {
            Some(deviation(values)).filter(|spread| varies(values) && spread.powi(2).is_normal())
        };
        let of_output = |rows: &Vec<usize>| {
            let own = spread(z.select_rows(rows).as_slice());
            (data.x[(rows[0], column)], own.or_else(|| spread(z.as_slice())).unwrap_or(1.0))
        };
        let (numbers, deviations) = groups.iter().map(of_output).unzip();
        Ok(Some(Self { column, numbers, deviations }))
    }

    /// A hyperparameter of output j, from a prior and bounds that are relative to its variance.
    fn relative(
        &self,
        j: usize,
        prior: impl Fn(f64) -> Hyperparameter,
        [lower, upper]: [f64; 2],
    ) -> Hyperparameter {
        let variance = self.deviations[j].powi(2);
        prior(variance).with_bounds(lower * variance, upper * variance)
    }

    /// The weights of latent function j in output j and the later ones.
    fn loadings(&self, j: usize) -> Coregion {
        let later = (j..self.numbers.len())
            .map(|i| (self.numbers[i], self.deviations[i] / self.deviations[j]));
        let mut loadings = Coregion::new(self.column, &Vec::from_iter(later));
        for coupling in loadings.hyperparameters_mut() {
            *coupling = starting_at(
                FIRST_COUPLING,
                coupling.clone().with_prior(Prior::log_student(1.0, COUPLING_SCALE)),
            );
        }
        loadings
    }

    /// A nugget that later outputs share at the same x, for the part of a deterministic simulator
    /// that a smooth kernel cannot fit.
    fn nugget(&self, j: usize, inputs: &InputScales) -> Option<Product> {
        let lengths =
            (0..inputs.columns.len()).filter_map(|j| Some((j, central_length(inputs, j)?)));
        let (columns, lengths): (Vec<_>, Vec<_>) = lengths.unzip();
        let length = fixed(NUGGET_LENGTH * lengths.into_iter().reduce(f64::min)?);
        let size = self.relative(j, |it| around(NUGGET * it, SIGNAL_SCALE), NUGGET_BOUNDS);
        (j + 1 < self.numbers.len())
            .then(|| Constant::new(size) * Rbf::new(length).on_columns(&columns))
    }

    /// `function` makes the kernel of a latent function with this variance.
    pub fn kernel(
        &self,
        inputs: &InputScales,
        function: impl Fn(Hyperparameter) -> Box<dyn Kernel>,
    ) -> Box<dyn Kernel> {
        let variance = |j| self.relative(j, |it| around(it, SIGNAL_SCALE), SIGNAL_BOUNDS);
        let functions = (0..self.numbers.len()).map(|j| match self.nugget(j, inputs) {
            Some(nugget) => (function(variance(j)) + nugget) * self.loadings(j),
            None => function(variance(j)) * self.loadings(j),
        });
        let noises = self.numbers.iter().enumerate().map(|(j, &number)| {
            White::new(self.relative(j, noise_around, NOISE_BOUNDS))
                * Coregion::new(self.column, &[(number, 1.0)])
        });
        Sum::new(functions.chain(noises)).into()
    }
}

/// A start for a run after an edit of the library's model. It suits each output's scale to the
/// transform, and raises the tiniest variances, which pin the couplings too tightly for a run to move.
pub fn restarted(model: Model, context: Context<'_>) -> Model {
    const LEAST_SHARE_OF_MEDIAN: f64 = 1e-3;
    if !context.has_outputs() {
        return model;
    }
    let terms = expression::terms(&*model.kernel);
    let outputs = Outputs::of(&model, context.posterior.data()).ok().flatten();
    let Some(outputs) = outputs.filter(|it| 2 * it.numbers.len() == terms.len()) else {
        return model;
    };
    let count = outputs.numbers.len();
    let median = |p: &Hyperparameter| p.prior().and_then(Prior::median).unwrap_or(p.value());
    let rescaled = |j: usize, leaf: &dyn Kernel| {
        let (old, j) = (leaf.hyperparameters()[0], j % count);
        let variance = terms[j].hyperparameters().first().copied().unwrap_or(old);
        let factor = outputs.deviations[j].powi(2) / median(variance);
        let value = factor * old.value().max(LEAST_SHARE_OF_MEDIAN * median(old));
        starting_at(value, scaled(old, factor).unwrap_or_else(|| old.clone()))
    };
    let edited = |j: usize, leaf: &dyn Kernel| match leaf as &dyn Any {
        any if any.is::<Constant>() => Constant::new(rescaled(j, leaf)).boxed(),
        any if any.is::<White>() => White::new(rescaled(j, leaf)).boxed(),
        any if any.is::<Coregion>() && j < count => {
            let mut loadings = outputs.loadings(j);
            loadings
                .hyperparameters_mut()
                .into_iter()
                .zip(leaf.hyperparameters())
                .for_each(|(new, old)| new.set_value(old.value()));
            loadings.boxed()
        }
        _ => leaf.boxed(),
    };
    let terms = terms
        .iter()
        .enumerate()
        .map(|(j, term)| expression::map_leaves(*term, &|leaf| edited(j, leaf)));
    model.with_kernel(Sum::new(terms).into())
}

/// The model of the output with the most rows, alone. A test that holds the covariance matrix must
/// look at one output, as an edit changes the couplings between them.
pub fn largest(posterior: &Posterior) -> Option<Cow<'_, Posterior>> {
    let column @ Some(_) = posterior.model.mean.output_column() else {
        return Some(Cow::Borrowed(posterior));
    };
    let rows = posterior.data().groups(column).into_iter().max_by_key(Vec::len)?;
    posterior.with_data(posterior.data().select(&rows)).ok().map(Cow::Owned)
}
