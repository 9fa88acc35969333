//! What the user asked for.

use super::budget::Settings;
use super::refinement::{Refinement, Refinements};
use crate::data::{ColumnNames, Dataset};
use crate::error::{Result, require, require_index};
use crate::kernel::Kernel;
use crate::memory::MemoryLimit;
use crate::model::{Mean, Transform};
use crate::solver::Solver;

#[derive(Debug, Clone, Default)]
pub struct Choices {
    /// With its first values. `None` leaves it to the library.
    pub kernel: Option<Box<dyn Kernel>>,
    pub mean: Option<Mean>,
    pub refinements: Refinements,
    pub solver: Solver,
    pub memory_limit: MemoryLimit,
    pub search: Settings,
    pub column_names: ColumnNames,
    /// In increasing order.
    pub categorical: Vec<usize>,
}

/// Whether a fit is to make a refinement.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wish {
    Never,
    IfItPays,
    Always,
}

impl Choices {
    /// Checks what they say about the columns of x.
    pub fn validate(&self, columns: usize) -> Result<()> {
        self.column_names.validate(columns)?;
        self.categorical
            .iter()
            .try_for_each(|&column| require_index("categorical column", column, columns))?;
        let Some(column) = self.output_column() else { return Ok(()) };
        require_index("column of outputs", column, columns)?;
        require(
            !self.categorical.contains(&column),
            "the column of outputs",
            column as f64,
            "none of the categorical columns",
        )
    }

    pub fn output_column(&self) -> Option<usize> {
        self.mean?.output_column()
    }

    /// Outputs have ranges of their own, so no value is out of range for y as a whole.
    fn seeks_outliers(&self) -> bool {
        self.is_robust() && (self.output_column().is_none() || self.refinements.robust.is_some())
    }

    /// Whether the model depends on y by more than the kernel's θ, so that targets cannot share it.
    pub fn is_refined(&self) -> bool {
        self.kernel.is_none()
            || self.refinements.need_a_search()
            || self.refinements.transform == Some(Transform::Log)
    }

    pub fn is_robust(&self) -> bool {
        self.refinements.robust.unwrap_or(self.kernel.is_none())
    }

    pub(super) fn wish(&self, refinement: Refinement, data: &Dataset) -> Wish {
        let Refinements { transform, varying_noise, structure, .. } = self.refinements;
        let (is_ours, has_no_mean) = (self.kernel.is_none(), self.mean.is_none());
        let may_restructure = is_ours && structure != Some(false);
        // Several outputs each have a function and a noise of their own already.
        let has_one_output = self.output_column().is_none();
        let allowed = match refinement {
            Refinement::Transform if transform == Some(Transform::Fitted) => return Wish::Always,
            Refinement::VaryingNoise if varying_noise == Some(true) => return Wish::Always,
            Refinement::Outliers => self.seeks_outliers(),
            // A named mean or known noise says that the user thinks in the units of y.
            Refinement::Transform => {
                is_ours
                    && transform.is_none()
                    && (has_no_mean || !has_one_output)
                    && data.noise.is_none()
            }
            Refinement::VaryingNoise => is_ours && varying_noise.is_none() && has_one_output,
            Refinement::HeldLengths => is_ours && has_one_output,
            Refinement::Trend => may_restructure && has_no_mean && self.categorical.is_empty(),
            Refinement::Season | Refinement::RoughTerm => may_restructure && has_one_output,
            Refinement::Smoother | Refinement::SimilarLevels => may_restructure,
        };
        if allowed { Wish::IfItPays } else { Wish::Never }
    }

    /// Known noise is the user's word on how far a row can be off.
    pub(super) fn may_discount(&self, data: &Dataset, row: usize) -> bool {
        self.seeks_outliers() && (self.refinements.robust.is_some() || data.known_noise(row) == 0.0)
    }
}
