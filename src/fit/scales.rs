//! Default bounds and likely values for each hyperparameter, from its kind and the data.

use nalgebra::DMatrix;

use crate::data::column;
use crate::error::{Error, Result};
use crate::kernel::expression::{Node, node};
use crate::kernel::{Hyperparameter, Kernel, Kind, Variance, tiles};
use crate::model::{Model, winsorized_targets};
use crate::numerics::{matrix, statistics};
use crate::posterior::Problem;

/// A range of positive values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub lower: f64,
    pub upper: f64,
}

impl Span {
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
pub struct Suggestion {
    pub bounds: Span,
    pub likely: Span,
    pub detail: Detail,
}

/// What more the data say about a length or a period.
#[derive(Debug, Clone)]
pub enum Detail {
    None,
    /// The narrowest column that it lies along.
    Length(Layout),
    Period {
        /// The columns that it may lie along.
        columns: Vec<usize>,
        /// The periods to search.
        scan: Span,
        /// About how far the data reach.
        extent: f64,
    },
}

/// How one input column is laid out.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    pub deviation: f64,
    /// The median distance between neighbouring values.
    pub gap: f64,
}

/// The size of the variance that a part of a kernel may have to explain.
#[derive(Debug, Clone, Copy)]
pub struct Share {
    /// The mean square of the targets, about the mean function.
    pub magnitude: f64,
    /// Their variance. It is the smaller where a known mean is far from the data.
    pub variation: f64,
}

impl Share {
    const ONE: Self = Self { magnitude: 1.0, variation: 1.0 };

    fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self { magnitude: change(self.magnitude), variation: change(self.variation) }
    }
}

/// The scales of a data set.
pub struct Scales {
    rows: f64,
    sample: DMatrix<f64>,
    /// `None` for a column that is constant, or holds labels.
    pub columns: Vec<Option<Layout>>,
    /// If one value of the first target holds a large share of the rows, as with labels, small counts
    /// or many zeros: the median gap between its different values.
    pub gap_between_ties: Option<f64>,
    /// How many columns are not constant.
    pub varying: usize,
    /// What the mean function leaves of the targets. Failing that, their variance, or else 1.
    pub share: Share,
}

/// The suggestions for part of a kernel, and the variance that it is then likely to have.
struct Part {
    suggestions: Vec<Suggestion>,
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

impl Scales {
    pub fn new(problem: &Problem, model: &Model) -> Result<Self> {
        let (trend, data) = (&problem.trend, problem.seen());
        let (x, residuals) = (&*data.x, trend.winsorized_residuals(data));
        let labels = model.label_columns(x.ncols());
        let layout = |j| {
            if labels.contains(&j) {
                return Ok(None);
            }
            let Some(gap) = statistics::median_gap(column(x, j)) else { return Ok(None) };
            Ok(Some(Layout {
                deviation: checked("x", j, statistics::deviation(column(x, j)))?,
                gap,
            }))
        };
        let targets = residuals.ncols() as f64;
        let (mut share, mut whole) = (Share { magnitude: 0.0, variation: 0.0 }, 0.0);
        let y = winsorized_targets(data);
        for j in 0..residuals.ncols() {
            let values = matrix::column(residuals.as_ref(), j);
            share.magnitude +=
                checked("y", j, statistics::spread_about(0.0, values))?.powi(2) / targets;
            share.variation += variance(values) / targets;
            whole += variance(column(&y, j)) / targets;
        }
        if share.magnitude == 0.0 {
            share = Share::ONE.map(|one| if whole.is_normal() { whole } else { one });
        } else if share.variation == 0.0 {
            share.variation = share.magnitude;
        }
        let columns: Vec<_> = (0..x.ncols()).map(layout).collect::<Result<_>>()?;
        Ok(Self {
            rows: x.nrows() as f64,
            sample: x.select_rows(&statistics::spread_indices(x.nrows(), 64)),
            gap_between_ties: statistics::has_point_mass(column(&y, 0))
                .then(|| statistics::median_gap(column(&y, 0)))
                .flatten(),
            varying: columns.iter().flatten().count(),
            columns,
            share,
        })
    }

    /// A suggestion for every hyperparameter, fixed ones included.
    pub fn suggest(&self, model: &Model) -> Vec<Suggestion> {
        let mut all = self
            .part(&*model.kernel, &Vec::from_iter(0..self.columns.len()), self.share)
            .suggestions;
        // The observation's hyperparameters bring their own bounds, and start where they are.
        all.extend(model.hyperparameters()[all.len()..].iter().map(|p| undetermined(p.value())));
        all
    }

    /// The prior variance of a kernel over all the columns, on average.
    pub fn mean_variance(&self, kernel: &dyn Kernel) -> Variance {
        mean_variance(kernel, &self.sample)
    }

    fn part(&self, kernel: &dyn Kernel, columns: &[usize], share: Share) -> Part {
        match node(kernel) {
            Node::Leaf => self.leaf(kernel, columns, share),
            Node::Sum(terms) => {
                let parts =
                    Vec::from_iter(terms.iter().map(|term| self.part(&**term, columns, share)));
                Part {
                    size: parts.iter().map(|part| part.size).sum(),
                    suggestions: suggestions_of(parts),
                }
            }
            Node::Product(factors) => self.product(factors, columns, share),
            Node::Power { base, exponent } => {
                let part = self.part(base, columns, share.map(|size| size.powf(1.0 / exponent)));
                Part { size: part.size.powf(exponent), ..part }
            }
            Node::Columns { inner, columns: chosen } => {
                self.part(inner, &Vec::from_iter(chosen.iter().map(|&j| columns[j])), share)
            }
        }
    }

