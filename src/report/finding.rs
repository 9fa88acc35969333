//! Things that a user should know about a model, each with its remedy.

use std::fmt::{self, Display, Formatter, Write};

use crate::fit::Refinement;
use crate::optimize::StopReason;
use crate::text::{Number, some_of};

/// One end of a hyperparameter's range.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Bound {
    /// The least value allowed.
    Lower,
    /// The greatest value allowed.
    Upper,
}

/// Something that a user should know about a model. It prints in plain words, with the remedy.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Finding {
    /// A hyperparameter of your own kernel ended at a bound.
    AtBound {
        /// Its label.
        name: String,
        /// Which bound.
        bound: Bound,
    },
    /// Very different values of a hyperparameter of your own kernel fit about as well.
    Undetermined {
        /// Its label.
        name: String,
    },
    /// The predictions hardly depend on an input, and the likelihood is as high without it.
    NoEffect {
        /// Its column, counted from 0.
        column: usize,
    },
    /// The model is little better than its mean function plus independent noise.
    OnlyNoise,
    /// The other rows contradict these.
    Outliers {
        /// The rows, counted from 0.
        rows: Vec<usize>,
    },
    /// A transform of y would fit much better.
    Skew,
    /// The size of the residuals changes with x.
    VaryingNoise,
    /// The residuals have a slope.
    Trend,
    /// The residuals have a cycle.
    Season {
        /// Its period.
        period: f64,
    },
    /// You asked for a refinement, but the data leave nothing to fit it to.
    NotApplied {
        /// Which one.
        refinement: Refinement,
    },
    /// Some rows are exact copies of earlier ones. A search counts each observation once.
    CopiedRows {
        /// The copies, counted from 0.
        rows: Vec<usize>,
    },
    /// One kernel does not suit all the targets, so some error bars are too wide and others too narrow.
    UnlikeTargets,
    /// Variance was added to every observation so that the covariance matrix would factorise.
    Jitter {
        /// That variance.
        variance: f64,
    },
    /// The search ended before it reached a maximum.
    NotConverged {
        /// Why.
        reason: StopReason,
    },
    /// The search ended where rounding error hides the shape of the likelihood.
    RoundingError,
    /// Only one of several starts reached the best optimum.
    StartsDisagree,
    /// Better hyperparameters may exist, but need more memory than the limit allows.
    ShortOfMemory,
    /// Observations were added or removed after the search.
    DataChanged,
    /// The model is sparse, and so approximate.
    Approximate {
        /// A lower bound on the exact log marginal likelihood at these hyperparameters.
        lower: f64,
        /// An upper bound on it.
        upper: f64,
    },
    /// The model conditions each row on its neighbours, and so is approximate.
    Neighbors {
        /// How many the likelihood uses.
        neighbors: usize,
        /// An estimate of what twice as many would add to the log marginal likelihood at these
        /// hyperparameters. `None` if it could not be computed.
        change: Option<f64>,
        /// The rows of the model, against which to judge that change.
        rows: usize,
    },
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(&[], f)
    }
}

impl Finding {
    pub(super) fn write(&self, column_names: &[String], f: &mut dyn Write) -> fmt::Result {
        match self {
            Self::Outliers { rows } => write!(
                f,
                "The other rows contradict these: {}. `.robust(true)` discounts such outliers.",
                some_of(rows)
            ),
            Self::Skew => f.write_str("The residuals are skewed. `.transform(Transform::Fitted)` cures that."),
            Self::VaryingNoise => f.write_str("The noise varies with x, so some intervals are too narrow. `.varying_noise(true)` cures that."),
            Self::Trend => f.write_str("The residuals have a trend. `.mean(Mean::Linear)` cures that."),
            Self::Season { period } => write!(
                f,
                "The residuals have a cycle. Add `Constant::new(1.0) * Periodic::new(1.0, {:?})` to the kernel.",
                Number(*period).rounded()
            ),
            Self::NotApplied { refinement } => write!(
                f,
                "You asked for {refinement}, but the rows are too few or too alike to fit that, so the \
                 model has none. Add rows, and `refit`."
            ),
            Self::CopiedRows { rows } => write!(
                f,
                "These rows are exact copies of earlier ones: {}. A search counts each once, as copies \
                 would pass for proof of no noise. If they were entered twice by mistake, remove them.",
                some_of(rows)
            ),
            Self::AtBound { name, bound: Bound::Lower } => write!(
                f,
                "{name} is at its lower bound. A variance there means that the data do not need its \
                 term; otherwise widen the bound with `bounded`."
            ),
            Self::AtBound { name, bound: Bound::Upper } => write!(
                f,
                "{name} is at its upper bound. A length there means that nothing varies along it; \
                 otherwise widen the bound with `bounded`."
            ),
            Self::Undetermined { name } => write!(
                f,
                "The data do not determine {name}, so do not interpret its value. Fix it, give it a \
                 prior, or simplify the kernel."
            ),
            Self::NoEffect { column } => {
                let name = column_names.get(*column).map_or(column.to_string(), |name| format!("{name:?}"));
                write!(f, "Input column {name} has no effect on the predictions, and can be left out.")
            }
            Self::OnlyNoise => f.write_str(
                "The kernel explains nearly everything as noise, so the mean function alone does as \
                 well. If you expected more, check that the rows of x and y match, add data, or try \
                 another kernel. `Linear` and `Polynomial` need x centred.",
            ),
            Self::UnlikeTargets => f.write_str(
                "The targets differ too much in size or noise to share a kernel, so their error bars \
                 are off. Fit them apart.",
            ),
            Self::Jitter { variance } => write!(
                f,
                "Jitter of variance {} was added to factorise the covariance matrix, and acts as \
                 noise. To choose the noise yourself, add a `White` term with a lower bound.",
                Number(*variance)
            ),
            Self::NotConverged { reason: StopReason::GradientMismatch | StopReason::LineSearchFailed | StopReason::NotFinite } => f.write_str(
                "The search ended where the likelihood is mostly rounding error, as is usual for data \
                 without noise. If the kernel is your own, run `kernel::check` on it.",
            ),
            Self::NotConverged { reason } => write!(f, "The search ended early: {reason}. `refit` goes on from here."),
            Self::RoundingError => f.write_str(
                "Rounding error hides the shape of the likelihood here, as is usual for data without \
                 noise, so do not interpret the values. A `White` term with a lower bound cures it, \
                 or `Mean::Linear` if y has a steep trend. \
                 If the kernel is your own, run `kernel::check` on it.",
            ),
            Self::StartsDisagree => f.write_str("Only one start reached this optimum, so a better one may exist. Raise `restarts`."),
            Self::ShortOfMemory => f.write_str(
                "The search could not go on within the memory limit, so these hyperparameters are not \
                 the best. Use `Solver::Neighbors`, or raise `memory_limit`.",
            ),
            Self::DataChanged => f.write_str("The data changed after the search. `refit` updates the hyperparameters."),
            Self::Approximate { lower, upper } => write!(
                f,
                "This sparse model is approximate: the exact log marginal likelihood is between \
                 {lower:.2} and {upper:.2}. More inducing points narrow the gap."
            ),
            Self::Neighbors { neighbors, change, rows } => {
                write!(f, "This model is approximate: it conditions each row on {neighbors} neighbours.")?;
                let Some(change) = change else { return Ok(()) };
                write!(
                    f,
                    " Twice as many would change the log marginal likelihood by about {change:+.1}, \
                     or {:+.4} for each row. `Solver::Neighbors` sets their number.",
                    change / *rows as f64
                )
            }
        }
    }
}
