//! Random kernel trees, with users' kernels that break the rules.

use gaussian_process::JointPrediction;
use gaussian_process::kernel::{
    Categorical, Constant, Coregion, Cosine, Hyperparameter, Kernel, Kind, Linear, LogDensity,
    MAX_DEPTH, Matern, Oscillator, Periodic, Polynomial, Prior, Product, RationalQuadratic, Rbf,
    SpectralComponent, Sum, White, check, free, spectral_mixture,
};

use crate::dice::Dice;
use crate::queries::check_joint;
use crate::runner::{accepted, assert_finite, run};

#[derive(Clone, Copy, Debug)]
enum Fault {
    Everywhere(f64),
    OffTheDiagonal(f64),
    FarOut(f64),
    InTheDerivative(f64),
    InTheNoise(f64),
    Asymmetric,
}

/// A Gaussian kernel but for one fault.
#[derive(Clone, Debug)]
struct Faulty {
    length: Hyperparameter,
    fault: Fault,
}

impl Faulty {
    fn exponent(&self, a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).map(|(a, b)| ((a - b) / self.length.value()).powi(2)).sum()
    }
}

impl Kernel for Faulty {
    fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        match self.fault {
            Fault::Everywhere(value) => value,
            Fault::OffTheDiagonal(value) if a != b => value,
            Fault::FarOut(value) if self.exponent(a, b) > 9.0 => value,
            Fault::Asymmetric if a < b => 0.0,
            _ => (-self.exponent(a, b)).exp(),
        }
    }

    fn derivatives(&self, a: &[f64], b: &[f64], out: &mut [f64]) {
        out[0] = match self.fault {
            Fault::InTheDerivative(value) => value,
            _ => 2.0 * self.exponent(a, b) * self.value(a, b),
        };
    }

    fn noise(&self, a: &[f64]) -> f64 {
        match self.fault {
            Fault::InTheNoise(value) if a[0] > 0.5 => value,
            _ => 0.0,
        }
    }

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        vec![&self.length]
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        vec![&mut self.length]
    }
}

fn faulty(dice: &mut Dice) -> Faulty {
    let value = dice.pick(&[f64::NAN, f64::INFINITY, -1.0, -0.1, 2.0, 1e300]);
    let fault = dice.pick(&[
        Fault::Everywhere(value),
        Fault::OffTheDiagonal(value),
        Fault::FarOut(value),
        Fault::InTheDerivative(value),
        Fault::InTheNoise(value),
        Fault::Asymmetric,
    ]);
    let column = Some(dice.count(0));
    let kind =
        dice.pick(&[Kind::Length { column }, Kind::Period { column }, Kind::Shape, Kind::Noise]);
    Faulty { length: parameter(dice).named("length", kind), fault }
}

pub fn parameter(dice: &mut Dice) -> Hyperparameter {
    let plain = free(dice.positive());
    match dice.below(16) {
        0 | 1 => plain.fix(),
        2 => plain.with_bounds(0.0, f64::INFINITY),
        3 | 4 => {
            let (a, b) = (dice.positive(), dice.positive());
            let (lower, upper) = if a > b && !dice.invalid() { (b, a) } else { (a, b) };
            plain.with_bounds(lower, dice.pick(&[upper, upper, lower]))
        }
        5 => plain.with_prior(Prior::log_normal(dice.positive(), dice.positive())),
        6 => plain.with_prior(Prior::gamma(dice.positive(), dice.positive())),
        7 if dice.extreme() => {
            let density = LogDensity { value: dice.number(), slope: dice.number() };
            plain.with_prior(Prior::custom("wrong", move |_| density))
        }
        _ => plain,
    }
}

