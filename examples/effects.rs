//! Ranks the inputs of a table, and draws what each does.
//!
//! `cargo run --release --features plot --example effects -- table.csv [CATEGORICAL COLUMN]...`
//!
//! The file has a header and holds only numbers, with the target last.

use std::env;
use std::error::Error;

use gaussian_process::{GaussianProcessRegressor, plot};

fn main() -> Result<(), Box<dyn Error>> {
    let mut reader = csv::Reader::from_path(env::args().nth(1).ok_or("name a CSV file")?)?;
    let categorical: Vec<usize> =
        env::args().skip(2).map(|it| it.parse()).collect::<Result<_, _>>()?;
    let mut names: Vec<String> = reader.headers()?.deserialize(None)?;
    let target = names.pop().ok_or("the file has no columns")?;
    let mut x: Vec<Vec<f64>> = reader.deserialize().collect::<Result<_, _>>()?;
    let y = Vec::from_iter(x.iter_mut().filter_map(Vec::pop));

    let builder = GaussianProcessRegressor::automatic().column_names(&names);
    let gp = builder.categorical(&categorical).fit(&x, &y)?;
    let ranked = gp.importance()?;
    for input in &ranked {
        println!("{:20} {:.3}", names[input.column], input.deviation);
    }
    println!("\n{}", gp.effect(ranked[0].column)?);

    plot::effects(&gp)?.y_label(&target).save("effects.svg")?;
    println!("Wrote effects.svg");
    Ok(())
}
