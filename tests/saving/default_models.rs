//! The models behind the fixtures of format 3. Each has something that format 2 could not hold.

use std::f64::consts::TAU;

use gaussian_process::{
    Builder, Censored, GaussianProcessClassifier, GaussianProcessRegressor, Likelihood, Table,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

type Rows = Vec<Vec<f64>>;

/// The name of each model, and what its file must hold.
pub const PARTS: [(&str, &[&str]); 14] = [
    ("groups", &["Slopes", "Splines", "Offsets"]),
    ("series", &["Harmonics", "Shift"]),
    ("peak", &["Near", "Bumps"]),
    ("plateau", &["Near"]),
    ("tail", &["Tail"]),
    ("point_mass", &["PointMass"]),
    ("limits", &[r#""range":{"lower":0.0,"upper":1.0}"#]),
    ("bernoulli", &["Bernoulli"]),
    ("counts", &["NegativeBinomial", r#""exposure":1"#]),
    ("censored", &[r#"{"lower":2.0,"upper":null}"#]),
    ("table", &["Dates", "(missing)", "length is missing"]),
    ("rotation", &["Coordinates", "diagonal_ratio"]),
    ("sphere", &["LatitudeLongitude"]),
    ("outputs", &["PerOutput"]),
];

fn automatic() -> Builder<'static> {
    GaussianProcessRegressor::automatic().restarts(0)
}

/// Short numbers make small files.
fn rounded(value: f64) -> f64 {
    (1e3 * value).round() / 1e3
}

/// In the unit cube.
fn points(rows: usize, columns: usize) -> Rows {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    (0..rows).map(|_| (0..columns).map(|_| rounded(random.random())).collect()).collect()
}

/// `y` gets a row and a standard normal error.
fn observe(x: &Rows, y: impl Fn(&[f64], f64) -> f64) -> Vec<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    x.iter().map(|row| rounded(y(row, random.sample(StandardNormal)))).collect()
}

fn fit(builder: Builder<'_>, x: Rows, y: impl Fn(&[f64], f64) -> f64) -> GaussianProcessRegressor {
    builder.fit(&x, &observe(&x, y)).unwrap()
}

/// Points whose last column is replaced by a function of the row's number.
fn tagged(rows: usize, columns: usize, tag: impl Fn(usize) -> usize) -> Rows {
    let mut x = points(rows, columns);
    x.iter_mut().enumerate().for_each(|(i, row)| row[columns - 1] = tag(i) as f64);
    x
}

fn slope(x: &[f64]) -> f64 {
    (3.0 * x[0]).sin() + x[x.len() - 1]
}

fn series() -> GaussianProcessRegressor {
    fit(automatic().time(0), tagged(60, 1, |i| i), |t, error| {
        3.0 * (TAU * t[0] / 6.0).sin() + 30.0 * f64::from(t[0] >= 45.0) + 0.5 * error
    })
}

pub fn peak(builder: Builder<'_>) -> GaussianProcessRegressor {
    let mut x = points(60, 2);
    x.retain(|x| (x[0] - 0.3).hypot(x[1] - 0.49) > 0.05);
    let mut y = observe(&x, |x, error| 100.0 + 20.0 * x[0] + 10.0 * error);
    x.extend([vec![0.3, 0.5], vec![0.33, 0.51], vec![0.27, 0.47]]);
    y.extend([1500.0, 1100.0, 400.0]);
    builder.fit(&x, &y).unwrap()
}

fn plateau() -> GaussianProcessRegressor {
    let is_on_top = |x: &[f64]| (x[0] - 0.3).hypot(x[1] - 0.6) < 0.15;
    let x = points(200, 2);
    assert!(x.iter().filter(|x| is_on_top(x)).count() >= 10);
    fit(automatic(), x, |x, error| slope(x) + 50.0 * f64::from(is_on_top(x)) + 0.1 * error)
}

fn tail() -> GaussianProcessRegressor {
    let x = points(100, 1);
    let mut y = observe(&x, |x, error| slope(x) + 0.02 * error);
    let claims = observe(&x, |_, error| 100.0 * error.exp());
    (0..y.len()).step_by(9).for_each(|i| y[i] = claims[i]);
    automatic().fit(&x, &y).unwrap()
}

fn censored() -> GaussianProcessRegressor {
    let x = points(30, 1);
    let limits = |y: f64| match y {
        ..-2.0 => [f64::NEG_INFINITY, -2.0],
        2.0.. => [2.0, f64::INFINITY],
        0.0..1.0 => [0.0, 1.0],
        _ => [y, y],
    };
    let y = observe(&x, |x, error| 3.0 * (6.0 * x[0]).sin() + 0.5 * error);
    let [lower, upper] = [0, 1].map(|end| Vec::from_iter(y.iter().map(|&y| limits(y)[end])));
    automatic().fit(&x, &Censored::between(&lower, &upper)).unwrap()
}

fn table() -> GaussianProcessRegressor {
    let x = tagged(28, 2, |i| i);
    let days = Vec::from_iter((1..=28).map(|day| format!("2024-02-{day:02}")));
    let wood = |i: usize| (i % 9 != 4).then_some(["oak", "ash", "élm"][i % 3]);
    let planks = Table::new()
        .with_numbers("length", (0..28).map(|i| (i % 7 != 5).then_some(x[i][0])))
        .and_then(|it| it.with_labels("wood", (0..28).map(wood)))
        .and_then(|it| it.with_dates("sawn", days.iter().map(String::as_str)));
    let y = observe(&x, |x, error| 5.0 * x[0] + x[1] % 3.0 + 0.1 * x[1] + 0.1 * error);
    automatic().fit(&planks.unwrap(), &y).unwrap()
}

/// For the model of a table: in another order, with gaps and with a new level.
pub fn orders() -> Table {
    Table::new()
        .with_dates("sawn", ["2024-02-10", "2024-02-20T12:00Z", "2024-03", "2024-02-01"])
        .and_then(|it| it.with_labels("wood", [Some("élm"), None, Some("oak"), Some("yew")]))
        .and_then(|it| it.with_numbers("length", [Some(0.5), Some(0.2), None, Some(0.9)]))
        .unwrap()
}

fn sphere() -> GaussianProcessRegressor {
    let place = |u: &Vec<f64>| vec![rounded(160.0 * u[0] - 80.0), rounded(360.0 * u[1] - 180.0)];
    fit(automatic().latitude_longitude(0, 1), points(30, 2).iter().map(place).collect(), |x, e| {
        2.0 * x[0].to_radians().cos() * x[1].to_radians().sin() + 0.05 * e
    })
}

pub fn models() -> Vec<(&'static str, GaussianProcessRegressor)> {
    let groups = fit(automatic().categorical(&[2]), tagged(30, 3, |i| i % 3), |x, error| {
        slope(x) + 2.0 * x[1] + 0.1 * error
    });
    let point_mass = fit(automatic(), points(60, 2), |x, error| match x[0] + x[1] {
        1.2.. => 1e3,
        _ => slope(x) + 0.01 * error,
    });
    let limits = fit(automatic(), points(50, 1), |x, error| {
        (0.5 + 0.8 * (6.0 * x[0]).sin() + 0.1 * error).clamp(0.0, 1.0)
    });
    let bernoulli = fit(automatic(), points(30, 1), |x, error| f64::from(6.0 * x[0] + error > 3.0));
    let counting = automatic().likelihood(Likelihood::NegativeBinomial).exposure(1);
    let counts = fit(counting, tagged(30, 2, |i| 1 + i % 4), |x, error| {
        (x[1] * (2.0 * x[0] + 0.6 * error).exp()).round()
    });
    let rotation = fit(automatic().coordinates(&[0, 1]), points(60, 2), |x, error| {
        (9.0 * (0.87 * x[1] - 0.5 * x[0])).sin() + 0.03 * error
    });
    let outputs = fit(automatic().outputs(1), tagged(30, 2, |i| usize::from(i < 4)), |x, _| {
        let cheap = (12.0 * x[0]).sin();
        if x[1] == 0.0 { cheap } else { 500.0 - 30.0 * cheap + 4.0 * x[0] }
    });
    vec![
        ("groups", groups),
        ("series", series()),
        ("peak", peak(automatic())),
        ("plateau", plateau()),
        ("tail", tail()),
        ("point_mass", point_mass),
        ("limits", limits),
        ("bernoulli", bernoulli),
        ("counts", counts),
        ("censored", censored()),
        ("table", table()),
        ("rotation", rotation),
        ("sphere", sphere()),
        ("outputs", outputs),
    ]
}

pub fn classifier() -> GaussianProcessClassifier<String> {
    let kelvin = Vec::from_iter((0..18).map(|i| 220.0 + 12.0 * f64::from(i)));
    let state =
        |&t: &f64| ["ice", "water", "steam"][usize::from(t > 273.0) + usize::from(t > 373.0)];
    automatic()
        .classify(&kelvin, &Vec::from_iter(kelvin.iter().map(state).map(String::from)))
        .unwrap()
}
