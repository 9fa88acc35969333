//! Our side of `peers/surrogate.py`. With the argument `serve`, it answers a request in JSON on each line.

use std::error::Error;
use std::time::Instant;

use gaussian_process::GaussianProcessRegressor;
use gaussian_process::surrogate::{self, Domain, Goal};
use serde_json::{Value, from_value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn answer(model: &mut Option<GaussianProcessRegressor>, request: &Value) -> Result<Value> {
    let x: Vec<Vec<f64>> = from_value(request["x"].clone()).unwrap_or_default();
    // A row of y is a number, or the objective followed by the constraints.
    let row = |row: &Value| from_value(row.clone()).unwrap_or(Vec::from_iter(row.as_f64()));
    let y: Vec<Vec<f64>> = request["y"].as_array().into_iter().flatten().map(row).collect();
    let bounds: Vec<(f64, f64)> = from_value(request["bounds"].clone()).unwrap_or_default();
    if request["work"] == "fit" {
        let categorical: Vec<usize> =
            from_value(request["categorical"].clone()).unwrap_or_default();
        let mut builder = GaussianProcessRegressor::automatic().categorical(&categorical);
        if let Some(column) = from_value(request["outputs"].clone())? {
            builder = builder.outputs(column);
        }
        *model = Some(builder.fit(&x, &y)?);
        return Ok(Value::Null);
    }
    let gp = model.as_mut().ok_or("nothing has been fitted")?;
    Ok(match request["work"].as_str() {
        Some("add") => {
            gp.add_observations(&x, &y)?;
            gp.refit()?;
            Value::Null
        }
        Some("score") => {
            let score = gp.predict(&x)?.score(&y)?;
            json!([score.rmse, score.coverage(0.95)?, score.log_predictive_density])
        }
        Some("suggest") => {
            let integers: Vec<usize> = from_value(request["integers"].clone())?;
            let constraints = (1..gp.y().ncols()).map(|j| Ok(gp.target(j)?));
            let constraints = constraints.collect::<Result<Vec<_>>>()?;
            let domain = Domain::new(&bounds).integers(&integers);
            let domain = constraints.iter().fold(domain, |domain, it| domain.at_most(it, 0.0));
            json!(surrogate::suggest(gp, domain, Goal::Minimize, gp.y().nrows() as u64)?)
        }
        Some("sensitivity") => {
            let indices = surrogate::sensitivity(gp, &bounds, 0)?;
            json!([indices.first_order(), indices.total()])
        }
        Some("draw") => {
            let (function, start) = (gp.draw_function(0)?, Instant::now());
            x.iter().try_for_each(|point| function.value(point).map(drop))?;
            json!(start.elapsed().as_secs_f64() / x.len() as f64)
        }
        _ => return Err("unknown work".into()),
    })
}

fn main() -> Result<()> {
    if std::env::args().all(|argument| argument != "serve") {
        println!("Run benches/peers/surrogate.py, which sends this program its work.");
        return Ok(());
    }
    let mut model = None;
    for line in std::io::stdin().lines() {
        let (request, start) = (serde_json::from_str(&line?)?, Instant::now());
        let result = answer(&mut model, &request)?;
        println!("{}", json!({ "result": result, "seconds": start.elapsed().as_secs_f64() }));
    }
    Ok(())
}
