//! The solvers that users name.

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
