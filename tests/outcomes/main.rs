//! Outcomes that are not real numbers: yes or no, classes, counts, amounts and censored values.

mod amounts;
mod calls;
mod classes;
#[path = "../kernels/common.rs"]
#[allow(dead_code)]
mod common;
mod counts;
#[allow(dead_code, reason = "the tests of the noise use the rest")]
#[path = "../noise/data.rs"]
mod data;
mod exact;

use data::Random;

fn normal_below(score: f64) -> f64 {
    0.5 * libm::erfc(-score / 2f64.sqrt())
}

/// The arrivals within one unit of time, at this rate.
fn poisson(mean: f64, random: &mut Random) -> f64 {
    let arrivals = (0..).scan(0.0, |time, _| {
        *time -= random.uniform().ln();
        (*time < mean).then_some(())
    });
    arrivals.count() as f64
}
