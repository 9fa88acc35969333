//! The serde impls of the types from lower layers that a report holds.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::fit::Refinement;
use crate::solver::Route;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Route", rename = "Route")]
enum RouteForm {
    Dense,
    LowRank { rank: usize },
    StateSpace { states: usize },
    Sparse { inducing_points: usize },
    Neighbors { neighbors: usize },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Refinement", rename = "Refinement")]
enum RefinementForm {
    Outliers,
    Transform,
    VaryingNoise,
    Season,
    Trend,
    Smoother,
    RoughTerm,
    HeldLengths,
    SimilarLevels,
}

macro_rules! through_forms {
    ($($public:ident => $form:ident),+) => {$(
        impl Serialize for $public {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $form::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $public {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $form::deserialize(deserializer)
            }
        }
    )+};
}

through_forms!(Route => RouteForm, Refinement => RefinementForm);
