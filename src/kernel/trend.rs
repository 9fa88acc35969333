//! The slow part of a series: a random walk, a slope that fades, and rough and smooth deviations that
//! pass.
//!
//! The first two never return, but every solver needs a stationary kernel. So they forget their past over
//! a span L, which is many times the length of the series. The slope lasts τ steps. For a gap d, in steps,
//!
//! ```text
//! k = walk · ½L e^(−d/L) + slope · τL (L e^(−d/L) − τ e^(−d/τ))/(L − τ)
//!   + rough · Matérn½(d) + smooth · Matérn³⁄₂(d).
//! ```

use std::any::Any;
use std::f64::consts::{PI, TAU};

use super::markov::{MarkovForm, Part, Primitive};
use super::pairs::fill_along;
use super::shorthand::{hyperparameters, pairwise_from_tiles};
use super::{Dimension, Geometry, Hyperparameter, Kernel, Kind, Math, Points, Season, Variance};
use crate::error::{Result, require, require_index};
use crate::numerics::simd;

/// τ, the steps for which a slope lasts.
const SLOPE_MEMORY: f64 = 5.0;

/// Rows of one series that lie this many steps apart are as near as those of different series.
const NEIGHBORING_STEPS: f64 = 30.0;

#[derive(Debug, Clone)]
pub struct Trend {
    pub column: usize,
    /// In the units of the column.
    pub step: f64,
    /// L.
    span: f64,
    /// The variance that the walk gains in one step.
    walk: Hyperparameter,
    /// The variance of the change over one step that the slope makes.
    slope: Hyperparameter,
    /// The variance of each kind of deviation, and how long it lasts.
    rough: Hyperparameter,
    rough_time: Hyperparameter,
    smooth: Hyperparameter,
    smooth_time: Hyperparameter,
}

/// The variances of the four parts, and their rates of decay.
#[derive(Clone, Copy)]
struct Shape {
    of_walk: f64,
    of_slope: f64,
    of_rough: f64,
    of_smooth: f64,
    /// τ/L.
    ratio: f64,
    by_span: f64,
    by_memory: f64,
    by_rough: f64,
    by_smooth: f64,
}

impl Shape {
    /// The derivatives by the logarithm of each hyperparameter. Those by the variances are the parts.
    #[inline(always)]
    fn derivatives(self, gap: f64, math: Math) -> [f64; 6] {
        let [rough_gap, smooth_gap] = [gap.abs() * self.by_rough, gap.abs() * self.by_smooth];
        let [rough_gap, smooth_gap] = [rough_gap.min(1e3), smooth_gap.min(1e3)];
        let slow = math.exp(-gap.abs() * self.by_span);
        let fading = self.ratio * math.exp(-gap.abs() * self.by_memory);
        let rough = self.of_rough * math.exp(-rough_gap);
        let smooth = self.of_smooth * math.exp(-smooth_gap);
        [
            self.of_walk * slow,
            self.of_slope / (1.0 - self.ratio) * (slow - fading),
            rough,
            rough * rough_gap,
            smooth * (1.0 + smooth_gap),
            smooth * smooth_gap * smooth_gap,
        ]
    }

    /// The derivative by the size of the gap, negated.
    fn decline(self, gap: f64) -> f64 {
        let [slow, fading, rough, smooth] =
            [self.by_span, self.by_memory, self.by_rough, self.by_smooth]
                .map(|rate| rate * (-gap.abs() * rate).exp());
        self.of_walk * slow
            + self.of_slope / (1.0 - self.ratio) * (slow - self.ratio * fading)
            + self.of_rough * rough
            + self.of_smooth * smooth * (gap.abs() * self.by_smooth).min(1e3)
    }
}

/// The kernel, from its derivatives.
#[inline(always)]
fn total([walk, slope, rough, _, smooth, _]: [f64; 6]) -> f64 {
    walk + slope + rough + smooth
}

impl Trend {
    /// Along a column that advances by `step`. Every variance is 1 until it is replaced.
    pub fn new(column: usize, step: f64, span: f64) -> Self {
        let variance = |name| Hyperparameter::new(name, 1.0, Kind::Variance);
        let time = |name| Hyperparameter::new(name, step, Kind::Length { column: Some(column) });
        Self {
            column,
            step,
            span,
            walk: variance("walk_variance"),
            slope: variance("slope_variance"),
            rough: variance("rough_variance"),
            rough_time: time("rough_time"),
            smooth: variance("smooth_variance"),
            smooth_time: time("smooth_time"),
        }
    }

    #[cfg(feature = "serde")]
    pub fn from_settings(settings: &[f64]) -> Option<Self> {
        let &[column, step, span] = settings else { return None };
        Some(Self::new(column as usize, step, span))
    }

    pub fn of(kernel: &dyn Kernel) -> Option<&Self> {
        (kernel as &dyn Any).downcast_ref()
    }

    /// Whether it is any part of this kernel.
    pub fn is_in(kernel: &dyn Kernel) -> bool {
        super::expression::postfix(kernel).into_iter().any(|part| Self::of(part).is_some())
    }

