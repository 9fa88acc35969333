//! Best-of-several timing, by the same rule as `timing.py`.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use crate::{Answer, Job, Result};

/// A call that takes this many budgets is timed once.
const SLOW: f64 = 5.0;

impl Job {
    /// Times `run`, and gives its last result to `check`.
    pub fn time<T, E: Into<Box<dyn Error>>>(
        &self,
        mut run: impl FnMut() -> std::result::Result<T, E>,
        check: impl FnOnce(T) -> Result<Vec<f64>>,
    ) -> Result<Answer> {
        self.time_on(|| Ok(()), |()| run(), check)
    }

    /// Times `run` on an input that `prepare` makes afresh each time. Making it is not timed, and
    /// neither is dropping whatever `run` returns.
    pub fn time_on<S, T, E: Into<Box<dyn Error>>>(
        &self,
        mut prepare: impl FnMut() -> Result<S>,
        mut run: impl FnMut(S) -> std::result::Result<T, E>,
        check: impl FnOnce(T) -> Result<Vec<f64>>,
    ) -> Result<Answer> {
        let began = Instant::now();
        let mut limit = SLOW * self.budget;
        let mut best = f64::INFINITY;
        loop {
            let input = prepare()?;
            let start = Instant::now();
            let output = black_box(run(black_box(input)));
            best = best.min(start.elapsed().as_secs_f64());
            let output = output.map_err(Into::into)?;
            if began.elapsed().as_secs_f64() >= limit {
                let checks = check(output)?;
                return Ok(Answer { seconds: Some(best), checks, ..Answer::default() });
            }
            limit = self.budget;
        }
    }
}
