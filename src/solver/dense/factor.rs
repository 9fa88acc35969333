//! The Cholesky factor of the whole covariance matrix.

use std::mem;
use std::sync::Arc;

use faer::linalg::cholesky::llt::update::rank_r_update_clobber;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Col, Mat, MatMut, MatRef};

use super::small::BAND;
use crate::error::Result;
use crate::kernel::tiles::{self, Block};
use crate::kernel::{Kernel, Points, Variance};
use crate::numerics::cholesky::{self, NotPositiveDefinite};
use crate::numerics::matrix::{
    add_lower_product, add_product, add_row_dots, column, column_mut, copy, inner_products, product,
};
use crate::numerics::square::Square;
use crate::numerics::threads::{Threads, column_bands, pieces, row_bands};
use crate::numerics::{simd, triangular};
use crate::solver::coefficients::Coefficients;
use crate::solver::factor::{Extension, Factor, Forecast, InverseBlock, InverseDiagonal};
use crate::solver::jitter::{self, SINGULAR};
use crate::solver::projection::{Covariance, Projection, QUERY_BLOCK};
use crate::solver::route::Route;
use crate::solver::summary::{Gram, Summary, subtract_mean};
use crate::solver::system::{Signal, System};
use crate::solver::workspace::Workspace;

#[derive(Debug)]
pub struct Dense {
    /// Shared with the factors for other targets, until one of them changes it.
    storage: Arc<Square>,
    columns: Solved,
}

/// A model is mostly cloned to be updated, so the copy is made now and the update stays quick.
impl Clone for Dense {
    fn clone(&self) -> Self {
        Self { storage: Arc::new(Square::clone(&self.storage)), columns: self.columns.clone() }
    }
}

/// The system's columns B, solved.
#[derive(Debug, Clone)]
struct Solved {
    /// L⁻¹B.
    whitened: Mat<f64>,
    /// K⁻¹B.
    weights: Mat<f64>,
    summary: Summary,
}

impl Solved {
    /// `known` holds the first rows of L⁻¹B, which later rows do not change.
    fn new(lower: MatRef<'_, f64>, system: &System<'_>, known: MatRef<'_, f64>) -> Self {
        let (_, _, beside, corner) = lower.split_at(known.nrows(), known.nrows());
        let mut whitened = system.columns.to_owned();
        let (mut old, mut new) = whitened.split_at_row_mut(known.nrows());
        old.copy_from(known);
        add_product(new.rb_mut(), -1.0, beside, known);
        triangular::forward(corner, new);
        let summary = Summary {
            gram: Gram::of(whitened.as_ref(), system.targets),
            log_determinant: cholesky::log_determinant(lower),
            trace_residual: 0.0,
        };
        let mut weights = whitened.clone();
        triangular::backward(lower, weights.as_mut());
        Self { whitened, weights, summary }
    }
}

fn threads_for(size: usize) -> Threads {
    Threads::for_flops((size as f64).powi(3))
}

impl Dense {
    pub fn new(system: &System<'_>, workspace: &mut Workspace) -> Result<Self> {
        if workspace.square.capacity() < system.len() {
            workspace.square = Square::default();
            workspace.square = Square::with_room_for(system.len())?;
        }
        extend(workspace.square.corner_mut(system.len()), system, 0).map_err(|_| SINGULAR)?;
        Ok(Self::solving(Arc::new(mem::take(&mut workspace.square)), system))
    }

    fn solving(storage: Arc<Square>, system: &System<'_>) -> Self {
        let columns =
            Solved::new(storage.corner(system.len()), system, system.columns.get(..0, ..));
        Self { storage, columns }
    }

    fn len(&self) -> usize {
        self.columns.weights.nrows()
    }

