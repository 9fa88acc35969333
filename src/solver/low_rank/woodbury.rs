//! K ≈ VVᵀ + D, where the n × m matrix V holds each row's features.
//!
//! By Woodbury's identity everything follows from the m × m matrix A = I + VᵀD⁻¹V. V is never
//! stored: each pass over the data rebuilds it a block at a time. The likelihood is Titsias's
//! variational bound, which is the exact value once the residuals kᵢᵢ − vᵢ·vᵢ are negligible.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatRef};

use super::inducing::{FeatureMap, InducingSet};
use super::moments::{Moments, Solution, measure};
use super::pass::{BLOCK, pass};
use crate::error::Result;
use crate::numerics::matrix::{add_product, scale_rows};
use crate::numerics::threads::row_bands;
use crate::numerics::triangular;
use crate::solver::summary::Gram;
use crate::solver::system::System;

#[derive(Debug, Clone)]
pub struct Woodbury {
    pub inducing: InducingSet,
    /// kᵢᵢ − vᵢ·vᵢ for each row.
    pub residuals: Vec<f64>,
    pub moments: Moments,
    pub solution: Solution,
}

impl Woodbury {
    pub fn new(inducing: InducingSet, system: &System<'_>) -> Result<Self> {
        let (moments, residuals) = measure(&inducing, system, 0..system.len());
        let solution = moments.solve(1.0)?;
        Ok(Self { inducing, residuals, moments, solution })
    }

    /// Where the cancellation in Woodbury's form would show, spends a pass to recompute BᵀK⁻¹B as
    /// RᵀD⁻¹R + wᵀw, with w the coefficients and R = B − Vw.
    pub fn refine_gram(&mut self, system: &System<'_>) {
        let far_above_noise =
            self.moments.columns.targets.iter().any(|square| *square > 1e6 * system.len() as f64);
        // Far from the data, a sloping mean magnifies any error in its coefficients.
        let sloping_mean = system.columns.ncols() > system.targets + 1;
        if !(far_above_noise || sloping_mean) {
            return;
        }
        let (w, columns) = (self.solution.coefficients.as_ref(), system.columns.ncols());
        let start = || Gram::zeros(columns, system.targets);
        let parts = pass(
            &self.inducing,
            system,
            0..system.len(),
            0,
            start,
            |sum, rows, precisions, features| {
                let mut residuals = system.columns.get(rows, ..).to_owned();
                add_product(residuals.as_mut(), -1.0, features.rb(), w);
                scale_rows(
                    residuals.as_mut(),
                    &Vec::from_iter(precisions.iter().map(|p| p.sqrt())),
                );
                sum.add_scaled(1.0, &Gram::of(residuals.as_ref(), system.targets));
            },
        );
        let mut gram = Gram::of(w, system.targets);
        parts.iter().for_each(|part| gram.add_scaled(1.0, part));
        self.solution.summary.gram = gram;
    }

    pub fn solve(&self, system: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64> {
        let start = || Mat::zeros(self.inducing.len(), columns.ncols());
        let parts = pass(
            &self.inducing,
            system,
            0..system.len(),
            0,
            start,
            |sum, rows, precisions, mut features| {
                scale_rows(features.rb_mut(), precisions);
                add_product(sum.as_mut(), 1.0, features.rb().transpose(), columns.get(rows, ..));
            },
        );
        let mut coefficients = parts.iter().fold(start(), |sum, part| sum + part);
        triangular::solve(self.solution.root.as_ref(), coefficients.as_mut());
        self.solve_with(system, columns, coefficients.as_ref())
    }

    pub fn solved(&self, system: &System<'_>) -> Mat<f64> {
        self.solve_with(system, system.columns, self.solution.coefficients.as_ref())
    }

    /// K⁻¹X = D⁻¹(X − V·A⁻¹VᵀD⁻¹X), given those coefficients.
    fn solve_with(
        &self,
        system: &System<'_>,
        x: MatRef<'_, f64>,
        coefficients: MatRef<'_, f64>,
    ) -> Mat<f64> {
        let parts = pass(
            &self.inducing,
            system,
            0..system.len(),
            0,
            Vec::new,
            |blocks, rows, precisions, features| {
                let mut block = x.get(rows, ..).to_owned();
                add_product(block.as_mut(), -1.0, features.rb(), coefficients);
                scale_rows(block.as_mut(), precisions);
                blocks.push(block);
            },
        );
        let mut solved = Mat::zeros(x.nrows(), x.ncols());
        for (mut band, block) in row_bands(solved.as_mut(), BLOCK).zip(parts.iter().flatten()) {
            band.entries.copy_from(block);
        }
        solved
    }
}
