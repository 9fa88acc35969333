//! Points that fill a box evenly.

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::domain::Domain;
use crate::error::{Result, require};
use crate::memory::MemoryLimit;

/// The exchanges that are tried for each point, and the most distances that they may cost in all.
const EXCHANGES_PER_POINT: usize = 40;
const MOST_WORK: usize = 20_000_000;

/// `count` points within the bounds, to start from: a Latin hypercube whose points keep apart.
///
/// Each column has one point in each of `count` equal stretches. The same seed gives the same points.
///
/// # Errors
/// If there are no bounds, if a pair is reversed or not finite, or if the points would take over 4 GiB.
pub fn space_filling(bounds: &[(f64, f64)], count: usize, seed: u64) -> Result<Vec<Vec<f64>>> {
    require(!bounds.is_empty(), "the number of pairs of bounds", 0.0, "at least 1")?;
    let (domain, mut random) = (Domain::new(bounds, &[])?, Random::seed_from_u64(seed));
    MemoryLimit::default()
        .allow("this many points", 2.0 * count as f64 * (bounds.len() + 4) as f64)?;
    let mut points = latin_hypercube(count, bounds.len(), &mut random);
    let free = Vec::from_iter((0..bounds.len()).filter(|&j| !domain.0[j].is_held()));
    // Morris and Mitchell's criterion (1995), which is large if any two points are close.
    let crowding = |points: &[Vec<f64>], own: usize| -> f64 {
        let distance = |other: usize| {
            free.iter().map(|&j| (points[own][j] - points[other][j]).powi(2)).sum::<f64>()
        };
        (0..count).filter(|&other| other != own).map(|other| distance(other).powi(-4)).sum()
    };
    let affordable = MOST_WORK / (4 * count * free.len()).max(1);
    for _ in 0..if free.len() > 1 { affordable.min(EXCHANGES_PER_POINT * count) } else { 0 } {
        let (a, b, j) = (
            random.random_range(0..count),
            random.random_range(0..count),
            free[random.random_range(0..free.len())],
        );
        let exchange =
            |points: &mut [Vec<f64>]| (points[a][j], points[b][j]) = (points[b][j], points[a][j]);
        let before = crowding(&points, a) + crowding(&points, b);
        exchange(&mut points);
        if crowding(&points, a) + crowding(&points, b) > before {
            exchange(&mut points);
        }
    }
    Ok(points.iter().map(|shares| domain.point(shares)).collect())
}

/// In the unit cube.
pub fn latin_hypercube(count: usize, columns: usize, random: &mut Random) -> Vec<Vec<f64>> {
    let (mut points, mut stretches) = (vec![Vec::new(); count], Vec::from_iter(0..count));
    for _ in 0..columns {
        stretches.shuffle(random);
        for (point, &stretch) in points.iter_mut().zip(&stretches) {
            point.push((stretch as f64 + random.random::<f64>()) / count as f64);
        }
    }
    points
}

/// The Kronecker sequence of the square roots of the primes, with a random shift. Averages over it
/// converge far faster than over random points.
pub fn low_discrepancy(count: usize, columns: usize, random: &mut Random) -> Vec<Vec<f64>> {
    let primes = (2u32..).filter(|&n| (2..=n.isqrt()).all(|divisor| n % divisor != 0));
    let axes = Vec::from_iter(
        primes.take(columns).map(|prime| (f64::from(prime).sqrt().fract(), random.random::<f64>())),
    );
    // Folding each coordinate makes any integrand periodic, which is what the sequence needs.
    let coordinate = |i: usize, (step, shift): &(f64, f64)| {
        1.0 - (2.0 * (shift + i as f64 * step).fract() - 1.0).abs()
    };
    (0..count).map(|i| axes.iter().map(|axis| coordinate(i, axis)).collect()).collect()
}