    fn shape(&self) -> Shape {
        Shape {
            of_walk: 0.5 * self.span * self.walk.value(),
            of_slope: SLOPE_MEMORY * self.span * self.slope.value(),
            of_rough: self.rough.value(),
            of_smooth: self.smooth.value(),
            ratio: SLOPE_MEMORY / self.span,
            by_span: 1.0 / (self.span * self.step),
            by_memory: 1.0 / (SLOPE_MEMORY * self.step),
            by_rough: 1.0 / self.rough_time.value(),
            by_smooth: 3f64.sqrt() / self.smooth_time.value(),
        }
    }

    /// The density of its variance over the positive angular frequencies.
    pub fn spectrum(&self, frequency: f64) -> f64 {
        let shape = self.shape();
        let passes = |rate: f64| 1.0 / (1.0 + (frequency / rate).powi(2));
        let of_decay = |rate: f64| 2.0 / (PI * rate) * passes(rate);
        let of_slope = shape.of_slope * (1.0 + shape.ratio) * passes(shape.by_memory);
        (shape.of_walk + of_slope) * of_decay(shape.by_span)
            + shape.of_rough * of_decay(shape.by_rough)
            + shape.of_smooth * 2.0 * passes(shape.by_smooth) * of_decay(shape.by_smooth)
    }

    /// The time over which it forgets.
    pub fn memory(&self) -> f64 {
        self.span * self.step
    }
}

impl Kernel for Trend {
    pairwise_from_tiles!();
    hyperparameters!(walk, slope, rough, rough_time, smooth, smooth_time);

    fn settings(&self) -> Vec<f64> {
        vec![self.column as f64, self.step, self.span]
    }

    fn validate(&self, columns: usize) -> Result<()> {
        require_index("column", self.column, columns)?;
        let is_valid = self.step > 0.0 && self.span > SLOPE_MEMORY && self.memory().is_normal();
        require(is_valid, "the step of a trend", self.step, "positive, and far below its span")
    }

    fn markov_form(&self) -> Option<MarkovForm> {
        let Shape { of_walk, of_slope, of_rough, of_smooth, by_span, by_memory, .. } = self.shape();
        let part = |primitive, first| Part { primitive, first, column: Some(self.column) };
        let size = |variance, first| part(Primitive::Constant { variance }, Some(first));
        let matern = |derivatives, length_scale| Primitive::Matern { derivatives, length_scale };
        // Two decays in a row are an overdamped oscillator.
        let frequency = by_span.sqrt() * by_memory.sqrt();
        let (period, quality) = (TAU / frequency, frequency / (by_span + by_memory));
        let terms = vec![
            vec![size(of_walk, 0), part(matern(0, self.memory()), None)],
            vec![size(of_slope, 1), part(Primitive::Oscillator { period, quality }, None)],
            vec![size(of_rough, 2), part(matern(0, self.rough_time.value()), Some(3))],
            vec![size(of_smooth, 4), part(matern(1, self.smooth_time.value()), Some(5))],
        ];
        Some(MarkovForm { terms })
    }

    fn geometry(&self, typical: &[f64]) -> Geometry {
        let along = Dimension::Number { length: Some(NEIGHBORING_STEPS * self.step), warp: None };
        Geometry::new(typical.len(), [(self.column, along)])
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let shape = self.shape();
        fill_along(a, b, self.column, tile, |a, b| a - b);
        simd::update(
            tile,
            #[inline(always)]
            move |gap, math| total(shape.derivatives(gap, math)),
        );
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let (shape, mut gaps) = (self.shape(), vec![0.0; weights.len()]);
        fill_along(a, b, self.column, &mut gaps, |a, b| a - b);
        let own = simd::update_and_sum(
            &mut gaps,
            weights,
            #[inline(always)]
            move |&mut gap, weight, math| {
                let mut derivatives = shape.derivatives(gap, math);
                for derivative in &mut derivatives {
                    *derivative *= weight;
                }
                derivatives
            },
        );
        simd::add_scaled(sums, 1.0, &own);
        total(own)
    }

    fn has_uniform_diagonal(&self) -> bool {
        true
    }

    fn fill_diagonal(&self, _: Points<'_>, out: &mut [Variance]) {
        let signal = total(self.shape().derivatives(0.0, Math::default()));
        out.fill(Variance { signal, noise: 0.0 });
    }

    fn contract_diagonal(&self, _: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        let derivatives = self.shape().derivatives(0.0, Math::default());
        simd::add_scaled(sums, super::operands::total(weights).signal, &derivatives);
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let shape = self.shape();
        for (time, weight) in a.coordinate(self.column).iter().zip(weights) {
            let gap = time - query[self.column];
            let side = f64::from(gap > 0.0) - f64::from(gap < 0.0);
            sums[self.column] += weight * side * shape.decline(gap);
        }
    }
}

/// The column along which a part of this kernel is a trend or a season.
pub fn time_column(kernel: &dyn Kernel) -> Option<usize> {
    let column =
        |part| Trend::of(part).map(|it| it.column).or(Season::of(part).map(|it| it.column));
    super::expression::postfix(kernel).into_iter().find_map(column)
}
