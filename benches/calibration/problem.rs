//! Random regression problems whose E[y | x] is known. Each follows from its seed alone.

use std::f64::consts::TAU;
use std::fmt::{self, Display};

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal, StudentT};

type Random = Xoshiro256PlusPlus;

const TEST_ROWS: usize = 400;
/// The common levels of a categorical column. The next number is the rare level.
const LEVELS: usize = 4;
const ROWS_PER_GROUP: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Function {
    Waves,
    Additive,
    Linear,
    Kink,
    Growth,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Noise {
    Normal,
    Skewed,
    HeavyTailed,
    Varying,
    /// The rows come in tight groups that share most of their error. Test rows are in new groups.
    Grouped,
}

impl Noise {
    pub const ALL: [Self; 5] =
        [Self::Normal, Self::Skewed, Self::HeavyTailed, Self::Varying, Self::Grouped];
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Feature {
    None,
    Bump,
    Step,
    RareLevel,
}

/// These spoil only the training rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Accidents {
    None,
    One,
    Several,
    Codes,
}

#[derive(Debug, Clone, Copy)]
pub struct Kind {
    pub rows: usize,
    /// Those with numbers. A categorical one follows them.
    pub columns: usize,
    pub has_levels: bool,
    pub function: Function,
    pub noise: Noise,
    /// Of the noise, where that of the function is 1.
    pub deviation: f64,
    pub feature: Feature,
    pub accidents: Accidents,
}

#[derive(Default)]
pub struct Rows {
    pub x: Vec<Vec<f64>>,
    pub y: Vec<f64>,
    /// E[y | x].
    pub expected: Vec<f64>,
}

pub struct Problem {
    pub kind: Kind,
    pub train: Rows,
    pub test: Rows,
}

impl Problem {
    pub fn new(seed: u64) -> Self {
        let random = &mut Random::seed_from_u64(seed);
        let kind = Kind::new(random);
        let truth = Truth::new(kind, random);
        let mut train = truth.rows(kind.rows, ROWS_PER_GROUP, random);
        kind.accidents.spoil(&mut train.y, random);
        Self { kind, train, test: truth.rows(TEST_ROWS, 1, random) }
    }
}

fn pick<T: Copy>(options: &[T], random: &mut Random) -> T {
    *options.choose(random).expect("there are options")
}

fn log_uniform(least: f64, most: f64, random: &mut Random) -> f64 {
    least * (most / least).powf(random.random())
}

fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

fn signed(least: f64, most: f64, random: &mut Random) -> f64 {
    pick(&[-1.0, 1.0], random) * log_uniform(least, most, random)
}

impl Kind {
    fn new(random: &mut Random) -> Self {
        use {Accidents as A, Feature as E, Function as F};
        let (least, most) = if random.random_bool(0.03) { (400.0, 1500.0) } else { (30.0, 400.0) };
        let feature = pick(&[E::None, E::None, E::Bump, E::Step, E::RareLevel], random);
        Self {
            rows: log_uniform(least, most, random) as usize,
            columns: pick(&[1, 1, 2, 2, 3, 5], random),
            has_levels: random.random_bool(0.15) || feature == E::RareLevel,
            function: pick(&[F::Waves, F::Additive, F::Linear, F::Kink, F::Growth], random),
            noise: pick(&Noise::ALL, random),
            deviation: log_uniform(0.03, 1.0, random),
            feature,
            accidents: pick(&[A::None, A::None, A::None, A::One, A::Several, A::Codes], random),
        }
    }

    pub fn categorical(self) -> Vec<usize> {
        self.has_levels.then_some(self.columns).into_iter().collect()
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, columns, has_levels, function, noise, deviation, feature, accidents } =
            self;
        let levels = if *has_levels { " with levels" } else { "" };
        write!(f, "{rows} × {columns}{levels}, {function:?}, {noise:?} {deviation:.2}, ")?;
        write!(f, "feature {feature:?}, accidents {accidents:?}")
    }
}

impl Accidents {
    fn spoil(self, y: &mut [f64], random: &mut Random) {
        let count = match self {
            Self::None => 0,
            Self::One => 1,
            Self::Several | Self::Codes => 2 + random.random_range(0..=y.len() / 25),
        };
        for row in rand::seq::index::sample(random, y.len(), count) {
            y[row] = if self == Self::Codes { -9999.0 } else { y[row] + signed(5.0, 50.0, random) };
        }
    }
}

/// A sine along one direction.
struct Wave {
    frequencies: Vec<f64>,
    phase: f64,
}

impl Wave {
    fn along(&self, x: &[f64]) -> f64 {
        self.frequencies.iter().zip(x).map(|(frequency, x)| frequency * (x - 0.5)).sum()
    }

    fn at(&self, x: &[f64]) -> f64 {
        (self.along(x) + self.phase).sin()
    }
}

struct Truth {
    kind: Kind,
    waves: Vec<Wave>,
    /// What gives the function a deviation of 1.
    scale: f64,
    offsets: [f64; LEVELS],
    /// The feature's place and height, and the share of the rows that it holds.
    centre: Vec<f64>,
    height: f64,
    share: f64,
    /// From 0 to 1. It picks among the forms of the kind of noise.
    variant: f64,
}

