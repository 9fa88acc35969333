//! Centres and spreads that neither overflow nor lose digits to a large offset.

/// The mean. That of equal values is exactly that value.
pub fn mean(values: &[f64]) -> f64 {
    let first = values.first().copied().unwrap_or(0.0);
    first + values.iter().map(|value| value - first).sum::<f64>() / values.len().max(1) as f64
}

/// The root mean square distance from `centre`.
pub fn spread_about(centre: f64, values: &[f64]) -> f64 {
    let largest =
        values.iter().fold(0.0, |largest: f64, value| largest.max((value - centre).abs()));
    if !largest.is_normal() {
        return largest;
    }
    let scale = 1.0 / largest;
    let squares: f64 = values.iter().map(|value| ((value - centre) * scale).powi(2)).sum();
    largest * (squares / values.len() as f64).sqrt()
}

/// The standard deviation, with divisor n.
pub fn deviation(values: &[f64]) -> f64 {
    spread_about(mean(values), values)
}

/// Pearson's, of two lists that vary.
pub fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let [a, b] = [a, b].map(|values| {
        let (centre, spread) = (mean(values), deviation(values));
        values.iter().map(move |value| (value - centre) / spread)
    });
    mean(&Vec::from_iter(a.zip(b).map(|(a, b)| a * b)))
}

/// A difference below this share of the values may come from the arithmetic that made them.
pub const ROUNDING_ERROR: f64 = 64.0 * f64::EPSILON;

/// Whether the values differ by more than rounding error, as 0.3 and 0.1 + 0.2 do not.
pub fn varies(values: &[f64]) -> bool {
    values.iter().any(|value| (value - values[0]).abs() > ROUNDING_ERROR * values[0].abs())
}

/// Whether one value is repeated in a fifth of the places, and at least three times.
pub fn has_point_mass(values: &[f64]) -> bool {
    let sample = spread_indices(values.len(), 500);
    let mut sorted = Vec::from_iter(sample.iter().map(|&i| values[i]));
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.chunk_by(|a, b| a == b).any(|tie| tie.len() >= (sorted.len() / 5).max(3))
}

/// ln C(n, k).
pub fn log_choices(n: usize, k: usize) -> f64 {
    let log_factorial = |n: usize| libm::lgamma(n as f64 + 1.0);
    log_factorial(n) - log_factorial(k) - log_factorial(n - k)
}

/// The middle value, or the upper of two. There must be at least one.
pub fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

pub fn distinct_in_order(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.dedup();
    sorted
}

/// The distances between neighbouring values that differ by more than rounding error.
pub fn gaps(values: &[f64]) -> Vec<f64> {
    let mut sorted = distinct_in_order(values);
    sorted.dedup_by(|value, kept| !varies(&[*kept, *value]));
    sorted.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

/// Their median, if there are any.
pub fn median_gap(values: &[f64]) -> Option<f64> {
    Some(gaps(values)).filter(|gaps| varies(values) && !gaps.is_empty()).map(median)
}

/// The ends of the middle half of the distinct values. A repeated placeholder counts once.
#[derive(Debug, Clone, Copy)]
pub struct Quartiles {
    pub lower: f64,
    pub upper: f64,
}

impl Quartiles {
    /// Of at least one value.
    pub fn new(values: &[f64]) -> Self {
        let sorted = distinct_in_order(values);
        let quarter = sorted.len() / 4;
        Self { lower: sorted[quarter], upper: sorted[sorted.len() - 1 - quarter] }
    }

    pub fn width(self) -> f64 {
        self.upper - self.lower
    }
}

/// At most `count` of these rows, from all over.
pub fn spread_subset(rows: &[usize], count: usize) -> Vec<usize> {
    spread_indices(rows.len(), count).into_iter().map(|i| rows[i]).collect()
}

/// `count` of the indices below `total`, or all of them, in increasing order: one from each of
/// `count` equal stretches, at irregular offsets so that no period in the data is matched.
pub fn spread_indices(total: usize, count: usize) -> Vec<usize> {
    const GOLDEN_FRACTION: f64 = 0.618_033_988_749_895;
    let count = count.min(total);
    let start = |stretch: usize| (stretch as u64 * total as u64 / count as u64) as usize;
    let offset = |i: usize| (i as f64 * GOLDEN_FRACTION).fract() * (start(i + 1) - start(i)) as f64;
    (0..count).map(|i| start(i) + offset(i) as usize).collect()
}
