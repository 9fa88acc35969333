//! Default bounds and likely values for each hyperparameter, from its kind and the data.

use nalgebra::DMatrix;

use crate::data::column;
use crate::error::{Error, Result};
use crate::kernel::expression::{Node, node};
use crate::kernel::{Hyperparameter, Kernel, Kind, Variance, places, tiles};
use crate::model::{Model, winsorized_targets};
use crate::numerics::{matrix, statistics};
use crate::posterior::Problem;

/// A range of positive values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LogRange {
    pub lower: f64,
    pub upper: f64,
}

impl LogRange {
    /// Kept where exponentials and reciprocals are safe.
    pub fn new(lower: f64, upper: f64) -> Self {
        let safe = |value: f64| if value.is_nan() { 1.0 } else { value.clamp(1e-307, 1e307) };
        Self { lower: safe(lower).min(safe(upper)), upper: safe(upper) }
    }

    pub fn clamp(self, value: f64) -> f64 {
        value.clamp(self.lower, self.upper)
    }

    /// The logarithm of the value that lies this share of the way, on a log scale.
    pub fn theta_at(self, share: f64) -> f64 {
        (1.0 - share) * self.lower.ln() + share * self.upper.ln()
    }
}

/// What the data suggest for one hyperparameter.
#[derive(Debug, Clone)]
pub struct DefaultRanges {
    pub bounds: LogRange,
    pub likely: LogRange,
    pub detail: AxisScale,
}

/// What more the data say about a length or a period.
#[derive(Debug, Clone)]
pub enum AxisScale {
    None,
    Length {
        /// The column of x that it lies along, if it is only one.
        column: Option<usize>,
        /// That of the narrowest column that it lies along.
        scale: ColumnScale,
    },
    Period {
        /// The columns that it may lie along.
        columns: Vec<usize>,
        /// The periods to search.
        scan: LogRange,
        /// About how far the data reach.
        extent: f64,
    },
}

/// The scale of one input column.
#[derive(Debug, Clone, Copy)]
pub struct ColumnScale {
    pub deviation: f64,
    /// The median distance between neighbouring values.
    pub gap: f64,
}

/// The size of the variance that a part of a kernel may have to explain.
#[derive(Debug, Clone, Copy)]
pub struct TargetVariance {
    /// The mean square of the targets, about the mean function.
    pub mean_square: f64,
    /// Their variance. It is the smaller where a known mean is far from the data.
    pub variance: f64,
}

impl TargetVariance {
    pub const ONE: Self = Self { mean_square: 1.0, variance: 1.0 };

    fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self { mean_square: change(self.mean_square), variance: change(self.variance) }
    }
}

/// The scales of x. They take a sort of each column, so all the models of a fit share them.
pub struct InputScales {
    rows: f64,
    sample: DMatrix<f64>,
    /// `None` for a column that is constant, or holds labels.
    pub columns: Vec<Option<ColumnScale>>,
    /// How many columns have a scale.
    pub varying: usize,
}

/// The scale of y.
#[derive(Debug, Clone, Copy)]
pub struct TargetScale {
    /// What the mean function leaves of the targets. Failing that, their variance, or else 1.
    pub size: TargetVariance,
    /// If one value of the first target holds a large share of the rows, as with labels, small counts
    /// or many zeros: the median gap between its different values.
    pub gap_between_ties: Option<f64>,
}

/// The ranges for part of a kernel, and the variance that it is then likely to have.
struct Part {
    ranges: Vec<DefaultRanges>,
    size: f64,
}

/// The variance, which is 0 if it is only rounding error.
fn variance(values: &[f64]) -> f64 {
    if statistics::varies(values) { statistics::deviation(values).powi(2) } else { 0.0 }
}

fn checked(array: &'static str, column: usize, spread: f64) -> Result<f64> {
    if spread == 0.0 || (1e-100..=1e100).contains(&spread) {
        Ok(spread)
    } else {
        Err(Error::ExtremeScale { array, column, spread })
    }
}

impl TargetScale {
    pub fn new(problem: &Problem) -> Result<Self> {
        let data = problem.transformed_data();
        let residuals = problem.trend.winsorized_residuals(data);
        let targets = residuals.ncols() as f64;
        let (mut target, mut whole) = (TargetVariance { mean_square: 0.0, variance: 0.0 }, 0.0);
        let y = winsorized_targets(data);
        for j in 0..residuals.ncols() {
            let values = matrix::column(residuals.as_ref(), j);
            target.mean_square +=
                checked("y", j, statistics::spread_about(0.0, values))?.powi(2) / targets;
            target.variance += variance(values) / targets;
            whole += variance(column(&y, j)) / targets;
        }
        if target.mean_square == 0.0 {
            target = TargetVariance::ONE.map(|one| if whole.is_normal() { whole } else { one });
        } else if target.variance == 0.0 {
            target.variance = target.mean_square;
        }
        let gap_between_ties = statistics::has_point_mass(column(&y, 0))
            .then(|| statistics::median_gap(column(&y, 0)))
            .flatten();
        Ok(Self { size: target, gap_between_ties })
    }
}

