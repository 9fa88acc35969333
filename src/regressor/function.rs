//! A draw from the posterior that is a function (Wilson et al. 2020).
//!
//! It is a draw from the prior, plus the posterior mean of what that draw and a draw of the noise
//! leave of the data.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::fitted::GaussianProcessRegressor;
use crate::error::{Result, require_computed};
use crate::kernel::PriorFunction;
use crate::model::{FittedTransform, Model, Response};
use crate::numerics::threads::{Threads, pieces};
use crate::posterior::{Component, Posterior};
use crate::solver::Covariance;

/// One function that the model finds plausible, from
/// [`draw_function`](GaussianProcessRegressor::draw_function). It gives the same value at the same
/// point every time, from any thread.
#[derive(Clone)]
pub struct DrawnFunction {
    prior: PriorFunction,
    /// This draw's scale of the tails.
    factor: f64,
    update: Posterior,
    transform: FittedTransform,
}

impl GaussianProcessRegressor {
    /// A draw of the first target's function, which can be evaluated and differentiated anywhere.
    /// It costs at most one factorisation. The same seed gives the same function.
    ///
    /// # Errors
    /// If the kernel has a part of your own or a fractional power. The error names it.
    pub fn draw_function(&self, seed: u64) -> Result<DrawnFunction> {
        let (posterior, mut random) = (self.first(), Xoshiro256PlusPlus::seed_from_u64(seed));
        let row = |i: usize| Vec::from_iter(self.x().row(i).iter().copied());
        let prior = PriorFunction::new(self.kernel(), row(0), &mut random)?;
        let factor = posterior.response().tails.factor_at(random.random());
        let mut data = posterior.transformed_data().targets(0, 1);
        let threads = Threads::for_flops(2e5 * data.len() as f64);
        let values = threads
            .map(pieces(0..data.len(), 64), |rows| {
                Vec::from_iter(rows.map(|i| prior.value(&row(i))))
            })
            .concat();
        for ((y, value), variance) in
            data.y.iter_mut().zip(values).zip(&posterior.factorization.diagonal.entries)
        {
            *y -=
                factor * (value + variance.noise.sqrt() * random.sample::<f64, _>(StandardNormal));
        }
        require_computed("a draw", data.y.as_slice())?;
        let mut model =
            Model { mean: posterior.model.transformed_mean(), ..posterior.model.clone() };
        model.observation.response = Response::default();
        let update = posterior.with_targets(model, data)?;
        Ok(DrawnFunction { prior, factor, update, transform: self.transform() })
    }
}

impl DrawnFunction {
    /// The value at a point, in the units of y.
    ///
    /// # Errors
    /// If the point is not finite, has another number of columns than x, or names an unknown output.
    pub fn value(&self, point: &[f64]) -> Result<f64> {
        let value = self.transform.inverse(self.transformed(point)?);
        require_computed("the drawn function", &[value])?;
        Ok(value)
    }

    /// The gradient at a point, with an entry for each column.
    ///
    /// # Errors
    /// As for [`value`](Self::value).
    pub fn gradient(&self, point: &[f64]) -> Result<Vec<f64>> {
        let slope = self.transform.slope_at(self.transformed(point)?);
        let mut gradient = vec![0.0; point.len()];
        self.prior.add_gradient(point, &mut gradient);
        let of_update = self.update.slopes(point).means;
        gradient
            .iter_mut()
            .zip(of_update.col(0).iter())
            .for_each(|(entry, update)| *entry = (self.factor * *entry + update) / slope);
        require_computed("the gradient of the drawn function", &gradient)?;
        Ok(gradient)
    }

    fn transformed(&self, point: &[f64]) -> Result<f64> {
        let update =
            self.update.predict(Component::Whole, self.update.query(point)?, Covariance::None);
        Ok(self.factor * self.prior.value(point) + update.means[(0, 0)])
    }
}

/// Leaves out the features and the factor.
impl std::fmt::Debug for DrawnFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DrawnFunction").finish_non_exhaustive()
    }
}
