//! Random models of one column, with awkward times and noise.

use gaussian_process::kernel::{
    Constant, Cosine, Kernel, Linear, Matern, Oscillator, Periodic, Sum, White,
};
use gaussian_process::nalgebra::DMatrix;
use gaussian_process::{GaussianProcessRegressor, JointPrediction, Mean, Solver};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

pub type Random = Xoshiro256PlusPlus;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Times {
    Regular,
    Irregular,
    Repeated,
    UnixNanoseconds,
    /// Some gaps are 10⁻⁹ length scales, and some 10⁹.
    ExtremeGaps,
}

pub struct Case {
    pub times: Times,
    /// A typical length scale.
    pub unit: f64,
    pub kernel: Box<dyn Kernel>,
    pub mean: Mean,
    pub x: Vec<f64>,
    pub y: DMatrix<f64>,
    pub known_noise: Vec<f64>,
    pub queries: Vec<f64>,
}

fn power_of_ten(random: &mut Random, from: f64, to: f64) -> f64 {
    10f64.powf(random.random_range(from..to))
}

fn process(random: &mut Random, unit: f64) -> Box<dyn Kernel> {
    let length = unit * power_of_ten(random, -1.0, 1.5);
    let quality =
        *[1e-3, 0.2, 0.5 - 1e-9, 0.5, 0.5 + 1e-9, 0.7, 5.0, 300.0].choose(random).unwrap();
    match random.random_range(0..6) {
        4 | 5 => Oscillator::new(length, quality).boxed(),
        3 => Matern::ard(3.5, [length]).on_columns(&[0]).boxed(),
        derivatives => Matern::new(f64::from(derivatives) + 0.5, length).boxed(),
    }
}

/// `reach` is the largest time.
fn term(random: &mut Random, unit: f64, reach: f64) -> Box<dyn Kernel> {
    let (period, base) = (unit * power_of_ten(random, -0.3, 0.7), process(random, unit));
    let shape = match random.random_range(0..14) {
        0 => base * process(random, unit),
        1 => base * Cosine::new(period),
        2 => Periodic::new(power_of_ten(random, 0.6, 1.5), period) * Matern::new(0.5, 9.0 * unit),
        3 => base * Linear::new(reach.powi(-2)),
        4 => (base + Constant::new(0.3)) * (Matern::new(0.5, unit) + White::new(0.01)),
        5 => Cosine::new(period) * Cosine::new(3.1 * unit) * Matern::new(1.5, 3.0 * unit),
        6 => Constant::new(0.5) * (base + Linear::new(reach.powi(-2))),
        _ => Constant::new(1.0) * base,
    };
    (Constant::new(power_of_ten(random, -1.0, 1.0)) * shape).boxed()
}

impl Case {
    pub fn new(seed: u64) -> Self {
        use Times::*;
        let random = &mut Random::seed_from_u64(seed);
        let times = [Regular, Irregular, Repeated, UnixNanoseconds, ExtremeGaps][seed as usize % 5];
        let (mut time, unit) =
            if times == UnixNanoseconds { (1.7e18, 3.6e12) } else { (-3.0, 1.0) };
        let rows = *[255, 256, 257, 300, 384, 450].choose(random).unwrap();
        let mut x = Vec::from_iter((0..rows).map(|_| {
            time += match (times, random.random_range(0..100)) {
                (Regular, _) => 0.125,
                (Repeated, 0..40) => 0.0,
                (ExtremeGaps, 0) => 1e9,
                (ExtremeGaps, 1..20) => 1e-9,
                _ => unit * power_of_ten(random, -2.0, 0.0),
            };
            time
        }));
        let mut queries = vec![x[0] - 0.3 * unit, x[0], time, time + 0.2 * unit, time + 0.5 * unit];
        for _ in 0..25 {
            let row = *x.choose(random).unwrap();
            queries.extend([row, row + unit * random.random_range(0.0..0.02), row + 0.01 * unit]);
        }
        queries.shuffle(random);
        if random.random_bool(0.4) {
            x.shuffle(random);
        }

        let count = *[1, 1, 2, 2, 3].choose(random).unwrap();
        let mut terms = Vec::from_iter((0..count).map(|_| term(random, unit, time.abs().max(3.0))));
        if times != ExtremeGaps && random.random_bool(0.15) {
            terms.push(Periodic::new(3.0, 2.3 * unit).boxed());
        }
        terms.push(White::new(power_of_ten(random, -4.0, 0.0)).boxed());
        let kernel = Sum::new(terms).boxed();
        let choices = if random.random_bool(0.5) { &[0.0][..] } else { &[0.0, 1e-3, 0.5, 1e12] };
        let known_noise = Vec::from_iter((0..rows).map(|_| *choices.choose(random).unwrap()));
        let targets = random.random_range(1..=3);
        let y =
            JointPrediction::prior(&*kernel, &x).unwrap().observation_draws(targets, seed).unwrap();
        let means = [Mean::Zero, Mean::Fixed(0.3), Mean::Constant, Mean::Linear, Mean::Quadratic];
        // A few clusters far apart do not determine a polynomial.
        let mean = *means[..if times == ExtremeGaps { 3 } else { 5 }].choose(random).unwrap();
        Self { times, unit, kernel, mean, x, y, known_noise, queries }
    }

    /// The model of the first rows.
    pub fn model(&self, solver: Solver, rows: usize) -> GaussianProcessRegressor {
        GaussianProcessRegressor::builder(self.kernel.clone())
            .mean(self.mean)
            .known_noise(&self.known_noise[..rows])
            .solver(solver)
            .condition(&self.x[..rows], &self.y.rows(0, rows).into_owned())
            .unwrap()
    }
}
