//! The crate's one error type.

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
    #[error("{array} holds {value} at row {row}, column {column}; every value must be finite")]
    NotFinite { array: &'static str, row: usize, column: usize, value: f64 },

    /// A hyperparameter or setting is outside its domain.
    #[error("{name} is {value:?}, but must be {requirement}")]
    InvalidValue { name: String, value: f64, requirement: &'static str },

    /// Bounds are reversed, NaN, or leave no valid value.
    #[error("the bounds of {name} are [{lower:?}, {upper:?}], which hold no valid value")]
    InvalidBounds { name: String, lower: f64, upper: f64 },

    /// The function to minimise is NaN or infinite where the optimiser starts.
    #[error("the objective is {value} at the start; start where it is finite")]
    ObjectiveNotFinite { value: f64 },

    /// The gradient is NaN or infinite where the optimiser starts.
    #[error("entry {index} of the gradient is {value} at the start")]
    GradientNotFinite { index: usize, value: f64 },
}
