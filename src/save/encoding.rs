//! The saved form of the kinds of a table's columns, and of what stands for their gaps.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::format::ensure;
use super::number::Exact;
use crate::data::{ColumnKind, Encoding};
use crate::error::Result;
use crate::fit::Choices;

/// The default is that of earlier formats, and adds nothing to the checksum.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedEncoding {
    columns: Vec<SavedColumn>,
    missing_values: bool,
    indicated: Vec<usize>,
    gap_levels: Vec<SavedGapLevel>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedColumn {
    kind: SavedKind,
    levels: Vec<String>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
enum SavedKind {
    Numbers,
    Dates,
    Labels,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedGapLevel {
    column: usize,
    level: Exact,
}

impl SavedEncoding {
    pub fn new(
        Encoding { inputs: _, kinds, takes_gaps, indicated, gap_levels }: &Encoding,
    ) -> Self {
        let column = |kind: &ColumnKind| SavedColumn {
            kind: match kind {
                ColumnKind::Numbers => SavedKind::Numbers,
                ColumnKind::Dates => SavedKind::Dates,
                ColumnKind::Labels(_) => SavedKind::Labels,
            },
            levels: kind.levels().to_vec(),
        };
        let gap_level =
            |(&column, &level): (&usize, &f64)| SavedGapLevel { column, level: level.into() };
        Self {
            columns: kinds.iter().map(column).collect(),
            missing_values: *takes_gaps,
            indicated: indicated.clone(),
            gap_levels: gap_levels.iter().map(gap_level).collect(),
        }
    }

    pub fn add_to(&self, checksum: &mut Checksum) {
        for SavedColumn { kind, levels } in &self.columns {
            checksum.add_integers([*kind as u64]);
            checksum.add_integers(levels.iter().map(|level| level.len() as u64));
            levels.iter().for_each(|level| checksum.add_text(level));
        }
        checksum.add_integers(self.missing_values.then_some(1));
        checksum.add_integers(self.indicated.iter().map(|&column| column as u64));
        for &SavedGapLevel { column, level } in &self.gap_levels {
            checksum.add([column as f64, level.into()]);
        }
    }

    /// For a model with these choices, whose x has this many columns.
    pub fn restore(&self, choices: &Choices, width: usize) -> Result<Encoding> {
        let inputs = width.saturating_sub(self.indicated.len());
        let is_named = self.columns.len() == inputs && !choices.column_names.0.is_empty();
        ensure(self.columns.is_empty() || is_named, "the kinds of the columns do not match x")?;
        let of_levels = self.gap_levels.iter().map(|it| it.column);
        let gaps = Vec::from_iter(self.indicated.iter().copied().chain(of_levels));
        let roles = [choices.outputs, choices.exposure, choices.time].into_iter().flatten();
        ensure(
            gaps.iter().copied().chain(roles).all(|j| j < inputs)
                && (inputs..width).all(|j| choices.categorical.binary_search(&j).is_ok())
                && BTreeSet::from_iter(&gaps).len() == gaps.len()
                && self.gap_levels.iter().all(|it| f64::from(it.level).is_finite())
                && if self.missing_values { choices.kernel.is_none() } else { gaps.is_empty() },
            "the columns with missing cells do not match the model",
        )?;
        let kind = |SavedColumn { kind, levels }: &SavedColumn| match kind {
            SavedKind::Numbers => ColumnKind::Numbers,
            SavedKind::Dates => ColumnKind::Dates,
            SavedKind::Labels => ColumnKind::Labels(levels.clone()),
        };
        Ok(Encoding {
            inputs,
            kinds: self.columns.iter().map(kind).collect(),
            takes_gaps: self.missing_values,
            indicated: self.indicated.clone(),
            gap_levels: self.gap_levels.iter().map(|it| (it.column, it.level.into())).collect(),
        })
    }
}
