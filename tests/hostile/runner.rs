//! Runs numbered cases, and names those that panic, hang or take too much memory.

use std::panic::catch_unwind;
use std::sync::mpsc::channel;
use std::time::Duration;
use std::{env, thread};

use gaussian_process::Result;
use peak_alloc::PeakAlloc;

use crate::dice::Dice;

const DEFAULT_CASES: u64 = 2000;
const PATIENCE: Duration = Duration::from_secs(60);
/// For all the tests that run at the same time.
const MOST_BYTES: usize = 512 << 20;

#[global_allocator]
pub static MEMORY: PeakAlloc = PeakAlloc;

/// The outcomes of all cases.
pub struct Outcomes<T>(Vec<T>);

impl<T> Outcomes<T> {
    /// Asserts that the cases get far enough to test something.
    #[track_caller]
    pub fn assert_share(&self, least: f64, reached: impl Fn(&T) -> bool) {
        let share =
            self.0.iter().filter(|outcome| reached(outcome)).count() as f64 / self.0.len() as f64;
        assert!(self.0.len() < 100 || share >= least, "only a share of {share} got this far");
    }
}

pub fn run<T: Send + 'static>(case: fn(&mut Dice) -> T) -> Outcomes<T> {
    run_fewer(1, case)
}

/// For cases that each take `cost` times as long as the usual ones.
pub fn run_fewer<T: Send + 'static>(cost: u64, case: fn(&mut Dice) -> T) -> Outcomes<T> {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("HOSTILE_FIRST", 0);
    let numbers = first..first + setting("HOSTILE_CASES", DEFAULT_CASES).div_ceil(cost);
    let ((sender, receiver), to_run) = (channel(), numbers.clone());
    thread::spawn(move || {
        for number in to_run {
            let outcome = catch_unwind(|| case(&mut Dice::new(number)));
            sender.send(outcome.inspect_err(|_| eprintln!("That was case {number}."))).unwrap();
        }
    });
    let (mut outcomes, mut failed) = (Vec::new(), Vec::new());
    for number in numbers {
        match receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("case {number} hangs")) {
            Ok(outcome) => outcomes.push(outcome),
            Err(_) => failed.push(number),
        }
        let peak = MEMORY.peak_usage();
        assert!(peak < MOST_BYTES, "{peak} bytes were in use by case {number}");
    }
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
    Outcomes(outcomes)
}

/// The value, if there is one. An error must have a message.
pub fn accepted<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| assert!(!error.to_string().is_empty())).ok()
}

#[track_caller]
pub fn assert_finite<'a>(values: impl IntoIterator<Item = &'a f64>) {
    for value in values {
        assert!(value.is_finite(), "{value} is not finite");
    }
}

#[track_caller]
pub fn assert_variances<'a>(values: impl IntoIterator<Item = &'a f64>) {
    for value in values {
        assert!(value.is_finite() && *value >= 0.0, "{value} is no variance");
    }
}
