//! Points that fill a domain evenly.

use std::collections::HashSet;

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use super::domain::Domain;
use super::space::{Key, Space, latin_hypercube};
use crate::error::{Result, require};
use crate::memory::MemoryLimit;

/// The exchanges that are tried for each point, and the most distances that they may cost in all.
const EXCHANGES_PER_POINT: usize = 40;
const MOST_WORK: usize = 20_000_000;
/// A replacement is the most isolated of this many points. Of all, that would lie on the boundary.
const CHOICES: usize = 16;

/// `count` points of the domain, to start from: a Latin hypercube whose points keep apart.
///
/// Each column has one point in each of `count` equal stretches. A point that breaks a known
/// constraint, or that whole numbers make equal to another, is replaced by one far from the rest.
/// Measured constraints play no part. The same seed gives the same points.
///
/// # Errors
/// If there are no bounds, if a pair is reversed or not finite, if whole numbers and known constraints
/// leave fewer than `count` points, or if the points would take over 4 GiB.
pub fn space_filling<'a>(
    domain: impl Into<Domain<'a>>,
    count: usize,
    seed: u64,
) -> Result<Vec<Vec<f64>>> {
    let domain = domain.into();
    let columns = domain.bounds.len();
    require(columns > 0, "the number of pairs of bounds", 0.0, "at least 1")?;
    let (space, mut random) = (Space::new(&domain, &[])?, Random::seed_from_u64(seed));
    MemoryLimit::default().allow("this many points", 2.0 * count as f64 * (columns + 4) as f64)?;
    let mut points = Vec::from_iter(
        spread_hypercube(&space, count, &mut random).iter().map(|shares| space.point(shares)),
    );
    if space.has_constraints() || !domain.integers.is_empty() {
        replace_unusable(&space, &mut points, &mut random)?;
    }
    Ok(points)
}

/// In the unit cube.
fn spread_hypercube(space: &Space<'_>, count: usize, random: &mut Random) -> Vec<Vec<f64>> {
    let mut points = latin_hypercube(count, space.ranges.len(), random);
    let free = Vec::from_iter((0..space.ranges.len()).filter(|&j| !space.ranges[j].is_held()));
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
    points
}

/// Replaces the points that are not allowed or are repeats, by Mitchell's best candidates (1991).
fn replace_unusable(
    space: &Space<'_>,
    points: &mut Vec<Vec<f64>>,
    random: &mut Random,
) -> Result<()> {
    let (count, mut taken) = (points.len(), HashSet::new());
    points.retain(|point| space.allows(point) && taken.insert(Key::of(point)));
    let missing = count - points.len();
    if missing == 0 {
        return Ok(());
    }
    let choices = (MOST_WORK / missing / count / space.ranges.len()).clamp(1, CHOICES);
    let spare = space.sample(choices * missing, random, |it| !taken.contains(&Key::of(it)))?;
    let requirement = "at most the number of different points that can be found in the domain";
    require(spare.len() >= missing, "the number of points", count as f64, requirement)?;
    for candidates in spare.chunks(spare.len() / missing).take(missing) {
        let gap = |own: &Vec<f64>| {
            points.iter().map(|other| space.distance(own, other)).fold(f64::INFINITY, f64::min)
        };
        let candidates = candidates.iter().map(|shares| space.point(shares));
        points.extend(candidates.max_by(|a, b| gap(a).total_cmp(&gap(b))));
    }
    Ok(())
}
