//! The warp that takes the skew out of a column.

use crate::kernel::Warp;
use crate::numerics::statistics::{deviation, distinct_in_order, mean};

/// A column with less skewness is left as it is, since a warp would barely bend it.
const LEAST_SKEWNESS: f64 = 0.7;
/// The narrowest width is this percentile of the distances from the end. A smaller one would single
/// out the few nearest rows.
const NARROWEST_PERCENTILE: usize = 10;

fn skewness(values: &[f64]) -> f64 {
    let (centre, unit) = (mean(values), deviation(values));
    values.iter().map(|value| ((value - centre) / unit).powi(3)).sum::<f64>() / values.len() as f64
}

/// The mildest one that leaves no skew, or else the strongest.
pub fn warp_of(values: &[f64]) -> Option<Warp> {
    let (skew, sorted) = (skewness(values), distinct_in_order(values));
    if !(skew.abs() > LEAST_SKEWNESS && sorted.len() > 3) {
        return None;
    }
    let (end, range) = (
        sorted[if skew > 0.0 { 0 } else { sorted.len() - 1 }],
        sorted[sorted.len() - 1] - sorted[0],
    );
    let mut distances =
        Vec::from_iter(values.iter().map(|x| (x - end).abs()).filter(|it| *it > 0.0));
    distances.sort_unstable_by(f64::total_cmp);
    let narrowest = distances[distances.len() * NARROWEST_PERCENTILE / 100];
    let mut width = range;
    loop {
        let warp = Warp { origin: end, width, stretch: 1.0 };
        let mut warped = values.to_vec();
        warp.apply(&mut warped);
        if skewness(&warped) * skew <= 0.0 || width <= narrowest {
            let stretch = deviation(values) / deviation(&warped);
            return stretch.is_normal().then_some(Warp { stretch, ..warp });
        }
        width = narrowest.max(0.7 * width);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skewed_column_loses_its_skew_and_keeps_its_deviation() {
        let even = Vec::from_iter((0..200).map(|i| f64::from(i) / 40.0));
        assert_eq!(warp_of(&even), None);
        for sign in [1.0, -1.0] {
            let raw = Vec::from_iter(even.iter().map(|x| 7.0 + sign * x.exp()));
            let mut warped = raw.clone();
            warp_of(&raw).unwrap().apply(&mut warped);
            assert!(skewness(&raw).abs() > 1.4 && skewness(&warped).abs() < 0.15);
            assert!((deviation(&warped) / deviation(&raw) - 1.0).abs() < 1e-12);
        }
    }
}
