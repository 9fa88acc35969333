//! The parts that need real data.

use std::fs;
use std::path::{Path, PathBuf};

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::Figures;
use crate::support::{Outcome, Split, splits, table};

const MEDIUM: [&str; 3] = ["yacht", "energy", "concrete"];

/// Each series with its horizon.
const SERIES: [(&str, usize); 4] =
    [("AirPassengers", 24), ("nottem", 24), ("Nile", 10), ("austres", 8)];

pub fn tables(folder: &Path) -> Outcome {
    let paths = fs::read_dir(folder.join("tables"))?.map(|entry| Ok(entry?.path()));
    let mut paths: Vec<PathBuf> = paths.collect::<Outcome<_>>()?;
    paths.sort();
    for (most, count) in [(200, 5), (20, 12)] {
        println!("\nTables, from up to {most} rows, {count} splits: log loss, coverage, RMSE");
        let print = |name: &str, it: Figures| {
            println!("{name:10} {:6.3}  {:.3}  {:.3}", it.log_loss, it.coverage, it.relative_rmse)
        };
        let mut all = Vec::new();
        for path in &paths {
            let (table, mut random) = (table(path)?, Xoshiro256PlusPlus::seed_from_u64(0));
            let mut rows = Vec::from_iter(0..table.y.len());
            let figures = Figures::over((0..count).map(|_| {
                rows.shuffle(&mut random);
                let (train, test) = rows.split_at(most.min(rows.len() * 3 / 4));
                Split {
                    train: table.select(train),
                    test: table.select(&test[..test.len().min(300)]),
                }
            }))?;
            print(&path.file_stem().unwrap_or_default().to_string_lossy(), figures);
            all.push(figures);
        }
        print("together", Figures::mean(&all));
    }
    Ok(())
}

pub fn forecasts(folder: &Path) -> Outcome {
    println!("\nForecasts from one and two horizons before the end");
    for (name, horizon) in SERIES {
        let series = table(&folder.join(format!("series/{name}.csv")))?;
        let figures = Figures::over([1, 2].map(|back| {
            let origin = series.y.len() - back * horizon;
            let [train, test] = [0..origin, origin..origin + horizon]
                .map(|rows| series.select(&Vec::from_iter(rows)));
            Split { train, test }
        }))?;
        println!("{name:14} {figures}");
    }
    Ok(())
}

pub fn held_out(folder: &Path) -> Outcome {
    println!("\nHeld-out rows, over all splits");
    MEDIUM.iter().try_for_each(|name| {
        Figures::over(splits(folder, name)?).map(|figures| println!("{name:10} {figures}"))
    })
}

pub fn wild(folder: &Path) -> Outcome {
    println!(
        "\nThe same with 5% of the training y replaced by values 3 to 10 deviations from the mean"
    );
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    for name in MEDIUM {
        let mut splits = splits(folder, name)?;
        for y in splits.iter_mut().map(|split| &mut split.train.y) {
            let (mean, deviation, mut rows) =
                (y.mean(), y.variance().sqrt(), Vec::from_iter(0..y.len()));
            rows.shuffle(&mut random);
            for &row in &rows[..y.len() / 20] {
                let sign = if random.random() { 1.0 } else { -1.0 };
                y[row] = mean + sign * deviation * random.random_range(3.0..10.0);
            }
        }
        println!("{name:10} {}", Figures::over(splits)?);
    }
    Ok(())
}
