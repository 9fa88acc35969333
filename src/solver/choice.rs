//! The solvers that users name, and the backend for each.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::backend::Backend;
use super::cheapest_exact::CheapestExact;
use super::dense::DenseMethod;
use super::exact_or_neighbors::{ExactOrNeighbors, NEIGHBORS};
use super::low_rank::Sparse;
use super::method::Method;
use super::neighbors::Neighbors;
use crate::error::Result;
use crate::memory::MemoryLimit;

/// How the covariance matrix of the observations is factorised.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub enum Solver {
    /// The cheapest exact route at each θ: state space, low rank or dense. The default fit also uses
    /// neighbours when no exact route is affordable; a kernel of your own never does.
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

impl Solver {
    /// The backend for inputs with this many columns. `points` are those of a factor to restore.
    pub(crate) fn backend(
        &self,
        columns: usize,
        limit: MemoryLimit,
        points: Option<DMatrix<f64>>,
    ) -> Result<Backend> {
        let method: Arc<dyn Method> = match self {
            Self::Auto => Arc::new(CheapestExact { pivots: points }),
            Self::Dense => Arc::new(DenseMethod),
            Self::Sparse(Inducing::Count(count)) => Arc::new(Sparse::choosing(*count, points)?),
            Self::Sparse(Inducing::Points(points)) => Arc::new(Sparse::given(points, columns)?),
            Self::Neighbors(count) => Arc::new(Neighbors::checked(*count)?),
        };
        Ok(Backend::new(method, limit))
    }

    /// The same, except that `Auto` turns to neighbours where no exact solver is affordable.
    /// `neighbors` is their number in a factor to restore.
    pub(crate) fn backend_at_any_size(
        &self,
        columns: usize,
        limit: MemoryLimit,
        points: Option<DMatrix<f64>>,
        neighbors: Option<usize>,
    ) -> Result<Backend> {
        if *self != Self::Auto {
            return self.backend(columns, limit, points);
        }
        let method = ExactOrNeighbors::new(CheapestExact { pivots: points }, NEIGHBORS);
        let mut backend = Backend::new(Arc::new(method), limit);
        if let Some(count) = neighbors {
            backend.repeating = Some(Arc::new(Neighbors::checked(count)?));
        }
        Ok(backend)
    }
}
