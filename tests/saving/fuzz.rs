//! Files of every version with their structure damaged and their checksum made to match. Each must give
//! an error or a working model, within bounded memory.
//!
//! This is a test binary of its own, with one test, as it measures the memory of the whole process.
//! `HOSTILE_CASES` and `HOSTILE_FIRST` choose the cases.

#![cfg(feature = "serde")]
#![allow(dead_code, reason = "it uses only parts of the modules that it shares")]

mod default_models;
#[path = "../hostile/dice.rs"]
mod dice;
mod examples;
#[path = "../hostile/files.rs"]
mod files;
#[path = "../model/pairwise.rs"]
mod pairwise;
#[cfg(feature = "plot")]
#[path = "../hostile/pictures.rs"]
mod pictures;
#[path = "../hostile/queries.rs"]
mod queries;
#[path = "../hostile/runner.rs"]
mod runner;

use std::fs;
use std::sync::LazyLock;

use gaussian_process::kernel::{Matern, Oscillator, Periodic, White};
use gaussian_process::nalgebra::DMatrix;
use gaussian_process::save::SavedModel;
use gaussian_process::{GaussianProcessRegressor, Solver, Transform};
use serde_json::{Value, json};

use crate::dice::Dice;
use crate::examples::{data, loader, models};
use crate::runner::{MEMORY, accepted};

/// The most memory that any case may take.
const LIMIT: usize = 32 << 20;

/// Those of older formats, models of every route and refinement, and the fixtures of format 3.
static FILES: LazyLock<[Vec<Value>; 3]> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saving/fixtures");
    let read = |version, name| fs::read(format!("{folder}/v{version}/{name}.json")).unwrap();
    let names = models().into_iter().map(|(name, _)| name).chain(["own"]);
    let old = names.flat_map(|name| [read(1, name), read(2, name)]);
    let old = old.map(|bytes| serde_json::from_slice(&bytes).unwrap());
    let new = models().into_iter().map(|(_, gp)| gp).chain(further_models());
    let names = default_models::PARTS.map(|(name, _)| name);
    let fixtures = names.map(|name| serde_json::from_slice(&read(3, name)).unwrap());
    [old.collect(), new.map(|gp| json!(gp)).collect(), fixtures.into()]
});

fn further_models() -> [GaussianProcessRegressor; 8] {
    let ((x, y), (many_x, many_y)) = (data(30, 1), data(150, 1));
    let mut skewed = y.map(f64::exp);
    skewed[7] = 1e4;
    let labelled = DMatrix::from_fn(30, 2, |i, j| [x[(i, 0)], (i % 3) as f64][j]);
    let times = DMatrix::from_fn(150, 1, |i, _| i as f64);
    let seasonal = times.map(|t| t.sin() + 0.02 * t + 0.1 * (t * t).sin());
    let cycles = Oscillator::new(6.0, 3.0) + Periodic::new(9.0, 6.0) + White::new(0.1);
    let automatic = || GaussianProcessRegressor::automatic().restarts(0);
    let named = || GaussianProcessRegressor::builder(Matern::new(1.5, 2.0) + White::new(0.1));
    [
        automatic().transform(Transform::Fitted).varying_noise(true).fit(&x, &skewed),
        named().restarts(0).transform(Transform::Log).robust(true).fit(&x, &skewed),
        automatic().categorical(&[1]).column_names(&["a", "b"]).fit(&labelled, &y),
        automatic().outputs(1).fit(&labelled, &y),
        automatic().fit(&times.rows(0, 50), &seasonal.rows(0, 50)),
        named().restarts(0).fit(&times, &seasonal),
        GaussianProcessRegressor::builder(cycles).condition(&times, &seasonal),
        named().solver(Solver::Neighbors(4)).restarts(0).fit(&many_x, &many_y),
    ]
    .map(Result::unwrap)
}

fn within_limit<T>(work: impl FnOnce() -> T) -> T {
    let before = MEMORY.current_usage();
    MEMORY.reset_peak_usage();
    let result = work();
    let peak = MEMORY.peak_usage() - before;
    assert!(peak < LIMIT, "it took {peak} bytes");
    result
}

