//! The gradient of the low-rank likelihood.
//!
//! For t targets and the R of [`Coefficients`], let w = A⁻¹VᵀD⁻¹R and α = D⁻¹(R − Vw). The derivatives are
//!
//! ```text
//! k(X, Z):  (αwᵀ + t·D⁻¹V(I − A⁻¹)) L⁻¹
//! k(Z, Z):  −½ L⁻ᵀ (wwᵀ + t(A − 2I + A⁻¹)) L⁻¹
//! kᵢᵢ:      −t / 2Dᵢ
//! Dᵢ:       ½ (|αᵢ|² − t/Dᵢ + t(vᵢᵀA⁻¹vᵢ + residualᵢ)/Dᵢ²)
//! ```
//!
//! L is as ill-conditioned as f64 allows, so L⁻¹ is applied last, and by substitution.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatRef};

use super::inducing::FeatureMap;
use super::pass::Pass;
use super::woodbury::Woodbury;
use crate::kernel::{Kernel, Points, Variance, tiles};
use crate::numerics::matrix::{
    add_product, add_row_dots, column, mirror_lower, scale_rows, set_product, subtract,
};
use crate::numerics::threads::{Threads, row_bands};
use crate::numerics::triangular::backward_rows;
use crate::numerics::{cholesky, simd};
use crate::solver::coefficients::Coefficients;
use crate::solver::system::System;

pub fn add_gradient(
    Woodbury { inducing, residuals, moments, solution }: &Woodbury,
    system: &System<'_>,
    coefficients: Coefficients<'_>,
    sums: &mut [f64],
) -> Vec<Variance> {
    let (rank, z, t) = (inducing.len(), Points::from(&inducing.points), system.targets as f64);
    let threads = Threads::for_flops((rank as f64).powi(3));
    let w = coefficients.combine(solution.coefficients.as_ref());
    let mut inverse = solution.root.clone();
    threads.enter(|| cholesky::invert(inverse.as_mut(), threads));

    let start = || (vec![0.0; sums.len()], Vec::new());
    let pass = Pass { spare: rank, ..Pass::new(inducing, system) };
    let parts = pass.run(start, |(sums, diagonal), rows, precisions, block| {
        let (mut features, mut unexplained) = block.split_at_col_mut(rank);
        let mut alpha = coefficients.combine(system.columns.get(rows.clone(), ..));
        add_product(alpha.as_mut(), -1.0, features.rb(), w.as_ref());
        scale_rows(alpha.as_mut(), precisions);
        set_product(unexplained.rb_mut(), 1.0, features.rb(), inverse.as_ref());

        let (mut squares, mut variances) =
            (vec![0.0; rows.len()], residuals[rows.clone()].to_vec());
        add_row_dots(&mut squares, 1.0, alpha.as_ref(), alpha.as_ref());
        add_row_dots(&mut variances, 1.0, features.rb(), unexplained.rb());
        diagonal.extend(precisions.iter().zip(squares).zip(variances).map(
            |((precision, square), variance)| Variance {
                signal: -0.5 * t * precision,
                noise: 0.5 * (square - t * precision * (1.0 - variance * precision)),
            },
        ));

        subtract(features.rb_mut(), unexplained.rb());
        scale_rows(
            features.rb_mut(),
            &Vec::from_iter(precisions.iter().map(|precision| t * precision)),
        );
        add_product(features.rb_mut(), 1.0, alpha.as_ref(), w.transpose());
        backward_rows(inducing.root.as_ref(), features.rb_mut());
        contract(system.kernel, system.points().rows(rows), z, features.rb(), sums);
    });

    let precision = &moments.features;
    let mut weights = Mat::from_fn(rank, rank, |i, j| {
        -0.5 * t * (precision[(i, j)] + (inverse[(i, j)] - f64::from(i == j)))
    });
    mirror_lower(weights.as_mut());
    add_product(weights.as_mut(), -0.5, w.as_ref(), w.transpose());
    for _side in 0..2 {
        threads.map(row_bands(weights.as_mut(), 128), |band| {
            backward_rows(inducing.root.as_ref(), band.entries)
        });
        weights = weights.transpose().to_owned();
    }
    contract(system.kernel, z, z, weights.as_ref(), sums);

    let mut diagonal = Vec::with_capacity(system.len());
    for (part, mut more) in parts {
        simd::add_scaled(sums, 1.0, &part);
        diagonal.append(&mut more);
    }
    diagonal
}

fn contract(
    kernel: &dyn Kernel,
    a: Points<'_>,
    b: Points<'_>,
    weights: MatRef<'_, f64>,
    sums: &mut [f64],
) {
    tiles::contract_matrix(kernel, a, b, sums, |rows, j, out| {
        out.copy_from_slice(&column(weights, j)[rows])
    });
}
