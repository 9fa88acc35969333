//! What the callbacks see, and how they stop a run.

use std::ops::ControlFlow;

use gaussian_process::optimize::{Lbfgsb, Progress, StopReason};

use crate::problems::{FREE, break_if, checked, rosenbrock};

const START: [f64; 2] = [-1.0, 2.0];

#[derive(Debug, Clone, PartialEq)]
struct Seen {
    x: Vec<f64>,
    value: f64,
    iteration: usize,
    evaluations: usize,
    accepted: bool,
}

fn record(log: &mut Vec<Seen>) -> impl FnMut(&Progress<'_>) -> ControlFlow<()> {
    |progress| {
        let mut gradient = [0.0; 2];
        assert_eq!(progress.value(), rosenbrock(progress.x(), &mut gradient));
        assert_eq!(progress.gradient(), gradient);
        log.push(Seen {
            x: progress.x().to_vec(),
            value: progress.value(),
            iteration: progress.iteration(),
            evaluations: progress.evaluations(),
            accepted: progress.accepted(),
        });
        ControlFlow::Continue(())
    }
}

#[test]
fn every_evaluation_is_seen_once_and_the_accepted_ones_are_the_steps() {
    let (mut steps, mut trials, mut evaluated) = (Vec::new(), Vec::new(), Vec::new());
    let minimum = Lbfgsb::new()
        .on_step(record(&mut steps))
        .on_evaluation(record(&mut trials))
        .minimize(&START, |x, gradient| {
            evaluated.push(x.to_vec());
            rosenbrock(x, gradient)
        })
        .unwrap();

    assert!(trials.iter().map(|trial| &trial.x).eq(&evaluated));
    assert!(trials.iter().map(|trial| trial.evaluations).eq(1..=minimum.evaluations()));
    assert!(trials.len() > steps.len());
    assert!(trials.iter().filter(|trial| trial.accepted).eq(&steps));
    assert!(steps.iter().map(|step| step.iteration).eq(0..=minimum.iterations()));
    assert!(steps.is_sorted_by(|earlier, later| earlier.value >= later.value));
    assert_eq!(steps[0].x, START);
    assert_eq!(steps[minimum.iterations()].x, minimum.x());
}

#[test]
fn break_stops_the_run_at_once() {
    for count in 1..25 {
        let optimizer = Lbfgsb::new().on_evaluation(|trial| break_if(trial.evaluations() == count));
        let minimum = checked(optimizer, &[FREE; 2], &START, rosenbrock);
        assert_eq!((minimum.stop_reason(), minimum.evaluations()), (StopReason::Callback, count));

        let optimizer = Lbfgsb::new().on_step(|step| break_if(step.iteration() == count - 1));
        let minimum = checked(optimizer, &[FREE; 2], &START, rosenbrock);
        assert_eq!(
            (minimum.stop_reason(), minimum.iterations()),
            (StopReason::Callback, count - 1)
        );
    }
}

#[test]
fn the_projected_gradient_leaves_out_blocked_variables_and_keeps_nan() {
    let mut norms = Vec::new();
    let optimizer = Lbfgsb::new().max_evaluations(2).on_evaluation(|trial| {
        norms.push(trial.projected_gradient_norm());
        ControlFlow::Continue(())
    });
    checked(optimizer, &[(0.0, 1.0); 2], &[0.0; 2], |x, gradient| {
        gradient.copy_from_slice(&[9.0, if x[1] == 0.0 { -2.0 } else { f64::NAN }]);
        0.0
    });
    assert_eq!(norms[0], 2.0);
    assert!(norms[1].is_nan());
}
