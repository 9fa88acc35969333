//! The default fit on random problems: `cargo bench --bench calibration -- [FIRST_SEED [COUNT]]`.
//!
//! It names each problem on which the fit does badly. Report figures on seeds that nobody has studied.

mod comparison;
mod problem;

use std::env;
use std::error::Error;

use comparison::{Comparison, Figures};
use problem::{Accidents, Noise};
use rayon::prelude::*;

fn main() -> Result<(), Box<dyn Error>> {
    let numbers = env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let numbers: Vec<u64> = numbers.map(|it| it.parse()).collect::<Result<_, _>>()?;
    let (first, count) = (*numbers.first().unwrap_or(&0), *numbers.get(1).unwrap_or(&500));
    let all = (first..first + count).into_par_iter().map(Comparison::new);
    let all: Vec<_> = all.collect::<Result<_, _>>()?;
    for (seed, it) in (first..).zip(&all) {
        if it.is_inaccurate() || it.default.is_overconfident() {
            let (ratio, [own, plain]) =
                (it.rmse_ratio(), [it.default, it.plain].map(|it| it.coverage));
            println!("{seed:6}  ratio {ratio:5.2}  coverage {own:.2} ({plain:.2})  {}", it.kind);
        }
    }
    let percent = |is_bad: fn(&Comparison) -> bool| {
        100.0 * all.iter().filter(|it| is_bad(it)).count() as f64 / count as f64
    };
    println!("\nRMSE over 1.5 times the plain model's: {:.1}%", percent(Comparison::is_inaccurate));
    println!(
        "Coverage under 0.85: {:.1}%, and {:.1}% for the plain model",
        percent(|it| it.default.is_overconfident()),
        percent(|it| it.plain.is_overconfident())
    );
    println!("\nBias over RMSE; and without accidents, the plain model's and the ratio of RMSEs");
    Noise::ALL.into_iter().for_each(|noise| print_noise(noise, &all));
    Ok(())
}

fn print_noise(noise: Noise, all: &[Comparison]) {
    let own = all.iter().filter(|it| it.kind.noise == noise);
    let clean = own.clone().filter(|it| it.kind.accidents == Accidents::None);
    let log_ratios = Vec::from_iter(clean.clone().map(|it| it.rmse_ratio().ln()));
    println!(
        "{:12} {}  {}  {:.2}",
        format!("{noise:?}"),
        bias(own.map(|it| it.default)),
        bias(clean.map(|it| it.plain)),
        mean(&log_ratios).exp()
    );
}

/// With its standard error. Over the RMSE, every problem counts alike.
fn bias(figures: impl Iterator<Item = Figures>) -> String {
    let biases = Vec::from_iter(figures.map(|it| it.bias / it.rmse));
    let centre = mean(&biases);
    let variance = mean(&Vec::from_iter(biases.iter().map(|bias| (bias - centre).powi(2))));
    format!("{centre:6.3} ± {:.3}", (variance / biases.len() as f64).sqrt())
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
