//! Tables, their dates and gaps, and the files that they come from.

use gaussian_process::{AsRows, GaussianProcessRegressor, Table};

use crate::dice::Dice;
use crate::models::{check_model, with_roles};
use crate::queries::{check_joint, check_prediction};
use crate::runner::{accepted, assert_finite, run_fewer};

const ODD_LABELS: [&str; 8] = ["", "(missing)", "4", "4.0", "<b>&\"", "\0\n", "é\u{301}🦀", "NA"];

const ODD_DATES: [&str; 12] = [
    "",
    "0000-01-01",
    "9999-12-31T23:59:59.999999999-25:59",
    "2023-02-29",
    "2024-13",
    "2024-03",
    "2016-12-31T23:59:60Z",
    "2024-03-09T14:30[Europe/Paris]",
    "-009999-01-01",
    "2024-é",
    "202é-03",
    "20240309",
];

fn date(dice: &mut Dice) -> String {
    match dice.invalid() {
        true => dice.pick(&ODD_DATES).to_owned(),
        false => format!("2024-{:02}-{:02}", 1 + dice.below(12), 1 + dice.below(28)),
    }
}

fn label(dice: &mut Dice) -> &'static str {
    if dice.extreme() { dice.pick(&ODD_LABELS) } else { dice.pick(&["oak", "ash", "elm"]) }
}

#[derive(Clone, Copy)]
enum Kind {
    Numbers,
    Labels,
    Dates,
}

const KINDS: [Kind; 4] = [Kind::Numbers, Kind::Numbers, Kind::Labels, Kind::Dates];

/// Mostly with these columns and rows.
fn table(dice: &mut Dice, kinds: &[Kind], rows: usize) -> Option<Table> {
    let mut table = Table::new();
    for (j, &kind) in kinds.iter().enumerate() {
        let name = &format!("column {}", if dice.invalid() { 1 } else { j });
        let gaps = if dice.extreme() { dice.pick(&[0.9, 1.0]) } else { dice.pick(&[0.0, 0.2]) };
        let known = Vec::from_iter((0..dice.size(rows)).map(|_| !dice.chance(gaps)));
        table = accepted(match if dice.invalid() { dice.pick(&KINDS) } else { kind } {
            Kind::Numbers => {
                let values = dice.matrix(rows, 1);
                table.with_numbers(name, known.iter().zip(&values).map(|(is, &x)| is.then_some(x)))
            }
            Kind::Labels => table.with_labels(name, known.iter().map(|is| is.then(|| label(dice)))),
            Kind::Dates => {
                let dates = Vec::from_iter(known.iter().map(|is| is.then(|| date(dice))));
                table.with_dates(name, dates.iter().map(Option::as_deref))
            }
        })?;
    }
    Some(table)
}

fn check_queries(dice: &mut Dice, gp: &GaussianProcessRegressor, x: &impl AsRows) {
    if let Some(prediction) = accepted(gp.predict(x)) {
        assert_eq!(prediction.mean().len(), x.row_count());
        check_prediction(dice, prediction);
    }
    assert_finite(accepted(gp.predict_means(x)).iter().flatten());
    assert_finite(accepted(gp.draws(x, 2, 0)).iter().flatten());
    assert_finite(&accepted(gp.predict_average(x)).map(|average| average.mean()));
    if let Some(joint) = accepted(gp.predict_joint(x)) {
        check_joint(dice, &joint);
    }
    if let Some(parts) = accepted(gp.predict_terms(x)) {
        check_prediction(dice, parts.mean_function);
    }
}

/// Asks about `x` before and after it is added.
fn check_new_rows(dice: &mut Dice, gp: &mut GaussianProcessRegressor, x: &impl AsRows) {
    check_queries(dice, gp, x);
    let (before, y) = (gp.x().clone(), dice.rows_like(gp.y(), x.row_count()));
    if accepted(gp.add_observations(x, &y)).is_none() {
        assert_eq!(gp.x(), &before);
    }
    assert_finite(gp.x());
    check_queries(dice, gp, x);
}

