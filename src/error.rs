//! The crate's one error type.

use std::fmt;

/// A `Result` whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong. Rows, columns and indices count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    /// Two sizes that must agree do not.
    #[error("{what}: expected {expected}, found {found}")]
    SizeMismatch { what: &'static str, expected: usize, found: usize },

    /// An array holds NaN or an infinity.
    #[error(
        "{array} holds {value} at row {row}, column {column}; every value must be finite{}",
        remedy(array, value)
    )]
    NotFinite { array: &'static str, row: usize, column: usize, value: f64 },

    /// A hyperparameter or setting is outside its domain.
    #[error("{name} is {}, but must be {requirement}", exact(value))]
    InvalidValue { name: String, value: f64, requirement: &'static str },

    /// Fewer points are left than were asked for. The others within the bounds have been tried, and
    /// trying one again would tell nothing.
    #[error("fewer points are left to try within the bounds than were asked for")]
    NoPointLeft,

    /// No point was found that meets a domain's known constraints.
    #[error(
        "the domain seems to be empty: none of {draws} points within its bounds meets its known constraints"
    )]
    EmptyDomain { draws: usize },

    /// Two settings of a builder cannot both hold.
    #[error("the settings conflict: {reason}")]
    ConflictingSettings { reason: String },

    /// Bounds are reversed, NaN, or leave no valid value.
    #[error("the bounds of {name} are [{lower:?}, {upper:?}], which hold no valid value")]
    InvalidBounds { name: String, lower: f64, upper: f64 },

    /// The function to minimise is NaN or infinite where the optimiser starts.
    #[error("the objective is {value} at the start; start where it is finite")]
    ObjectiveNotFinite { value: f64 },

    /// The gradient is NaN or infinite where the optimiser starts.
    #[error("entry {index} of the gradient is {value} at the start")]
    GradientNotFinite { index: usize, value: f64 },

    /// An array has no rows or no columns.
    #[error("{array} has {rows} rows and {columns} columns; it needs at least one of each")]
    Empty { array: &'static str, rows: usize, columns: usize },

    /// The rows of an array differ in length.
    #[error("row {row} of {array} has {found} values, but row 0 has {expected}")]
    Ragged { array: &'static str, row: usize, expected: usize, found: usize },

    /// An array of variances holds a negative one.
    #[error("{array} holds {value} at row {row}; a variance cannot be negative")]
    NegativeVariance { array: &'static str, row: usize, value: f64 },

    /// An index is too large.
    #[error("there is no {what} {index}: they count from 0, and there are {count}")]
    OutOfRange { what: &'static str, index: usize, count: usize },

    /// The data vary by so much or so little that their squares do not fit in an `f64`.
    #[error(
        "column {column} of {array} varies by about {spread:e}; rescale it to between 1e-100 and 1e100"
    )]
    ExtremeScale { array: &'static str, column: usize, spread: f64 },

    /// The rows cannot determine the mean's coefficients.
    #[error(
        "the mean has {terms} coefficients, which the {rows} rows in use do not determine; choose a simpler `Mean`"
    )]
    TooFewRows { rows: usize, terms: usize },

    /// Two observations without noise share their inputs but not their targets.
    #[error(
        "rows {first} and {second} have the same x but different y, and the model has no noise; add a `White` term"
    )]
    Contradiction { first: usize, second: usize },

    /// New observations came without the known noise that the model's other rows have.
    #[error(
        "the model has a known noise for each row, so new rows need one too; use `add_observations_with_noise`"
    )]
    MissingNoise,

    /// The covariance matrix could not be factorised.
    #[error(
        "the covariance matrix is not positive definite or holds NaN, even with jitter of {jitter:e} times its diagonal; `kernel::check` tests whether a kernel is valid"
    )]
    NotPositiveDefinite { jitter: f64 },

    /// A joint density was asked of observations whose covariance is singular.
    #[error(
        "these observations have no joint density: without noise, some of them determine others"
    )]
    NoDensity,

    /// A calculation gave NaN or overflowed.
    #[error(
        "{what} is not finite: the kernel returned NaN, or the data or hyperparameters are too extreme"
    )]
    NotComputable { what: &'static str },

    /// A kernel expression nests too deeply.
    #[error("the kernel nests more than {limit} levels deep")]
    KernelTooDeep { limit: usize },

    /// A kernel failed [`check`](crate::kernel::check).
    #[error("the kernel fails its check: {what} is {found:?}, where {expected:?} was expected")]
    KernelCheck { what: String, found: f64, expected: f64 },

    /// No exact solver fits within the memory limit. Sizes are in bytes.
    #[error("an exact model of {rows} rows needs {}, but the memory limit is {}; use `Solver::Neighbors(30)`, which suits most data, or `Solver::Sparse` if they are smooth and noisy, or raise `memory_limit`", Bytes(*needed), Bytes(*limit))]
    ModelTooLarge { rows: usize, needed: u64, limit: u64 },

    /// A request does not fit within the memory limit. Sizes are in bytes.
    #[error("{what} would need {}, but the memory limit is {}; ask for less, or raise the model's `memory_limit`", Bytes(*needed), Bytes(*limit))]
    RequestTooLarge { what: &'static str, needed: u64, limit: u64 },

    /// The system refused memory that was within the limit.
    #[error("the system could not provide {}", Bytes(*bytes))]
    OutOfMemory { bytes: u64 },

    /// The sparse solver met an observation without noise.
    #[error(
        "`Solver::Sparse` needs noise on every observation, but row {row} has none; add a `White` term"
    )]
    SparseNeedsNoise { row: usize },

    /// A saved model or kernel is damaged or inconsistent.
    #[error("the saved data cannot be loaded: {reason}")]
    InvalidSave { reason: String },

    /// A saved model or kernel has a format that this release does not know.
    #[error(
        "the data were saved in format {found}, but this release reads formats 1 to {newest}; upgrade the crate"
    )]
    UnknownFormat { found: u32, newest: u32 },

    /// A saved model or kernel holds a kernel or a prior that is not built in.
    #[error("the {what} {name:?} is not built in; give it to a `Loader`")]
    UnknownName { what: &'static str, name: String },

    /// A value of y has no transform.
    #[error(
        "y is {} at row {row}, which the transform cannot take; `Transform::Log` needs positive values",
        exact(value)
    )]
    OutsideTransform { row: usize, value: f64 },

    /// A value of y is not one that the likelihood can give.
    #[error("y is {} at row {row}, but must be {requirement}", exact(value))]
    OutsideLikelihood { row: usize, value: f64, requirement: &'static str },

    /// The exposure of a count, or a number of trials, is outside its domain.
    #[error(
        "the exposure in column {column} is {} at row {row}, but must be {requirement}",
        exact(value)
    )]
    InvalidExposure { row: usize, column: usize, value: f64, requirement: &'static str },

    /// The limits of a censored value are reversed, NaN, or both infinite.
    #[error(
        "row {row} has the limits [{lower:?}, {upper:?}]; they must be in order, and one must be finite"
    )]
    InvalidLimits { row: usize, lower: f64, upper: f64 },

    /// Every value of y points the same way, so nothing limits the function.
    #[error("{reason}, so the data set no limit to the function")]
    OneSided { reason: &'static str },

    /// A label is none of a classifier's classes.
    #[error("the label at row {row} is none of the classes that the classifier was fitted to")]
    UnknownClass { row: usize },

    /// Varying noise was asked of a kernel without noise.
    #[error("`varying_noise` scales the kernel's noise, but it has none; add a `White` term")]
    NoNoiseToVary,

    /// A row names an output that the model does not have.
    #[error(
        "row {row} has {} in column {column}, but the outputs are numbered [{}]",
        exact(number),
        Vec::from_iter(known.iter().map(exact)).join(", ")
    )]
    UnknownOutput { row: usize, column: usize, number: f64, known: Vec<f64> },

    /// A function was to be drawn from a kernel that has no random features.
    #[error(
        "no function can be drawn from the kernel {kernel}; `predict_joint` gives draws at chosen points"
    )]
    NoFunctionDraws { kernel: String },

    /// A model has no hyperparameter of this name.
    #[error("there is no hyperparameter {name:?}; the model has {}", known.join(", "))]
    UnknownHyperparameter { name: String, known: Vec<String> },

    /// A table lacks a column that was asked for, or that the model was fitted to.
    #[error("there is no column {name:?}; the table has {known:?}")]
    UnknownColumn { name: String, known: Vec<String> },

    /// A table cannot be built, read or used as it is. Lines of a file count from 1.
    #[error("{reason}")]
    InvalidTable { reason: String },

    /// Another error, about a column of x that has a name.
    ///
    /// That error is also the `source()`, which downcasts to `Box<Error>`.
    #[error("in the column {name:?}: {error}")]
    InColumn {
        name: String,
        #[source]
        error: Box<Error>,
    },

    /// A time limit was set where the standard library has no clock.
    #[error("this platform has no clock, so `time_limit` cannot be kept; use `max_evaluations`")]
    NoClock,

    /// A picture could not be drawn.
    #[error("cannot draw the plot: {reason}")]
    Plot { reason: String },
}

