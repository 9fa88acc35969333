//! The vector code at every SIMD level, against the standard library's functions.

use std::f64::consts::{PI, TAU};

use nalgebra::DMatrix;

use super::smooth::{Axis, Labels, Rough, Smooth, Smoothness};
use super::{Constant, Cosine, Kernel, Linear, Matern, Periodic, Polynomial, RationalQuadratic};
use super::{Rbf, Warp, check, tiles};
use crate::numerics::simd::levels::at_each;

/// A kernel's value from its hyperparameters and two points.
type Formula = fn(&[f64], [f64; 2], [f64; 2]) -> f64;

fn distance(lengths: &[f64], a: [f64; 2], b: [f64; 2]) -> f64 {
    ((a[0] - b[0]) / lengths[0]).hypot((a[1] - b[1]) / lengths[lengths.len() - 1])
}

fn rbf(lengths: &[f64], a: [f64; 2], b: [f64; 2]) -> f64 {
    (-0.5 * distance(lengths, a, b).powi(2)).exp()
}

/// The polynomial with these coefficients in s = √(2ν) r, times exp(−s).
fn matern(coefficients: &[f64], r: f64) -> f64 {
    let s = ((2 * coefficients.len() - 1) as f64).sqrt() * r;
    coefficients.iter().rfold(0.0, |sum, coefficient| sum * s + coefficient) * (-s).exp()
}

fn cosine(period: f64, a: [f64; 2], b: [f64; 2]) -> f64 {
    (TAU * (a[0] - b[0] + a[1] - b[1]) / period).cos()
}

fn kernels() -> [(Box<dyn Kernel>, Formula); 14] {
    [
        (Rbf::new(0.2).into(), rbf),
        (Rbf::ard([0.7, 2.0]).into(), rbf),
        (Matern::ard(0.5, [0.7, 2.0]).into(), |p, a, b| matern(&[1.0], distance(p, a, b))),
        (Matern::new(1.5, 0.7).into(), |p, a, b| matern(&[1.0, 1.0], distance(p, a, b))),
        (Matern::ard(2.5, [0.7, 2.0]).into(), |p, a, b| {
            matern(&[1.0, 1.0, 1.0 / 3.0], distance(p, a, b))
        }),
        (Matern::new(3.5, 0.7).into(), |p, a, b| {
            matern(&[1.0, 1.0, 0.4, 1.0 / 15.0], distance(p, a, b))
        }),
        (RationalQuadratic::ard([0.7, 2.0], 0.6).into(), |p, a, b| {
            (1.0 + distance(&p[..2], a, b).powi(2) / (2.0 * p[2])).powf(-p[2])
        }),
        (Periodic::new(0.8, 1.7).into(), |p, a, b| {
            let sin = |k: usize| (PI * (a[k] - b[k]) / p[1]).sin();
            (-2.0 * (sin(0).hypot(sin(1)) / p[0]).powi(2)).exp()
        }),
        (Cosine::new(1.7).into(), |p, a, b| cosine(p[0], a, b)),
        (Linear::new(0.4).into(), |p, a, b| p[0] * (a[0] * b[0] + a[1] * b[1])),
        (Polynomial::new(3, 0.4).into(), |p, a, b| (a[0] * b[0] + a[1] * b[1] + p[0]).powi(3)),
        (Rbf::new(0.7).pow(0.3).into(), |p, a, b| rbf(p, a, b).powf(0.3)),
        (Cosine::new(1.7).pow(3.0).into(), |p, a, b| cosine(p[0], a, b).powi(3)),
        (
            (Constant::new(2.0) * Rbf::new(0.7) * Cosine::new(1.7) + Rbf::new(3.0)).into(),
            |p, a, b| p[0] * rbf(&p[1..2], a, b) * cosine(p[2], a, b) + rbf(&p[3..], a, b),
        ),
    ]
}

fn points(count: usize, phase: f64) -> DMatrix<f64> {
    DMatrix::from_fn(count, 2, |i, k| ((i * i + 5 * k) as f64 + phase).sin())
}

fn point(points: &DMatrix<f64>, i: usize) -> [f64; 2] {
    [points[(i, 0)], points[(i, 1)]]
}

fn values(kernel: &dyn Kernel) -> Vec<f64> {
    kernel.hyperparameters().iter().map(|p| p.value()).collect()
}

fn weight(i: usize, j: usize) -> f64 {
    ((3 * i + 7 * j) as f64).cos()
}

/// The derivative at 0, by central differences of the fourth order.
fn slope(f: impl Fn(f64) -> f64) -> f64 {
    (8.0 * (f(1e-4) - f(-1e-4)) - (f(2e-4) - f(-2e-4))) / 12e-4
}

