//! The default model's kernel on several columns.
//!
//! k = (v·S(r) + w·exp(−r/s)) · exp(−Σ [aⱼ ≠ bⱼ]/ℓⱼ²). S is the Matérn 5/2 or the RBF, r is the
//! distance between the warped numbers in length scales, and the sum is over the columns of labels.
//! As an expression of other kernels it would compute r twice and take a tile for each label.

use super::categorical::label_exponent;
pub use super::distance::Axis;
use super::distance::{Distance, Located, Place};
use super::geometry::{Dimension, Geometry};
use super::operands::total;
use super::pairs::sum_over_pairs;
use super::radial::capped;
use super::shorthand::pairwise_from_tiles;
use super::{Categorical, Constant, Hyperparameter, Kernel, Kind, Matern, Math, Points, Product};
use super::{Rbf, Sum, Variance, Warp};
use crate::error::{Result, require, require_index};
use crate::numerics::simd;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Smoothness {
    Matern,
    Rbf,
}

/// A column of labels.
#[derive(Debug, Clone)]
pub struct Labels {
    pub column: usize,
    pub length: Hyperparameter,
}

/// The Matérn 1/2 term, whose length multiplies all the others.
#[derive(Debug, Clone)]
pub struct Rough {
    pub variance: Hyperparameter,
    pub length: Hyperparameter,
}

#[derive(Debug, Clone)]
pub struct Smooth {
    pub smoothness: Smoothness,
    pub variance: Hyperparameter,
    pub axes: Vec<Axis>,
    /// Both its columns are among the axes.
    pub place: Option<Place>,
    pub labels: Vec<Labels>,
    pub rough: Option<Rough>,
}

impl Labels {
    /// The same correlation as a kernel of its own.
    pub fn kernel(&self) -> Box<dyn Kernel> {
        Categorical::new(self.column).with_length_scale(self.length.clone()).into()
    }
}

/// The numbers in the formula.
#[derive(Clone, Copy)]
struct Formula {
    smooth: f64,
    rough: f64,
    /// 1/s.
    rate: f64,
}

/// The two terms for one pair, and their derivatives.
struct Pair {
    smooth: f64,
    rough: f64,
    by_rough_length: f64,
    by_squared_distance: f64,
}

impl Formula {
    #[inline(always)]
    fn at<const IS_RBF: bool>(self, squared: f64, math: Math) -> Pair {
        let squared = capped(squared);
        let r = squared.sqrt();
        let s = 5f64.sqrt() * r;
        let decay = self.smooth * math.exp(if IS_RBF { -0.5 * squared } else { -s });
        let (smooth, slope) = match IS_RBF {
            true => (decay, -0.5 * decay),
            false => (decay + decay * s * (1.0 + s * (1.0 / 3.0)), -5.0 / 6.0 * (1.0 + s) * decay),
        };
        let rough = self.rough * math.exp(-self.rate * r);
        let rough_slope = if r > 0.0 { -0.5 * self.rate * rough / r } else { 0.0 };
        Pair {
            smooth,
            rough,
            by_rough_length: rough * r * self.rate,
            by_squared_distance: slope + rough_slope,
        }
    }

    fn fill<const IS_RBF: bool>(self, tile: &mut [f64]) {
        simd::update(
            tile,
            #[inline(always)]
            |squared, math| {
                let pair = self.at::<IS_RBF>(squared, math);
                pair.smooth + pair.rough
            },
        );
    }

    /// Multiplies each weight by its value, and replaces each squared distance by weight × slope.
    fn weigh<const IS_RBF: bool>(self, squared: &mut [f64], weights: &mut [f64]) -> Totals {
        // As parameters, the slices are known not to overlap, which vectorising needs.
        #[inline(always)]
        fn sweep<const IS_RBF: bool>(
            formula: Formula,
            squared: &mut [f64],
            weights: &mut [f64],
            math: Math,
        ) -> Totals {
            const LANES: usize = 64;
            let [mut smooth, mut rough, mut by_length] = [[0.0; LANES]; 3];
            for (squared, weights) in squared.chunks_mut(LANES).zip(weights.chunks_mut(LANES)) {
                for lane in 0..squared.len().min(weights.len()).min(LANES) {
                    let (pair, weight) = (formula.at::<IS_RBF>(squared[lane], math), weights[lane]);
                    smooth[lane] += weight * pair.smooth;
                    rough[lane] += weight * pair.rough;
                    by_length[lane] += weight * pair.by_rough_length;
                    squared[lane] = weight * pair.by_squared_distance;
                    weights[lane] = weight * (pair.smooth + pair.rough);
                }
            }
            Totals {
                smooth: simd::total(smooth),
                rough: simd::total(rough),
                by_rough_length: simd::total(by_length),
            }
        }
        simd::run_with_math(
            #[inline(always)]
            |math| sweep::<IS_RBF>(self, squared, weights, math),
        )
    }
}

/// Weighted sums over a tile.
struct Totals {
    smooth: f64,
    rough: f64,
    by_rough_length: f64,
}

/// A tile of weights times the kernel, and times its derivative with respect to r².
struct Weighted {
    values: Vec<f64>,
    slopes: Vec<f64>,
    totals: Totals,
}

