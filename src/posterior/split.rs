//! The parts of a kernel that go into K and into the basis.
//!
//! A term λ φ(a)·φ(b) is the same as basis functions φ whose coefficients have the prior variance λ.
//! In the basis it costs the filter no states, and neighbours and inducing points no accuracy.

use std::iter;

use nalgebra::DMatrix;

use crate::kernel::{Group, Kernel, Sum, White, expression, fixed};
use crate::model::{Groups, Member, Model};

/// A smaller variance is as good as 0, and its reciprocal could overflow.
const LEAST_VARIANCE: f64 = 1e-300;

/// A group that is in the basis.
#[derive(Debug, Clone, Copy)]
pub struct BasisTerm {
    /// Its index among the kernel's terms.
    pub term: usize,
    /// That of its variance among the kernel's hyperparameters.
    pub hyperparameter: usize,
    pub variance: f64,
}

/// By default the whole kernel goes into K.
#[derive(Debug, Clone, Default)]
pub struct Split {
    /// Its terms and hyperparameters have the places of the model's.
    kernel: Option<Box<dyn Kernel>>,
    /// One for each of the problem's groups, or none.
    in_basis: Vec<BasisTerm>,
}

impl Split {
    /// With the groups in the basis, if they are the model's.
    pub fn new(model: &Model, groups: &Groups) -> Self {
        if !groups.belong_to(&*model.kernel) {
            return Self::default();
        }
        let (mut in_basis, mut hyperparameter) = (Vec::new(), 0);
        for (term, kernel) in expression::terms(&*model.kernel).into_iter().enumerate() {
            if let Some(group) = Group::of(kernel) {
                let variance = group.variance().max(LEAST_VARIANCE);
                in_basis.push(BasisTerm { term, hyperparameter, variance });
            }
            hyperparameter += kernel.hyperparameters().len();
        }
        // Noise of 0 holds a group's place, and every solver skips it.
        let kernel = with_groups_replaced(model, |_| White::new(fixed(0.0)).into());
        Self { kernel: Some(kernel), in_basis }
    }

    /// With the model's groups in K, from tables of the rows of `x`. Only the dense likelihood can use it.
    pub fn tabulated(model: &Model, groups: &Groups, x: &DMatrix<f64>) -> Self {
        let mut tables = groups.members().iter().map(|member| member.table(x));
        let kernel = with_groups_replaced(model, |group| match tables.next().flatten() {
            Some(table) => table.times(group.variance()),
            None => group.boxed(),
        });
        Self { kernel: Some(kernel), in_basis: Vec::new() }
    }

    /// What goes into K.
    pub fn kernel<'a>(&'a self, model: &'a Model) -> &'a dyn Kernel {
        self.kernel.as_deref().unwrap_or(&*model.kernel)
    }

    /// The groups in the basis.
    pub fn in_basis<'a>(
        &'a self,
        groups: &'a Groups,
    ) -> impl Iterator<Item = (BasisTerm, &'a Member)> {
        self.in_basis.iter().copied().zip(groups.members())
    }

    /// The number of their functions.
    pub fn functions(&self, groups: &Groups) -> usize {
        if self.in_basis.is_empty() { 0 } else { groups.functions() }
    }

    /// The prior variance of each function's coefficient.
    pub fn variances(&self, groups: &Groups) -> Vec<f64> {
        let of_group = |(term, member): (BasisTerm, &Member)| {
            iter::repeat_n(term.variance, member.columns.len())
        };
        self.in_basis(groups).flat_map(of_group).collect()
    }

    /// About what they add to the signal variance of a row.
    pub fn signal(&self) -> f64 {
        self.in_basis.iter().map(|term| term.variance).sum()
    }
}

fn with_groups_replaced(
    model: &Model,
    mut replace: impl FnMut(&Group) -> Box<dyn Kernel>,
) -> Box<dyn Kernel> {
    let terms = expression::terms(&*model.kernel).into_iter();
    Sum::new(terms.map(|term| Group::of(term).map_or_else(|| term.boxed(), &mut replace))).into()
}
