//! The model that a fit starts from: the user's, or Constant × ARD Matérn 5/2 + White.
//!
//! On few rows, maximum likelihood takes noise for signal and is overconfident. So the library's
//! hyperparameters have priors without units, whose heavy tails give way to any clear evidence.

use crate::data::Dataset;
use crate::error::Result;
use crate::fit::choices::Choices;
use crate::fit::objective::Candidate;
use crate::fit::scales::{Scales, Share};
use crate::kernel::{Constant, Kernel, Matern, Rbf, Sum, White, expression};
use crate::memory::MemoryLimit;
use crate::model::{FittedTransform, Map, Model, Transform};
use crate::parameter::{Hyperparameter, Kind, Prior, fixed, free};

/// The length scale of a constant column. Any usual one would depend on that column's units.
const IGNORED: f64 = 1e200;

/// The scales of the priors on the logarithms.
pub const SIGNAL_SCALE: f64 = 1.5;
pub const LENGTH_SCALE: f64 = 1.2;
const NOISE_SCALE: f64 = 2.5;

/// The prior's guess at the share of the variance of y that is noise.
const NOISE_SHARE: f64 = 0.05;

/// A hyperparameter at the median of its prior.
pub fn around(median: f64, scale: f64) -> Hyperparameter {
    free(median).with_prior(Prior::log_student(median, scale))
}

pub fn starting_at(value: f64, mut hyperparameter: Hyperparameter) -> Hyperparameter {
    hyperparameter.set_value(value);
    hyperparameter
}

/// The kernel with the user's mean, and with a transform that needs no fitting.
pub fn model(choices: &Choices, kernel: Box<dyn Kernel>) -> Model {
    let mut model = Model::new(kernel, choices.mean.unwrap_or_default());
    if choices.refinements.transform == Some(Transform::Log) {
        model.observation.response.transform = FittedTransform(Map::Log);
    }
    model
}

pub fn candidate(choices: &Choices, data: Dataset, limit: MemoryLimit) -> Result<Candidate> {
    match &choices.kernel {
        Some(kernel) => Candidate::of(model(choices, kernel.clone()), data, limit),
        None => Candidate::new(
            data,
            model(choices, Constant::new(0.0).into()),
            limit,
            |model, scales| model.kernel = kernel(scales),
        ),
    }
}

/// The median of the prior on a column's length scale. A constant column has none.
pub fn central_length(scales: &Scales, column: usize) -> Option<f64> {
    scales.columns[column].map(|layout| layout.deviation * (scales.varying as f64).sqrt())
}

fn kernel(scales: &Scales) -> Box<dyn Kernel> {
    let length = |column| {
        central_length(scales, column).map_or(fixed(IGNORED), |centre| around(centre, LENGTH_SCALE))
    };
    let lengths = (0..scales.columns.len()).map(length);
    let signal =
        Constant::new(around(scales.share.magnitude, SIGNAL_SCALE)) * Matern::ard(2.5, lengths);
    (signal
        + White::new(above_rounding(
            around(NOISE_SHARE * scales.share.variation, NOISE_SCALE),
            scales,
        )))
    .into()
}

/// Suits the library's kernel to y, after a refinement has multiplied its variance by `factor`.
pub fn rescale(model: &mut Model, scales: &Scales, factor: f64) {
    for p in model.free_mut().filter(|p| matches!(p.kind(), Kind::Variance | Kind::Noise)) {
        let Some(prior) = p.prior().map(|prior| prior.scaled(factor)) else { continue };
        let rescaled =
            Hyperparameter::new(p.name().to_owned(), p.value(), p.kind()).with_prior(prior);
        *p = if p.kind() == Kind::Noise { above_rounding(rescaled, scales) } else { rescaled };
    }
}

/// Tied values would pass for proof of no noise, so the noise is at least that of rounding to them.
fn above_rounding(noise: Hyperparameter, scales: &Scales) -> Hyperparameter {
    let Some(gap) = scales.gap_between_ties else { return noise };
    let Share { magnitude, variation } = scales.share;
    noise.with_bounds((gap * gap / 12.0).min(NOISE_SHARE * variation), 1e2 * magnitude)
}

/// The library's kernel, taken apart for a refinement to edit.
#[derive(Clone)]
pub struct Parts {
    pub variance: Hyperparameter,
    pub lengths: Vec<Hyperparameter>,
    pub is_smooth: bool,
    /// The terms that refinements have added.
    pub added: Vec<Box<dyn Kernel>>,
    pub noise: Hyperparameter,
}

impl Parts {
    pub fn of(model: &Model) -> Self {
        let terms = expression::terms(&*model.kernel);
        let (main, noise) = (terms[0].hyperparameters(), terms[terms.len() - 1].hyperparameters());
        Self {
            variance: main[0].clone(),
            lengths: main[1..].iter().map(|&p| p.clone()).collect(),
            is_smooth: expression::postfix(terms[0]).iter().any(|part| part.name() == "Rbf"),
            added: terms[1..terms.len() - 1].iter().map(|term| term.boxed()).collect(),
            noise: noise[0].clone(),
        }
    }

    /// Whether an added term has a kernel of this name and these settings.
    pub fn has(&self, name: &str, settings: &[f64]) -> bool {
        let mut kernels = self.added.iter().flat_map(|term| expression::postfix(&**term));
        kernels.any(|kernel| kernel.name() == name && kernel.settings() == settings)
    }

    pub fn stretched(mut self, factor: f64) -> Self {
        self.lengths
            .iter_mut()
            .filter(|p| p.is_free())
            .for_each(|p| p.set_value(factor * p.value()));
        self
    }

    pub fn into_model(self, like: &Model) -> Model {
        let variance = Constant::new(self.variance);
        let main = if self.is_smooth {
            variance * Rbf::ard(self.lengths)
        } else {
            variance * Matern::ard(2.5, self.lengths)
        };
        let terms =
            [main.into()].into_iter().chain(self.added).chain([White::new(self.noise).boxed()]);
        like.with_kernel(Sum::new(terms).into())
    }
}
