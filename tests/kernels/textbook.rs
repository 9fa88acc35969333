//! Random kernel expressions, and their values by the plainest formulas.

use std::f64::consts::{PI, TAU};

use gaussian_process::kernel::{
    Columns, Constant, Cosine, Hyperparameter, Kernel, Linear, Matern, Oscillator, Periodic,
    Polynomial, Power, Product, Radial, RationalQuadratic, Rbf, Sum, White, fixed, free,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::user::{Cauchy, Pairwise};

#[derive(Clone, Copy, Debug)]
pub enum Family {
    Rbf,
    /// ν is this and a half. From 4 on, the library uses its formula for any ν.
    Matern(i32),
    RationalQuadratic,
    Cauchy,
    Periodic,
    Cosine,
    Oscillator,
    Constant,
    White,
    Linear,
    Polynomial(u32),
    Pairwise,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub value: f64,
    pub fixed: bool,
}

#[derive(Clone, Debug)]
pub enum Expression {
    Leaf(Family, Vec<Parameter>),
    Sum(Vec<Expression>),
    Product(Vec<Expression>),
    Power(Box<Expression>, f64),
    Columns(Box<Expression>, Vec<usize>),
}

/// Whether two points are one observation, which alone shares its noise.
#[derive(Clone, Copy, PartialEq)]
pub enum Observations {
    Same,
    Distinct,
}

impl Family {
    fn kernel(self, p: &[Hyperparameter]) -> Box<dyn Kernel> {
        let (first, last) = (p[0].clone(), p[p.len() - 1].clone());
        let but_last = p[..p.len() - 1].to_vec();
        match (self, p.len()) {
            (Self::Rbf, 1) => Rbf::new(first).into(),
            (Self::Rbf, _) => Rbf::ard(p.to_vec()).into(),
            (Self::Matern(order), 1) => Matern::new(f64::from(order) + 0.5, first).into(),
            (Self::Matern(order), _) => Matern::ard(f64::from(order) + 0.5, p.to_vec()).into(),
            (Self::RationalQuadratic, 2) => RationalQuadratic::new(first, last).into(),
            (Self::RationalQuadratic, _) => RationalQuadratic::ard(but_last, last).into(),
            (Self::Cauchy, 2) => Radial::isotropic(Cauchy::new(last), first).into(),
            (Self::Cauchy, _) => Radial::per_column(Cauchy::new(last), but_last).into(),
            (Self::Periodic, _) => Periodic::new(first, last).into(),
            (Self::Cosine, _) => Cosine::new(first).into(),
            (Self::Oscillator, _) => Oscillator::new(first, last).into(),
            (Self::Constant, _) => Constant::new(first).into(),
            (Self::White, _) => White::new(first).into(),
            (Self::Linear, _) => Linear::new(first).into(),
            (Self::Polynomial(degree), _) => Polynomial::new(degree, first).into(),
            (Self::Pairwise, _) => Pairwise::new(first, p[1].clone(), last).into(),
        }
    }

    fn covariance(self, p: &[f64], a: &[f64], b: &[f64], observations: Observations) -> f64 {
        let gaps = || a.iter().zip(b).map(|(a, b)| a - b);
        let squared = |lengths: &[f64]| -> f64 {
            gaps().zip(lengths.iter().cycle()).map(|(gap, length)| (gap / length).powi(2)).sum()
        };
        let dot: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
        let (&last, but_last) = p.split_last().unwrap();
        let noise = if observations == Observations::Same { last } else { 0.0 };
        match self {
            Self::Rbf => (-squared(p) / 2.0).exp(),
            Self::Matern(order) => half_integer_matern(order, squared(p)),
            Self::RationalQuadratic => (1.0 + squared(but_last) / (2.0 * last)).powf(-last),
            Self::Cauchy => (1.0 + squared(but_last)).powf(-last),
            Self::Periodic => {
                gaps().map(|gap| (-2.0 * ((PI * gap / last).sin() / p[0]).powi(2)).exp()).product()
            }
            Self::Cosine => (TAU * gaps().sum::<f64>() / last).cos(),
            Self::Oscillator => oscillator(TAU * gaps().sum::<f64>().abs() / p[0], last),
            Self::Constant => last,
            Self::White => noise,
            Self::Linear => last * dot,
            Self::Polynomial(degree) => (dot + last).powf(degree.into()),
            Self::Pairwise => {
                p[0] / (1.0 + squared(&p[1..2])) + if a[0] < 0.0 { noise } else { 2.0 * noise }
            }
        }
    }
}

/// Foreman-Mackey et al. (2017), with its three cases.
fn oscillator(x: f64, quality: f64) -> f64 {
    let (damping, eta) = (0.5 / quality, (1.0 - 0.25 / quality.powi(2)).abs().sqrt());
    let motion = match quality {
        0.5 => 1.0 + x,
        ..0.5 => (eta * x).cosh() + damping * (eta * x).sinh() / eta,
        _ => (eta * x).cos() + damping * (eta * x).sin() / eta,
    };
    (-damping * x).exp() * motion
}

/// Rasmussen and Williams, equation 4.16.
fn half_integer_matern(p: i32, squared_distance: f64) -> f64 {
    let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
    let s = (f64::from(2 * p + 1) * squared_distance).sqrt();
    let term = |i| factorial(p + i) / (factorial(i) * factorial(p - i)) * (2.0 * s).powi(p - i);
    (-s).exp() * factorial(p) / factorial(2 * p) * (0..=p).map(term).sum::<f64>()
}

impl Expression {
    pub fn kernel(&self) -> Box<dyn Kernel> {
        match self {
            Self::Leaf(family, parameters) => family.kernel(&Vec::from_iter(
                parameters.iter().map(|p| if p.fixed { fixed(p.value) } else { free(p.value) }),
            )),
            Self::Sum(terms) => Sum::new(terms.iter().map(Self::kernel)).into(),
            Self::Product(factors) => Product::new(factors.iter().map(Self::kernel)).into(),
            Self::Power(base, exponent) => Power::new(base.kernel(), *exponent).into(),
            Self::Columns(inner, columns) => Columns::new(inner.kernel(), columns).into(),
        }
    }

    /// Every parameter, in the order written.
    pub fn parameters(&self) -> Vec<Parameter> {
        match self {
            Self::Leaf(_, parameters) => parameters.clone(),
            Self::Sum(parts) | Self::Product(parts) => {
                parts.iter().flat_map(Self::parameters).collect()
            }
            Self::Power(inner, _) | Self::Columns(inner, _) => inner.parameters(),
        }
    }

    /// The covariance, with the parameters drawn in order from `values`.
    pub fn covariance(
        &self,
        values: &mut &[f64],
        a: &[f64],
        b: &[f64],
        observations: Observations,
    ) -> f64 {
        let mut of = |part: &Self| part.covariance(values, a, b, observations);
        match self {
            Self::Sum(terms) => terms.iter().map(of).sum(),
            Self::Product(factors) => factors.iter().map(of).product(),
            Self::Power(base, exponent) => of(base).powf(*exponent),
            Self::Columns(inner, columns) => {
                let [a, b] = [a, b].map(|point| Vec::from_iter(columns.iter().map(|&j| point[j])));
                inner.covariance(values, &a, &b, observations)
            }
            Self::Leaf(family, parameters) => {
                family.covariance(values.split_off(..parameters.len()).unwrap(), a, b, observations)
            }
        }
    }
}

fn leaf(family: Family, columns: usize) -> BoxedStrategy<Expression> {
    let counts = match family {
        Family::Rbf | Family::Matern(_) => vec![1, columns],
        Family::RationalQuadratic | Family::Cauchy => vec![2, columns + 1],
        Family::Periodic | Family::Oscillator => vec![2],
        Family::Pairwise => vec![3],
        _ => vec![1],
    };
    let parameter = (0.5..3.0, proptest::bool::weighted(0.2))
        .prop_map(|(value, fixed)| Parameter { value, fixed });
    select(counts)
        .prop_flat_map(move |count| vec(parameter.clone(), count))
        .prop_map(move |parameters| Expression::Leaf(family, parameters))
        .boxed()
}

/// Valid kernels on this many columns, nested at most `depth` deep.
pub fn expressions(columns: usize, depth: usize) -> BoxedStrategy<Expression> {
    let families = prop_oneof![
        10 => select(vec![
            Family::Rbf, Family::RationalQuadratic, Family::Cauchy, Family::Periodic,
            Family::Cosine, Family::Constant, Family::White, Family::Linear, Family::Pairwise,
            Family::Oscillator,
        ]),
        2 => Just(Family::White),
        3 => (0..5).prop_map(Family::Matern),
        1 => (1..5u32).prop_map(Family::Polynomial),
    ];
    let leaves = families.prop_flat_map(move |family| leaf(family, columns)).boxed();
    if depth == 0 {
        return leaves;
    }
    let inner = expressions(columns, depth - 1);
    // Only some kernels stay valid under a fractional power.
    let divisible = select(vec![Family::Rbf, Family::RationalQuadratic, Family::Constant])
        .prop_flat_map(move |family| (leaf(family, columns), leaf(Family::White, columns)))
        .prop_map(|(signal, noise)| Expression::Sum(vec![signal, noise]));
    let power = |(base, exponent)| Expression::Power(Box::new(base), exponent);
    prop_oneof![
        1 => leaves,
        3 => vec(inner.clone(), 1..4).prop_map(Expression::Sum),
        3 => vec(inner.clone(), 1..4).prop_map(Expression::Product),
        2 => (inner, select(vec![1.0, 2.0, 3.0])).prop_map(power),
        1 => (divisible, 0.2..2.5).prop_map(power),
        2 => vec(0..columns, 1..4).prop_flat_map(move |chosen| {
            expressions(chosen.len(), depth - 1)
                .prop_map(move |inner| Expression::Columns(Box::new(inner), chosen.clone()))
        }),
    ]
    .boxed()
}