    /// One factor carries the units of y, and the others are of order 1 where they can choose.
    fn product(&self, factors: &[Box<dyn Kernel>], columns: &[usize], share: Share) -> Part {
        let scalable =
            (0..factors.len()).filter(|&i| factors[i].hyperparameters().into_iter().any(is_scale));
        let carrier = scalable.min_by_key(|&i| factors[i].uniform_value().is_none());
        let others = (0..factors.len()).filter(|&i| Some(i) != carrier);
        let mut parts =
            Vec::from_iter(others.map(|i| self.part(&*factors[i], columns, Share::ONE)));
        if let Some(i) = carrier {
            let rest: f64 = parts.iter().map(|part| part.size).product();
            parts.insert(i, self.part(&*factors[i], columns, share.map(|size| size / rest)));
        }
        Part {
            size: parts.iter().map(|part| part.size).product(),
            suggestions: suggestions_of(parts),
        }
    }

    fn leaf(&self, kernel: &dyn Kernel, columns: &[usize], share: Share) -> Part {
        let sample = self.sample.select_columns(columns);
        let Variance { signal, noise } = mean_variance(kernel, &sample);
        let hyperparameters = kernel.hyperparameters();
        let suggestions = hyperparameters.iter().map(|p| {
            // The value at which the kernel's variance would be the share.
            let matching = |size: f64| {
                share.map(|share| if size.is_normal() { share * (p.value() / size) } else { share })
            };
            let along =
                |column: Option<usize>| column.and_then(|j| columns.get(j..=j)).unwrap_or(columns);
            match p.kind() {
                Kind::Length { column } => self.length(p.value(), along(column), columns),
                Kind::Period { column } => self.period(p.value(), along(column)),
                Kind::Variance => {
                    let Share { magnitude, variation } = matching(signal);
                    suggestion(
                        [1e-8 * variation, 1e6 * magnitude],
                        [0.3 * variation, 3.0 * magnitude],
                    )
                }
                Kind::Noise => {
                    let Share { magnitude, variation } = matching(noise);
                    suggestion(
                        [1e-10 * variation, 1e2 * magnitude],
                        [2e-3 * variation, 0.4 * variation],
                    )
                }
                Kind::Coordinate => undetermined(p.value()),
                Kind::Offset => {
                    let size = Some(sample.norm_squared() / sample.nrows() as f64)
                        .filter(|size| size.is_normal())
                        .unwrap_or(1.0);
                    suggestion([1e-8 * size, 1e6 * size], [0.1 * size, 10.0 * size])
                }
                Kind::Shape | Kind::Level { .. } => suggestion([1e-3, 1e5], [0.3, 3.0]),
            }
        });
        let scalable = hyperparameters.iter().any(|p| is_scale(p));
        Part {
            suggestions: suggestions.collect(),
            size: if scalable { share.magnitude } else { signal + noise },
        }
    }

    /// The narrowest and the widest of these columns, if any of them varies.
    fn extremes(&self, columns: &[usize]) -> Option<[Layout; 2]> {
        let layouts = columns.iter().filter_map(|&j| self.columns[j]);
        let order = |a: &Layout, b: &Layout| a.deviation.total_cmp(&b.deviation);
        Some([layouts.clone().min_by(order)?, layouts.max_by(order)?])
    }

    /// From the spacing of the rows in as many dimensions as the kernel `sees`, to their extent.
    fn length(&self, value: f64, along: &[usize], sees: &[usize]) -> Suggestion {
        let Some([narrow, wide]) = self.extremes(along) else { return undetermined(value) };
        let dimensions = sees.iter().filter(|&&j| self.columns[j].is_some()).count() as f64;
        let spacing = (2.0 * self.rows.powf(-1.0 / dimensions)).min(0.6);
        let range = suggestion(
            [1e-2 * narrow.gap.min(narrow.deviation), 1e5 * wide.deviation],
            [spacing * narrow.deviation, 2.5 * dimensions.sqrt() * wide.deviation],
        );
        Suggestion { detail: Detail::Length(narrow), ..range }
    }

    fn period(&self, value: f64, along: &[usize]) -> Suggestion {
        let Some([narrow, wide]) = self.extremes(along) else { return undetermined(value) };
        // Uneven times show periods well below their usual gap.
        let range = suggestion(
            [narrow.gap / 8.0, 1e3 * wide.deviation],
            [4.0 * narrow.gap, 3.0 * wide.deviation],
        );
        let (columns, extent) = (along.to_vec(), 3.0 * wide.deviation);
        Suggestion { detail: Detail::Period { columns, scan: range.bounds, extent }, ..range }
    }
}

fn mean_variance(kernel: &dyn Kernel, x: &DMatrix<f64>) -> Variance {
    let diagonal = tiles::diagonal(kernel, x.into());
    let mean =
        |part: fn(&Variance) -> f64| diagonal.iter().map(part).sum::<f64>() / x.nrows() as f64;
    Variance { signal: mean(|v| v.signal), noise: mean(|v| v.noise) }
}

fn is_scale(hyperparameter: &Hyperparameter) -> bool {
    hyperparameter.is_free() && matches!(hyperparameter.kind(), Kind::Variance | Kind::Noise)
}

fn suggestion(bounds: [f64; 2], likely: [f64; 2]) -> Suggestion {
    Suggestion {
        bounds: Span::new(bounds[0], bounds[1]),
        likely: Span::new(likely[0], likely[1]),
        detail: Detail::None,
    }
}

/// For a length along constant columns, about which the data say nothing.
fn undetermined(value: f64) -> Suggestion {
    suggestion([1e-5 * value, 1e5 * value], [value, value])
}

fn suggestions_of(parts: Vec<Part>) -> Vec<Suggestion> {
    parts.into_iter().flat_map(|part| part.suggestions).collect()
}
