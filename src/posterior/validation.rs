//! Predictions of training rows from the other rows, with the hyperparameters held.
//!
//! With P = K⁻¹ − K⁻¹H(HᵀK⁻¹H)⁻¹HᵀK⁻¹ and α = Py, a group G of rows, predicted from the rest with
//! the mean estimated anew, has errors P_GG⁻¹ α_G and covariance P_GG⁻¹ (Dubrule 1983).
//! Functions with priors are part of H here, and add their prior precision to HᵀK⁻¹H.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut, MatRef};

use super::basis::Component;
use super::conditioned::Posterior;
use super::estimate::Estimate;
use super::predict::{Normals, at_least};
use crate::data::column;
use crate::error::Result;
use crate::kernel::{Points, Variance};
use crate::numerics::cholesky::{self, NotPositiveDefinite};
use crate::numerics::matrix::{
    self, add_lower_product, add_row_dots, column_mut, product, select_rows,
};
use crate::numerics::threads::Threads;
use crate::numerics::{simd, triangular};
use crate::solver::{Covariance, Forecast, InverseBlock, InverseDiagonal, Route, subtract_mean};

/// Small groups are gathered until they have this many rows, which makes the solves efficient.
const BATCH: usize = 48;
/// If the mean leaves less than this share of K⁻¹, then P is singular to rounding, because the other
/// rows barely determine the mean. Such a group is predicted by a model without it.
const LEAST_PIVOT: f64 = 1e-7;
/// Below this share of the tolerable rounding error, the earlier rows determine the mean well.
const WELL_DETERMINED: f64 = 2e-9;

/// What all groups share.
struct Shared {
    alpha: Mat<f64>,
    /// K⁻¹Y, and then the factor F of the mean's part of P, which is K⁻¹ − FFᵀ.
    solved: Mat<f64>,
}

impl Shared {
    fn mean_part(&self) -> MatRef<'_, f64> {
        self.solved.get(.., self.alpha.ncols()..)
    }
}

/// The closed form for some groups.
struct HeldOut<'a> {
    /// Their rows, one group after another.
    rows: Vec<usize>,
    normals: Normals,
    /// Those for which it failed or would be too slow.
    left: Vec<&'a [usize]>,
}

impl Posterior {
    pub fn leave_one_out(&self) -> Result<Normals> {
        let shared = self.shared();
        let InverseDiagonal { entries, residuals } = self.factor().inverse_diagonal(&self.system());
        let mut precisions = entries.clone();
        add_row_dots(&mut precisions, -1.0, shared.mean_part(), shared.mean_part());
        let mut means = shared.alpha;
        for j in 0..self.targets() {
            let of_rows = self.transformed_data().y.column(j).into_iter().zip(&precisions);
            for (mean, (y, precision)) in column_mut(means.as_mut(), j).iter_mut().zip(of_rows) {
                *mean = y - *mean / precision;
            }
        }
        let floor = self.variance_floor();
        let variance =
            |row| self.held_out_variance(row, 1.0 / precisions[row] + residuals[row], floor);
        let variances = (0..entries.len()).map(variance).collect();
        let mut normals =
            Normals { means, variances, circumstances: Vec::new(), response: self.response() };
        let is_sound = |row: usize| precisions[row] > LEAST_PIVOT * entries[row];
        for row in (0..entries.len()).filter(|&row| !is_sound(row)) {
            normals.place(row..row + 1, &self.hold_out_by_refactorizing(&[row])?);
        }
        Ok(normals)
    }

    /// No row may be in two groups. One that is in none gets zeros.
    pub fn leave_groups_out(&self, groups: &[Vec<usize>]) -> Result<Normals> {
        let (rows, support, limit) = (self.data().len(), self.support(), self.backend.limit);
        let is_large = |group: &&[usize]| {
            let rest = rows - group.len();
            let refactorizing = 4.0 * rest as f64 * (support.min(rest) as f64).powi(2);
            (group.len() as f64).powi(3) > refactorizing
        };
        let (mut left, small): (Vec<_>, Vec<_>) =
            groups.iter().map(Vec::as_slice).partition(is_large);
        let largest =
            small.iter().map(|group| group.len()).fold(BATCH.min(rows), usize::max) as f64;
        let values = largest * (largest + support as f64);
        let mut normals = Normals::zeros(rows, self.targets(), self.response());
        if !small.is_empty() {
            limit.allow("holding out so large a group", values)?;
            let threads = Threads::for_flops(rows as f64 * ((support + BATCH) as f64).powi(2));
            let shared = self.shared();
            let hold_out = |batch| self.hold_out(batch, &shared);
            for part in threads.within(limit, values).map(batches(&small), hold_out) {
                normals.place(part.rows.into_iter(), &part.normals);
                left.extend(part.left);
            }
        }
        // Each of these has a factor of its own, so they go one at a time.
        for group in left {
            normals.place(group.iter().copied(), &self.hold_out_by_refactorizing(group)?);
        }
        Ok(normals)
    }

