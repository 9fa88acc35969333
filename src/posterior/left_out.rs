//! Training rows predicted as queries are, each without itself.

use super::conditioned::Posterior;
use super::predict::{Component, Normals};
use crate::solver::Covariance;

impl Posterior {
    /// Predicts each of these rows from the others as it would a query. `None` if that is the same
    /// as [`leave_one_out`](Self::leave_one_out).
    pub fn predict_left_out(&self, rows: &[usize]) -> Option<Normals> {
        let projection = self.factor().project_left_out(&self.system(), rows)?;
        let (x, estimate) = (self.data().x.select_rows(rows), &self.factorization.estimate);
        let mut normals =
            self.normals(projection, estimate, Component::Whole, (&x).into(), Covariance::Diagonal);
        self.add_known_noise(&mut normals, rows.iter().copied());
        Some(normals)
    }
}
