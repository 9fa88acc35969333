//! Points that fill the unit cube evenly.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::SliceRandom;

/// Each column has one point in each of `count` equal stretches.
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
