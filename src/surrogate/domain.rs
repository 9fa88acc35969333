//! Where the user lets a point lie.

use std::fmt;
use std::sync::Arc;

use crate::{GaussianProcessClassifier, GaussianProcessRegressor};

/// Bounds, with columns of whole numbers and constraints. Plain bounds convert into one.
///
/// A *known* constraint is a function of the point, and no point ever breaks it. A *measured*
/// constraint is a model of something that only a run can tell, and points are weighed by the
/// probability that they meet it. A domain borrows those models, so make a new one for each step.
///
/// ```
/// use gaussian_process::GaussianProcessRegressor;
/// use gaussian_process::surrogate::{self, Domain, Goal};
///
/// // A number of ribs and their depth, which must fit in a box together.
/// let domain = Domain::new(&[(1.0, 8.0), (0.5, 3.0)]).integers(&[0]).satisfying(|x| x[0] * x[1] <= 16.0);
/// let x = surrogate::space_filling(&domain, 10, 0)?;
/// let [mass, sag] = [|x: &Vec<f64>| x[0] * x[1], |x: &Vec<f64>| 9.0 / (x[0] * x[1] * x[1])]
///     .map(|simulate| GaussianProcessRegressor::fit(&x, &Vec::from_iter(x.iter().map(simulate))));
///
/// let next = surrogate::suggest(&mass?, domain.at_most(&sag?, 0.5), Goal::Minimize, 0)?;
/// assert!(next[0].fract() == 0.0 && next[0] * next[1] <= 16.0);
/// # Ok::<(), gaussian_process::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Domain<'a> {
    pub(super) bounds: Vec<(f64, f64)>,
    pub(super) integers: Vec<usize>,
    pub(super) known: Vec<Known<'a>>,
    pub(super) measured: Vec<Measured<'a>>,
}

#[derive(Clone)]
pub struct Known<'a>(pub Arc<Predicate<'a>>);

type Predicate<'a> = dyn Fn(&[f64]) -> bool + Send + Sync + 'a;

#[derive(Debug, Clone, Copy)]
pub struct Measured<'a> {
    pub model: &'a GaussianProcessRegressor,
    pub limit: Limit,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Limit {
    AtMost(f64),
    AtLeast(f64),
    /// The model is that of a classifier, and y is 1 for a success.
    Success,
}

impl<'a> Domain<'a> {
    /// All the points within a `(lower, upper)` for each column.
    pub fn new(bounds: &[(f64, f64)]) -> Self {
        let bounds = bounds.to_vec();
        Self { bounds, integers: Vec::new(), known: Vec::new(), measured: Vec::new() }
    }

    /// Lets these columns take only the whole numbers within their bounds, both ends included.
    pub fn integers(mut self, columns: &[usize]) -> Self {
        self.integers.extend(columns);
        self
    }

    /// Adds a known constraint. It is called thousands of times for each point, so it must be quick.
    pub fn satisfying(mut self, allows: impl Fn(&[f64]) -> bool + Send + Sync + 'a) -> Self {
        self.known.push(Known(Arc::new(allows)));
        self
    }

    /// Adds a measured constraint: the function of this model must be at most `limit`.
    pub fn at_most(self, model: &'a GaussianProcessRegressor, limit: f64) -> Self {
        self.measuring(model, Limit::AtMost(limit))
    }

    /// Adds a measured constraint: the function of this model must be at least `limit`.
    pub fn at_least(self, model: &'a GaussianProcessRegressor, limit: f64) -> Self {
        self.measuring(model, Limit::AtLeast(limit))
    }

    /// Adds a measured constraint: `true` must be the more likely class, as for runs that succeed.
    pub fn succeeding(self, classifier: &'a GaussianProcessClassifier<bool>) -> Self {
        self.measuring(classifier.model(), Limit::Success)
    }

    fn measuring(mut self, model: &'a GaussianProcessRegressor, limit: Limit) -> Self {
        self.measured.push(Measured { model, limit });
        self
    }
}

impl<Bounds: AsRef<[(f64, f64)]> + ?Sized> From<&Bounds> for Domain<'_> {
    fn from(bounds: &Bounds) -> Self {
        Self::new(bounds.as_ref())
    }
}

impl<'a> From<&Domain<'a>> for Domain<'a> {
    fn from(domain: &Domain<'a>) -> Self {
        domain.clone()
    }
}

impl fmt::Debug for Known<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Known").finish_non_exhaustive()
    }
}
