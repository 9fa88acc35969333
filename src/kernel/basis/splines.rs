//! Smooth ramps between the quantiles of each column: quadratic I-splines.
//!
//! A ramp rises from 0 to 1, and its slope is a triangle on three consecutive knots. The triangles
//! overlap, so a sum of ramps can be straight. Independent coefficients make that sum a random walk
//! in the rank of x.

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use nalgebra::DMatrix;

use super::Family;
use crate::data;
use crate::kernel::Points;
use crate::numerics::matrix::column_mut;
use crate::numerics::{simd, statistics};

/// Closer values count as one, so that the reciprocal of a gap is finite.
const LEAST_GAP: f64 = 1e-150;

#[derive(Debug, Clone, Copy)]
struct Ramp {
    start: f64,
    steepest: f64,
    end: f64,
}

impl Ramp {
    /// One for every three consecutive knots.
    fn all(knots: &[f64]) -> impl Iterator<Item = Self> {
        knots.windows(3).map(|knots| Self { start: knots[0], steepest: knots[1], end: knots[2] })
    }

    /// The slope at x as a share of the steepest, on the rising and on the falling side of the triangle.
    #[inline(always)]
    fn sides(self, x: f64) -> [f64; 2] {
        let rising = (x - self.start) * (1.0 / (self.steepest - self.start));
        let falling = (self.end - x) * (1.0 / (self.end - self.steepest));
        [rising.clamp(0.0, 1.0), falling.clamp(0.0, 1.0)]
    }

    #[inline(always)]
    fn at(self, x: f64) -> f64 {
        let [rising, falling] = self.sides(x);
        let share = (self.steepest - self.start) / (self.end - self.start);
        share * rising * rising + (1.0 - share) * (1.0 - falling * falling)
    }

    fn slope_at(self, x: f64) -> f64 {
        let [rising, falling] = self.sides(x);
        2.0 * rising.min(falling) / (self.end - self.start)
    }

    /// The mean of this power of the ramp over values in increasing order.
    fn moment(self, power: i32, sorted: &[f64]) -> f64 {
        let [first, last] =
            [self.start, self.end].map(|knot| sorted.partition_point(|&x| x < knot));
        let within: f64 = sorted[first..last].iter().map(|&x| self.at(x).powi(power)).sum();
        (within + (sorted.len() - last) as f64) / sorted.len() as f64
    }
}

/// The functions (ramp − mean) · scale of one column.
#[derive(Debug)]
struct Spline {
    column: usize,
    scale: f64,
    /// In increasing order, and two more than the ramps.
    knots: Vec<f64>,
    means: Vec<f64>,
}

impl Spline {
    /// With a total variance of 1 over the rows.
    fn new(x: &DMatrix<f64>, column: usize, pieces: usize) -> Option<Self> {
        let mut sorted = data::column(x, column).to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let knots = knots(&sorted, pieces)?;
        let means = Vec::from_iter(Ramp::all(&knots).map(|ramp| ramp.moment(1, &sorted)));
        let ramps = Ramp::all(&knots).zip(&means);
        let variance: f64 = ramps.map(|(ramp, mean)| ramp.moment(2, &sorted) - mean * mean).sum();
        Some(Self { column, scale: 1.0 / variance.sqrt(), knots, means })
    }
}

/// The ends of the data, and between them the middle of each piece. `None` for up to two values,
/// where a slope does all that a ramp could.
fn knots(sorted: &[f64], pieces: usize) -> Option<Vec<f64>> {
    let mut distinct = sorted.to_vec();
    distinct.dedup_by(|x, kept| !statistics::varies(&[*kept, *x]) || *x - *kept < LEAST_GAP);
    if distinct.len() <= 2 || pieces == 0 {
        return None;
    }
    let pieces = pieces.min(sorted.len() - 1);
    let place = |rank: usize| distinct.partition_point(|&x| x <= sorted[rank]) - 1;
    // Twice the place of each quantile among the distinct values. Rounding both ways keeps the knots
    // the same if the column changes its sign.
    let ranks = (0..=pieces).map(|i| i * (sorted.len() - 1));
    let mut ends = Vec::from_iter(ranks.map(|it| place(it / pieces) + place(it.div_ceil(pieces))));
    ends.dedup();
    // The middle by rank, so that a far value stretches only the last ramp.
    let mut middles = Vec::from_iter(ends.windows(2).map(|ends| {
        let fourfold = ends[0] + ends[1];
        distinct[fourfold / 4].midpoint(distinct[fourfold.div_ceil(4)])
    }));
    middles.dedup();
    Some([distinct[0]].into_iter().chain(middles).chain(distinct.last().copied()).collect())
}

#[derive(Debug)]
pub struct Splines(Vec<Spline>);

impl Splines {
    pub const NAME: &str = "Splines";

    pub fn new(x: &DMatrix<f64>, columns: &[usize], pieces: usize) -> Self {
        let mut splines = Vec::from_iter(columns.iter().filter_map(|&j| Spline::new(x, j, pieces)));
        let count = splines.len() as f64;
        splines.iter_mut().for_each(|spline| spline.scale /= count.sqrt());
        Self(splines)
    }

    #[cfg(feature = "serde")]
    pub fn from_settings(mut settings: &[f64]) -> Option<Self> {
        use super::whole_number;
        let mut splines = Vec::new();
        while let Some((&[column, ramps, scale], rest)) = settings.split_first_chunk() {
            settings = rest;
            let means = settings.split_off(..whole_number(ramps)?)?.to_vec();
            let knots = settings.split_off(..means.len() + 2)?.to_vec();
            let is_gap = |pair: &[f64]| pair[1] > pair[0] && (pair[1] - pair[0]).is_normal();
            knots.windows(2).all(is_gap).then_some(())?;
            splines.push(Spline { column: whole_number(column)?, scale, knots, means });
        }
        Some(Self(splines))
    }

    /// Each function's spline, ramp and mean.
    fn functions(&self) -> impl Iterator<Item = (&Spline, Ramp, f64)> {
        self.0.iter().flat_map(|spline| {
            Ramp::all(&spline.knots)
                .zip(&spline.means)
                .map(move |(ramp, &mean)| (spline, ramp, mean))
        })
    }
}

impl Family for Splines {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn len(&self) -> usize {
        self.0.iter().map(|spline| spline.means.len()).sum()
    }

    fn columns(&self) -> Vec<usize> {
        self.0.iter().map(|spline| spline.column).collect()
    }

    fn fill(&self, points: Points<'_>, mut out: MatMut<'_, f64>) {
        simd::run(
            #[inline(always)]
            || {
                for (j, (&Spline { column, scale, .. }, ramp, mean)) in self.functions().enumerate()
                {
                    let values = column_mut(out.rb_mut(), j);
                    for (value, &x) in values.iter_mut().zip(points.coordinate(column)) {
                        *value = (ramp.at(x) - mean) * scale;
                    }
                }
            },
        );
    }

    fn fill_gradients(&self, point: &[f64], mut out: MatMut<'_, f64>) {
        for (j, (&Spline { column, scale, .. }, ramp, _)) in self.functions().enumerate() {
            out[(column, j)] = scale * ramp.slope_at(point[column]);
        }
    }

    fn settings(&self) -> Vec<f64> {
        let of_spline = |Spline { column, scale, knots, means }: &Spline| {
            [&[*column as f64, means.len() as f64, *scale][..], means, knots].concat()
        };
        self.0.iter().flat_map(of_spline).collect()
    }
}