/// A number with all its digits. A whole one has no decimal point, as it may be a count or an index.
fn exact(value: &f64) -> String {
    format!("{value:?}").trim_end_matches(".0").to_owned()
}

/// What to do about a missing value in this array.
fn remedy(array: &str, value: &f64) -> &'static str {
    match array {
        "x" if value.is_nan() => {
            ", but with `missing_values(true)` the default fit takes gaps in any column but those of \
             time, outputs, exposures and longitudes"
        }
        "y" if value.is_nan() => ", so leave out the rows whose target is missing",
        _ => "",
    }
}

struct Bytes(u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() / 10).min(4);
        let unit = ["bytes", "KiB", "MiB", "GiB", "TiB"][power as usize];
        let decimals = usize::from(power > 0);
        write!(f, "{:.decimals$} {unit}", self.0 as f64 / 1024f64.powi(power as i32))
    }
}

pub(crate) fn require(
    valid: bool,
    name: &str,
    value: f64,
    requirement: &'static str,
) -> Result<()> {
    if valid {
        Ok(())
    } else {
        Err(Error::InvalidValue { name: name.to_owned(), value, requirement })
    }
}

pub(crate) fn require_positive(name: &str, value: f64) -> Result<()> {
    require(
        value > 0.0 && value.is_normal(),
        name,
        value,
        "positive and finite (at least 2.3e-308)",
    )
}