    /// Predicts each of these rows from the others as it would a query.
    pub fn predict_left_out(&self, rows: &[usize]) -> Result<Normals> {
        let Some(projection) = self.factor().project_left_out(&self.system(), rows) else {
            // The dense route takes n² for each row that it leaves out, and the others n for all.
            let all =
                match self.factor().route() == Route::Dense && 2 * rows.len() < self.data().len() {
                    true => {
                        self.leave_groups_out(&Vec::from_iter(rows.iter().map(|&row| vec![row])))?
                    }
                    false => self.leave_one_out()?,
                };
            let variances = rows.iter().map(|&row| all.variances[row]).collect();
            return Ok(Normals { means: select_rows(all.means.as_ref(), rows), variances, ..all });
        };
        let (x, estimate) = (self.data().x.select_rows(rows), &self.factorization().estimate);
        let mut normals =
            self.normals(projection, estimate, Component::Whole, (&x).into(), Covariance::Diagonal);
        self.add_known_noise(&mut normals, rows.iter().copied());
        Ok(normals)
    }

    /// uᵀPu for each column u.
    pub fn quadratic_forms(&self, columns: MatRef<'_, f64>) -> Vec<f64> {
        let system = self.system();
        let solved = self.factor().solve(&system, columns);
        let mut of_basis =
            product(system.columns.get(.., self.targets()..).transpose(), solved.as_ref());
        triangular::forward(self.factorization().estimate.root.as_ref(), of_basis.as_mut());
        let form = |j| {
            simd::dot(matrix::column(columns, j), matrix::column(solved.as_ref(), j))
                - of_basis.col(j).squared_norm_l2()
        };
        (0..columns.ncols()).map(form).collect()
    }

    /// Refuses groups of which one holds every row of an output, whose mean no other row tells.
    pub fn require_outputs_remain(&self, group_of: impl Fn(usize) -> usize) -> Result<()> {
        let Some(outputs) = self.problem.trend.basis.outputs() else { return Ok(()) };
        let numbers = column(&self.data().x, outputs.column);
        for &number in &outputs.numbers {
            let mut rows = (0..numbers.len()).filter(|&row| numbers[row] == number);
            if let Some(row) = rows.next()
                && rows.all(|other| group_of(other) == group_of(row))
            {
                return Err(outputs.unknown(row, number));
            }
        }
        Ok(())
    }

    /// What another posterior predicts for these training rows.
    fn predict_rows_by(&self, other: &Self, rows: &[usize]) -> Normals {
        let x = self.data().x.select_rows(rows);
        let mut normals = other.predict(Component::Whole, (&x).into(), Covariance::Diagonal);
        self.add_known_noise(&mut normals, rows.iter().copied());
        normals
    }

    /// Completes a prediction of these training rows.
    fn add_known_noise(&self, normals: &mut Normals, rows: impl Iterator<Item = usize>) {
        let variances = normals.variances.iter_mut().zip(rows);
        variances.for_each(|(variance, row)| {
            variance.noise += self.transformed_data().known_noise(row) - self.discount(row)
        });
    }

    /// An outlier is predicted as any other row is, without the noise that discounts it. Nor is the
    /// variance of a site any noise of a new row.
    fn discount(&self, row: usize) -> f64 {
        let of_site = self.data().sites.get(row).map(|site| site.variance);
        of_site.or(self.data().discount(row).map(|discount| discount.variance)).unwrap_or(0.0)
    }

    fn shared(&self) -> Shared {
        let (mut solved, estimate) =
            (self.factor().solved(&self.system()), &self.factorization().estimate);
        let alpha = subtract_mean(solved.as_ref(), estimate.beta.as_ref());
        triangular::forward_tall(estimate.root.as_ref(), solved.get_mut(.., self.targets()..));
        Shared { alpha, solved }
    }

    /// Splits the variance of a row's error into that of the function and that of the noise.
    fn held_out_variance(&self, row: usize, total: f64, floor: f64) -> Variance {
        let Variance { signal, noise } = self.factorization().diagonal.entries[row];
        Variance {
            signal: at_least(floor * signal, total - noise),
            noise: at_least(0.0, noise - self.discount(row) - self.jitter()),
        }
    }

    fn hold_out_by_refactorizing(&self, group: &[usize]) -> Result<Normals> {
        let others = self.data().select(&self.data().rows_except(group.iter().copied()));
        Ok(self.predict_rows_by(&self.with_data(others)?, group))
    }