    fn lower(&self) -> MatRef<'_, f64> {
        self.storage.corner(self.len())
    }

    pub fn has_margin(&self, system: &System<'_>) -> bool {
        has_margin(self.lower(), system)
    }

    /// These columns of L⁻¹ as rows, without the entries that are zero in all of them.
    fn columns_of_inverse(
        &self,
        columns: impl ExactSizeIterator<Item = usize> + Clone,
    ) -> Mat<f64> {
        let first = columns.clone().min().unwrap_or(0);
        let mut solved = Mat::zeros(columns.len(), self.len() - first);
        columns.enumerate().for_each(|(i, column)| solved[(i, column - first)] = 1.0);
        triangular::forward_rows(self.lower().get(first.., first..), solved.as_mut());
        solved
    }

    /// With one query the vectors run along the observations, not across the queries.
    fn project_one(
        &self,
        system: &System<'_>,
        kernel: &dyn Kernel,
        query: Points<'_>,
        covariance: Covariance,
    ) -> Projection {
        let mut cross = tiles::matrix(kernel, system.points(), query);
        let weighted = inner_products(cross.as_ref(), self.columns.weights.as_ref());
        if covariance == Covariance::None {
            return Projection { weighted, reduction: Mat::new() };
        }
        triangular::forward(self.lower(), cross.as_mut());
        Projection { weighted, reduction: inner_products(cross.as_ref(), cross.as_ref()) }
    }

    /// Writes the projections, and the covariances too if `cross` has columns for them.
    fn fill_block(
        &self,
        system: &System<'_>,
        kernel: &dyn Kernel,
        queries: Points<'_>,
        mut weighted: MatMut<'_, f64>,
        mut cross: MatMut<'_, f64>,
    ) {
        tiles::for_each_tile(queries.len(), self.len(), |Block { rows, columns }, tile| {
            kernel.fill(queries.rows(rows.clone()), system.points().rows(columns.clone()), tile);
            let tile = MatRef::from_column_major_slice(tile, rows.len(), columns.len());
            let solved = self.columns.weights.get(columns.clone(), ..);
            add_product(weighted.rb_mut().get_mut(rows.clone(), ..), 1.0, tile, solved);
            if cross.ncols() > 0 {
                copy(cross.rb_mut().get_mut(rows, columns), tile);
            }
        });
    }
}

fn has_margin(lower: MatRef<'_, f64>, system: &System<'_>) -> bool {
    jitter::has_margin(system.diagonal, |mut vector| {
        triangular::solve(lower, vector.as_mut());
        vector
    })
}

/// Given the factor of the first `known` rows, completes that of the whole system.
fn extend(
    lower: MatMut<'_, f64>,
    system: &System<'_>,
    known: usize,
) -> Result<(), NotPositiveDefinite> {
    let (n, x) = (system.len(), system.points());
    let variances = Vec::from_iter(system.diagonal[known..].iter().map(|v| v.signal + v.noise));
    // A pivot no larger than the rounding error in it says nothing about the matrix.
    let floors = Vec::from_iter(
        variances.iter().map(|variance| 8.0 * (n as f64).sqrt() * f64::EPSILON * variance),
    );
    // Far too small to matter, this keeps slow subnormal numbers out of the factor and its inverse.
    let underflow_guard = 1e-100 * variances.iter().copied().fold(f64::INFINITY, f64::min);
    let (old, _, mut beside, mut corner) = lower.split_at_mut(known, known);
    let threads = Threads::for_flops((n as f64).powi(2) * (n - known) as f64);
    threads.enter(|| {
        threads.map(column_bands(corner.rb_mut(), BAND), |band| {
            let (start, end) = (band.range.start, band.range.end);
            let (a, b) = (x.rows(known + start..n), x.rows(known + start..known + end));
            tiles::fill_matrix(
                system.kernel,
                a,
                b,
                underflow_guard,
                band.entries.get_mut(start.., ..),
            );
        });
        variances.iter().enumerate().for_each(|(i, &variance)| corner[(i, i)] = variance);
        if known > 0 {
            let mut rows = tiles::matrix(system.kernel, x.rows(0..known), x.rows(known..n));
            triangular::forward(old.rb(), rows.as_mut());
            add_lower_product(corner.rb_mut(), -1.0, rows.transpose(), rows.as_ref());
            beside.copy_from(rows.transpose());
        }
        cholesky::factorize(corner, &floors, threads)
    })
}

impl Factor for Dense {
    fn route(&self) -> Route {
        Route::Dense
    }

    fn summary(&self) -> &Summary {
        &self.columns.summary
    }

    fn solve(&self, _: &System<'_>, columns: MatRef<'_, f64>) -> Mat<f64> {
        let mut solved = columns.to_owned();
        triangular::solve(self.lower(), solved.as_mut());
        solved
    }

    fn bytes(&self) -> f64 {
        self.storage.bytes() as f64
    }

