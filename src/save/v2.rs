//! Format 2, which is only read. Format 3 explains its fields, and checks them and its checksum.

use serde::{Deserialize, Serialize};

use super::kernel::Postfix;
use super::number::SavedMatrix;
use super::observation::{SavedObservation, SavedRefinements};
use super::record::SearchLog;
use super::settings::{SavedMean, SavedSearch, SavedSolver};
use super::v3;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents {
    choices: SavedChoices,
    x: SavedMatrix,
    y: SavedMatrix,
    parts: Vec<SavedPart>,
    checksum: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedChoices {
    pub kernel: Option<Postfix>,
    pub mean: Option<SavedMean>,
    pub refinements: SavedRefinements,
    pub solver: SavedSolver,
    pub memory_limit: u64,
    pub search: SavedSearch,
    pub column_names: Vec<String>,
    pub categorical: Vec<usize>,
    pub outputs: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedPart {
    pub kernel: Postfix,
    pub mean: SavedMean,
    pub observation: SavedObservation,
    pub known_noise: Option<Vec<f64>>,
    pub jitter: f64,
    pub points: Option<SavedMatrix>,
    pub neighbors: Option<usize>,
    pub search: Option<SearchLog>,
    pub changed_since_search: usize,
    pub changed_since_full_search: usize,
}

impl Contents {
    pub fn migrate(&self) -> v3::Contents {
        v3::Contents {
            choices: self.choices.migrate(),
            x: self.x.migrate(),
            y: self.y.clone(),
            parts: self.parts.iter().map(SavedPart::migrate).collect(),
            checksum: self.checksum.clone(),
        }
    }
}

impl SavedChoices {
    pub fn migrate(&self) -> v3::SavedChoices {
        v3::SavedChoices {
            kernel: self.kernel.as_ref().map(Postfix::migrate),
            mean: self.mean,
            refinements: self.refinements,
            solver: self.solver.migrate(),
            memory_limit: self.memory_limit,
            search: self.search.migrate(),
            column_names: self.column_names.clone(),
            encoding: Default::default(),
            categorical: self.categorical.clone(),
            outputs: self.outputs,
            location: None,
            time: None,
            seasons: None,
            likelihood: None,
            exposure: None,
        }
    }
}

impl SavedPart {
    pub fn migrate(&self) -> v3::SavedPart {
        v3::SavedPart {
            kernel: self.kernel.migrate(),
            mean: self.mean,
            observation: self.observation.clone(),
            errors: Default::default(),
            outcome: Default::default(),
            known_noise: self.known_noise.clone(),
            jitter: self.jitter,
            points: self.points.as_ref().map(SavedMatrix::migrate),
            neighbors: self.neighbors,
            route: None,
            search: self.search.as_ref().map(SearchLog::migrate),
            changed_since_search: self.changed_since_search,
            changed_since_full_search: self.changed_since_full_search,
        }
    }
}
