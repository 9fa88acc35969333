//! Minimises the Branin function in 40 evaluations, each placed where a model of the earlier ones
//! expects the greatest improvement.
//!
//! `cargo run --release --example bayesian_optimization`

use std::f64::consts::{PI, SQRT_2, TAU};

use gaussian_process::optimize::Lbfgsb;
use gaussian_process::{GaussianProcessRegressor, Result};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

type Point = [f64; 2];

const BOUNDS: [(f64, f64); 2] = [(-5.0, 10.0), (0.0, 15.0)];
const MINIMUM: f64 = 5.0 / (4.0 * PI);
const TOLERANCE: f64 = 0.01;
const SEEDS: u64 = 10;
const EVALUATIONS: usize = 40;
const RANDOM_EVALUATIONS: usize = 8;

/// The expected improvement has many peaks: look at this many points, and climb from the best few.
const CANDIDATES: usize = 500;
const CLIMBS: usize = 5;

fn branin([a, b]: Point) -> f64 {
    let valley = b - 5.1 / (4.0 * PI * PI) * a * a + 5.0 / PI * a - 6.0;
    valley * valley + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * a.cos() + 10.0
}

fn random_point(random: &mut Xoshiro256PlusPlus) -> Point {
    BOUNDS.map(|(lower, upper)| random.random_range(lower..upper))
}

/// How far the function is expected to fall below the best value so far, and how that changes with
/// the prediction.
struct Improvement {
    expected: f64,
    by_mean: f64,
    by_variance: f64,
}

impl Improvement {
    fn at(gp: &GaussianProcessRegressor, point: &[f64]) -> Result<Self> {
        let prediction = gp.predict_one(point)?;
        let deviation = prediction.latent_variance().sqrt().max(1e-12);
        let z = (gp.y().min() - prediction.mean()) / deviation;
        let density = (-0.5 * z * z).exp() / TAU.sqrt();
        let probability = 0.5 * puruspe::erfc(-z / SQRT_2);
        Ok(Self {
            expected: deviation * (z * probability + density),
            by_mean: -probability,
            by_variance: density / (2.0 * deviation),
        })
    }
}

/// −ln of the expected improvement, which has a useful slope even where the improvement is tiny.
fn loss(gp: &GaussianProcessRegressor, point: &[f64], gradient: &mut [f64]) -> Result<f64> {
    let Improvement { expected, by_mean, by_variance } = Improvement::at(gp, point)?;
    let slopes = gp.predict_gradient(point)?;
    let ascent = slopes.mean() * by_mean + slopes.latent_variance() * by_variance;
    gradient.copy_from_slice((ascent / -expected).as_slice());
    Ok(-expected.ln())
}

struct Candidate {
    point: Point,
    loss: f64,
}

fn most_promising(gp: &GaussianProcessRegressor, random: &mut Xoshiro256PlusPlus) -> Result<Point> {
    let mut candidates = Vec::new();
    for _ in 0..CANDIDATES {
        let point = random_point(random);
        let expected = Improvement::at(gp, &point)?.expected;
        candidates.push(Candidate { point, loss: -expected.max(0.0).ln() });
    }
    candidates.sort_by(|a, b| a.loss.total_cmp(&b.loss));

    let mut optimizer = Lbfgsb::new().bounds(&BOUNDS).max_evaluations(50);
    for candidate in candidates.iter_mut().take(CLIMBS).filter(|c| c.loss.is_finite()) {
        // The optimiser backs off from a point where the loss is not finite.
        let peak = optimizer.minimize(&candidate.point, |point, gradient| {
            loss(gp, point, gradient).unwrap_or(f64::INFINITY)
        })?;
        *candidate = Candidate { point: [peak.x()[0], peak.x()[1]], loss: peak.value() };
    }
    candidates.sort_by(|a, b| a.loss.total_cmp(&b.loss));
    Ok(candidates[0].point)
}

/// The lowest value found.
fn minimize_branin(seed: u64) -> Result<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let x: [Point; RANDOM_EVALUATIONS] = std::array::from_fn(|_| random_point(&mut random));
    let mut gp = GaussianProcessRegressor::fit(&x, &x.map(branin))?;
    for _ in RANDOM_EVALUATIONS..EVALUATIONS {
        let point = most_promising(&gp, &mut random)?;
        gp.add_observations(&[point], &[branin(point)])?;
        gp.refit()?;
    }
    Ok(gp.y().min())
}

fn count_successes() -> Result<u64> {
    let mut successes = 0;
    for seed in 0..SEEDS {
        let gap = minimize_branin(seed)? - MINIMUM;
        println!("seed {seed}: {gap:.6} above the minimum");
        successes += u64::from(gap <= TOLERANCE);
    }
    Ok(successes)
}

fn main() -> Result<()> {
    let successes = count_successes()?;
    println!("{successes} of {SEEDS} seeds came within {TOLERANCE} in {EVALUATIONS} evaluations");
    Ok(())
}

#[test]
fn nine_of_ten_seeds_find_the_minimum() {
    assert!(count_successes().unwrap() >= 9);
}
