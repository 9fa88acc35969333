//! A draw from the posterior that is a function (Wilson et al. 2020).
//!
//! It is a draw from the prior, plus the posterior mean of what that draw and a draw of the noise
//! leave of the data.

use std::ops::Range;

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::fitted::GaussianProcessRegressor;
use crate::data::{Encoding, point};
use crate::error::{Result, require_computed};
use crate::kernel::PriorFunction;
use crate::model::{Distribution, Model, Response};
use crate::numerics::threads::{Threads, pieces};
use crate::posterior::{Component, Posterior};
use crate::prediction::PointSlopes;
use crate::prediction::sampling::Drawn;
use crate::solver::Covariance;

/// One function that the model finds plausible, from
/// [`draw_function`](GaussianProcessRegressor::draw_function). It gives the same value at the same
/// point every time, from any thread.
#[derive(Clone)]
pub struct DrawnFunction {
    prior: PriorFunction,
    drawn: Drawn,
    update: Posterior,
    response: Response,
    encoding: Encoding,
}

impl GaussianProcessRegressor {
    /// A draw of the first target's function, which can be evaluated and differentiated anywhere.
    /// It costs at most one factorisation. The same seed gives the same function.
    ///
    /// # Errors
    /// If the kernel has a part of your own or a fractional power. The error names it.
    pub fn draw_function(&self, seed: u64) -> Result<DrawnFunction> {
        let (posterior, mut random) = (self.first(), Xoshiro256PlusPlus::seed_from_u64(seed));
        let prior = PriorFunction::new(self.kernel(), point(self.x(), 0), &mut random)?;
        let drawn = Drawn::new(&posterior.response(), &mut random);
        let factor = drawn.factor;
        let mut data = posterior.transformed_data().targets(0, 1);
        let values = observed(posterior, &prior);
        for ((y, value), variance) in
            data.y.iter_mut().zip(values).zip(&posterior.factorization().diagonal.entries)
        {
            *y -=
                factor * (value + variance.noise.sqrt() * random.sample::<f64, _>(StandardNormal));
        }
        require_computed("a draw", data.y.as_slice())?;
        let mut model =
            Model { mean: posterior.model.transformed_mean(), ..posterior.model.clone() };
        model.observation.response = Response::default();
        let update = posterior.with_targets(model, data)?;
        let (response, encoding) = (posterior.response(), self.encoding.clone());
        Ok(DrawnFunction { prior, drawn, update, response, encoding })
    }
}

/// What the rows would observe of this function, without noise.
fn observed(posterior: &Posterior, prior: &PriorFunction) -> Vec<f64> {
    // Groups of basis functions are not part of the factor, so no route approximates them.
    let without_groups = |x: &DMatrix<f64>| {
        let value = |point: Vec<f64>| prior.value(&point) - prior.value_of_groups(&point);
        let of_rows = |rows: Range<usize>| Vec::from_iter(rows.map(|i| value(point(x, i))));
        Threads::for_flops(2e5 * x.nrows() as f64).map(pieces(0..x.nrows(), 64), of_rows).concat()
    };
    let values = posterior.factor().observe(&posterior.system(), &without_groups).into_iter();
    let of_groups = |i| prior.value_of_groups(&point(&posterior.data().x, i));
    values.enumerate().map(|(i, value)| value + of_groups(i)).collect()
}

impl DrawnFunction {
    /// The value at a point, in the units of y.
    ///
    /// # Errors
    /// If the point is not finite, has another number of columns than x, or names an unknown output.
    pub fn value(&self, point: &[f64]) -> Result<f64> {
        let value = self.drawn.function(self.given_f(&self.encoding.completed(point))?, 0.0);
        require_computed("the drawn function", &[value])?;
        Ok(value)
    }

    /// The gradient at a point, with an entry for each column.
    ///
    /// # Errors
    /// As for [`value`](Self::value).
    pub fn gradient(&self, point: &[f64]) -> Result<Vec<f64>> {
        let (columns, point) = (point.len(), &self.encoding.completed(point));
        let at = self.given_f(point)?;
        let mut gradient = vec![0.0; point.len()];
        self.prior.add_gradient(point, &mut gradient);
        let of_update = self.update.slopes(point).means;
        gradient
            .iter_mut()
            .zip(of_update.col(0).iter())
            .for_each(|(entry, update)| *entry = self.drawn.factor * *entry + update);
        if !self.response.is_linear() {
            let slopes = PointSlopes::new(&self.update, point);
            gradient = slopes.chain(at, &gradient, &[], |at| self.drawn.function(at, 0.0));
        }
        gradient.truncate(columns);
        require_computed("the gradient of the drawn function", &gradient)?;
        Ok(gradient)
    }

    /// The distribution of y at a point, given the drawn value of f.
    fn given_f(&self, point: &[f64]) -> Result<Distribution<'_>> {
        let query = self.update.query(point)?;
        let mut f = self.update.predict(Component::Whole, query, Covariance::None).means;
        f[(0, 0)] += self.drawn.factor * self.prior.value(point);
        Ok(Distribution {
            response: &self.response,
            point: self.update.given(query, f).point(0, 0),
        })
    }
}

/// Leaves out the features and the factor.
impl std::fmt::Debug for DrawnFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DrawnFunction").finish_non_exhaustive()
    }
}
