//! What stands in for a factor while its memory is needed for the next one.

use faer::{Mat, MatRef};

use super::coefficients::Coefficients;
use super::factor::Factor;
use super::route::Route;
use super::summary::Summary;
use super::system::System;
use super::workspace::Workspace;
use crate::kernel::Variance;

/// It keeps the likelihood. Everything else is NaN, which users would get as an error.
#[derive(Debug, Clone)]
pub struct Released {
    route: Route,
    summary: Summary,
}

impl Released {
    pub fn from(factor: &dyn Factor) -> Self {
        Self { route: factor.route(), summary: factor.summary().clone() }
    }
}

impl Factor for Released {
    fn route(&self) -> Route {
        self.route
    }

    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn solve(&self, _: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64> {
        Mat::full(columns.nrows(), columns.ncols(), f64::NAN)
    }

    fn into_gradient(
        self: Box<Self>,
        system: &System<'_>,
        _: Coefficients<'_>,
        _: &mut [f64],
        _: &mut Workspace,
    ) -> Vec<Variance> {
        vec![Variance { signal: f64::NAN, noise: f64::NAN }; system.len()]
    }
}
