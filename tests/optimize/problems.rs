//! Test functions. `tests/reference/optimize.py` defines the same ones for SciPy.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use gaussian_process::optimize::{Lbfgsb, Minimum};
use nalgebra::Complex;

const INFINITY: f64 = f64::INFINITY;
pub const FREE: (f64, f64) = (-INFINITY, INFINITY);

type Number = Complex<f64>;

/// A function that accepts complex input, so that its gradient is exact to rounding.
pub struct Problem {
    function: fn(&[Number]) -> Number,
    pub start: Vec<f64>,
    pub bounds: Vec<(f64, f64)>,
}

impl Problem {
    pub fn named(name: &str) -> Self {
        let new = |function, start, bounds| Self { function, start, bounds };
        match name {
            "hs1" => new(chain, vec![-2.0, 1.0], vec![FREE, (-1.5, INFINITY)]),
            // The published start, (−2, 1), is in the basin of another minimum.
            "hs2" => new(chain, vec![2.0, 1.0], vec![FREE, (1.5, INFINITY)]),
            "hs3" => new(hs3, vec![10.0, 1.0], vec![FREE, (0.0, INFINITY)]),
            "hs4" => new(hs4, vec![1.125, 0.125], vec![(1.0, INFINITY), (0.0, INFINITY)]),
            "hs5" => new(hs5, vec![0.0; 2], vec![(-1.5, 4.0), (-3.0, 3.0)]),
            "hs25" => {
                new(hs25, vec![100.0, 12.5, 3.0], vec![(0.1, 100.0), (0.0, 25.6), (0.0, 5.0)])
            }
            "hs38" => new(hs38, vec![-3.0, -1.0, -3.0, -1.0], vec![(-10.0, 10.0); 4]),
            "hs45" => new(hs45, vec![2.0; 5], (1..=5).map(|i| (0.0, f64::from(i))).collect()),
            "hs110" => new(hs110, vec![9.0; 10], vec![(2.001, 9.999); 10]),
            "driver" => {
                let bounds = [(1.0, 100.0), (-100.0, 100.0)].into_iter().cycle().take(25);
                new(driver, vec![3.0; 25], bounds.collect())
            }
            "rosenbrock 2" => new(chain, vec![-1.2, 1.0], vec![FREE; 2]),
            "rosenbrock 30" => new(chain, vec![-1.0; 30], vec![FREE; 30]),
            "rosenbrock 30 boxed" => new(chain, vec![-1.0; 30], vec![(-2.0, 0.8); 30]),
            "obstacle" => new(obstacle, vec![0.0; 100], vec![(-0.3, 0.4); 100]),
            "powell" => new(powell, vec![3.0, -1.0, 0.0, 1.0], vec![FREE; 4]),
            "exponentials" => new(exponentials, vec![3.0; 20], vec![(-5.0, 5.0); 20]),
            _ => panic!("no problem is called {name}"),
        }
    }

    pub fn evaluate(&self, x: &[f64], gradient: &mut [f64]) -> f64 {
        const STEP: f64 = 1e-100;
        let mut x: Vec<Number> = x.iter().map(Number::from).collect();
        for (index, entry) in gradient.iter_mut().enumerate() {
            x[index].im = STEP;
            *entry = (self.function)(&x).im / STEP;
            x[index].im = 0.0;
        }
        (self.function)(&x).re
    }

    pub fn solve(&self, optimizer: Lbfgsb) -> Minimum {
        checked(optimizer, &self.bounds, &self.start, |x, gradient| self.evaluate(x, gradient))
    }
}

/// Minimises, and asserts what must hold of every run however it ends.
pub fn checked(
    optimizer: Lbfgsb,
    bounds: &[(f64, f64)],
    start: &[f64],
    mut objective: impl FnMut(&[f64], &mut [f64]) -> f64,
) -> Minimum {
    let (mut evaluations, mut lowest) = (0, INFINITY);
    let watched = |x: &[f64], gradient: &mut [f64]| {
        for (x, &(lower, upper)) in x.iter().zip(bounds) {
            assert!(x.is_finite() && (lower..=upper).contains(x), "{x} in [{lower}, {upper}]");
        }
        let value = objective(x, gradient);
        evaluations += 1;
        if value.is_finite() && gradient.iter().all(|entry| entry.is_finite()) {
            lowest = lowest.min(value);
        }
        value
    };
    let minimum = optimizer.bounds(bounds).minimize(start, watched).unwrap();
    assert_eq!(minimum.evaluations(), evaluations);
    assert_eq!(minimum.value(), lowest);
    let mut gradient = vec![0.0; start.len()];
    assert_eq!(objective(minimum.x(), &mut gradient), minimum.value());
    assert_eq!(gradient, minimum.gradient());
    minimum
}