    fn hold_out<'a>(&self, groups: &[&'a [usize]], shared: &Shared) -> HeldOut<'a> {
        let rows = groups.concat();
        let InverseBlock { entries: mut precision, residuals } =
            self.factor().inverse_block(&self.system(), &rows);
        let floors = Vec::from_iter((0..rows.len()).map(|i| LEAST_PIVOT * precision[(i, i)]));
        let mean_part = select_rows(shared.mean_part(), &rows);
        add_lower_product(precision.as_mut(), -1.0, mean_part.as_ref(), mean_part.transpose());
        let mut errors = select_rows(shared.alpha.as_ref(), &rows);

        let mut normals = Normals::zeros(rows.len(), self.targets(), self.response());
        let (mut left, mut end, floor) = (Vec::new(), 0, self.variance_floor());
        for &group in groups {
            let places = end..end + group.len();
            end = places.end;
            let block = precision.get_mut(places.clone(), places.clone());
            let errors = errors.get_mut(places.clone(), ..);
            if invert_and_apply(block, &floors[places], errors).is_err() {
                left.push(group);
            }
        }
        for (i, &row) in rows.iter().enumerate() {
            normals.variances[i] =
                self.held_out_variance(row, precision[(i, i)] + residuals[i], floor);
            for j in 0..self.targets() {
                normals.means[(i, j)] = self.transformed_data().y[(row, j)] - errors[(i, j)];
            }
        }
        HeldOut { rows, normals, left }
    }

    /// Forecasts the rows from `first` on, each block from the rows before it. `first` and `block` must
    /// be from 1 to n.
    pub fn rolling_origin(&self, first: usize, block: usize) -> Result<Normals> {
        let rows = self.data().len();
        let mut normals = Normals::zeros(rows - first, self.targets(), self.response());
        let mut is_done = vec![false; (rows - first).div_ceil(block)];
        self.forecast(first, block, &mut normals, &mut is_done)?;
        // The early rows may leave part of the mean open. A model of their own drops that part, and
        // its factor then forecasts the blocks within them.
        while let Some(index) = is_done.iter().rposition(|done| !done) {
            is_done.truncate(index);
            let origin = first + index * block;
            let past = self.with_data(self.data().select(&Vec::from_iter(0..origin)))?;
            let next = origin..rows.min(origin + block);
            past.require_valid(Points::from(&*self.data().x).rows(0..next.end))?;
            let part = self.predict_rows_by(&past, &Vec::from_iter(next.clone()));
            normals.place(next.start - first..next.end - first, &part);
            if is_done.contains(&false) {
                past.forecast(first, block, &mut normals, &mut is_done)?;
            }
        }
        Ok(normals)
    }

    /// Writes the blocks that the factor can forecast in one pass, and marks them.
    fn forecast(
        &self,
        first: usize,
        block: usize,
        normals: &mut Normals,
        is_done: &mut [bool],
    ) -> Result<()> {
        let mut visit = |Forecast { rows, past, projection }: Forecast<'_>| {
            let estimate =
                Estimate::new(&self.problem.trend, &self.factorization().split, past).ok();
            let Some(estimate) =
                estimate.filter(|it| it.rounding_of_mean < WELL_DETERMINED && it.rounding <= 1.0)
            else {
                return;
            };
            let queries = Points::from(&*self.data().x).rows(rows.clone());
            let mut part = self.normals(
                projection,
                &estimate,
                Component::Whole,
                queries,
                Covariance::Diagonal,
            );
            self.add_known_noise(&mut part, rows.clone());
            normals.place(rows.start - first..rows.end - first, &part);
            is_done[(rows.start - first) / block] = true;
        };
        self.factor().forecast(&self.system(), first, block, &mut visit)
    }
}

/// Consecutive groups, each time as many as fit in a batch, or one that is larger.
fn batches<'g, 'a>(groups: &'g [&'a [usize]]) -> impl Iterator<Item = &'g [&'a [usize]]> {
    let mut rows = 0;
    groups.chunk_by(move |earlier, next| {
        rows += earlier.len();
        let fits = rows + next.len() <= BATCH;
        rows *= usize::from(fits);
        fits
    })
}

/// Replaces a matrix by its inverse, and multiplies `columns` by that.
fn invert_and_apply(
    mut matrix: MatMut<'_, f64>,
    floors: &[f64],
    columns: MatMut<'_, f64>,
) -> Result<(), NotPositiveDefinite> {
    cholesky::factorize(matrix.rb_mut(), floors, Threads::One)?;
    triangular::solve(matrix.rb(), columns);
    cholesky::invert(matrix, Threads::One);
    Ok(())
}
