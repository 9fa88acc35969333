//! Files as people have them.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use gaussian_process::{Result, Table};

use crate::assert_fails;

fn new_path() -> PathBuf {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("table_{}.csv", COUNT.fetch_add(1, Ordering::Relaxed));
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn read(bytes: impl AsRef<[u8]>, labels: &[&str]) -> Result<Table> {
    let path = new_path();
    fs::write(&path, bytes).unwrap();
    Table::from_csv_with_labels(path, labels)
}

/// A file with these cells in its column `a`.
fn file(cells: &[&str]) -> String {
    format!("a,b\n{}", String::from_iter(cells.iter().map(|cell| format!("\"{cell}\",1\n"))))
}

#[test]
fn harmless_variations_give_the_same_table() {
    for text in [
        "a,b\n1,2\n3,4.5\n",
        "\u{feff}a,b\r\n1,2\r\n3,4.5",
        "\n\"a\", b\n\n 1 ,\"2\"\n,\n+3,45e-1\n \n",
        "a;b;\n1;2;\n3;4.5;\n",
        "a;b\n1;2\n3;4,5\n",
        "a\tb\r1\t2\r3\t4.5\r",
        "\"\",\"a\",\"b\"\n\"Fiat 128\",1,2\n\"Volvo\",3,4.5\n",
        "rownames,a,b\n1,1,2\n2,3,4.5\n",
    ] {
        let table = read(text, &[]).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(table.names(), ["a", "b"], "{text:?}");
        assert_eq!(["a", "b"].map(|it| table.numbers(it).unwrap()), [[1.0, 3.0], [2.0, 4.5]]);
    }
}

#[test]
fn gaps_and_dates_are_read() {
    let table = read("day,a,element\n1970-01-03,NA,Na\n,2,NA\nNA,#N/A,\n", &[]).unwrap();
    assert_eq!(format!("{:?}", table.numbers("day").unwrap()), "[2.0, NaN, NaN]");
    assert_eq!(format!("{:?}", table.numbers("a").unwrap()), "[NaN, 2.0, NaN]");
    assert_eq!(table.select_rows(&[0]).unwrap().labels("element").unwrap(), ["Na"]);
    assert_fails(table.labels("element"), "row 1");
}

#[test]
fn labels_may_look_like_numbers() {
    for cells in [
        &["4", "f", "r", "4", "f", "4", "4"][..],
        &["<25", "25-29", "30-35", ">35"],
        &["1", "2", "3+", "1", "2", "1"],
        &["(0,5]", "(5,10]"],
        &["TRUE", "FALSE"],
        &["AA", "Aa", "aa"],
    ] {
        assert_eq!(read(file(cells), &[]).unwrap().labels("a").unwrap(), cells);
    }
    assert_eq!(read(file(&["e\u{301}", "é"]), &[]).unwrap().labels("a").unwrap(), ["é", "é"]);
    assert_eq!(read(file(&["007", "7"]), &["a"]).unwrap().labels("a").unwrap(), ["007", "7"]);
}

#[test]
fn measurements_never_become_labels() {
    let weights = Vec::from_iter((0..6).map(|i| format!("{i} kg")));
    for (cells, expected) in [
        (&["1.5", "2.5", "broken", "3.5"][..], "line 4, column \"a\": \"broken\" is not a number"),
        (&["1", "1", "2", "2", "1", "two"], "line 7"),
        (&["1.5", "<0.5", "2.5", "<0.5", "1.5"], "\"<0.5\""),
        (&["1", "inf", "2"], "\"inf\""),
        (&["12%", "15%"], "\"12%\""),
        (&["1,234", "999"], "\"1,234\""),
        (&["01/02/2024", "02/02/2024"], "\"01/02/2024\""),
        (&["2024-02-28", "2024-02-30"], "\"2024-02-30\" is not a date"),
        (&Vec::from_iter(weights.iter().map(String::as_str)), "\"0 kg\""),
    ] {
        assert_fails(read(file(cells), &[]), expected);
    }
}

#[test]
fn an_open_quote_is_named_in_any_column() {
    for (text, line) in [
        ("a,b\n1,x\n2,x\n3,\"y\n4,z\n5,z\n", 4),
        ("a,b\nx,1\nx,2\n\"y,3\nz,4\nz,5\n", 4),
        ("a,b\n1,x\n2,x\n3,\"y", 4),
        ("a,\"b\n1,x\n2,x\n3,y\n", 1),
    ] {
        assert_fails(read(text, &[]), &format!("line {line} opens a quote that is never closed"));
    }
    let closed = read("a,b\n1,x\n2,x\n3,\"y\nz\"", &[]).unwrap();
    assert_eq!(closed.labels("b").unwrap(), ["x", "x", "y\nz"]);
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, expected) in [
        ("a,b\r\n1,2\r\n5,6\r\n\r\nx,4\r\n", "line 5, column \"a\""),
        ("a,b\n1,2\n3,4,5\n", "line 3 has 3 cells, but the header on line 1 has 2"),
        ("1,2\n3,4\n5,6\n", "must start with a header"),
        ("a,,b\n0,1,2\n1,3,4\n", "leaves column 2 without a name"),
        ("a;b\n1.500;2,5\n900;3\n", "\"1.500\" is not a number like -1234,5"),
        ("a,a\n0,1\n1,3\n", "two columns are named \"a\""),
        ("", "mpty"),
    ] {
        assert_fails(read(text, &[]), expected);
    }
    assert_fails(read(b"a,b\n\xe9,1\n", &[]), "UTF-8");
    assert_fails(read("a,b\n1,2\n", &["c"]), "no column \"c\"");
    assert_fails(Table::from_csv("no such file.csv"), "no such file.csv");

    let path = new_path();
    File::create(&path).unwrap().set_len((128 << 20) + 1).unwrap();
    assert_fails(Table::from_csv(&path), "limit of 128 MiB");
    fs::remove_file(path).unwrap();
}
