//! The groups of basis functions that are terms of a kernel, applied to a data set.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use nalgebra::DMatrix;

use crate::kernel::{BasisFunctions, Group, Kernel, Points, Table, expression};

/// One group's part of Φ.
#[derive(Debug, Clone)]
pub struct Member {
    /// As the kernel has them.
    of_kernel: BasisFunctions,
    /// The same, except that offsets list the levels of these rows.
    pub functions: BasisFunctions,
    /// Its columns of Φ.
    pub columns: Range<usize>,
    table: Arc<OnceLock<Table>>,
}

impl Member {
    /// `x` must be the rows that it was made for. `None` for offsets, whose kernel is as quick.
    pub fn table(&self, x: &DMatrix<f64>) -> Option<&Table> {
        let new = || Table::new(&self.functions, x.into());
        self.functions.as_offsets().is_none().then(|| self.table.get_or_init(new))
    }
}

/// Φ holds the functions of one group after another.
#[derive(Debug, Clone, Default)]
pub struct Groups(Vec<Member>);

fn groups_of(kernel: &dyn Kernel) -> impl Iterator<Item = &BasisFunctions> {
    expression::terms(kernel).into_iter().filter_map(Group::of).map(Group::functions)
}

impl Groups {
    pub fn new(kernel: &dyn Kernel, x: &DMatrix<f64>) -> Self {
        let mut groups = Self::default();
        for of_kernel in groups_of(kernel).cloned() {
            let functions = of_kernel.for_rows(x);
            let columns = groups.functions()..groups.functions() + functions.len();
            groups.0.push(Member { of_kernel, functions, columns, table: Arc::default() });
        }
        groups
    }

    pub fn members(&self) -> &[Member] {
        &self.0
    }

    /// The number of columns of Φ.
    pub fn functions(&self) -> usize {
        self.0.last().map_or(0, |member| member.columns.end)
    }

    /// Whether there are some, and they are those of this kernel.
    pub fn belong_to(&self, kernel: &dyn Kernel) -> bool {
        !self.0.is_empty() && groups_of(kernel).eq(self.0.iter().map(|member| &member.of_kernel))
    }

    /// Writes Φ at each point, in a row.
    pub fn fill(&self, points: Points<'_>, mut out: MatMut<'_, f64>) {
        for Member { functions, columns, .. } in &self.0 {
            functions.fill(points, out.rb_mut().get_mut(.., columns.clone()));
        }
    }

    /// Whether every level among these points has a function.
    pub fn cover(&self, points: Points<'_>) -> bool {
        self.0.iter().all(|member| member.functions.unlisted_levels(points).is_empty())
    }

    pub fn forget_tables(&mut self) {
        self.0.iter_mut().for_each(|member| member.table = Arc::default());
    }
}
