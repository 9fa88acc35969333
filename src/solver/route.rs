//! The name of the way that a model was solved.

use std::fmt::{self, Display, Formatter};

/// The way that a model's covariance matrix was factorised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Route {
    /// Exactly, as a whole.
    Dense,
    /// Exactly, through its small numerical rank.
    LowRank {
        /// That rank.
        rank: usize,
    },
    /// Exactly, by a Kalman filter along the one column of x.
    StateSpace {
        /// The size of the filter's state.
        states: usize,
    },
    /// Approximately, through inducing points.
    Sparse {
        /// How many are in use. Those that the kernel cannot tell from the others are not.
        inducing_points: usize,
    },
    /// Approximately, with each row conditioned on its nearest neighbours.
    Neighbors {
        /// How many of them the likelihood uses. Predictions use more.
        neighbors: usize,
    },
}

impl Display for Route {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Neighbors { neighbors } => write!(f, "approximate, {neighbors} neighbours"),
            Self::Dense => write!(f, "exact, dense"),
            Self::StateSpace { states } => write!(f, "exact, state space of size {states}"),
            Self::LowRank { rank } => write!(f, "exact, rank {rank}"),
            Self::Sparse { inducing_points } => {
                write!(f, "approximate, {inducing_points} inducing points")
            }
        }
    }
}
