//! Long time series: `cargo bench --bench series -- [KERNEL…] [ROWS…] [WORK…]`.
//!
//! It prints a line for each kernel, size and kind of work, with the least time and a value to check
//! it by. `benches/peers/series.py` runs it beside celerite2 and tinygp, on the same data.
//!
//! `-- default [ROWS…] [sine] [shuffled_sine] [fast_sine]` times the default fit of noisy sines, and
//! `-- FILE.csv` that of a series with a header, a time and a value.

use std::env;
use std::error::Error;
use std::time::Instant;

use gaussian_process::kernel::{Constant, Kernel, Linear, Matern, Oscillator, Periodic, White};
use gaussian_process::{GaussianProcessRegressor, Mean, Result};

const KERNELS: [&str; 4] = ["matern12", "matern32", "matern52", "oscillators"];
const ROWS: [usize; 3] = [1_000, 100_000, 1_000_000];
const WORK: [&str; 4] = ["likelihood", "gradient", "predict", "fit"];

/// These run only if they are named.
const OTHER_KERNELS: [&str; 3] = ["rough", "trend", "seasonal"];
const OTHER_WORK: [&str; 3] = ["shuffled_gradient", "leave_one_out", "append"];

fn kernel(name: &str) -> Box<dyn Kernel> {
    let matern = |nu, length| Constant::new(1.0) * Matern::new(nu, length);
    let signal = match name {
        "matern12" => matern(0.5, 3.0).boxed(),
        "matern32" => matern(1.5, 3.0).boxed(),
        "matern52" => matern(2.5, 3.0).boxed(),
        "rough" => (matern(2.5, 3.0) + matern(0.5, 1.0)).boxed(),
        "trend" => (matern(2.5, 3.0) + Linear::new(1e-6)).boxed(),
        "seasonal" => (matern(2.5, 3.0) + matern(1.5, 50.0) * Periodic::new(1.0, 6.0)).boxed(),
        _ => {
            let slow = Constant::new(1.0) * Oscillator::new(6.0, 3.0);
            (slow + Constant::new(0.3) * Oscillator::new(2.0, 1.0)).boxed()
        }
    };
    (signal + White::new(0.1)).boxed()
}

