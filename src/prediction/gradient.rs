//! How a prediction changes with the query.

use nalgebra::DVector;

use crate::error::{Result, require_computed, require_index};
use crate::numerics::matrix::column;
use crate::posterior::Slopes;

/// The gradients of a prediction with respect to the query, with an entry for each column of x.
///
/// If the model has several targets, the methods describe the first; [`target`](Self::target) picks
/// another.
#[derive(Debug, Clone, PartialEq)]
pub struct QueryGradient {
    targets: Vec<OfTarget>,
}

#[derive(Debug, Clone, PartialEq)]
struct OfTarget {
    mean: DVector<f64>,
    latent: DVector<f64>,
}

impl QueryGradient {
    pub(crate) fn new(parts: impl IntoIterator<Item = Slopes>) -> Result<Self> {
        let mut targets = Vec::new();
        for Slopes { means, latent_variance } in parts {
            require_computed("the gradient of the variance", &latent_variance)?;
            for mean in (0..means.ncols()).map(|j| column(means.as_ref(), j)) {
                require_computed("the gradient of the mean", mean)?;
                let [mean, latent] = [mean, &latent_variance].map(DVector::from_column_slice);
                targets.push(OfTarget { mean, latent });
            }
        }
        Ok(Self { targets })
    }

    /// The gradient of the mean.
    #[must_use]
    pub fn mean(&self) -> &DVector<f64> {
        &self.targets[0].mean
    }

    /// The gradient of the latent variance.
    #[must_use]
    pub fn latent_variance(&self) -> &DVector<f64> {
        &self.targets[0].latent
    }

    /// The gradients for one target.
    ///
    /// # Errors
    /// If there is no such target.
    pub fn target(&self, target: usize) -> Result<Self> {
        require_index("target", target, self.targets.len())?;
        Ok(Self { targets: vec![self.targets[target].clone()] })
    }
}
