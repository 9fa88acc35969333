//! Mean functions.

/// What the function reverts to far from the data.
///
/// Unknown coefficients are estimated by generalised least squares at every θ, and their uncertainty
/// is part of every predicted variance.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Mean {
    /// Zero.
    Zero,
    /// A known constant.
    Fixed(f64),
    /// An unknown constant.
    #[default]
    Constant,
    /// An unknown plane: 1 + d coefficients.
    Linear,
    /// An unknown quadratic with all cross terms: (d + 1)(d + 2)/2 coefficients.
    Quadratic,
    /// An unknown constant for each output, where this column holds the number of a row's output.
    /// A query must name an output that the data have.
    PerOutput(usize),
}

impl Mean {
    pub(crate) fn output_column(self) -> Option<usize> {
        if let Self::PerOutput(column) = self { Some(column) } else { None }
    }

    /// The least number of coefficients for inputs with this many columns.
    pub(crate) fn terms(self, columns: usize) -> usize {
        match self {
            Self::Zero | Self::Fixed(_) => 0,
            Self::Constant | Self::PerOutput(_) => 1,
            Self::Linear => 1 + columns,
            Self::Quadratic => (columns + 1).saturating_mul(columns + 2) / 2,
        }
    }
}
