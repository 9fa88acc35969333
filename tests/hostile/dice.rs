//! Random numbers, sizes and arrays, some of them hostile.

use gaussian_process::nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const SPECIAL: [f64; 11] = [
    0.0,
    -0.0,
    -1.0,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::MAX,
    f64::MIN,
    f64::MIN_POSITIVE,
    5e-324,
    1.0 - f64::EPSILON / 2.0,
];

pub struct Dice {
    random: Xoshiro256PlusPlus,
    /// The chance that a choice is extreme. It differs between cases, so that many have just one.
    pub malice: f64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        let mut dice = Self { random: Xoshiro256PlusPlus::seed_from_u64(seed), malice: 0.0 };
        dice.malice = dice.pick(&[0.02, 0.1, 0.1, 0.3, 0.6]);
        dice
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    pub fn extreme(&mut self) -> bool {
        self.chance(self.malice)
    }

    /// Rarer than an extreme choice, as an invalid one ends the case early.
    pub fn invalid(&mut self) -> bool {
        self.chance(self.malice / 8.0)
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.random.random_range(0..end.max(1))
    }

    pub fn between(&mut self, lower: f64, upper: f64) -> f64 {
        self.random.random_range(lower..upper)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A positive number: near 1, or else from 1e-300 to 1e300.
    pub fn magnitude(&mut self) -> f64 {
        let reach = if self.extreme() { self.pick(&[8.0, 20.0, 160.0, 300.0]) } else { 1.0 };
        10f64.powf(self.between(-reach, reach))
    }

    /// Mostly `usual`.
    pub fn or_special(&mut self, usual: f64) -> f64 {
        if self.invalid() { self.pick(&SPECIAL) } else { usual }
    }

    /// For where a positive number belongs.
    pub fn positive(&mut self) -> f64 {
        let usual = self.magnitude();
        self.or_special(usual)
    }

    pub fn number(&mut self) -> f64 {
        self.positive() * self.pick(&[1.0, -1.0])
    }

    /// Mostly `usual`.
    pub fn count(&mut self, usual: usize) -> usize {
        if self.invalid() { self.pick(&[0, 1, usize::MAX / 2 + 1, usize::MAX]) } else { usual }
    }

    /// Mostly from 1 to `most`.
    pub fn count_to(&mut self, most: usize) -> usize {
        let usual = 1 + self.below(most);
        self.count(usual)
    }

    /// Mostly below `end`.
    pub fn index(&mut self, end: usize) -> usize {
        self.count_to(end).wrapping_sub(1)
    }

    /// The size of an array: mostly `usual`.
    pub fn size(&mut self, usual: usize) -> usize {
        if self.chance(self.malice / 24.0) { self.pick(&[0, usual + 1]) } else { usual }
    }

    /// Mostly of this shape, with columns that may be huge, tiny, offset, constant or repetitive.
    pub fn matrix(&mut self, rows: usize, columns: usize) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.size(rows), self.size(columns));
        for j in 0..matrix.ncols() {
            let scale = self.magnitude();
            let offset = if self.extreme() { self.magnitude() } else { 0.0 };
            let pattern = if self.extreme() { self.below(5) } else { 5 };
            for i in 0..matrix.nrows() {
                let unit = match pattern {
                    0 => 0.0,
                    1 => (i % 2) as f64,
                    2 => i as f64,
                    3 => self.magnitude(),
                    4 => matrix[(i, 0)],
                    _ => self.between(-1.0, 1.0),
                };
                matrix[(i, j)] = offset + scale * unit;
            }
        }
        if !matrix.is_empty() {
            let at = self.below(matrix.len());
            matrix[at] = self.or_special(matrix[at]);
        }
        matrix
    }

    /// Mostly `count` rows of `known`, as they are or changed a little.
    pub fn rows_like(&mut self, known: &DMatrix<f64>, count: usize) -> DMatrix<f64> {
        if known.is_empty() || self.extreme() {
            return self.matrix(count, known.ncols());
        }
        let rows = Vec::from_iter((0..count).map(|_| self.below(known.nrows())));
        known.select_rows(&rows) * self.pick(&[1.0, 1.0 + 1e-12, 0.9, 1.3])
    }
}
