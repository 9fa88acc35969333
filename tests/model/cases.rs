//! Several kernels, with every mean, by every route.

use std::sync::LazyLock;

use gaussian_process::kernel::{
    Constant, Kernel, Linear, Matern, Periodic, RationalQuadratic, Rbf, White, fixed,
};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::{Builder, GaussianProcessRegressor, Inducing, Mean, Route, Solver};

use crate::pairwise::Bell;
use crate::textbook::{Solved, Textbook};

pub const MEANS: [Mean; 5] =
    [Mean::Zero, Mean::Fixed(1.5), Mean::Constant, Mean::Linear, Mean::Quadratic];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    Dense,
    LowRank,
    SparseCount,
    SparsePoints,
}

pub const WAYS: [Way; 4] = [Way::Dense, Way::LowRank, Way::SparseCount, Way::SparsePoints];

impl Way {
    pub fn solver(self, columns: usize) -> Solver {
        match self {
            Self::Dense => Solver::Dense,
            Self::LowRank => Solver::Auto,
            Self::SparseCount => Solver::Sparse(Inducing::Count(6)),
            Self::SparsePoints => Solver::Sparse(Inducing::Points(inputs(900..905, columns))),
        }
    }

    #[track_caller]
    pub fn assert_taken_by(self, gp: &GaussianProcessRegressor) {
        let taken = match gp.route() {
            Route::Dense => self == Self::Dense,
            Route::LowRank { .. } => self == Self::LowRank,
            _ => matches!(self, Self::SparseCount | Self::SparsePoints),
        };
        assert!(taken, "{self:?} was expected of {gp:?}");
    }
}

/// Points spread over [0, 6] in each of up to two columns, in no order.
pub fn inputs(rows: std::ops::Range<usize>, columns: usize) -> DMatrix<f64> {
    let steps = [0.618_033_988_749_895, 0.414_213_562_373_095];
    DMatrix::from_fn(rows.len(), columns, |i, j| 6.0 * ((rows.start + i) as f64 * steps[j]).fract())
}

/// A smooth function of `x` for each target, with something like noise.
pub fn targets(x: &DMatrix<f64>, count: usize) -> DMatrix<f64> {
    DMatrix::from_fn(x.nrows(), count, |i, t| {
        let wave = (x[(i, 0)] + t as f64).sin();
        2.0 + wave + 0.2 * x.row(i).sum() + 0.2 * (1e4 * x[(i, 0)].powi(2)).sin()
    })
}

pub fn smooth_kernel() -> Box<dyn Kernel> {
    (Constant::new(1.5) * Rbf::new(1.5) + White::new(0.05)).into()
}

/// Each with its number of columns, and whether its numerical rank is low.
fn kernels() -> [(Box<dyn Kernel>, usize, bool); 5] {
    let growing_noise = Linear::new(fixed(0.002)) * White::new(1.0) + White::new(0.05);
    let rough = Constant::new(0.8) * Matern::ard(2.5, [2.0, 4.0]);
    [
        (smooth_kernel(), 1, true),
        ((Rbf::new(1.5).on_columns(&[0]) + Linear::new(0.1) + growing_noise).into(), 2, true),
        ((Periodic::new(3.0, 2.5) + Rbf::new(3.0) + White::new(0.1)).into(), 1, true),
        ((Constant::new(2.0) * Bell::new(2.2) + White::new(0.04)).into(), 1, true),
        ((rough + RationalQuadratic::new(1.0, 2.0).pow(2.0) + White::new(0.03)).into(), 2, false),
    ]
}

pub fn builder(model: &Textbook, solver: Solver) -> Builder<'static> {
    let builder = GaussianProcessRegressor::builder(model.kernel.clone()).mean(model.mean);
    match &model.known_noise {
        Some(noise) => builder.solver(solver).known_noise(noise),
        None => builder.solver(solver),
    }
}

pub struct Case {
    pub name: String,
    pub way: Way,
    pub gp: GaussianProcessRegressor,
    pub textbook: Textbook,
    pub solved: Solved,
}

impl Case {
    /// With `variant`, every second case has known noise, and every third two targets.
    fn new(kernel: &dyn Kernel, columns: usize, mean: Mean, way: Way, variant: usize) -> Self {
        let x = inputs(0..if way == Way::LowRank { 210 } else { 37 }, columns);
        let known_noise = DVector::from_fn(x.nrows(), |i, _| 0.02 * (i % 4) as f64);
        let mut textbook = Textbook {
            kernel: kernel.boxed(),
            mean,
            y: targets(&x, 1 + usize::from(variant.is_multiple_of(3))),
            x,
            known_noise: variant.is_multiple_of(2).then_some(known_noise),
            inducing: None,
        };
        let gp = builder(&textbook, way.solver(columns)).condition(&textbook.x, &textbook.y);
        let gp = gp.unwrap();
        way.assert_taken_by(&gp);
        textbook.inducing = gp.inducing_points().cloned();
        let name = format!("{kernel}, {mean:?}, {way:?}, variant {variant}");
        Self { name, way, gp, solved: textbook.solve(), textbook }
    }

    /// Points among the data, one training row twice, and points near and far outside the data.
    pub fn queries(&self) -> DMatrix<f64> {
        let mut queries = inputs(500..508, self.gp.x().ncols());
        queries.set_row(0, &self.gp.x().row(3));
        queries.set_row(1, &self.gp.x().row(3));
        queries.row_mut(2).fill(-1.5);
        queries.row_mut(3).fill(11.0);
        queries
    }

    /// The low-rank route leaves out a variance of up to 1e-6 of the noise.
    pub fn tolerance(&self) -> f64 {
        if self.way == Way::LowRank { 1e-6 } else { 1e-8 }
    }
}

pub fn cases() -> &'static [Case] {
    static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
        let mut cases = Vec::new();
        for (k, (kernel, columns, smooth)) in kernels().into_iter().enumerate() {
            for (m, mean) in MEANS.into_iter().enumerate() {
                let ways = WAYS.into_iter().filter(|&way| smooth || way != Way::LowRank);
                cases.extend(ways.map(|way| Case::new(&*kernel, columns, mean, way, k + m)));
            }
        }
        cases
    });
    &CASES
}