fn check_use(dice: &mut Dice, mut gp: GaussianProcessRegressor) {
    queries::check_predictions(dice, &gp);
    assert!(gp.evaluations() >= gp.target(0).map_or(0, |first| first.evaluations()));
    match dice.below(10) {
        0 => queries::check_report(&gp),
        1 => queries::check_queries(dice, &gp),
        2 => queries::check_validation(dice, &gp),
        3 => {
            let (x, y) = (dice.rows_like(gp.x(), 2), dice.rows_like(gp.y(), 2));
            accepted(gp.add_observations(&x, &y));
            accepted(gp.remove_observations(&[0]));
        }
        4 => drop(accepted(gp.refit())),
        5 => gp = accepted(gp.to_builder().condition(gp.x(), gp.y())).unwrap_or(gp),
        6 => runner::assert_finite(&gp.mean_coefficients()),
        7 if gp.column_names().contains(&"wood".to_owned()) => {
            let orders = default_models::orders();
            if let Some(prediction) = accepted(gp.predict(&orders)) {
                queries::check_prediction(dice, prediction);
            }
            accepted(gp.add_observations(&orders, &dice.rows_like(gp.y(), 4)));
        }
        7 if dice.chance(0.2) => queries::check_effects(dice, &gp),
        #[cfg(feature = "plot")]
        8 if dice.chance(0.3) => pictures::check_picture(dice, &gp),
        _ => {
            let saved = postcard::from_bytes(&postcard::to_allocvec(&gp).unwrap()).unwrap();
            assert_eq!(loader().load(&saved).unwrap().kernel().theta(), gp.kernel().theta());
        }
    }
    queries::check_predictions(dice, &gp);
}

/// Says whether the file loaded.
fn case(dice: &mut Dice) -> bool {
    let files = &FILES[dice.pick(&[0, 1, 1, 2, 2, 2])];
    let [file, donor] = [0; 2].map(|_| &files[dice.below(files.len())]);
    let is_limited = dice.chance(0.8);
    let loader = if is_limited { loader().memory_limit(LIMIT as u64 / 2) } else { loader() };
    let mut load_and_use = || {
        let saved = files::mutated(dice, file.clone(), donor);
        let loaded = saved.and_then(|saved| files::load_with_any_checksum(&loader, &saved));
        loaded.map(|gp| check_use(dice, gp)).is_some()
    };
    // Otherwise the file sets its own limit.
    if is_limited { within_limit(load_and_use) } else { load_and_use() }
}

/// The file with so many rows that a dense factor would take 800 MB, and with no limit of its own.
fn enlarged(file: &Value, neighbors: Option<u64>) -> SavedModel {
    const ROWS: usize = 10_000;
    let mut file = file.clone();
    let key = &files::contents_key(&file);
    for (array, scale) in [("x", 1e3), ("y", 1.0)] {
        let matrix = &mut file[key][array];
        let count = ROWS * matrix["columns"].as_u64().unwrap() as usize;
        let values = (0..count).map(|i| scale * (2.0 + (i as f64).powi(2).sin()));
        (matrix["rows"], matrix["column_major"]) = (json!(ROWS), values.collect());
    }
    for (path, value) in [
        ("/memory_limit", json!(u64::MAX)),
        ("/choices/memory_limit", json!(u64::MAX)),
        ("/parts/0/neighbors", json!(neighbors)),
        ("/choices/solver/Neighbors", json!(neighbors.unwrap_or(4))),
    ] {
        file[key].pointer_mut(path).into_iter().for_each(|field| *field = value.clone());
    }
    serde_json::from_value(file).unwrap()
}

fn check_limit_of_loader() {
    let (loader, mut loaded) = (loader().memory_limit(LIMIT as u64 / 2), 0);
    for file in FILES.iter().flatten() {
        for neighbors in [None, Some(5000), Some(u64::MAX)] {
            let saved = enlarged(file, neighbors);
            let load = || files::load_with_any_checksum(&loader, &saved).is_some();
            loaded += usize::from(within_limit(load));
        }
    }
    assert!(loaded > 0, "the routes that take linear memory must load");
}

#[test]
fn a_damaged_file_gives_an_error_or_a_working_model() {
    check_limit_of_loader();
    runner::run(case).assert_share(0.2, |has_loaded| *has_loaded);
}
