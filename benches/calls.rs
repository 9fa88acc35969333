//! Time and memory of every call on every route, at a usual size and at ten times that size:
//! `cargo bench --all-features --bench calls -- [MODEL [CALL]]`.
//!
//! `MODEL` and `CALL` pick those whose names contain them. A call's memory is how far it raises the
//! process's peak, so what the allocator has kept from earlier calls does not count.

#[path = "support/memory.rs"]
mod memory;

use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, fmt};

use gaussian_process::kernel::{Constant, Rbf, White};
use gaussian_process::nalgebra::{DMatrix, DVector};
use gaussian_process::surrogate::{self, Goal};
use gaussian_process::{Builder, GaussianProcessRegressor as Gp, Inducing, Result, Solver, plot};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// A short call is repeated for this long, and its best time counts.
const BUDGET: Duration = Duration::from_millis(100);

/// One kind of model with its data. The inputs lie in the unit cube, but for a column of labels.
struct Model {
    name: &'static str,
    rows: usize,
    columns: usize,
    /// How many labels the last column has, if it holds labels.
    labels: Option<u32>,
    builder: fn() -> Builder<'static>,
    /// y from a row of x and a standard normal number.
    observe: fn(&[f64], f64) -> f64,
}

fn models() -> [Model; 13] {
    let base = |name, rows, columns| Model {
        name,
        rows,
        columns,
        labels: None,
        builder: Gp::automatic,
        observe: |x, noise| rough(x) + 0.05 * noise,
    };
    let labelled = |x: &[f64], noise| smooth(&x[..2]) * (1.0 + x[2] * x[0]) + x[2] + 0.1 * noise;
    [
        base("dense", 100, 4),
        Model { observe: |x, noise| messy(smooth(x), x[0], noise), ..base("messy", 300, 3) },
        Model { builder: rbf, observe: |x, e| smooth(x) + 0.1 * e, ..base("low rank", 10_000, 2) },
        Model {
            builder: || rbf().solver(Solver::Sparse(Inducing::Count(200))),
            ..base("sparse", 5000, 2)
        },
        base("state space", 20_000, 1),
        Model {
            observe: |x, noise| (400.0 * x[0]).sin().powi(3) + 2.0 * x[0] + 0.2 * noise,
            ..base("seasonal", 5000, 1)
        },
        base("neighbours", 12_000, 3),
        Model {
            labels: Some(6),
            builder: || Gp::automatic().categorical(&[2]),
            observe: labelled,
            ..base("categorical", 1500, 3)
        },
        Model {
            labels: Some(2),
            builder: || Gp::automatic().outputs(2),
            observe: labelled,
            ..base("outputs", 1500, 3)
        },
        Model { builder: || Gp::automatic().coordinates(&[0, 1]), ..base("map", 1500, 2) },
        Model { observe: |x, noise| f64::from(smooth(x) > noise), ..base("yes or no", 500, 3) },
        Model {
            observe: |x, noise| (smooth(x) + 0.4 * noise).exp().floor(),
            ..base("counts", 500, 3)
        },
        Model { observe: |x, noise| (smooth(x) + 0.3 * noise).max(0.0), ..base("amounts", 500, 3) },
    ]
}

fn rbf() -> Builder<'static> {
    Gp::builder(Constant::new(1.0) * Rbf::ard([0.3, 0.3]) + White::new(0.01))
}

fn smooth(x: &[f64]) -> f64 {
    x.iter().zip(3..).map(|(x, j)| (f64::from(j) * x).sin()).sum::<f64>() + x[0] * x[x.len() - 1]
}

/// Waves of every length, as in Weierstrass's function.
fn rough(x: &[f64]) -> f64 {
    let wave = |k: i32| {
        let along: f64 = x.iter().zip(1..).map(|(x, j)| x * f64::from(j * (k + 2)).cos()).sum();
        (4.0 * 1.7f64.powi(k) * along).sin() * 0.6f64.powi(k)
    };
    (0..12).map(wave).sum()
}

/// Skewed, with noise that grows along one column, and a few wild values.
fn messy(signal: f64, along: f64, noise: f64) -> f64 {
    (signal + (0.05 + 0.3 * along) * noise).exp() * if noise > 2.2 { 30.0 } else { 1.0 }
}

impl Model {
    fn points(&self, rows: usize, random: &mut Xoshiro256PlusPlus) -> DMatrix<f64> {
        DMatrix::from_fn(rows, self.columns, |_, j| match self.labels {
            Some(labels) if j + 1 == self.columns => f64::from(random.random_range(0..labels)),
            _ => random.random(),
        })
    }

    fn measure(&self, rows: usize, wanted: &str) -> Result<Table> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let (x, queries) = (self.points(rows, &mut random), self.points(10_000, &mut random));
        let y = DVector::from_fn(rows, |i, _| {
            (self.observe)(x.row(i).transpose().as_slice(), random.sample(StandardNormal))
        });
        let (point, some) = (Vec::from_iter(queries.row(0).iter().copied()), queries.rows(0, 500));
        let outside = [&[1.1], &point[1..]].concat();
        let mut bounds = vec![(0.0, 1.0); self.columns];
        if self.labels.is_some() {
            bounds[self.columns - 1] = (1.0, 1.0);
        }

