//! The library's kernel for correlated outputs.
//!
//! Output j is a weighted sum of latent functions 1 to j, and has a noise of its own. With the cheapest
//! fidelity first, that is Kennedy and O'Hagan's model (2000).

use std::any::Any;
use std::borrow::Cow;

use super::base::{SIGNAL_SCALE, around, central_length, noise_around, scaled, starting_at};
use super::trial::Context;
use crate::data::{Dataset, column};
use crate::error::{Result, require};
use crate::fit::choices::Choices;
use crate::fit::scales::Scales;
use crate::kernel::{Constant, Coregion, Kernel, Prior, Product, Rbf, Sum, White, expression};
use crate::model::Model;
use crate::numerics::statistics::{deviation, distinct_in_order, varies};
use crate::parameter::{Hyperparameter, fixed};
use crate::posterior::Posterior;

/// Each output adds a function, and a coupling to every earlier one.
const MOST_OUTPUTS: usize = 32;

/// The scale of the prior on each coupling, which is centred on no correlation.
const COUPLING_SCALE: f64 = 1.0;

pub struct Outputs {
    column: usize,
    /// In increasing order, each with the deviation of its values.
    numbers: Vec<f64>,
    deviations: Vec<f64>,
}

pub fn of(choices: &Choices, data: &Dataset) -> Result<Option<Outputs>> {
    choices.validate(data.x.ncols())?;
    let Some(j) = choices.output_column() else { return Ok(None) };
    let (own, y) = (column(&data.x, j), data.y.as_slice());
    let numbers = distinct_in_order(own);
    require(
        numbers.len() <= MOST_OUTPUTS,
        "the number of outputs",
        numbers.len() as f64,
        "at most 32",
    )?;
    let spread = |values: &[f64]| {
        Some(deviation(values)).filter(|spread| varies(values) && spread.powi(2).is_normal())
    };
    let of_output = |number: &f64| {
        let values =
            Vec::from_iter(y.iter().zip(own).filter(|(_, own)| *own == number).map(|(y, _)| *y));
        spread(&values).or(spread(y)).unwrap_or(1.0)
    };
    Ok(Some(Outputs { column: j, deviations: numbers.iter().map(of_output).collect(), numbers }))
}

impl Outputs {
    /// These bounds keep the matrix from needing jitter, which a small output could not bear.
    fn variance(&self, j: usize) -> Hyperparameter {
        let variance = self.deviations[j].powi(2);
        around(variance, SIGNAL_SCALE).with_bounds(1e-9 * variance, 1e3 * variance)
    }

    fn noise(&self, j: usize) -> Hyperparameter {
        let variance = self.deviations[j].powi(2);
        noise_around(variance).with_bounds(1e-9 * variance, 1e2 * variance)
    }

    /// The weights of latent function j in output j and the later ones.
    fn shares(&self, j: usize) -> Coregion {
        let later = (j..self.numbers.len())
            .map(|i| (self.numbers[i], self.deviations[i] / self.deviations[j]));
        let mut shares = Coregion::new(self.column, &Vec::from_iter(later));
        for coupling in shares.hyperparameters_mut() {
            *coupling = starting_at(
                1.5,
                coupling.clone().with_prior(Prior::log_student(1.0, COUPLING_SCALE)),
            );
        }
        shares
    }

    /// What a smooth kernel cannot resolve of a simulator is no noise: the later outputs have it too,
    /// at the same point. It is kept so small that it cannot stand in for real noise.
    fn nugget(&self, j: usize, scales: &Scales) -> Option<Product> {
        let columns = Vec::from_iter(
            (0..scales.columns.len()).filter(|&column| scales.columns[column].is_some()),
        );
        let narrowest =
            columns.iter().filter_map(|&column| central_length(scales, column)).reduce(f64::min)?;
        let variance = self.deviations[j].powi(2);
        let size =
            around(1e-6 * variance, SIGNAL_SCALE).with_bounds(1e-12 * variance, 1e-5 * variance);
        (j + 1 < self.numbers.len())
            .then(|| Constant::new(size) * Rbf::new(fixed(1e-6 * narrowest)).on_columns(&columns))
    }

    /// `function` makes the kernel of a latent function with this variance.
    pub fn kernel(
        &self,
        scales: &Scales,
        function: impl Fn(Hyperparameter) -> Box<dyn Kernel>,
    ) -> Box<dyn Kernel> {
        let functions = (0..self.numbers.len()).map(|j| match self.nugget(j, scales) {
            Some(nugget) => (function(self.variance(j)) + nugget) * self.shares(j),
            None => function(self.variance(j)) * self.shares(j),
        });
        let noises = self.numbers.iter().enumerate().map(|(j, &number)| {
            White::new(self.noise(j)) * Coregion::new(self.column, &[(number, 1.0)])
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
    let mut data = context.residuals.posterior.data().clone();
    data.y.apply(|y| *y = model.transform().forward(*y));
    let terms = expression::terms(&*model.kernel);
    let outputs = of(context.choices, &data).ok().flatten();
    let Some(outputs) = outputs.filter(|it| 2 * it.numbers.len() == terms.len()) else {
        return model;
    };
    let count = outputs.numbers.len();
    let median = |p: &Hyperparameter| p.prior().and_then(Prior::median).unwrap_or(p.value());
    let rescaled = |j: usize, leaf: &dyn Kernel| {
        let (old, j) = (leaf.hyperparameters()[0], j % count);
        let factor = outputs.deviations[j].powi(2) / median(terms[j].hyperparameters()[0]);
        let value = factor * old.value().max(LEAST_SHARE_OF_MEDIAN * median(old));
        starting_at(value, scaled(old, factor).unwrap_or_else(|| old.clone()))
    };
    let edited = |j: usize, leaf: &dyn Kernel| match leaf as &dyn Any {
        any if any.is::<Constant>() => Constant::new(rescaled(j, leaf)).boxed(),
        any if any.is::<White>() => White::new(rescaled(j, leaf)).boxed(),
        any if any.is::<Coregion>() && j < count => {
            let mut shares = outputs.shares(j);
            shares
                .hyperparameters_mut()
                .into_iter()
                .zip(leaf.hyperparameters())
                .for_each(|(new, old)| new.set_value(old.value()));
            shares.boxed()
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
    if posterior.model.mean.output_column().is_none() {
        return Some(Cow::Borrowed(posterior));
    }
    let rows = rows(posterior).into_iter().max_by_key(Vec::len)?;
    posterior.with_data(posterior.data().select(&rows)).ok().map(Cow::Owned)
}

/// The rows of each output.
pub fn rows(posterior: &Posterior) -> Vec<Vec<usize>> {
    let all = 0..posterior.data().len();
    let Some(j) = posterior.model.mean.output_column() else { return vec![all.collect()] };
    let own = column(&posterior.data().x, j);
    let rows_of = |number: f64| all.clone().filter(|&row| own[row] == number).collect();
    distinct_in_order(own).into_iter().map(rows_of).collect()
}