impl Smooth {
    pub fn of(kernel: &dyn Kernel) -> Option<&Self> {
        (kernel as &dyn std::any::Any).downcast_ref()
    }

    /// Gives each hyperparameter its name and its kind.
    pub fn named(self) -> Self {
        let axis = |it: Axis| Axis { length: it.length.length_of_numbers(it.column), ..it };
        let labels = |it: Labels| Labels { length: it.length.length_of_labels(it.column), ..it };
        Self {
            smoothness: self.smoothness,
            variance: self.variance.named("variance", Kind::Variance),
            axes: self.axes.into_iter().map(axis).collect(),
            place: self.place,
            labels: self.labels.into_iter().map(labels).collect(),
            rough: self.rough.map(|Rough { variance, length }| Rough {
                variance: variance.named("rough_variance", Kind::Variance),
                length: length.named("rough_length", Kind::Shape),
            }),
        }
    }

    /// The kernel of these [`settings`](Kernel::settings), with every value 1.
    #[cfg(feature = "serde")]
    pub fn from_settings(settings: &[f64]) -> Option<Self> {
        let (&[is_rbf, is_rough, labels], rest) = settings.split_first_chunk()?;
        let (&place, rest) = rest.split_first_chunk()?;
        let (labels, axes) = rest.split_at_checked(labels as usize)?;
        let axis = |&[column, warp @ ..]: &[f64; 4]| Axis {
            column: column as usize,
            length: 1.0.into(),
            warp: Warp::from_settings(warp),
        };
        let of_labels = |&column: &f64| Labels { column: column as usize, length: 1.0.into() };
        let kernel = Self {
            smoothness: if is_rbf == 1.0 { Smoothness::Rbf } else { Smoothness::Matern },
            variance: 1.0.into(),
            axes: axes.as_chunks().0.iter().map(axis).collect(),
            place: Place::from_settings(place),
            labels: labels.iter().map(of_labels).collect(),
            rough: (is_rough == 1.0).then(|| Rough { variance: 1.0.into(), length: 1.0.into() }),
        };
        Some(kernel.named())
    }

    pub(super) fn distance(&self) -> Distance<'_> {
        Distance::new(&self.axes, self.place.as_ref())
    }

    /// The same function in public kernels, if its coordinates are the columns from `first` on.
    pub fn expanded(&self, first: usize) -> Product {
        let coordinates = self.distance().coordinates;
        let columns = Vec::from_iter(first..first + coordinates.len());
        let lengths = |by: f64| coordinates.iter().map(move |it| by * it.length);
        let term = |variance: &Hyperparameter, radial: Box<dyn Kernel>| {
            Constant::new(variance.value()) * radial.on_columns(&columns)
        };
        let smooth = match self.smoothness {
            Smoothness::Matern => Matern::ard(2.5, lengths(1.0)).boxed(),
            Smoothness::Rbf => Rbf::ard(lengths(1.0)).boxed(),
        };
        let rough = self.rough.iter().map(|Rough { variance, length }| {
            term(variance, Matern::ard(0.5, lengths(length.value())).boxed())
        });
        let terms = Sum::new([term(&self.variance, smooth)].into_iter().chain(rough));
        Product::new([terms.boxed()].into_iter().chain(self.labels.iter().map(Labels::kernel)))
    }

    fn formula(&self) -> Formula {
        let rough = self.rough.as_ref();
        Formula {
            smooth: self.variance.value(),
            rough: rough.map_or(0.0, |rough| rough.variance.value()),
            rate: rough.map_or(1.0, |rough| 1.0 / rough.length.value()),
        }
    }

    /// Multiplies each pair by the correlation of its labels.
    fn apply_labels(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        for labels in &self.labels {
            let (own, shared) =
                (a.coordinate(labels.column), (-label_exponent(&labels.length)).exp());
            simd::run(
                #[inline(always)]
                || {
                    let columns = tile.chunks_exact_mut(a.len().max(1));
                    for (entries, other) in columns.zip(b.coordinate(labels.column)) {
                        for (entry, own) in entries.iter_mut().zip(own) {
                            *entry *= if own == other { 1.0 } else { shared };
                        }
                    }
                },
            );
        }
    }

    fn weigh(
        &self,
        [a, b]: [Points<'_>; 2],
        distance: &Distance<'_>,
        located: &Located,
        weights: &[f64],
    ) -> Weighted {
        let (mut values, mut slopes) = (weights.to_vec(), vec![0.0; weights.len()]);
        self.apply_labels(a, b, &mut values);
        distance.fill(located, &mut slopes);
        let totals = match self.smoothness {
            Smoothness::Matern => self.formula().weigh::<false>(&mut slopes, &mut values),
            Smoothness::Rbf => self.formula().weigh::<true>(&mut slopes, &mut values),
        };
        Weighted { values, slopes, totals }
    }

    /// `None` if the points lack one of its columns.
    fn locate(&self, distance: &Distance<'_>, sides: [Points<'_>; 2]) -> Option<Located> {
        let sees =
            |points: &Points<'_>| self.labels.iter().all(|it| it.column < points.dimensions());
        distance.locate(sides).filter(|_| sides.iter().all(sees))
    }

    /// The hyperparameters of its distance.
    fn of_distance(&self) -> impl Iterator<Item = &Hyperparameter> {
        self.axes.iter().map(|axis| &axis.length).chain(self.place.iter().flat_map(Place::ratio))
    }

    fn columns(&self) -> impl Iterator<Item = usize> {
        self.axes.iter().map(|axis| axis.column).chain(self.labels.iter().map(|it| it.column))
    }
}

