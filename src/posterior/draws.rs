//! Draws of the function at many points, where the solver needs no covariance matrix for them.

use faer::Mat;
use nalgebra::DMatrix;

use super::basis::Component;
use super::conditioned::Posterior;
use super::predict::Normals;
use crate::error::Result;
use crate::kernel::{Points, Variance};
use crate::numerics::matrix::{add_product, view_mut};
use crate::solver::Covariance;

impl Posterior {
    /// The distribution at these points if f were known to have these values.
    pub fn given(&self, points: Points<'_>, means: Mat<f64>) -> Normals {
        let mut variances = self.model.variances_at(points);
        variances
            .iter_mut()
            .for_each(|it| *it = Variance { signal: 0.0, noise: it.noise.max(0.0) });
        Normals {
            means,
            variances,
            circumstances: self.model.observation.circumstances_at(points),
            response: self.response(),
        }
    }

    /// The first target's means on the transformed scale, and what each draw adds to them, one in each
    /// column. `normal` gives the standard normal numbers of each draw. `None` if the solver has no such way.
    pub fn draws(
        &self,
        x: &DMatrix<f64>,
        count: usize,
        mut normal: impl FnMut(usize) -> f64,
    ) -> Result<Option<(Normals, DMatrix<f64>)>> {
        let (queries, terms) = (x.nrows(), self.basis_functions());
        // A sequence of random numbers takes as much room as two queries do.
        let values = (queries + terms + 2) as f64 * (2.0 * count as f64 + self.support() as f64);
        self.backend.limit.allow("this many draws", values + self.values_of_groups(queries))?;
        let system = self.system();
        let Some(sampler) = self.factor().sampler(&system, x.into()) else {
            return Ok(None);
        };
        // A draw is a row here, so that vectors run across the draws.
        let mut of_function = Mat::zeros(count, queries);
        let projection = sampler.draw(of_function.as_mut(), &mut normal);
        let of_mean = Mat::from_fn(count, terms, |draw, _| normal(draw));
        let estimate = &self.factorization().estimate;
        let given = self.conditional(
            projection,
            estimate,
            Component::Whole,
            x.into(),
            Covariance::Diagonal,
        );
        let mut errors = DMatrix::zeros(queries, count);
        view_mut(&mut errors).copy_from(of_function.transpose());
        add_product(
            view_mut(&mut errors),
            1.0,
            given.of_mean.as_ref(),
            of_mean.as_ref().transpose(),
        );
        for level in self.unseen_levels(Component::Whole, x.into()) {
            for draw in 0..count {
                let offset = level.variance.sqrt() * normal(draw);
                level.queries.iter().for_each(|&query| errors[(query, draw)] += offset);
            }
        }
        Ok(Some((self.given(x.into(), given.means), errors)))
    }
}
