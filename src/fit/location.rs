//! The columns that the user has named as a place on a map.

use crate::error::{Result, require, require_index};
use crate::kernel::Place;

use super::recipe::priors::diagonal_ratio;

#[derive(Debug, Clone)]
pub enum Location {
    /// The first two may be rotated. A third is a height.
    Coordinates(Vec<usize>),
    LatitudeLongitude([usize; 2]),
}

impl Location {
    pub fn columns(&self) -> &[usize] {
        match self {
            Self::Coordinates(columns) => columns,
            Self::LatitudeLongitude(columns) => columns,
        }
    }

    /// `taken` are the columns that have another role.
    pub fn validate(&self, columns: usize, taken: &[usize]) -> Result<()> {
        let own = self.columns();
        require(
            matches!(own.len(), 2 | 3),
            "the number of coordinates",
            own.len() as f64,
            "2 or 3",
        )?;
        own.iter().enumerate().try_for_each(|(i, column)| {
            require_index("column", *column, columns)?;
            let is_free = !own[..i].contains(column) && !taken.contains(column);
            let requirement = "named once, and not as time, labels or exposures too";
            require(is_free, "a column of a place", *column as f64, requirement)
        })
    }

    /// It must be valid.
    pub fn place(&self) -> Place {
        match self {
            Self::Coordinates(columns) => {
                Place::rotated([columns[0], columns[1]], diagonal_ratio())
            }
            Self::LatitudeLongitude(columns) => Place::on_sphere(*columns),
        }
    }
}
