//! `kernel::check` finds each mistake that the author of a kernel can make.

use gaussian_process::Error;
use gaussian_process::kernel::{
    Constant, Cosine, Hyperparameter, Kernel, Linear, Matern, Oscillator, Periodic, Points,
    Polynomial, RationalQuadratic, Rbf, SpectralComponent, Variance, White, check,
    spectral_mixture,
};

use crate::common::assert_mentions;
use crate::user::Pairwise;

const POINTS: [[f64; 2]; 5] = [[0.0, 0.0], [1.0, 0.3], [-0.4, 2.0], [0.7, -1.1], [0.7, -1.1]];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mistake {
    None,
    Derivative,
    NanDerivative,
    NoiseDerivative,
    Asymmetry,
    Nan,
    Indefinite,
    NegativeNoise,
    Uniform,
    FillScaled,
    FillTransposed,
    FillAdds,
    FillSkips,
    ContractTotal,
    ContractTransposed,
    ContractOverwrites,
    Diagonal,
    DiagonalOverwrites,
    Query,
    QueryOverwrites,
}

/// A right kernel, but for one mistake.
#[derive(Clone, Debug)]
struct Faulty {
    right: Pairwise,
    mistake: Mistake,
}

impl Faulty {
    fn new(mistake: Mistake) -> Self {
        Self { right: Pairwise::new(2.0, 1.5, 0.1), mistake }
    }

    fn spoil(&self, mistake: Mistake, factor: f64) -> f64 {
        if self.mistake == mistake { factor } else { 1.0 }
    }

    fn overwrite(&self, mistake: Mistake, sums: &mut [f64]) {
        sums.iter_mut().for_each(|sum| *sum *= self.spoil(mistake, 0.0));
    }
}

impl Kernel for Faulty {
    fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        let value = self.right.value(a, b);
        match self.mistake {
            Mistake::Asymmetry => value + 1e-6 * a[0],
            Mistake::Nan if a == b => f64::NAN,
            Mistake::Indefinite if a != b => -value,
            _ => value,
        }
    }

    fn derivatives(&self, a: &[f64], b: &[f64], out: &mut [f64]) {
        self.right.derivatives(a, b, out);
        out[1] *= self.spoil(Mistake::Derivative, 1.001);
        out[0] *= self.spoil(Mistake::NanDerivative, f64::NAN);
    }

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        self.right.hyperparameters()
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        self.right.hyperparameters_mut()
    }

    fn noise(&self, a: &[f64]) -> f64 {
        self.right.noise(a) * self.spoil(Mistake::NegativeNoise, -1.0)
    }

    fn noise_derivatives(&self, a: &[f64], out: &mut [f64]) {
        self.right.noise_derivatives(a, out);
        out[2] *= self.spoil(Mistake::NoiseDerivative, 0.0);
    }

    fn uniform_value(&self) -> Option<f64> {
        (self.mistake == Mistake::Uniform).then_some(2.0)
    }

    fn fill(&self, a: Points<'_>, b: Points<'_>, tile: &mut [f64]) {
        let before = tile.to_vec();
        self.right.fill(a, b, tile);
        match self.mistake {
            Mistake::FillScaled => tile[1] *= 1.0 + 1e-6,
            Mistake::FillTransposed => self.right.fill(b, a, tile),
            Mistake::FillAdds => tile[0] += before[0],
            Mistake::FillSkips => tile[tile.len() - 1] = before[tile.len() - 1],
            _ => {}
        }
    }

    fn contract(&self, a: Points<'_>, b: Points<'_>, weights: &[f64], sums: &mut [f64]) -> f64 {
        self.overwrite(Mistake::ContractOverwrites, sums);
        let (a, b) = if self.mistake == Mistake::ContractTransposed { (b, a) } else { (a, b) };
        let before = sums[1];
        let total = self.right.contract(a, b, weights, sums);
        sums[1] = before + (sums[1] - before) * self.spoil(Mistake::Derivative, 1.001);
        total * self.spoil(Mistake::ContractTotal, 0.0)
    }

    fn fill_diagonal(&self, points: Points<'_>, out: &mut [Variance]) {
        self.right.fill_diagonal(points, out);
        out[0].noise *= self.spoil(Mistake::Diagonal, 0.0);
    }

    fn contract_diagonal(&self, points: Points<'_>, weights: &[Variance], sums: &mut [f64]) {
        self.overwrite(Mistake::DiagonalOverwrites, sums);
        self.right.contract_diagonal(points, weights, sums);
    }

    fn contract_query(&self, a: Points<'_>, query: &[f64], weights: &[f64], sums: &mut [f64]) {
        self.overwrite(Mistake::QueryOverwrites, sums);
        let sign = self.spoil(Mistake::Query, -1.0);
        self.right.contract_query(
            a,
            query,
            &Vec::from_iter(weights.iter().map(|w| sign * w)),
            sums,
        );
    }
}

