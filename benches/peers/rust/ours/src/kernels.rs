//! A job's kernel in our types.

use gaussian_process::kernel::{
    Constant, Cosine, Hyperparameter, Kernel, Kind, Linear, Matern, Periodic, Polynomial,
    RationalQuadratic, Rbf, White, fixed,
};
use protocol::{Factor, Family, Job, Result, Unsupported};

pub fn kernel(job: &Job) -> Result<Box<dyn Kernel>> {
    let constant = |value| Ok(Constant::new(value).boxed());
    let signal = job.kernel(constant, factor, |a, b| (a + b).boxed(), |a, b| (a * b).boxed())?;
    Ok((signal + White::new(job.noise)).boxed())
}

fn factor(factor: &Factor) -> Result<Box<dyn Kernel>> {
    let &Factor { family, parameter, order, held, .. } = factor;
    Ok(match (family, &factor.scales[..]) {
        (Family::Rbf, &[scale]) => Rbf::new(scale).boxed(),
        (Family::Rbf, scales) => Rbf::ard(scales.to_vec()).boxed(),
        (Family::Matern, &[scale]) => Matern::new(order, scale).boxed(),
        (Family::Matern, scales) => Matern::ard(order, scales.to_vec()).boxed(),
        (Family::RationalQuadratic, &[scale]) => RationalQuadratic::new(scale, parameter).boxed(),
        (Family::Periodic, &[scale]) if held => Periodic::new(scale, fixed(parameter)).boxed(),
        (Family::Periodic, &[scale]) => Periodic::new(scale, parameter).boxed(),
        (Family::Cosine, _) => Cosine::new(parameter).boxed(),
        (Family::Linear, _) => Linear::new(parameter).boxed(),
        (Family::Polynomial, _) => Polynomial::new(order as u32, parameter).boxed(),
        (Family::Pairwise, &[scale]) => {
            Cauchy(Hyperparameter::new("length_scale", scale, Kind::Length { column: None }))
                .boxed()
        }
        _ => return Err(Unsupported.into()),
    })
}

/// 1 / (1 + r²/ℓ²), written as a user would: one pair at a time.
#[derive(Clone, Debug)]
struct Cauchy(Hyperparameter);

impl Kernel for Cauchy {
    fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        let squared: f64 = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
        1.0 / (1.0 + squared / self.0.value().powi(2))
    }

    fn derivatives(&self, a: &[f64], b: &[f64], out: &mut [f64]) {
        let value = self.value(a, b);
        out[0] = 2.0 * value * (1.0 - value);
    }

    fn hyperparameters(&self) -> Vec<&Hyperparameter> {
        vec![&self.0]
    }

    fn hyperparameters_mut(&mut self) -> Vec<&mut Hyperparameter> {
        vec![&mut self.0]
    }
}
