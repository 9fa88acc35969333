//! The choice of inducing points for a sparse model.
//!
//! The point with the largest residual lies at the edge of the data and explains few others. So each
//! round draws a shortlist in proportion to the residuals, and takes from it, greedily, the points
//! that lower the trace residual Σ residualᵢ/noiseᵢ most.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatRef};
use nalgebra::DMatrix;

use super::inducing::DISTINCT;
use crate::kernel::{Kernel, Points, Variance, tiles};
use crate::numerics::matrix::{add_product, add_row_dots, inner_products, scale_rows, select_rows};
use crate::numerics::threads::{Threads, pieces};
use crate::numerics::triangular::forward_rows;
use crate::solver::system::System;

const SHORTLIST: usize = 96;
const TAKEN_PER_ROUND: usize = 24;
const BAND: usize = 480;

/// Some consecutive candidate rows. Each is divided by its noise's deviation, so all count alike.
struct Candidates<'a> {
    points: Points<'a>,
    weights: Vec<f64>,
    residuals: Vec<f64>,
    floors: Vec<f64>,
    /// Under the points chosen so far.
    features: Mat<f64>,
    /// The residual covariance with the shortlist.
    cross: Mat<f64>,
}

/// At most `count` of these rows of x.
pub fn choose(system: &System<'_>, rows: &[usize], count: usize) -> DMatrix<f64> {
    let x = system.x.select_rows(rows);
    let variances = Vec::from_iter(rows.iter().map(|&row| system.diagonal[row]));
    let threads = Threads::for_flops(4.0 * rows.len() as f64 * (count as f64).powi(2));
    let mut bands = threads.map(pieces(0..rows.len(), BAND), |rows| {
        Candidates::new(Points::from(&x).rows(rows.clone()), &variances[rows], count)
    });
    let mut chosen = Vec::new();
    while chosen.len() < count {
        let (rank, shortlist) = (chosen.len(), shortlist(&bands));
        let points = x.select_rows(&shortlist);
        let unweighted =
            |bands: &[Candidates<'_>],
             columns: usize,
             part: for<'b> fn(&'b Candidates<'_>) -> &'b Mat<f64>| {
                Mat::from_fn(shortlist.len(), columns, |i, j| {
                    let (band, row) = (&bands[shortlist[i] / BAND], shortlist[i] % BAND);
                    part(band)[(row, j)] / band.weights[row]
                })
            };
        let features = unweighted(&bands, rank, |band| &band.features);
        let grams = threads.map(&mut bands, |band| {
            band.compare(system.kernel, (&points).into(), features.as_ref())
        });
        let gram =
            grams.iter().fold(Mat::zeros(shortlist.len(), shortlist.len()), |sum, part| sum + part);
        // Few points in all must be chosen with more care than many.
        let most = TAKEN_PER_ROUND.min(count.div_ceil(4)).min(count - rank);
        let round =
            Round::best_of(gram, unweighted(&bands, shortlist.len(), |band| &band.cross), most);
        if round.taken.is_empty() {
            break;
        }
        threads.map(&mut bands, |band| band.take(&round, rank));
        chosen.extend(round.taken.iter().map(|&i| shortlist[i]));
    }
    // A kernel without signal needs no points, but a model needs one.
    x.select_rows(if chosen.is_empty() { &[0] } else { &chosen[..] })
}

/// The rows at even steps through the running sum of the residuals.
fn shortlist(bands: &[Candidates<'_>]) -> Vec<usize> {
    let costs = bands.iter().flat_map(|band| band.residuals.iter().zip(&band.floors));
    let costs = costs.map(|(&residual, &floor)| if residual > floor { residual } else { 0.0 });
    let step = costs.clone().sum::<f64>() / SHORTLIST as f64;
    let (mut rows, mut carried) = (Vec::new(), 0.5 * step);
    for (row, cost) in costs.enumerate() {
        carried += cost;
        if cost > 0.0 && carried >= step {
            rows.push(row);
            carried %= step;
        }
    }
    rows
}

impl<'a> Candidates<'a> {
    fn new(points: Points<'a>, variances: &[Variance], count: usize) -> Self {
        let residuals = Vec::from_iter(variances.iter().map(|v| v.signal / v.noise));
        Self {
            points,
            weights: variances.iter().map(|v| 1.0 / v.noise.sqrt()).collect(),
            floors: residuals.iter().map(|residual| DISTINCT * residual).collect(),
            residuals,
            features: Mat::zeros(points.len(), count),
            cross: Mat::new(),
        }
    }

    /// Finds the residual covariance C with the shortlist, and returns CᵀC.
    fn compare(
        &mut self,
        kernel: &dyn Kernel,
        shortlist: Points<'_>,
        features: MatRef<'_, f64>,
    ) -> Mat<f64> {
        self.cross = tiles::matrix(kernel, self.points, shortlist);
        scale_rows(self.cross.as_mut(), &self.weights);
        add_product(
            self.cross.as_mut(),
            -1.0,
            self.features.get(.., ..features.ncols()),
            features.transpose(),
        );
        inner_products(self.cross.as_ref(), self.cross.as_ref())
    }

    fn take(&mut self, round: &Round, rank: usize) {
        let mut new = self.features.get_mut(.., rank..rank + round.taken.len());
        round
            .taken
            .iter()
            .enumerate()
            .for_each(|(j, &i)| new.rb_mut().col_mut(j).copy_from(self.cross.col(i)));
        forward_rows(round.root.as_ref(), new.rb_mut());
        add_row_dots(&mut self.residuals, -1.0, new.rb(), new.rb());
    }
}

/// Positions in the shortlist, with the factor of their residual covariance.
struct Round {
    taken: Vec<usize>,
    root: Mat<f64>,
}

impl Round {
    /// Taking point j lowers the trace residual by `gram[j, j] / covariance[j, j]`.
    fn best_of(mut gram: Mat<f64>, mut covariance: Mat<f64>, most: usize) -> Self {
        let size = gram.nrows();
        // The gram matrix holds squares, so it runs out of digits twice as fast.
        let floors = Vec::from_iter((0..size).map(|i| 1e-5 * covariance[(i, i)].abs()));
        let (mut taken, mut factor) = (Vec::new(), Mat::zeros(size, most));
        while taken.len() < most {
            let gain = |i: usize| gram[(i, i)] / covariance[(i, i)];
            let open = (0..size).filter(|&i| covariance[(i, i)] > floors[i] && gain(i) > 0.0);
            let Some(j) = open.max_by(|&a, &b| gain(a).total_cmp(&gain(b))) else { break };
            let pivot = covariance[(j, j)];
            let shares = covariance.get(.., j..j + 1) * faer::Scale(1.0 / pivot);
            let overlaps = gram.get(.., j..j + 1) - &shares * faer::Scale(0.5 * gram[(j, j)]);
            add_product(gram.as_mut(), -1.0, shares.as_ref(), overlaps.transpose());
            add_product(gram.as_mut(), -1.0, overlaps.as_ref(), shares.transpose());
            add_product(covariance.as_mut(), -pivot, shares.as_ref(), shares.transpose());
            factor.col_mut(taken.len()).copy_from(shares.col(0) * faer::Scale(pivot.sqrt()));
            taken.push(j);
        }
        Self { root: select_rows(factor.get(.., ..taken.len()), &taken), taken }
    }
}