pub(crate) fn require_size(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::SizeMismatch { what, expected, found }) }
}

pub(crate) fn require_index(what: &'static str, index: usize, count: usize) -> Result<()> {
    if index < count { Ok(()) } else { Err(Error::OutOfRange { what, index, count }) }
}

/// The last guard before a result reaches the user.
pub(crate) fn require_computed(what: &'static str, values: &[f64]) -> Result<()> {
    let finite = values.iter().fold(true, |finite, value| finite & value.is_finite());
    if finite { Ok(()) } else { Err(Error::NotComputable { what }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_have_no_decimal_point() {
        for (value, text) in [(1.0, "1"), (100.0, "100"), (-2.05, "-2.05"), (1e-300, "1e-300")] {
            let error = require(false, "it", value, "odd").unwrap_err();
            assert_eq!(error.to_string(), format!("it is {text}, but must be odd"));
        }
        let error = Error::UnknownOutput { row: 4, column: 1, number: 2.0, known: vec![0.0, 1.5] };
        assert_eq!(
            error.to_string(),
            "row 4 has 2 in column 1, but the outputs are numbered [0, 1.5]"
        );
        assert_eq!([100, 1536].map(|it| Bytes(it).to_string()), ["100 bytes", "1.5 KiB"]);
    }
}