#[test]
fn tables_from_building_to_saving() {
    let outcomes = run_fewer(8, |dice| {
        let kinds = Vec::from_iter((0..=dice.below(3)).map(|_| dice.pick(&KINDS)));
        let rows = dice.pick(&[1, 2, 5, 12, 12, 30]);
        let (x, y) = (table(dice, &kinds, rows)?, dice.matrix(rows, 1));
        let mut gp = accepted(with_roles(dice, kinds.len(), 0.05).fit(&x, &y))?;
        let count = dice.below(4);
        if let Some(more) = table(dice, &kinds, count) {
            check_new_rows(dice, &mut gp, &more);
        }
        if dice.chance(0.2) {
            let x = accepted(x.select_rows(&[0, dice.index(rows)]))?;
            gp = accepted(gp.to_builder().fit(&x, &dice.matrix(2, 1))).unwrap_or(gp);
        }
        check_model(dice, gp);
        Some(())
    });
    outcomes.assert_share(0.3, Option::is_some);
}

#[test]
fn arrays_with_missing_cells() {
    let outcomes = run_fewer(12, |dice| {
        let (rows, columns) = (dice.pick(&[2, 5, 12, 30]), 1 + dice.below(3));
        let (whole, share) = (dice.matrix(rows, columns), dice.pick(&[0.05, 0.2, 0.7]));
        let x = whole.map(|cell| if dice.chance(share) { f64::NAN } else { cell });
        let builder = with_roles(dice, columns, 0.1).missing_values(true);
        let mut gp = accepted(builder.fit(&x, &dice.matrix(rows, 1)))?;
        let more = dice.rows_like(&whole, 3);
        let more = more.map(|cell| if dice.chance(0.3) { f64::NAN } else { cell });
        check_new_rows(dice, &mut gp, &more);
        check_model(dice, gp);
        Some(())
    });
    outcomes.assert_share(0.2, Option::is_some);
}

#[cfg(feature = "csv")]
mod files {
    use std::path::Path;
    use std::{fs, process};

    use gaussian_process::Result;

    use super::*;
    use crate::runner::run;

    const ODD_CELLS: [&str; 14] = [
        "", " ", "NA", "null", "inf", "1e999", "-0", "1,500", "12%", "<25", "-", "–", "\"\"\"", "٣",
    ];
    const ODD_BYTES: [&[u8]; 10] =
        [b"\"", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b"\xcc\x81", b",", b";", b"\\"];

    fn read(bytes: &[u8], labels: &[&str]) -> Result<Table> {
        let name = format!("hostile_{}.csv", process::id());
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        fs::write(&path, bytes).unwrap();
        let table = Table::from_csv_with_labels(&path, labels);
        fs::remove_file(path).unwrap();
        table
    }

    fn file(dice: &mut Dice) -> Vec<u8> {
        let kinds = Vec::from_iter((0..=dice.below(4)).map(|_| dice.pick(&KINDS)));
        let (separator, end) =
            (dice.pick(&[",", ";", "\t", "|"]), dice.pick(&["\n", "\r\n", "\r"]));
        let mut lines = vec![["a", "b", "c", "d"][..kinds.len()].join(separator)];
        for _ in 0..dice.below(20) {
            let cells = kinds.iter().map(|kind| match kind {
                _ if dice.invalid() => dice.pick(&ODD_CELLS).to_owned(),
                Kind::Numbers => format!("{:?}", dice.number()),
                Kind::Labels => format!("\"{}\"", label(dice).replace('"', "\"\"")),
                Kind::Dates => date(dice),
            });
            lines.push(Vec::from_iter(cells).join(separator));
        }
        let mut bytes = lines.join(end).into_bytes();
        while dice.extreme() {
            let at = dice.below(bytes.len());
            match dice.below(8) {
                0 => bytes.truncate(at),
                1 => drop(bytes.splice(at..at, dice.pick(&ODD_BYTES).repeat(3000))),
                _ => drop(bytes.splice(at..at, dice.pick(&ODD_BYTES).to_vec())),
            }
        }
        bytes
    }

    #[test]
    fn a_file_gives_an_error_or_a_table() {
        let outcomes = run(|dice| {
            let labels = dice.pick(&[&[][..], &[], &[], &["b"]]);
            let table = accepted(read(&file(dice), labels))?;
            for name in table.names() {
                let numbers = accepted(table.numbers(name));
                assert!(!numbers.into_iter().flatten().any(|number| number.is_infinite()));
                assert!(
                    accepted(table.labels(name)).is_none_or(|it| it.len() == table.row_count())
                );
            }
            Some(())
        });
        outcomes.assert_share(0.3, Option::is_some);
    }
}