impl InputScales {
    /// For every hyperparameter, fixed ones included.
    pub fn default_ranges(&self, model: &Model, target: TargetVariance) -> Vec<DefaultRanges> {
        self.part(&*model.kernel, &Vec::from_iter(0..self.columns.len()), target).ranges
    }

    /// `labels` are the columns whose numbers measure nothing.
    pub fn new(x: &DMatrix<f64>, labels: &[usize]) -> Result<Self> {
        let scale = |j| {
            if labels.contains(&j) {
                return Ok(None);
            }
            let Some(gap) = statistics::median_gap(column(x, j)) else { return Ok(None) };
            let deviation = checked("x", j, statistics::deviation(column(x, j)))?;
            Ok(Some(ColumnScale { deviation, gap }))
        };
        let columns: Vec<_> = (0..x.ncols()).map(scale).collect::<Result<_>>()?;
        Ok(Self {
            rows: x.nrows() as f64,
            sample: x.select_rows(&statistics::spread_indices(x.nrows(), 64)),
            varying: columns.iter().flatten().count(),
            columns,
        })
    }

    /// Those of some of the rows. A column that is constant in them keeps the scale that it has here,
    /// so that a model of the sample does not ignore it.
    pub fn of_sample(&self, x: &DMatrix<f64>) -> Result<Self> {
        let unscaled = Vec::from_iter((0..x.ncols()).filter(|&j| self.columns[j].is_none()));
        let mut sample = Self { varying: self.varying, ..Self::new(x, &unscaled)? };
        sample.columns.iter_mut().zip(&self.columns).for_each(|(own, all)| *own = own.or(*all));
        Ok(sample)
    }

    /// The prior variance of a kernel over all the columns, on average.
    pub fn mean_variance(&self, kernel: &dyn Kernel) -> Variance {
        mean_variance(kernel, &self.sample)
    }

    fn part(&self, kernel: &dyn Kernel, columns: &[usize], target: TargetVariance) -> Part {
        match node(kernel) {
            Node::Leaf => self.leaf(kernel, columns, target),
            Node::Sum(terms) => {
                let parts =
                    Vec::from_iter(terms.iter().map(|term| self.part(&**term, columns, target)));
                Part { size: parts.iter().map(|part| part.size).sum(), ranges: ranges_of(parts) }
            }
            Node::Product(factors) => self.product(factors, columns, target),
            Node::Power { base, exponent } => {
                let part = self.part(base, columns, target.map(|size| size.powf(1.0 / exponent)));
                Part { size: part.size.powf(exponent), ..part }
            }
            Node::Columns { inner, columns: chosen } => {
                self.part(inner, &Vec::from_iter(chosen.iter().map(|&j| columns[j])), target)
            }
        }
    }

    /// One factor carries the units of y, and the others are of order 1 where they can choose.
    fn product(
        &self,
        factors: &[Box<dyn Kernel>],
        columns: &[usize],
        target: TargetVariance,
    ) -> Part {
        let scalable =
            (0..factors.len()).filter(|&i| factors[i].hyperparameters().into_iter().any(is_scale));
        let carrier = scalable.min_by_key(|&i| factors[i].uniform_value().is_none());
        let others = (0..factors.len()).filter(|&i| Some(i) != carrier);
        let mut parts =
            Vec::from_iter(others.map(|i| self.part(&*factors[i], columns, TargetVariance::ONE)));
        if let Some(i) = carrier {
            let rest: f64 = parts.iter().map(|part| part.size).product();
            parts.insert(i, self.part(&*factors[i], columns, target.map(|size| size / rest)));
        }
        Part { size: parts.iter().map(|part| part.size).product(), ranges: ranges_of(parts) }
    }