/// Uniform in [0, 1): the finaliser of SplitMix64, which NumPy can repeat bit for bit.
fn uniform(index: usize) -> f64 {
    let mut bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

struct Series {
    times: Vec<f64>,
    y: Vec<f64>,
    queries: Vec<f64>,
}

impl Series {
    /// Two waves whose phases wander, at irregular times, with noise.
    fn new(rows: usize) -> Self {
        let jittered =
            |stream| Vec::from_iter((0..rows).map(|i| 0.1 * (i as f64 + uniform(5 * i + stream))));
        let (times, mut phases) = (jittered(0), [0.0; 2]);
        let y = times.iter().enumerate().map(|(i, time)| {
            phases = [0, 1].map(|k| phases[k] + 0.4 * (uniform(5 * i + 2 + k) - 0.5));
            (time + phases[0]).sin() + 0.5 * (3.0 * time + phases[1]).sin() + uniform(5 * i + 4)
                - 0.5
        });
        Self { y: y.collect(), queries: jittered(1), times }
    }
}

/// The least time of as many calls as fit in a third of a second, and the last result.
fn time(mut work: impl FnMut() -> Result<f64>) -> Result<(f64, f64)> {
    let (begun, mut least) = (Instant::now(), f64::INFINITY);
    loop {
        let start = Instant::now();
        let value = work()?;
        least = least.min(start.elapsed().as_secs_f64());
        if begun.elapsed().as_secs_f64() > 0.33 {
            return Ok((least, value));
        }
    }
}

fn measure(name: &str, series: &Series, work: &str) -> Result<(f64, f64)> {
    let Series { times, y, queries } = series;
    // The peers have no mean to estimate, and make one run from the given values.
    let builder = || GaussianProcessRegressor::builder(kernel(name)).mean(Mean::Zero).restarts(0);
    let mut gp = builder().condition(times, y)?;
    match work {
        "likelihood" => time(|| Ok(builder().condition(times, y)?.log_marginal_likelihood())),
        "gradient" => time(|| Ok(gp.log_marginal_likelihood_at(&gp.kernel().theta())?.1[0])),
        // A new model each time, so that nothing is left from the call before.
        "predict" => {
            time(|| Ok(builder().condition(times, y)?.predict(queries)?.latent_variance().mean()))
        }
        "fit" => time(|| Ok(builder().fit(times, y)?.log_marginal_likelihood())),
        "shuffled_gradient" => {
            let mut rows = Vec::from_iter(0..times.len());
            rows.sort_by_key(|&row| uniform(row).to_bits());
            let [times, y] = [times, y].map(|all| Vec::from_iter(rows.iter().map(|&row| all[row])));
            let gp = builder().condition(&times, &y)?;
            time(|| Ok(gp.log_marginal_likelihood_at(&gp.kernel().theta())?.1[0]))
        }
        "leave_one_out" => time(|| Ok(gp.leave_one_out()?.latent_variance().mean())),
        _ => time(|| {
            let next = gp.x()[gp.x().len() - 1] + 0.1;
            gp.add_observations(&[next], &[next.sin()])?;
            Ok(gp.predict_one(&[next + 0.1])?.latent_variance())
        }),
    }
}

/// The arguments that are among the choices, or else the usual ones.
fn chosen<T: Copy + ToString>(usual: &[T], others: &[T]) -> Vec<T> {
    let is_named = |choice: &T| env::args().any(|argument| argument == choice.to_string());
    let named = Vec::from_iter([usual, others].concat().into_iter().filter(is_named));
    if named.is_empty() { usual.to_vec() } else { named }
}

fn default_fit(name: &str, times: &[f64], y: &[f64]) -> Result<()> {
    let start = Instant::now();
    let gp = GaussianProcessRegressor::fit(times, y)?;
    let (seconds, likelihood) = (start.elapsed().as_secs_f64(), gp.log_marginal_likelihood());
    println!(
        "{name}, {} rows: {seconds:.2} s, {} evaluations, LML {likelihood:.1}",
        y.len(),
        gp.evaluations()
    );
    println!("  {}; {}", gp.route(), gp.kernel());
    Ok(())
}

/// A few cycles in all, in order or not, or a cycle to every 63 rows.
fn default_fit_of_sine(name: &str, rows: usize) -> Result<()> {
    let time = |i: usize| match name {
        "sine" => 30.0 * (i as f64 + uniform(2 * i)) / rows as f64,
        "shuffled_sine" => 30.0 * uniform(2 * i),
        _ => 0.1 * (i as f64 + uniform(2 * i)),
    };
    let times = Vec::from_iter((0..rows).map(time));
    // The sum of three uniform numbers is close to normal.
    let noise = |i| (1..=3).map(|k| uniform(2 * (3 * i + k) + 1) - 0.5).sum::<f64>();
    let y = Vec::from_iter((0..rows).map(|i| times[i].sin() + 0.4 * noise(i)));
    default_fit(name, &times, &y)
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    if let Some(path) = env::args().find(|argument| argument.ends_with(".csv")) {
        let rows: csv::Result<Vec<(f64, f64)>> =
            csv::Reader::from_path(&path)?.deserialize().collect();
        let (times, y): (Vec<_>, Vec<_>) = rows?.into_iter().unzip();
        return Ok(default_fit(&path, &times, &y)?);
    }
    for rows in chosen(&ROWS, &[3_000]) {
        if env::args().any(|argument| argument == "default") {
            let sines = chosen(&["sine", "shuffled_sine", "fast_sine"], &[]);
            sines.into_iter().try_for_each(|name| default_fit_of_sine(name, rows))?;
            continue;
        }
        let series = Series::new(rows);
        for name in chosen(&KERNELS, &OTHER_KERNELS) {
            for work in chosen(&WORK, &OTHER_WORK) {
                let (seconds, value) = measure(name, &series, work)?;
                println!("{name:<12} {rows:>8} {work:<14} {seconds:>10.3e} s  {value}");
            }
        }
    }
    Ok(())
}
