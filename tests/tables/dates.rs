//! Dates are days, and act as time.

use gaussian_process::{GaussianProcessRegressor, Table};

use crate::{Random, assert_fails};

#[test]
fn dates_are_days_since_1970() {
    let dates = ["1970-01-02", "1969-12", "2000-03-01 06:00", "2000-03-01T08:00:00+02:00"];
    let table = Table::new().with_dates("day", dates).unwrap();
    // Thirty years with seven leap days, and then 31 + 29.
    assert_eq!(table.numbers("day").unwrap(), [1.0, -31.0, 11_017.25, 11_017.25]);
    for text in ["2023-02-29", "01/02/2024", "20240102", "", "202é-01"] {
        assert_fails(Table::new().with_dates("day", [text]), "row 0 of \"day\"");
    }
}

#[test]
fn a_named_zone_needs_its_offset() {
    let read = |text| Table::new().with_dates("day", [text]);
    assert_fails(read("1970-01-02T01:00[Europe/Paris]"), "row 0 of \"day\"");
    let table = read("1970-01-02T01:00+01:00[Europe/Paris]").unwrap();
    assert_eq!(table.numbers("day").unwrap(), [1.0]);
}

fn months(range: std::ops::Range<usize>) -> Table {
    let dates = Vec::from_iter(range.map(|i| format!("{}-{:02}-01", 2010 + i / 12, 1 + i % 12)));
    Table::new().with_dates("month", dates.iter().map(String::as_str)).unwrap()
}

#[test]
fn months_of_unequal_length_have_a_yearly_season() {
    let season = [0.0, -1.0, 2.0, 1.0, 0.0, 3.0, 5.0, 4.0, 0.0, -2.0, 1.0, 8.0];
    let (truth, mut random) = (|i: usize| 50.0 + 0.1 * i as f64 + season[i % 12], Random::new(2));
    let y = Vec::from_iter((0..96).map(|i| truth(i) + 0.2 * random.normal()));
    let gp = GaussianProcessRegressor::fit(&months(0..96), &y).unwrap();
    let forecast = gp.predict_mean(&months(96..120)).unwrap();
    let worst = (0..24).map(|i| (forecast[i] - truth(96 + i)).abs()).fold(0.0, f64::max);
    assert!(worst < 0.6, "{worst}\n{}", gp.report());
    let numbers = Table::new().with_numbers("month", [2020.0]).unwrap();
    assert_fails(gp.predict(&numbers), "where dates are needed");
}

#[test]
fn uneven_dates_beside_another_column_are_time() {
    let mut random = Random::new(3);
    let date =
        |i: usize| format!("2024-{:02}-{:02}T{:02}:00", 1 + i / 9, 1 + i % 9 * 3, i * i % 23);
    let dates = Vec::from_iter((0..90).rev().map(date));
    let (doses, mut level) = (Vec::from_iter((0..90).map(|_| random.normal())), 0.0);
    let y = Vec::from_iter(doses.iter().map(|dose| {
        level += random.normal();
        level + 2.0 * dose
    }));
    let x = Table::new().with_numbers("dose", doses).unwrap();
    let x = x.with_dates("day", dates.iter().map(String::as_str)).unwrap();
    let gp = GaussianProcessRegressor::fit(&x, &y).unwrap();
    assert!(gp.predict_terms(&x).unwrap().named("trend").is_some(), "{}", gp.report());
}

#[test]
fn the_report_gives_the_dates_of_a_shift() {
    let mut random = Random::new(1);
    let y = Vec::from_iter((0..96).map(|i| 20.0 * f64::from(i >= 48) + random.normal()));
    let report = GaussianProcessRegressor::fit(&months(0..96), &y).unwrap().report().to_string();
    assert!(report.contains("month goes from 2013-12-01 to 2014-01-01"), "{report}");
}

#[test]
fn a_season_in_months_is_refused_where_the_times_are_days() {
    let months = Vec::from_iter((0..36).map(|i| format!("{}-{:02}", 2020 + i / 12, 1 + i % 12)));
    let x = Table::new().with_dates("month", months.iter().map(String::as_str)).unwrap();
    let y = Vec::from_iter((0..36).map(|i| (0.52 * f64::from(i)).sin()));
    let error = GaussianProcessRegressor::automatic().seasons(&[12.0]).fit(&x, &y).unwrap_err();
    assert!(error.to_string().contains("days"), "{error}");
}
