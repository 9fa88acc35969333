//! The default fit beside a plain ARD Matérn model, on one problem.

use gaussian_process::kernel::{
    Categorical, Constant, Kernel, Matern, Product, White, fixed, free,
};
use gaussian_process::{Builder, GaussianProcessRegressor, Result};

use super::problem::{Kind, Problem};

/// On the test rows. Errors are against E[y | x], over the deviation of the noise.
#[derive(Debug, Clone, Copy)]
pub struct Figures {
    pub rmse: f64,
    pub bias: f64,
    /// Of the 95% intervals.
    pub coverage: f64,
}

impl Figures {
    fn new(builder: Builder<'_>, Problem { kind, train, test }: &Problem) -> Result<Self> {
        let prediction = builder.fit(&train.x, &train.y)?.predict(&test.x)?;
        let pairs = prediction.mean().iter().zip(&test.expected);
        let errors = pairs.map(|(found, expected)| (found - expected) / kind.deviation);
        let count = test.y.len() as f64;
        Ok(Self {
            rmse: (errors.clone().map(|error| error * error).sum::<f64>() / count).sqrt(),
            bias: errors.sum::<f64>() / count,
            coverage: prediction.score(&test.y)?.coverage(0.95)?,
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Comparison {
    pub kind: Kind,
    pub default: Figures,
    pub plain: Figures,
}

impl Comparison {
    pub fn new(seed: u64) -> Result<Self> {
        let problem = &Problem::new(seed);
        let kind = problem.kind;
        let default = GaussianProcessRegressor::automatic().categorical(&kind.categorical());
        let plain = GaussianProcessRegressor::builder(plain_signal(kind) + White::new(0.1));
        Ok(Self {
            kind,
            default: Figures::new(default, problem)?,
            plain: Figures::new(plain, problem)?,
        })
    }

    pub fn rmse_ratio(&self) -> f64 {
        self.default.rmse / self.plain.rmse
    }

    pub fn is_inaccurate(&self) -> bool {
        self.rmse_ratio() > 1.5
    }
}

impl Figures {
    pub fn is_overconfident(&self) -> bool {
        self.coverage < 0.85
    }
}

fn plain_signal(kind: Kind) -> Product {
    let labels = kind.categorical();
    let lengths = (0..kind.columns).map(|_| free(0.5)).chain(labels.iter().map(|_| fixed(1e200)));
    let factors = [Constant::new(1.0).boxed(), Matern::ard(2.5, lengths).boxed()];
    Product::new(factors.into_iter().chain(labels.iter().map(|&j| Categorical::new(j).boxed())))
}
