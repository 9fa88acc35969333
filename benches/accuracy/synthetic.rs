//! The parts whose data come from formulas.

use std::f64::consts::PI;

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::nalgebra::{DMatrix, DVector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::Figures;
use crate::support::{Outcome, Split, Table, timed};

/// A function on the unit cube.
#[derive(Clone, Copy)]
struct Function {
    name: &'static str,
    columns: usize,
    value: fn(&[f64]) -> f64,
}

impl Function {
    fn sample(self, rows: usize, noise: f64, seed: u64) -> Table {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let points = DMatrix::from_fn(self.columns, rows, |_, _| random.random::<f64>());
        let observe = |point| (self.value)(point) + noise * random.sample::<f64, _>(StandardNormal);
        Table {
            y: DVector::from_iterator(rows, points.as_slice().chunks(self.columns).map(observe)),
            x: points.transpose(),
        }
    }
}

fn branin(unit: &[f64]) -> f64 {
    let (a, b) = (15.0 * unit[0] - 5.0, 15.0 * unit[1]);
    (b - 5.1 / (4.0 * PI * PI) * a * a + 5.0 / PI * a - 6.0).powi(2)
        + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * a.cos()
        + 10.0
}

fn friedman(x: &[f64]) -> f64 {
    10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4]
}

/// The flow of water through a borehole.
fn borehole(unit: &[f64]) -> f64 {
    let lower = [0.05, 100.0, 63_070.0, 990.0, 63.1, 700.0, 1120.0, 9855.0];
    let upper = [0.15, 50_000.0, 115_600.0, 1110.0, 116.0, 820.0, 1680.0, 12_045.0];
    let [rw, r, tu, hu, tl, hl, l, kw] =
        std::array::from_fn(|j| lower[j] + unit[j] * (upper[j] - lower[j]));
    let log = f64::ln(r / rw);
    2.0 * PI * tu * (hu - hl) / (log * (1.0 + 2.0 * l * tu / (log * rw * rw * kw) + tu / tl))
}

pub fn noise_free() -> Outcome {
    println!("\nFunctions without noise, 20 designs");
    for function in [
        Function { name: "Branin", columns: 2, value: branin },
        Function { name: "Friedman", columns: 5, value: friedman },
        Function { name: "borehole", columns: 8, value: borehole },
    ] {
        for rows in [20, 50, 100] {
            let split = |seed| Split {
                train: function.sample(rows, 0.0, seed),
                test: function.sample(500, 0.0, 100),
            };
            println!("{:10} {rows:3}  {}", function.name, Figures::over((0..20).map(split))?);
        }
    }
    Ok(())
}

pub fn clean() -> Outcome {
    println!(
        "\nSmooth functions with normal, even noise: fits with a needless refinement, and mean seconds"
    );
    for function in [
        Function { name: "sine", columns: 1, value: |x| (10.0 * x[0]).sin() },
        Function {
            name: "surface",
            columns: 2,
            value: |x| 5.0 + (5.0 * x[0]).sin() + (3.0 * x[1]).cos(),
        },
        Function { name: "Friedman", columns: 5, value: |x| friedman(x) / 5.0 },
    ] {
        for (rows, count) in [(30, 40), (100, 40), (300, 20), (1000, 2)] {
            let (mut needless, mut seconds) = (0, 0.0);
            for Table { x, y } in (0..count).map(|seed| function.sample(rows, 0.1, seed)) {
                let fit = timed(|| GaussianProcessRegressor::fit(&x, &y))?;
                needless += usize::from(is_refined(&fit.result));
                seconds += fit.seconds / count as f64;
            }
            println!("{:10} {rows:4}  {needless} of {count}  {seconds:.4}", function.name);
        }
    }
    Ok(())
}

/// Whether its report names a transform, an event, a shape or a surface of the noise, or a season.
fn is_refined(gp: &GaussianProcessRegressor) -> bool {
    let chosen = gp.report().chosen.concat();
    ["skew", "discounted", "tail", "point mass", "feature", "not normal", "varies", "season"]
        .iter()
        .any(|word| chosen.contains(word))
}
