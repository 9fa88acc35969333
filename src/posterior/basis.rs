//! The posterior's basis at queries: the mean's functions H, and then those of the groups, Φ.

use faer::Mat;

use super::conditioned::Posterior;
use crate::kernel::Points;

/// What to predict.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Component {
    Whole,
    MeanFunction,
    /// The kernel's term of this index.
    Term(usize),
    /// One term, and the groups of basis functions whose places are the bits that are set.
    Terms {
        first: usize,
        groups: u128,
    },
}

impl Component {
    pub(super) fn includes(self, other: Self) -> bool {
        match (self, other) {
            (Self::Terms { first, groups }, Self::Term(term)) => {
                term == first || groups.checked_shr(term as u32).is_some_and(|it| it & 1 == 1)
            }
            _ => self == Self::Whole || self == other,
        }
    }
}

/// The offset of a level that no row has. It is independent of all else, and keeps its prior.
pub(super) struct UnseenLevel {
    /// In increasing order.
    pub queries: Vec<usize>,
    pub variance: f64,
}

impl Posterior {
    pub(super) fn basis_functions(&self) -> usize {
        self.factorization().estimate.beta.nrows()
    }

    /// The `f64`s that the groups add to a joint prediction of this many queries.
    pub(super) fn values_of_groups(&self, queries: usize) -> f64 {
        3.0 * queries as f64
            * self.factorization().split.functions(&self.problem.trend.groups) as f64
    }

    /// A row for each query. The functions that are not part of the component are 0.
    pub(super) fn basis_at(&self, component: Component, queries: Points<'_>) -> Mat<f64> {
        let trend = &self.problem.trend;
        let mut values = match component.includes(Component::MeanFunction) {
            true => trend.basis.at(queries),
            false => Mat::zeros(queries.len(), trend.basis.len()),
        };
        values.resize_with(queries.len(), self.basis_functions(), |_, _| 0.0);
        for (group, member) in self.factorization().split.in_basis(&trend.groups) {
            if component.includes(Component::Term(group.term)) {
                let of_groups = values.get_mut(.., trend.basis.len()..);
                member.functions.fill(queries, of_groups.get_mut(.., member.columns.clone()));
            }
        }
        values
    }

    /// The derivatives of all functions at one point, a row for each column of x.
    pub(super) fn basis_gradients(&self, point: &[f64]) -> Mat<f64> {
        let trend = &self.problem.trend;
        let mut gradients = trend.basis.gradients(point);
        gradients.resize_with(point.len(), self.basis_functions(), |_, _| 0.0);
        for (_, member) in self.factorization().split.in_basis(&trend.groups) {
            let of_groups = gradients.get_mut(.., trend.basis.len()..);
            of_groups
                .get_mut(.., member.columns.clone())
                .copy_from(member.functions.gradients(point));
        }
        gradients
    }

    pub(super) fn unseen_levels(
        &self,
        component: Component,
        queries: Points<'_>,
    ) -> Vec<UnseenLevel> {
        let mut levels = Vec::new();
        for (group, member) in self.factorization().split.in_basis(&self.problem.trend.groups) {
            if component.includes(Component::Term(group.term)) {
                let unlisted = member.functions.unlisted_levels(queries).into_iter();
                levels.extend(
                    unlisted.map(|queries| UnseenLevel { queries, variance: group.variance }),
                );
            }
        }
        levels
    }
}