    fn leaf(&self, kernel: &dyn Kernel, columns: &[usize], target: TargetVariance) -> Part {
        let sample = self.sample.select_columns(columns);
        let Variance { signal, noise } = mean_variance(kernel, &sample);
        let hyperparameters = kernel.hyperparameters();
        let ranges = hyperparameters.iter().map(|p| {
            // The value at which the kernel's variance would be that of the target.
            let matching = |size: f64| {
                target.map(
                    |target| if size.is_normal() { target * (p.value() / size) } else { target },
                )
            };
            let along =
                |column: Option<usize>| column.and_then(|j| columns.get(j..=j)).unwrap_or(columns);
            match p.kind() {
                Kind::Length { column } => {
                    let place = places::place_of(kernel).zip(column);
                    let unit = place.map_or(1.0, |(place, j)| place.unit_of(j));
                    self.length(p.value(), unit, along(column), columns)
                }
                Kind::Period { column } => self.period(p.value(), along(column)),
                Kind::Variance => {
                    let TargetVariance { mean_square, variance } = matching(signal);
                    default_ranges(
                        [1e-8 * variance, 1e6 * mean_square],
                        [0.3 * variance, 3.0 * mean_square],
                    )
                }
                Kind::Noise => {
                    let TargetVariance { mean_square, variance } = matching(noise);
                    default_ranges(
                        [1e-10 * variance, 1e2 * mean_square],
                        [2e-3 * variance, 0.4 * variance],
                    )
                }
                Kind::Coordinate => undetermined(p.value()),
                Kind::Offset => {
                    let size = Some(sample.norm_squared() / sample.nrows() as f64)
                        .filter(|size| size.is_normal())
                        .unwrap_or(1.0);
                    default_ranges([1e-8 * size, 1e6 * size], [0.1 * size, 10.0 * size])
                }
                Kind::Shape | Kind::Quality | Kind::Level { .. } => {
                    default_ranges([1e-3, 1e5], [0.3, 3.0])
                }
            }
        });
        let scalable = hyperparameters.iter().any(|p| is_scale(p));
        Part {
            ranges: ranges.collect(),
            size: if scalable { target.mean_square } else { signal + noise },
        }
    }

    /// The narrowest and the widest of these columns, if any of them varies.
    fn extremes(&self, columns: &[usize]) -> Option<[ColumnScale; 2]> {
        let scales = columns.iter().filter_map(|&j| self.columns[j]);
        let order = |a: &ColumnScale, b: &ColumnScale| a.deviation.total_cmp(&b.deviation);
        Some([scales.clone().min_by(order)?, scales.max_by(order)?])
    }

    /// From the spacing of the rows in as many dimensions as the kernel `sees`, to their extent. One
    /// unit of the columns is this `unit` of the length.
    fn length(&self, value: f64, unit: f64, along: &[usize], sees: &[usize]) -> DefaultRanges {
        let Some([narrow, wide]) = self.extremes(along) else { return undetermined(value) };
        let [narrow, wide] = [narrow, wide]
            .map(|it| ColumnScale { deviation: unit * it.deviation, gap: unit * it.gap });
        let dimensions = sees.iter().filter(|&&j| self.columns[j].is_some()).count() as f64;
        let spacing = (2.0 * self.rows.powf(-1.0 / dimensions)).min(0.6);
        let range = default_ranges(
            [1e-2 * narrow.gap.min(narrow.deviation), 1e5 * wide.deviation],
            [spacing * narrow.deviation, 2.5 * dimensions.sqrt() * wide.deviation],
        );
        let column = (along.len() == 1).then(|| along[0]);
        DefaultRanges { detail: AxisScale::Length { column, scale: narrow }, ..range }
    }

    fn period(&self, value: f64, along: &[usize]) -> DefaultRanges {
        let Some([narrow, wide]) = self.extremes(along) else { return undetermined(value) };
        // Uneven times show periods well below their usual gap.
        let range = default_ranges(
            [narrow.gap / 8.0, 1e3 * wide.deviation],
            [4.0 * narrow.gap, 3.0 * wide.deviation],
        );
        let (columns, extent) = (along.to_vec(), 3.0 * wide.deviation);
        DefaultRanges { detail: AxisScale::Period { columns, scan: range.bounds, extent }, ..range }
    }
}

fn mean_variance(kernel: &dyn Kernel, x: &DMatrix<f64>) -> Variance {
    let diagonal = tiles::diagonal(kernel, x.into());
    let mean =
        |part: fn(&Variance) -> f64| diagonal.iter().map(part).sum::<f64>() / x.nrows() as f64;
    Variance { signal: mean(|v| v.signal), noise: mean(|v| v.noise) }
}

fn is_scale(hyperparameter: &Hyperparameter) -> bool {
    hyperparameter.is_free() && hyperparameter.is_variance()
}

fn default_ranges(bounds: [f64; 2], likely: [f64; 2]) -> DefaultRanges {
    DefaultRanges {
        bounds: LogRange::new(bounds[0], bounds[1]),
        likely: LogRange::new(likely[0], likely[1]),
        detail: AxisScale::None,
    }
}

/// For a length along constant columns, about which the data say nothing.
fn undetermined(value: f64) -> DefaultRanges {
    default_ranges([1e-5 * value, 1e5 * value], [value, value])
}

fn ranges_of(parts: Vec<Part>) -> Vec<DefaultRanges> {
    parts.into_iter().flat_map(|part| part.ranges).collect()
}
