//! What the user asked for.

use super::budget::Settings;
use super::refinement::Refinements;
use crate::data::ColumnNames;
use crate::error::{Error, Result, require, require_index};
use crate::kernel::{Kernel, expression};
use crate::memory::MemoryLimit;
use crate::model::{Mean, Transform};
use crate::solver::{Backend, Solver};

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
    /// The column that says which output a row measures.
    pub outputs: Option<usize>,
}

/// Who chose the kernel and its first values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum KernelSource {
    User,
    Library,
}

impl Choices {
    pub fn source(&self) -> KernelSource {
        if self.kernel.is_some() { KernelSource::User } else { KernelSource::Library }
    }

    /// Checks them against each other, and against inputs with this many columns.
    pub fn validate(&self, columns: usize) -> Result<()> {
        self.column_names.validate(columns)?;
        for &column in &self.categorical {
            require_index("categorical column", column, columns)?;
        }
        if let Some(column) = self.outputs {
            require_index("column of outputs", column, columns)?;
            let (is_apart, name) = (!self.categorical.contains(&column), "the column of outputs");
            require(is_apart, name, column as f64, "none of the categorical columns")?;
        }
        let conflict = |reason| Err(Error::ConflictingSettings { reason });
        if let Some(mean) = self.mean
            && mean != Mean::Constant
            && mean.output_column() != self.outputs
        {
            return conflict(match self.outputs {
                Some(_) => format!("`outputs` sets a constant mean for each output, not {mean:?}"),
                None => format!("the mean {mean:?} is set by `outputs`, so call that instead"),
            });
        }
        let Some(kernel) = &self.kernel else { return Ok(()) };
        expression::validate(&**kernel, columns)?;
        let labels = expression::label_columns(&**kernel, columns);
        match self.categorical.iter().find(|column| !labels.contains(column)) {
            Some(column) => conflict(format!(
                "column {column} is categorical, but the kernel has no `Categorical` factor for it"
            )),
            None => Ok(()),
        }
    }

    /// Whether the model depends on y by more than the kernel's θ, so that targets cannot share it.
    pub fn fits_targets_apart(&self) -> bool {
        let Refinements { transform, robust, varying_noise, .. } = self.refinements;
        self.source() == KernelSource::Library
            || transform.is_some_and(|transform| transform != Transform::Identity)
            || [robust, varying_noise].contains(&Some(true))
    }

    /// The user's own kernel is approximated only by name.
    pub fn backend(&self, columns: usize, limit: MemoryLimit) -> Result<Backend> {
        let backend = Backend::new(&self.solver, columns, limit)?;
        Ok(if self.kernel.is_some() { backend } else { backend.at_any_size() })
    }
}
