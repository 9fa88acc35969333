//! The route of a saved factor.

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use crate::solver::Route;

/// Its size follows from the part's kernel, points or neighbours.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum SavedRoute {
    Dense,
    StateSpace,
    LowRank,
    Sparse,
    Neighbors,
}

impl SavedRoute {
    pub fn new(route: Route) -> Self {
        match route {
            Route::Dense => Self::Dense,
            Route::StateSpace { .. } => Self::StateSpace,
            Route::LowRank { .. } => Self::LowRank,
            Route::Sparse { .. } => Self::Sparse,
            Route::Neighbors { .. } => Self::Neighbors,
        }
    }

    pub fn add_to(self, checksum: &mut Checksum) {
        checksum.add_integers([self as u64]);
    }

    /// Given how many points and neighbours the part has. `None` if it lacks those of this route.
    pub fn restore(self, points: Option<usize>, neighbors: Option<usize>) -> Option<Route> {
        Some(match self {
            Self::Dense => Route::Dense,
            // Restoring takes the states from the kernel.
            Self::StateSpace => Route::StateSpace { states: 0 },
            Self::LowRank => Route::LowRank { rank: points? },
            Self::Sparse => Route::Sparse { inducing_points: points.filter(|&count| count > 0)? },
            Self::Neighbors => {
                Route::Neighbors { neighbors: neighbors.filter(|&count| count > 0)? }
            }
        })
    }
}