/// [`checked`] for one variable, with the default settings.
pub fn scalar(
    bounds: (f64, f64),
    start: f64,
    value: impl Fn(f64) -> f64,
    slope: impl Fn(f64) -> f64,
) -> Minimum {
    checked(Lbfgsb::new(), &[bounds], &[start], |x, gradient| {
        gradient[0] = slope(x[0]);
        value(x[0])
    })
}

#[track_caller]
pub fn assert_converged_to(minimum: &Minimum, expected: &[f64], tolerance: f64) {
    let near =
        minimum.x().iter().zip(expected).all(|(x, expected)| (x - expected).abs() <= tolerance);
    assert!(minimum.converged() && near, "expected {expected:?}, found {minimum:?}");
}

/// A reproducible number in [−1, 1] that has no pattern in x.
pub fn noise(x: &[f64], seed: u64) -> f64 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    x.iter().for_each(|x| x.to_bits().hash(&mut hasher));
    hasher.finish() as i64 as f64 / i64::MAX as f64
}

pub fn break_if(condition: bool) -> ControlFlow<()> {
    if condition { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

pub fn rosenbrock(x: &[f64], gradient: &mut [f64]) -> f64 {
    let (valley, offset) = (x[1] - x[0] * x[0], x[0] - 1.0);
    gradient[0] = -400.0 * x[0] * valley + 2.0 * offset;
    gradient[1] = 200.0 * valley;
    100.0 * valley * valley + offset * offset
}

fn square(x: Number) -> Number {
    x * x
}

/// Rosenbrock's function in any number of variables.
fn chain(x: &[Number]) -> Number {
    x.windows(2).map(|x| 100.0 * square(x[1] - square(x[0])) + square(1.0 - x[0])).sum()
}

fn hs3(x: &[Number]) -> Number {
    x[1] + 1e-5 * square(x[1] - x[0])
}

fn hs4(x: &[Number]) -> Number {
    (x[0] + 1.0).powi(3) / 3.0 + x[1]
}

fn hs5(x: &[Number]) -> Number {
    (x[0] + x[1]).sin() + square(x[0] - x[1]) - 1.5 * x[0] + 2.5 * x[1] + 1.0
}

fn hs25(x: &[Number]) -> Number {
    let residual = |level: f64| {
        let u = 25.0 + (-50.0 * level.ln()).powf(2.0 / 3.0);
        (-((u - x[1]).ln() * x[2]).exp() / x[0]).exp() - level
    };
    (1..100).map(|i| square(residual(0.01 * f64::from(i)))).sum()
}

fn hs38(x: &[Number]) -> Number {
    let (b, d) = (x[1] - 1.0, x[3] - 1.0);
    let valleys = chain(&x[..2]) + 90.0 * square(x[3] - square(x[2])) + square(1.0 - x[2]);
    valleys + 10.1 * (square(b) + square(d)) + 19.8 * b * d
}

fn hs45(x: &[Number]) -> Number {
    2.0 - x.iter().product::<Number>() / 120.0
}

fn hs110(x: &[Number]) -> Number {
    let barriers: Number = x.iter().map(|x| square((x - 2.0).ln()) + square((10.0 - x).ln())).sum();
    barriers - x.iter().product::<Number>().powf(0.2)
}

/// The example that the authors of L-BFGS-B ship with their program.
fn driver(x: &[Number]) -> Number {
    square(x[0] - 1.0) + 4.0 * x.windows(2).map(|x| square(x[1] - square(x[0]))).sum::<Number>()
}

/// A loaded string, fixed at both ends.
fn obstacle(x: &[Number]) -> Number {
    let stretch: Number = x.windows(2).map(|x| square(x[1] - x[0])).sum();
    let work: Number = x.iter().zip(0..).map(|(x, i)| 0.02 * (0.2 * f64::from(i)).sin() * x).sum();
    0.5 * (square(x[0]) + stretch + square(x[x.len() - 1])) - work
}

/// Powell's function, whose Hessian is singular at the minimum.
fn powell(x: &[Number]) -> Number {
    let squares = square(x[0] + 10.0 * x[1]) + 5.0 * square(x[2] - x[3]);
    squares + (x[1] - 2.0 * x[2]).powi(4) + 10.0 * (x[0] - x[3]).powi(4)
}

fn exponentials(x: &[Number]) -> Number {
    let walls: Number = x.iter().zip(1..).map(|(x, i)| f64::from(i) * (x.exp() - x - 1.0)).sum();
    walls + square(x.iter().sum::<Number>() - 3.0)
}
