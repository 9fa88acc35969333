//! The posterior of each term of a sum.

use super::predict::Part;
use super::{GaussianProcessRegressor, Prediction};
use crate::data::AsRows;
use crate::error::Result;
use crate::kernel::{Kernel, expression};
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
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    pub fn predict_terms(&self, x: &(impl AsRows + ?Sized)) -> Result<Terms> {
        let x = self.queries(x)?;
        let terms = expression::terms(self.kernel()).into_iter().map(|kernel| {
            let prediction =
                self.predict_part(Part { kernel, with_mean: false }, &x, Covariance::Each)?;
            Ok(Term { kernel: kernel.boxed(), prediction })
        });
        let mean_function = self.predict_part(Part::mean_function(), &x, Covariance::Each)?;
        Ok(Terms { mean_function, terms: terms.collect::<Result<_>>()? })
    }
}