impl Kernel for Smooth {
    pairwise_from_tiles!();

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        let mut all = vec![&self.variance];
        all.extend(self.of_distance());
        all.extend(self.labels.iter().map(|labels| &labels.length));
        all.extend(self.rough.iter().flat_map(|rough| [&rough.variance, &rough.length]));
        all
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        let mut all = vec![&mut self.variance];
        all.extend(self.axes.iter_mut().map(|axis| &mut axis.length));
        all.extend(self.place.iter_mut().flat_map(Place::ratio_mut));
        all.extend(self.labels.iter_mut().map(|labels| &mut labels.length));
        all.extend(
            self.rough.iter_mut().flat_map(|rough| [&mut rough.variance, &mut rough.length]),
        );
        all
    }

    /// Whether it is the RBF, whether it is rough, the number of columns of labels, the place,
    /// the columns of labels, and then each axis's column and warp.
    fn settings(&self) -> Vec<f64> {
        let is_rbf = self.smoothness == Smoothness::Rbf;
        let head = [f64::from(is_rbf), f64::from(self.rough.is_some()), self.labels.len() as f64];
        let of_axis = |axis: &Axis| {
            let [origin, width, stretch] = Warp::settings(axis.warp);
            [axis.column as f64, origin, width, stretch]
        };
        let labels = self.labels.iter().map(|labels| labels.column as f64);
        let head = head.into_iter().chain(Place::settings(self.place.as_ref()));
        head.chain(labels).chain(self.axes.iter().flat_map(of_axis)).collect()
    }

    fn validate(&self, columns: usize) -> Result<()> {
        let count = self.columns().count();
        require(
            count <= columns,
            "the number of columns of Smooth",
            count as f64,
            "at most that of x",
        )?;
        self.place.iter().try_for_each(|place| place.validate(columns))?;
        self.columns().try_for_each(|column| require_index("column", column, columns))
    }

    fn geometry(&self, typical: &[f64]) -> Geometry {
        let distance = self.distance();
        let labels = self.labels.iter().map(|it| (it.column, Dimension::levels(it.length.value())));
        Geometry::new(typical.len(), distance.dimensions().chain(labels)).with_chart(distance.chart)
    }

    fn has_uniform_diagonal(&self) -> bool {
        true
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let distance = self.distance();
        let Some(located) = self.locate(&distance, [a, b]) else { return tile.fill(f64::NAN) };
        distance.fill(&located, tile);
        match self.smoothness {
            Smoothness::Matern => self.formula().fill::<false>(tile),
            Smoothness::Rbf => self.formula().fill::<true>(tile),
        }
        self.apply_labels(a, b, tile);
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        let distance = self.distance();
        let Some(located) = self.locate(&distance, [a, b]) else { return f64::NAN };
        let Weighted { values, slopes, totals } = self.weigh([a, b], &distance, &located, weights);
        sums[0] += totals.smooth;
        let (of_distance, rest) = sums[1..].split_at_mut(self.of_distance().count());
        let (of_labels, of_rough) = rest.split_at_mut(self.labels.len());
        distance.contract(&located, &slopes, of_distance);
        for (sum, labels) in of_labels.iter_mut().zip(&self.labels) {
            let [a, b] = [a, b].map(|points| points.coordinate(labels.column));
            let of_different = simd::run(
                #[inline(always)]
                || sum_over_pairs(a, b, &values, |value, gap| if gap == 0.0 { 0.0 } else { value }),
            );
            *sum += 2.0 * label_exponent(&labels.length) * of_different;
        }
        simd::add_scaled(of_rough, 1.0, &[totals.rough, totals.by_rough_length]);
        totals.smooth + totals.rough
    }

    fn fill_diagonal(&self, _: Points<'_>, out: &mut [Variance]) {
        let Formula { smooth, rough, .. } = self.formula();
        out.fill(Variance { signal: smooth + rough, noise: 0.0 });
    }

    fn contract_diagonal(&self, _: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        let (Formula { smooth, rough, .. }, weight) = (self.formula(), total(weights).signal);
        sums[0] += weight * smooth;
        let of_rough = 1 + self.of_distance().count() + self.labels.len();
        simd::add_scaled(&mut sums[of_rough..], weight, &[rough]);
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        let (distance, sides) = (self.distance(), [a, Points::single(query)]);
        let Some(located) = self.locate(&distance, sides) else { return sums.fill(f64::NAN) };
        let slopes = self.weigh(sides, &distance, &located, weights).slopes;
        distance.contract_query(&located, query, &slopes, sums);
    }
}