#[track_caller]
fn assert_near(kernel: &dyn Kernel, found: f64, expected: f64, tolerance: f64) {
    let near = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
    assert!(near, "{kernel}: {found:e}, not {expected:e}");
}

/// Shapes with every kind of strip and remainder, and one of several tiles each way.
const SHAPES: [(usize, usize); 4] = [(1, 1), (7, 3), (75, 2), (171, 19)];

#[test]
fn matrices_hold_the_formulas() {
    for (kernel, formula) in kernels() {
        for (rows, columns) in SHAPES {
            let (a, b, p) = (points(rows, 0.0), points(columns, 0.0), values(&*kernel));
            at_each(|| {
                let found = tiles::matrix(&*kernel, (&a).into(), (&b).into());
                for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                    let expected = formula(&p, point(&a, i), point(&b, j));
                    assert_near(&*kernel, found[(i, j)], expected, 2e-14);
                }
            });
        }
    }
}

#[test]
fn contractions_are_the_slopes_of_the_formulas() {
    for (kernel, formula) in kernels() {
        for (rows, columns) in SHAPES {
            let (a, b) = (points(rows, 0.0), points(columns, 0.0));
            let total = |index: usize, step: f64| {
                let mut p = values(&*kernel);
                p[index] *= step.exp();
                let term = |i, j| weight(i, j) * formula(&p, point(&a, i), point(&b, j));
                DMatrix::from_fn(rows, columns, term).sum()
            };
            let count = kernel.theta().len();
            let expected = Vec::from_iter((0..count).map(|index| slope(|step| total(index, step))));
            at_each(|| {
                let mut sums = vec![0.0; count];
                tiles::contract_matrix(
                    &*kernel,
                    (&a).into(),
                    (&b).into(),
                    &mut sums,
                    |rows, j, out| {
                        rows.zip(out).for_each(|(i, out)| *out = weight(i, j));
                    },
                );
                for (&found, &expected) in sums.iter().zip(&expected) {
                    assert_near(&*kernel, found, expected, 1e-8);
                }
            });
        }
    }
}

#[test]
fn query_contractions_are_the_slopes_of_the_formulas() {
    let (a, query) = (points(75, 1.0), [0.3, -0.2]);
    let weights = Vec::from_iter((0..75).map(|i| weight(i, 0)));
    for (kernel, formula) in kernels() {
        let total = |column: usize, step: f64| {
            let (mut moved, p) = (query, values(&*kernel));
            moved[column] += step;
            (0..75).map(|i| weights[i] * formula(&p, point(&a, i), moved)).sum()
        };
        at_each(|| {
            let mut sums = [0.0; 2];
            kernel.contract_query((&a).into(), &query, &weights, &mut sums);
            for (column, found) in sums.into_iter().enumerate() {
                assert_near(&*kernel, found, slope(|step| total(column, step)), 1e-8);
            }
        });
    }
}

const WARP: Warp = Warp { origin: -1.0, width: 0.4, stretch: 0.7 };
const POINTS: [[f64; 4]; 4] =
    [[0.1, 3.0, 9.0, 0.5], [1.7, 3.0, 9.0, -0.2], [-1.4, 8.0, 7.0, 0.9], [0.3, 8.0, 9.0, 0.4]];

fn smooth_kernels() -> [Smooth; 2] {
    let rough = Rough { variance: 0.3.into(), length: 1.7.into() };
    [(Smoothness::Matern, Some(rough)), (Smoothness::Rbf, None)].map(|(smoothness, rough)| {
        let axes = vec![
            Axis { column: 0, length: 0.8.into(), warp: Some(WARP) },
            Axis { column: 3, length: 1.3.into(), warp: None },
        ];
        let labels = vec![Labels { column: 1, length: 1.1.into() }];
        Smooth { smoothness, variance: 2.0.into(), axes, place: None, labels, rough }.named()
    })
}

#[test]
fn smooth_is_the_expression_of_the_warped_columns_and_has_its_derivatives() {
    let warped = |point: [f64; 4]| {
        [&point[..], &[0.7 * ((point[0] + 1.0) / 0.4).asinh(), point[3]]].concat()
    };
    for kernel in smooth_kernels() {
        assert_eq!(check(&kernel, &POINTS), Ok(()));
        for (a, b) in POINTS.into_iter().flat_map(|a| POINTS.map(|b| (a, b))) {
            let expected = kernel.expanded(4).value(&warped(a), &warped(b));
            assert!((kernel.value(&a, &b) - expected).abs() < 1e-14);
        }
    }
}
