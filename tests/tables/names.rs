//! A model keeps the names and the levels of its table.

use gaussian_process::kernel::{Rbf, White};
use gaussian_process::{AsRows, GaussianProcessClassifier, GaussianProcessRegressor, Table};

use crate::{Planks, assert_fails, plank, planks};

fn fitted() -> GaussianProcessRegressor {
    let Planks { table, prices } = planks(45, 0);
    GaussianProcessRegressor::fit(&table, &prices).unwrap()
}

#[test]
fn a_table_gives_the_model_of_its_numbers() {
    let Planks { table, prices } = planks(45, 0);
    let lengths = table.numbers("length").unwrap();
    let x = Vec::from_iter((0..45).map(|i| [lengths[i], [2.0, 0.0, 1.0][i % 3]]));
    let plain = GaussianProcessRegressor::automatic().categorical(&[1]).fit(&x, &prices).unwrap();
    let gp = fitted();
    assert_eq!(gp.predict(&table).unwrap(), plain.predict(&x).unwrap());
    assert_eq!(gp.column_names(), ["length", "wood"]);
    assert_eq!(gp.level_names(1), ["ash", "elm", "oak"]);
    assert!(gp.level_names(0).is_empty() && gp.level_names(9).is_empty());
}

#[test]
fn a_query_is_matched_by_name() {
    let gp = fitted();
    let query = plank(Some(0.5), Some("elm")).with_labels("note", ["unused"]).unwrap();
    let known = gp.predict(&query).unwrap();
    assert!((known.mean()[0] - 5.5).abs() < 0.1);
    let unseen = gp.predict(&plank(Some(0.5), Some("yew"))).unwrap();
    assert!(unseen.latent_std()[0] > 1.0 && known.latent_std()[0] < 0.1);
    assert!(gp.predict(&query.select_rows(&[]).unwrap()).unwrap().mean().is_empty());

    let partial = Table::new().with_numbers("length", [0.5]).unwrap();
    assert_fails(gp.predict(&partial), "no column \"wood\"");
    let words = Table::new().with_labels("length", ["long"]).unwrap();
    let words = words.with_labels("wood", ["oak"]).unwrap();
    assert_fails(gp.predict(&words), "\"length\" holds labels, where numbers are needed");
    assert_fails(gp.predict(&plank(Some(f64::INFINITY), None)), "\"length\"");
}

#[test]
fn a_label_that_was_read_as_a_number_finds_its_level() {
    let drive = Table::new().with_labels("drive", ["f", "04", "r"].repeat(6)).unwrap();
    let y = Vec::from_iter((0..18).map(|i| [1.0, 5.0, 9.0][i % 3] + 0.01 * i as f64));
    let gp = GaussianProcessRegressor::fit(&drive, &y).unwrap();
    let query = Table::new().with_numbers("drive", [4.0]).unwrap();
    assert_eq!(gp.predict_mean(&query).unwrap(), gp.predict_mean(&[0.0]).unwrap());
}

#[test]
fn updates_add_levels_and_keep_the_numbers_of_the_others() {
    let mut gp = fitted();
    assert!(gp.add_observations(&plank(Some(0.5), Some("fir")), &[1.0, 2.0]).is_err());
    gp.add_observations(&plank(Some(0.5), Some("alder")), &[2.5]).unwrap();
    assert_eq!(gp.level_names(1), ["ash", "elm", "oak", "alder"]);
    assert!((gp.predict_mean(&plank(Some(0.5), Some("alder"))).unwrap()[0] - 2.5).abs() < 0.2);

    let Planks { table, prices } = planks(45, 0);
    let rows = Vec::from_iter((0..45).filter(|i| i % 3 != 1));
    let prices = Vec::from_iter(rows.iter().map(|&i| prices[i]));
    let again = gp.to_builder().fit(&table.select_rows(&rows).unwrap(), &prices).unwrap();
    assert_eq!(again.level_names(1), gp.level_names(1));
    assert!((again.predict_mean(&plank(Some(0.5), Some("oak"))).unwrap()[0] - 1.5).abs() < 0.1);
}

#[test]
fn a_column_of_labels_is_classified() {
    let Planks { table, prices } = planks(45, 0);
    let mut x = table.with_numbers("price", prices).unwrap();
    let woods = x.remove("wood").unwrap();
    let classifier = GaussianProcessClassifier::fit(&x, &woods.labels("wood").unwrap()).unwrap();
    let query = plank(Some(0.5), None).with_numbers("price", [5.5]).unwrap();
    assert_eq!(classifier.predict(&query).unwrap(), ["elm"]);
    assert_fails(GaussianProcessRegressor::fit(&x, &woods), "\"wood\" holds labels");
}

#[test]
fn a_kernel_of_ones_own_takes_the_named_columns() {
    let Planks { table, prices } = planks(45, 0);
    let builder = || GaussianProcessRegressor::builder(Rbf::new(1.0) + White::new(1.0));
    assert_fails(builder().condition(&table, &prices), "`Categorical`");
    let gp = builder().column_names(&["length"]).condition(&table, &prices).unwrap();
    assert_eq!(gp.predict(&plank(Some(0.5), None)).unwrap(), gp.predict(&[0.5]).unwrap());
}

#[test]
fn a_table_checks_its_columns() {
    let table = || plank(Some(1.0), None);
    assert_fails(table().with_numbers("wood", [1.0]), "two columns are named \"wood\"");
    assert_fails(table().with_numbers("age", [1.0, 2.0]), "2 rows, but the others have 1");
    assert_fails(table().labels("wood"), "row 0 of \"wood\" has no label");
    assert_fails(table().select_rows(&[1]), "no row 1");
    assert_fails(GaussianProcessRegressor::fit(&table(), &[1.0]), "every cell of wood is missing");
    assert_fails(GaussianProcessRegressor::fit(&Table::new(), &[1.0]), "rows");
    assert_eq!(table().select_rows(&[0, 0]).unwrap().row_count(), 2);
}