    fn solved(&self, _: &System<'_>) -> Mat<f64> {
        self.columns.weights.clone()
    }

    fn project(
        &self,
        system: &System<'_>,
        signal: Signal,
        queries: Points<'_>,
        covariance: Covariance,
    ) -> Projection {
        let kernel = system.kernel_of(signal);
        if queries.len() == 1 {
            return self.project_one(system, kernel, queries, covariance);
        }
        let mut projection =
            Projection::zeros(queries.len(), self.columns.weights.ncols(), covariance);
        let mut cross =
            Mat::zeros(queries.len(), if covariance == Covariance::None { 0 } else { self.len() });
        let threads = covariance.threads(queries.len() as f64 * (self.len() as f64).powi(2));
        let bands = row_bands(projection.weighted.as_mut(), QUERY_BLOCK)
            .zip(row_bands(cross.as_mut(), QUERY_BLOCK));
        threads.map(bands, |(weighted, mut cross)| {
            self.fill_block(
                system,
                kernel,
                queries.rows(weighted.range),
                weighted.entries,
                cross.entries.rb_mut(),
            );
            if covariance != Covariance::None {
                triangular::forward_rows(self.lower(), cross.entries);
            }
        });
        covariance.add_squares(projection.reduction.as_mut(), 1.0, cross.as_ref());
        projection
    }

    fn inverse_block(&self, _: &System<'_>, rows: &[usize]) -> InverseBlock {
        let whitened = self.columns_of_inverse(rows.iter().copied());
        let mut entries = Mat::zeros(rows.len(), rows.len());
        add_lower_product(entries.as_mut(), 1.0, whitened.as_ref(), whitened.transpose());
        InverseBlock::without_residuals(entries)
    }

    fn inverse_diagonal(&self, _: &System<'_>) -> InverseDiagonal {
        InverseDiagonal::in_pieces(self.len(), self.len(), |rows| {
            let whitened = self.columns_of_inverse(rows);
            let mut entries = vec![0.0; whitened.nrows()];
            add_row_dots(&mut entries, 1.0, whitened.as_ref(), whitened.as_ref());
            entries
        })
    }

