//! The posterior of each term of a sum.

use super::fitted::GaussianProcessRegressor;
use crate::data::{AsRows, matrix};
use crate::error::Result;
use crate::kernel::{Kernel, expression};
use crate::posterior::{Component, Posterior};
use crate::prediction::Prediction;
use crate::solver::Covariance;

/// A prediction taken apart. The means of the parts add up to the whole; their variances do not, as
/// the parts are correlated.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Terms {
    /// The mean function.
    pub mean_function: Prediction,
    /// The kernel's terms, in the order written. A kernel that is no sum has one.
    pub terms: Vec<Term>,
}

/// One term of a kernel, with its share of a prediction.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Term {
    /// The term.
    pub kernel: Box<dyn Kernel>,
    /// Its posterior. That of a noise term is zero, but for its observation variance.
    pub prediction: Prediction,
}

impl GaussianProcessRegressor {
    /// The posterior of the mean function and of each term of the kernel, such as trend and season.
    /// They are on the [transformed](Self::transform) scale, where they add up.
    ///
    /// The terms cover further targets only if their kernels have the same form as the first one's.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_terms(&self, x: &(impl AsRows + ?Sized)) -> Result<Terms> {
        let x = self.queries(matrix("the query", x))?;
        let labels = self.first().model.labels();
        let alike =
            Vec::from_iter(self.posteriors().take_while(|part| part.model.labels() == labels));
        let term = |(index, kernel): (usize, &dyn Kernel)| {
            let predict = |part: &&Posterior| {
                part.predict(Component::Term(index), (&x).into(), Covariance::Diagonal)
            };
            Ok(Term {
                kernel: kernel.boxed(),
                prediction: Prediction::new(alike.iter().map(predict))?,
            })
        };
        let terms = expression::terms(self.kernel())
            .into_iter()
            .enumerate()
            .map(term)
            .collect::<Result<_>>()?;
        Ok(Terms { mean_function: self.predict_component(Component::MeanFunction, &x)?, terms })
    }
}
