//! The solvers that users name, and the routes that those take.

use std::fmt::{self, Display, Formatter};

use nalgebra::DMatrix;

/// How the covariance matrix of the observations is factorised.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub enum Solver {
    /// The cheapest exact route at each θ: state space, low rank or dense. The default fit also uses
    /// neighbours or inducing points when no exact route is affordable; a kernel of your own
    /// never does.
    #[default]
    Auto,
    /// The Cholesky factor of the whole matrix: n³ time and n² memory.
    Dense,
    /// Titsias's variational approximation with m inducing points: nm² time and n + m² memory.
    Sparse(Inducing),
    /// Vecchia's approximation, which conditions each row on this many neighbours m: nm³ time and
    /// nm memory. Predictions use at least five times as many. With m ≥ n it is [`Dense`](Self::Dense).
    Neighbors(usize),
}

/// The inducing points of [`Solver::Sparse`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Inducing {
    /// At most this many rows of x, chosen greedily. They are chosen again between runs while the
    /// bound improves, and when updates move the data.
    Count(usize),
    /// These points, one in each row. They never move.
    Points(DMatrix<f64>),
}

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