    /// The top left of L is the factor of the earlier rows, and the rows below it are their L⁻¹C.
    fn forecast(
        &self,
        system: &System<'_>,
        first: usize,
        block: usize,
        visit: &mut dyn FnMut(Forecast<'_>),
    ) -> Result<()> {
        let whitened = self.columns.whitened.as_ref();
        let mut past = Gram::of(whitened.get(..first, ..), system.targets);
        for rows in pieces(first..self.len(), block) {
            let cross = self.lower().get(rows.clone(), ..rows.start);
            let mut projection = Projection::zeros(rows.len(), 0, Covariance::Diagonal);
            projection.weighted = product(cross, whitened.get(..rows.start, ..));
            Covariance::Diagonal.add_squares(projection.reduction.as_mut(), 1.0, cross);
            visit(Forecast { rows: rows.clone(), past: &past, projection });
            past.add_scaled(1.0, &Gram::of(whitened.get(rows, ..), system.targets));
        }
        Ok(())
    }

    /// ∂LML = ½ Σᵢⱼ Wᵢⱼ ∂Kᵢⱼ with W = ααᵀ − tK⁻¹, for t targets (Rasmussen and Williams, eq. 5.9).
    fn into_gradient(
        mut self: Box<Self>,
        system: &System<'_>,
        coefficients: Coefficients<'_>,
        sums: &mut [f64],
        workspace: &mut Workspace,
    ) -> Vec<Variance> {
        let (n, x, targets) = (system.len(), system.points(), system.targets);
        let alpha = subtract_mean(self.columns.weights.as_ref(), coefficients.beta);
        let spread = coefficients.spread(self.columns.weights.as_ref());
        let threads = threads_for(n);
        let parts = threads.enter(|| {
            let mut inverse = Arc::make_mut(&mut self.storage).corner_mut(n);
            cholesky::invert(inverse.rb_mut(), threads);
            // The spread has too many columns to add one at a time.
            if spread.ncols() > 0 {
                Covariance::Full.add_squares(inverse, -1.0 / targets as f64, spread.as_ref());
            }
            let inverse = self.storage.corner(n);
            threads.map(pieces(0..n, BAND), |band| {
                let (first, mut sums) = (band.start, vec![0.0; sums.len()]);
                // Each pair below the diagonal stands for its mirror image too, which cancels the ½.
                tiles::contract_matrix(
                    system.kernel,
                    x.rows(first..n),
                    x.rows(band),
                    &mut sums,
                    #[inline(always)]
                    |rows, j, weights| {
                        let (rows, j) = (first + rows.start..first + rows.end, first + j);
                        let inverse = &column(inverse, j)[rows.clone()];
                        weights
                            .iter_mut()
                            .zip(inverse)
                            .for_each(|(weight, z)| *weight = -(targets as f64) * z);
                        for target in 0..targets {
                            let alpha = column(alpha.as_ref(), target);
                            simd::add_scaled(weights, alpha[j], &alpha[rows.clone()]);
                        }
                        weights[..(j + 1).saturating_sub(rows.start).min(rows.len())].fill(0.0);
                    },
                );
                sums
            })
        });
        parts.iter().for_each(|part| simd::add_scaled(sums, 1.0, part));
        let inverse = self.storage.corner(n);
        let weights = (0..n).map(|i| {
            let weight = 0.5
                * (alpha.row(i).iter().map(|a| a * a).sum::<f64>()
                    - targets as f64 * inverse[(i, i)]);
            Variance { signal: weight, noise: weight }
        });
        let weights = weights.collect();
        self.recycle(workspace);
        weights
    }

    fn recycle(self: Box<Self>, workspace: &mut Workspace) {
        workspace.square = Arc::into_inner(self.storage).unwrap_or_default();
    }

    fn append(&mut self, Extension { system, unchanged_rows, limit, accept }: Extension<'_>) {
        let (system, known, n) = (&system, self.len(), system.len());
        if !super::fits(n, limit) {
            return;
        }
        if self.storage.capacity() < n {
            if !limit.holds(self.bytes() + Square::bytes_for(n) as f64) {
                return;
            }
            let Ok(mut larger) = Square::with_room_for(n) else { return };
            larger.corner_mut(known).copy_from_triangular_lower(self.lower());
            self.storage = Arc::new(larger);
        }
        // The new rows go into spare room, and count only once `columns` have grown to match.
        if extend(Arc::make_mut(&mut self.storage).corner_mut(n), system, known).is_err()
            || !has_margin(self.storage.corner(n), system)
        {
            return;
        }
        let still_valid = if unchanged_rows == 0 {
            system.columns.get(..0, ..)
        } else {
            self.columns.whitened.get(..unchanged_rows, ..)
        };
        let columns = Solved::new(self.storage.corner(n), system, still_valid);
        if accept(&columns.summary) {
            self.columns = columns;
        }
    }

    /// With W the kept rows of the dropped columns of L, the kept part of K is L̃L̃ᵀ + WWᵀ.
    fn restricted(&self, system: &System<'_>, kept: &[usize]) -> Option<Box<dyn Factor>> {
        let dropped =
            Vec::from_iter((0..self.len()).filter(|row| kept.binary_search(row).is_err()));
        if dropped.is_empty() {
            return Some(Box::new(Self::solving(self.storage.clone(), system)));
        }
        // Each dropped row costs n², at a far lower rate than a new factorisation runs.
        if dropped.len() > 1 + kept.len() / 32 {
            return None;
        }
        let old = self.lower();
        let mut storage = Square::with_room_for(kept.len()).ok()?;
        let mut lower = storage.corner_mut(kept.len());
        for (j, &from) in kept.iter().enumerate() {
            let (old, new) = (column(old, from), column_mut(lower.rb_mut(), j));
            new[j..].iter_mut().zip(&kept[j..]).for_each(|(new, &row)| *new = old[row]);
        }
        let first = dropped.first().copied().unwrap_or(kept.len());
        let entry = |row: usize, column: usize| if row > column { old[(row, column)] } else { 0.0 };
        let mut update = Mat::from_fn(kept.len() - first, dropped.len(), |i, j| {
            entry(kept[first + i], dropped[j])
        });
        let mut ones = Col::ones(dropped.len());
        rank_r_update_clobber(
            lower.get_mut(first.., first..),
            update.as_mut(),
            ones.as_mut().as_diagonal_mut(),
        )
        .ok()?;
        Some(Box::new(Self::solving(Arc::new(storage), system)))
    }
}