impl Truth {
    fn new(kind: Kind, random: &mut Random) -> Self {
        let frequency = log_uniform(3.0, 12.0, random) / kind.columns as f64;
        let wave = |k: usize| Wave {
            frequencies: Vec::from_iter((0..kind.columns).map(|j| match kind.function {
                Function::Additive if j != k % kind.columns => 0.0,
                Function::Additive => 5.0 * normal(random),
                _ => frequency * normal(random),
            })),
            phase: TAU * random.random::<f64>(),
        };
        let mut truth = Self {
            kind,
            waves: (0..6).map(wave).collect(),
            scale: 1.0,
            offsets: [(); LEVELS].map(|()| 0.7 * normal(random)),
            centre: (0..kind.columns).map(|_| random.random_range(0.15..0.85)).collect(),
            height: signed(2.0, 20.0, random),
            share: log_uniform(3.0, 8.0, random) / kind.rows as f64,
            variant: random.random(),
        };
        let values = Vec::from_iter((0..TEST_ROWS).map(|_| truth.smooth(&truth.point(random))));
        let mean = values.iter().sum::<f64>() / TEST_ROWS as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        truth.scale = (TEST_ROWS as f64 / squares).sqrt();
        truth
    }

    fn point(&self, random: &mut Random) -> Vec<f64> {
        let mut point = Vec::from_iter((0..self.kind.columns).map(|_| random.random()));
        let is_rare = self.kind.feature == Feature::RareLevel && random.random_bool(self.share);
        let level = if is_rare { LEVELS } else { random.random_range(0..LEVELS) };
        point.extend(self.kind.has_levels.then_some(level as f64));
        point
    }

    fn smooth(&self, x: &[f64]) -> f64 {
        let waves = || self.waves.iter().map(|wave| wave.at(x)).sum::<f64>();
        self.scale
            * match self.kind.function {
                Function::Waves | Function::Additive => waves(),
                Function::Linear => self.waves[0].along(x),
                Function::Kink => self.waves[0].along(x).abs() + 0.3 * self.waves[1].at(x),
                Function::Growth => (0.7 * waves()).exp(),
            }
    }

    /// From 0 to 1.
    fn feature(&self, x: &[f64]) -> f64 {
        let Kind { columns, feature, .. } = self.kind;
        match feature {
            Feature::None => 0.0,
            Feature::Step => f64::from(x[0] > self.centre[0]),
            Feature::RareLevel => f64::from(x[columns] == LEVELS as f64),
            Feature::Bump => {
                let along = columns.min(2);
                let radius = 0.4 * self.share.powf(1.0 / along as f64);
                let squares = (0..along).map(|j| ((x[j] - self.centre[j]) / radius).powi(2));
                (-0.5 * squares.sum::<f64>()).exp()
            }
        }
    }

    fn expected(&self, x: &[f64]) -> f64 {
        let offset = x.get(self.kind.columns).and_then(|&level| self.offsets.get(level as usize));
        self.smooth(x) + offset.unwrap_or(&0.0) + self.height * self.feature(x)
    }

    /// With mean 0 and a variance near 1. The rows of a group have the same `shared` error.
    fn error(&self, x: &[f64], shared: f64, random: &mut Random) -> f64 {
        let (own, variant) = (normal(random), self.variant);
        match self.kind.noise {
            Noise::Normal => own,
            Noise::Skewed if variant < 0.25 => 1.0 - random.sample::<f64, _>(Exp1),
            Noise::Skewed if variant < 0.5 => (own * own - 1.0) / 2f64.sqrt(),
            Noise::Skewed if variant < 0.75 => (own.exp() - 0.5f64.exp()) / 2.16,
            Noise::Skewed => (0.3 + 1.3 * x[0]) * (random.sample::<f64, _>(Exp1) - 1.0),
            Noise::HeavyTailed => {
                let freedom = 2.5 + 2.0 * variant;
                let student = StudentT::new(freedom).expect("the freedom is positive");
                random.sample(student) * (1.0 - 2.0 / freedom).sqrt()
            }
            Noise::Varying => match x.get(self.kind.columns) {
                Some(&level) => own * [0.15, 1.8, 0.4, 0.8, 0.8][level as usize],
                None if variant < 0.5 => own * (0.05 + 1.65 * x[0]),
                None => own * 0.66 * (1.2 * (TAU * (x[0] + variant)).sin()).exp(),
            },
            Noise::Grouped => 0.95 * shared + 0.3 * own,
        }
    }

    fn rows(&self, count: usize, group_size: usize, random: &mut Random) -> Rows {
        let (mut rows, mut centre, mut shared) = (Rows::default(), Vec::new(), 0.0);
        let is_grouped = self.kind.noise == Noise::Grouped;
        for row in 0..count {
            if !is_grouped || row % group_size == 0 {
                (centre, shared) = (self.point(random), normal(random));
            }
            let mut x = centre.clone();
            x[..self.kind.columns].iter_mut().for_each(|x| *x += 0.002 * normal(random));
            let expected = self.expected(&x);
            rows.y.push(expected + self.kind.deviation * self.error(&x, shared, random));
            rows.expected.push(expected);
            rows.x.push(x);
        }
        rows
    }
}