#[test]
fn each_mistake_is_named() {
    assert_eq!(check(&Faulty::new(Mistake::None), &POINTS), Ok(()));
    let mut missed = Vec::new();
    for (mistake, words) in [
        (Mistake::Derivative, "derivative 1, with respect to ln Faulty.length,"),
        (Mistake::NanDerivative, "derivative 0, with respect to ln Faulty.variance,"),
        (Mistake::NoiseDerivative, "ln Faulty.noise, for the noise at"),
        (Mistake::Asymmetry, "swapped pair"),
        (Mistake::Nan, "must be finite"),
        (Mistake::Indefinite, "least eigenvalue"),
        (Mistake::NegativeNoise, "least noise"),
        (Mistake::Uniform, "`uniform_value`"),
        (Mistake::FillScaled, "`fill`"),
        (Mistake::FillTransposed, "`fill`"),
        (Mistake::FillAdds, "`fill`"),
        (Mistake::FillSkips, "`fill`"),
        (Mistake::ContractTotal, "result of `contract`"),
        (Mistake::ContractTransposed, "`contract`"),
        (Mistake::ContractOverwrites, "sum of `contract`"),
        (Mistake::Diagonal, "`fill_diagonal`"),
        (Mistake::DiagonalOverwrites, "`contract_diagonal`"),
        (Mistake::Query, "`contract_query`"),
        (Mistake::QueryOverwrites, "`contract_query`"),
    ] {
        match check(&Faulty::new(mistake), &POINTS) {
            Err(Error::KernelCheck { what, .. }) if what.contains(words) => {}
            other => missed.push((mistake, other)),
        }
    }
    assert_eq!(missed, []);
}

#[test]
fn a_wrong_derivative_is_found_inside_an_expression() {
    let kernel = Constant::new(3.0) * Faulty::new(Mistake::None) + Faulty::new(Mistake::Derivative);
    assert_mentions(check(&kernel, &POINTS).unwrap_err(), &["derivative 5", "Faulty#2.length"]);
}

#[test]
fn every_built_in_kernel_passes_in_any_units() {
    for unit in [1e-6, 1.0, 1e6] {
        let mut kernels = vec![
            Rbf::ard([unit, 3.0 * unit]).boxed(),
            RationalQuadratic::new(unit, 0.3).boxed(),
            Periodic::new(0.7, 1.3 * unit).boxed(),
            Cosine::new(1.3 * unit).boxed(),
            Constant::new(unit).boxed(),
            White::new(unit).boxed(),
            Linear::new(2.0).boxed(),
            Polynomial::new(4, unit * unit).boxed(),
            Rbf::new(unit).pow(0.5).on_columns(&[1]).boxed(),
            spectral_mixture([SpectralComponent::ard(2.0, [unit; 2], [0.7 * unit; 2])]).boxed(),
        ];
        kernels.extend(
            [0.1, 0.5, 1.0, 1.5, 2.5, 3.5, 7.0, 2e3].map(|nu| Matern::new(nu, unit).boxed()),
        );
        kernels.extend([0.01, 0.4, 0.5, 0.6, 50.0].map(|q| Oscillator::new(4.0 * unit, q).boxed()));
        for kernel in kernels {
            let points = POINTS.map(|point| point.map(|x| x * unit));
            assert_eq!(check(&*kernel, &points), Ok(()), "{kernel}");
        }
    }
}

#[test]
fn unsuitable_points_are_an_error() {
    assert_mentions(check(&Rbf::new(1.0), &[1.0]).unwrap_err(), &["at least 2"]);
    assert_mentions(check(&Rbf::new(1.0), &[1.0, f64::NAN]).unwrap_err(), &["points", "row 1"]);
}