fn leaf(dice: &mut Dice, columns: usize) -> Box<dyn Kernel> {
    let each = |dice: &mut Dice| Vec::from_iter((0..dice.size(columns)).map(|_| parameter(dice)));
    let nu = |dice: &mut Dice| {
        if dice.chance(0.7) { dice.pick(&[0.5, 1.5, 2.5, 3.5]) } else { dice.positive() }
    };
    match dice.below(18) {
        0 => Rbf::new(parameter(dice)).into(),
        1 => Rbf::ard(each(dice)).into(),
        2 => Matern::new(nu(dice), parameter(dice)).into(),
        3 => Matern::ard(nu(dice), each(dice)).into(),
        4 => RationalQuadratic::new(parameter(dice), parameter(dice)).into(),
        5 => RationalQuadratic::ard(each(dice), parameter(dice)).into(),
        6 => Periodic::new(parameter(dice), parameter(dice)).into(),
        7 => Cosine::new(parameter(dice)).into(),
        8 => Constant::new(parameter(dice)).into(),
        9 => White::new(parameter(dice)).into(),
        10 => Linear::new(parameter(dice)).into(),
        11 => Polynomial::new(dice.count_to(4) as u32, parameter(dice)).into(),
        12 => spectral_mixture([SpectralComponent::ard(parameter(dice), each(dice), each(dice))])
            .into(),
        13 => Oscillator::new(parameter(dice), parameter(dice)).into(),
        14 => Categorical::new(dice.count(0)).with_levels(dice.matrix(2, 1).as_slice()).into(),
        15 => {
            Coregion::new(dice.count(0), &[(); 2].map(|()| (dice.number(), dice.number()))).into()
        }
        _ => faulty(dice).into(),
    }
}

fn tree(dice: &mut Dice, columns: usize, depth: usize) -> Box<dyn Kernel> {
    let operands =
        |dice: &mut Dice| Vec::from_iter((0..dice.size(2)).map(|_| tree(dice, columns, depth - 1)));
    match if depth == 0 { usize::MAX } else { dice.below(10) } {
        0 | 1 => Sum::new(operands(dice)).into(),
        2 | 3 => Product::new(operands(dice)).into(),
        4 => {
            let exponent = if dice.chance(0.5) { 2.0 } else { dice.positive() };
            tree(dice, columns, depth - 1).pow(exponent).into()
        }
        5 => {
            let chosen =
                Vec::from_iter((0..dice.size(1)).map(|_| dice.count_to(columns).wrapping_sub(1)));
            tree(dice, chosen.len(), depth - 1).on_columns(&chosen).into()
        }
        6 if dice.invalid() => {
            let levels = MAX_DEPTH - 3 + dice.below(6);
            (0..levels).fold(leaf(dice, columns), |kernel, _| kernel.pow(1.0).into())
        }
        _ => leaf(dice, columns),
    }
}

pub fn kernel(dice: &mut Dice, columns: usize) -> Box<dyn Kernel> {
    let signal = tree(dice, columns, 2);
    if dice.chance(0.7) { (signal + White::new(parameter(dice))).into() } else { signal }
}

/// One that is likely to have a low rank, and noise.
pub fn smooth_kernel(dice: &mut Dice, columns: usize) -> Box<dyn Kernel> {
    let signal = match dice.below(5) {
        0 => Linear::new(parameter(dice)).into(),
        1 => leaf(dice, columns),
        _ => Rbf::new(free(5.0 * dice.magnitude())).on_columns(&[0]).into(),
    };
    (Constant::new(parameter(dice)) * signal + White::new(parameter(dice))).into()
}

#[test]
fn kernels_without_a_model() {
    let outcomes = run(|dice| {
        let (rows, columns) = (1 + dice.below(4), 1 + dice.below(3));
        let (kernel, x) = (kernel(dice, columns), dice.matrix(rows, columns));
        assert!(!format!("{kernel} {kernel:?}").is_empty());
        let theta = Vec::from_iter((0..dice.size(kernel.theta().len())).map(|_| dice.number()));
        if let Some(moved) = accepted(kernel.clone_with_theta(&theta)) {
            assert_finite(&moved.theta());
        }
        if let Some(prior) = accepted(JointPrediction::prior(&*kernel, &x)) {
            check_joint(dice, &prior);
        }
        #[cfg(feature = "serde")]
        crate::files::check_kernel(dice, &*kernel);
        accepted(check(&*kernel, &x)).is_some()
    });
    outcomes.assert_share(0.3, |&passed| passed);
}