        let mut table = Table { wanted: wanted.to_owned(), rows: Vec::new() };
        let gp = table.always("fit", || (self.builder)().fit(&x, &y))?;
        println!("{}, {rows} rows: {:?}, {} evaluations", self.name, gp.route(), gp.evaluations());
        let (theta, function) = (gp.kernel().theta(), gp.draw_function(0)?);
        let saved = postcard::to_allocvec(&gp).expect("a model can be saved");
        table.add("to_builder, condition", || gp.to_builder().condition(&x, &y));
        table.add("likelihood and gradient", || gp.log_marginal_likelihood_at(&theta));
        table.add("predict_one", || gp.predict_one(&point));
        table.add("predict_one, outside", || gp.predict_one(&outside));
        table.add("predict, 10,000", || gp.predict(&queries));
        table.add("predict_mean, 10,000", || gp.predict_mean(&queries));
        table.add("predict_joint, 500", || gp.predict_joint(&some));
        table.add("predict_terms, 500", || gp.predict_terms(&some));
        table.add("predict_gradient", || gp.predict_gradient(&point));
        table.add("draws, 10 at 2,000", || gp.draws(&queries.rows(0, 2000), 10, 0));
        table.add("draw_function", || gp.draw_function(0));
        table.add("value of a drawn function", || function.value(&point));
        table.add("leave_one_out", || gp.leave_one_out());
        table.add("k_fold, 5", || gp.k_fold(5, 0));
        table.add("rolling_origin, 10 blocks", || gp.rolling_origin(rows / 2, rows / 20));
        table.add("report", || Ok(gp.report()));
        table.add("effect", || gp.effect(0));
        table.add("importance", || gp.importance());
        table.add("predict_average, 2,000", || gp.predict_average(&queries.rows(0, 2000)));
        table.add("suggest", || surrogate::suggest(&gp, &bounds, Goal::Minimize, 0));
        table.add("suggest_batch, 3", || {
            surrogate::suggest_batch(&gp, &bounds, Goal::Minimize, 3, 0)
        });
        table.add("sensitivity", || surrogate::sensitivity(&gp, &bounds, 0));
        table.add("plot::fit", || plot::fit(&gp));
        table.add("plot::effects", || plot::effects(&gp));
        table.add("plot::map", || plot::map(&gp));
        table.add("save", || Ok(postcard::to_allocvec(&gp).expect("a model can be saved")));
        table.add("load", || Ok(postcard::from_bytes::<Gp>(&saved).expect("a model loads")));
        table.update("add a row", &gp, |gp| gp.add_observations(&[&point[..]], &[y[0]]));
        table.update("remove a row", &gp, |gp| gp.remove_observations(&[rows / 2]));
        table.update("refit", &gp, Gp::refit);
        Ok(table)
    }
}

#[derive(Clone, Copy)]
struct Cost {
    time: Duration,
    bytes: f64,
}

impl Cost {
    /// `prepare` is not counted.
    fn of<Input, T>(
        prepare: impl Fn() -> Input,
        call: impl Fn(&mut Input) -> Result<T>,
    ) -> Result<(Self, T)> {
        let peak = || memory::peak_bytes().expect("this benchmark needs Linux");
        let timed = |mut input: Input| {
            let start = Instant::now();
            black_box(call(&mut input)).map(|result| (start.elapsed(), result))
        };
        let (begun, input) = (Instant::now(), prepare());
        memory::reset_peak().expect("this benchmark needs Linux");
        let held = peak();
        let (mut time, result) = timed(input)?;
        let bytes = (peak() - held).max(0.0);
        while begun.elapsed() < BUDGET {
            time = time.min(timed(prepare())?.0);
        }
        Ok((Self { time, bytes }, result))
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9.1?} {:>5.0} MB", self.time, self.bytes / 1e6)
    }
}

struct Table {
    wanted: String,
    rows: Vec<(&'static str, Result<Cost>)>,
}

impl Table {
    fn always<T>(&mut self, name: &'static str, call: impl Fn() -> Result<T>) -> Result<T> {
        let (cost, result) = Cost::of(|| (), |()| call())?;
        self.rows.push((name, Ok(cost)));
        Ok(result)
    }

    fn add<T>(&mut self, name: &'static str, call: impl Fn() -> Result<T>) {
        if name.contains(&self.wanted) {
            self.rows.push((name, Cost::of(|| (), |()| call()).map(|(cost, _)| cost)));
        }
    }

    fn update(&mut self, name: &'static str, gp: &Gp, call: impl Fn(&mut Gp) -> Result<()>) {
        if name.contains(&self.wanted) {
            self.rows.push((name, Cost::of(|| gp.clone(), call).map(|(cost, ())| cost)));
        }
    }
}

fn main() -> Result<()> {
    let mut words = env::args().skip(1).filter(|word| !word.starts_with("--"));
    let (name, call) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    for model in models().iter().filter(|model| model.name.contains(&name)) {
        let usual = model.measure(model.rows, &call)?;
        let large = model.measure(10 * model.rows, &call)?;
        for ((name, usual), (_, large)) in usual.rows.into_iter().zip(large.rows) {
            match (usual, large) {
                (Ok(usual), Ok(large)) => {
                    let growth = large.time.div_duration_f64(usual.time);
                    println!("  {name:<27}{usual}   {large}  {growth:>6.1}× the time");
                }
                (Err(error), _) | (_, Err(error)) => println!("  {name:<27} {error}"),
            }
        }
    }
    Ok(())
}
