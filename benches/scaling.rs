//! The time of 200 default fits of random shapes and kinds:
//! `cargo bench --features plot --bench scaling -- [SEED [MOST_ROWS]]`.
//!
//! It names each fit that takes over five times the median of its size, and draws `target/scaling.svg`.

use std::env;
use std::error::Error;
use std::f64::consts::TAU;
use std::time::Instant;

use gaussian_process::nalgebra::DMatrix;
use gaussian_process::{GaussianProcessRegressor, plot};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};

/// The rows, and how many fits have that many.
const SIZES: [(usize, usize); 7] =
    [(30, 40), (100, 40), (300, 40), (1000, 32), (3000, 24), (10_000, 16), (100_000, 8)];
const SLOW: f64 = 5.0;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Table,
    Levels,
    Messy,
    Series,
    Map,
    Counts,
    YesOrNo,
    Amounts,
}

impl Kind {
    const ALL: [Self; 8] = [
        Self::Table,
        Self::Levels,
        Self::Messy,
        Self::Series,
        Self::Map,
        Self::Counts,
        Self::YesOrNo,
        Self::Amounts,
    ];

    fn inputs(self, rows: usize, random: &mut Random) -> DMatrix<f64> {
        let (columns, levels) = (random.random_range(2..=10), random.random_range(2..=20));
        match self {
            Self::Series => DMatrix::from_fn(rows, 1, |i, _| i as f64),
            Self::Map => DMatrix::from_fn(rows, 2, |_, _| random.random()),
            _ => DMatrix::from_fn(rows, columns, |_, j| match (self, j) {
                (Self::Levels, 0) => f64::from(random.random_range(0..levels)),
                _ => random.random(),
            }),
        }
    }

    /// A random function of about unit size, at each row.
    fn signal(self, x: &DMatrix<f64>, random: &mut Random) -> Vec<f64> {
        if self == Self::Series {
            let (period, mut level) = ([7.0, 12.0, 24.0][random.random_range(0..3)], 0.0);
            return Vec::from_iter(x.iter().map(|time| {
                level += 0.05 * random.sample::<f64, _>(StandardNormal);
                level + (TAU * time / period).sin()
            }));
        }
        let (mut signal, growth) =
            (vec![0.0; x.nrows()], if self == Self::Map { 1.8 } else { 1.1 });
        for wave in 0..8 {
            let [j, k] = [(); 2].map(|()| random.random_range(0..x.ncols()));
            let [a, b, phase] = [(); 3].map(|()| 3.0 * random.sample::<f64, _>(StandardNormal));
            for (i, value) in signal.iter_mut().enumerate() {
                let angle = f64::powi(growth, wave) * (a * x[(i, j)] + b * x[(i, k)]) + phase;
                *value += 0.75f64.powi(wave) * angle.sin();
            }
        }
        signal
    }

    fn observe(self, signal: f64, noise: f64, random: &mut Random) -> f64 {
        let value = signal + noise * random.sample::<f64, _>(StandardNormal);
        match self {
            Self::Messy if random.random_bool(0.02) => 100.0 * random.random::<f64>(),
            Self::Messy => value.exp(),
            Self::Counts => random.sample(Poisson::new(value.exp()).expect("the rate is positive")),
            Self::YesOrNo => f64::from(value > random.sample(StandardNormal)),
            Self::Amounts => value.max(0.0),
            _ => value,
        }
    }
}

struct Fit {
    kind: Kind,
    rows: usize,
    columns: usize,
    seconds: f64,
}

fn fit(kind: Kind, rows: usize, random: &mut Random) -> gaussian_process::Result<Fit> {
    let (x, noise) = (kind.inputs(rows, random), 10f64.powf(random.random_range(-1.5..-0.3)));
    let signal = kind.signal(&x, random);
    let y = Vec::from_iter(signal.into_iter().map(|it| kind.observe(it, noise, random)));
    let labels: &[usize] = if kind == Kind::Levels { &[0] } else { &[] };
    let start = Instant::now();
    GaussianProcessRegressor::automatic().categorical(labels).fit(&x, &y)?;
    Ok(Fit { kind, rows, columns: x.ncols(), seconds: start.elapsed().as_secs_f64() })
}

fn main() -> Result<(), Box<dyn Error>> {
    let numbers = env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let numbers: Vec<usize> = numbers.map(|it| it.parse()).collect::<Result<_, _>>()?;
    let (seed, most) = (*numbers.first().unwrap_or(&0), *numbers.get(1).unwrap_or(&usize::MAX));
    let (mut random, mut all) = (Random::seed_from_u64(seed as u64), Vec::new());
    for (rows, count) in SIZES.into_iter().filter(|&(rows, _)| rows <= most) {
        let kinds = Kind::ALL.into_iter().cycle().take(count);
        let mut fits =
            kinds.map(|kind| fit(kind, rows, &mut random)).collect::<Result<Vec<_>, _>>()?;
        fits.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let (median, longest) = (fits[count / 2].seconds, fits[count - 1].seconds);
        println!("{rows} rows: median {median:.3} s, longest {:.1} times that", longest / median);
        for Fit { kind, columns, seconds, .. } in
            fits.iter().filter(|it| it.seconds > SLOW * median)
        {
            println!("  {kind:?}, {columns} columns: {seconds:.3} s");
        }
        all.extend(fits);
    }
    let x = Vec::from_iter(all.iter().map(|it| (it.rows as f64).log10()));
    let y = Vec::from_iter(all.iter().map(|it| it.seconds.log10()));
    let trend = GaussianProcessRegressor::automatic().robust(false).fit(&x, &y)?;
    let figure = plot::fit(&trend)?
        .title(&format!("The time of {} default fits", all.len()))
        .x_label("log₁₀ rows")
        .y_label("log₁₀ seconds");
    Ok(figure.save("target/scaling.svg")?)
}
