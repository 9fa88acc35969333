//! Life inside another program: threads, errors and memory.

use std::fmt::Debug;
use std::thread;

use gaussian_process::kernel::{Kernel, Rbf};
use gaussian_process::report::Report;
use gaussian_process::{Error, GaussianProcessRegressor, JointPrediction, Prediction, Terms};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::cases::{WAYS, Way, cases, inputs, smooth_kernel, targets};

fn fit(way: Way, rows: usize) -> GaussianProcessRegressor {
    let (x, builder) = (inputs(0..rows, 1), GaussianProcessRegressor::builder(smooth_kernel()));
    let gp = builder.solver(way.solver(1)).fit(&x, &targets(&x, 1)).unwrap();
    way.assert_taken_by(&gp);
    gp
}

/// The bits of a model's search, and of its answers to a request of each kind.
fn bits(mut gp: GaussianProcessRegressor, queries: usize) -> Vec<u64> {
    let steps = gp.runs().iter().flat_map(|run| run.trajectory().evaluations());
    let mut numbers = Vec::from_iter(steps.flat_map(|step| step.values().to_vec()));
    let queries = inputs(0..queries, 1) * 1.2;
    gp.add_observations(&queries, &targets(&queries, 1)).unwrap();
    gp.remove_observations(&[3]).unwrap();
    numbers.push(gp.log_marginal_likelihood());
    for prediction in [gp.predict(&queries), gp.leave_one_out()].map(Result::unwrap) {
        numbers.extend(prediction.mean().iter().chain(prediction.latent_variance()));
    }
    numbers.extend(&gp.predict_joint(&queries).unwrap().observation_draws(3, 0).unwrap());
    numbers.extend(gp.predict_gradient(&[1.0]).unwrap().latent_variance());
    numbers.into_iter().map(f64::to_bits).collect()
}

#[test]
fn results_have_the_same_bits_in_pools_of_any_size() {
    for way in WAYS {
        // Just enough rows for each route to share out its work.
        let rows = match way {
            Way::Dense => 300,
            Way::LowRank => 8000,
            _ => 21_000,
        };
        let [one, two, eight] = [1, 2, 8].map(|threads| {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| bits(fit(way, rows), 400))
        });
        assert!(one == two && one == eight, "{way:?}");
    }
}

#[test]
fn fits_have_the_same_bits_in_a_rayon_loop_and_on_many_threads() {
    let work = |way| bits(fit(way, if way == Way::Dense { 80 } else { 400 }), 10);
    let (alone, ways) = ([WAYS.map(work), WAYS.map(work)].concat(), [WAYS; 2].concat());
    assert!(ways.par_iter().copied().map(work).collect::<Vec<_>>() == alone);
    let threads = Vec::from_iter(ways.into_iter().map(|way| thread::spawn(move || work(way))));
    assert!(threads.into_iter().map(|thread| thread.join().unwrap()).eq(alone));
}

#[test]
fn many_threads_predict_from_one_model() {
    for case in &cases()[8..12] {
        let queries = inputs(0..1000, 1);
        let expected = case.gp.predict(&queries).unwrap();
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(case.gp.predict(&queries).unwrap(), expected));
            }
        });
    }
}

const _: () = {
    const fn shareable<T: Clone + Send + Sync + Debug + 'static>() {}
    shareable::<(GaussianProcessRegressor, Box<dyn Kernel>, Error)>();
    shareable::<(Prediction, JointPrediction, Terms, Report)>();
};

#[test]
fn debug_output_names_the_kernel_and_leaves_out_the_data() {
    let text = format!("{:?}", cases()[1].gp);
    assert!(text.contains("Rbf") && text.len() < 400, "{text}");
}

#[test]
fn errors_pass_through_the_question_mark() {
    fn run() -> Result<GaussianProcessRegressor, Box<dyn std::error::Error + Send + Sync>> {
        Ok(GaussianProcessRegressor::fit(&[0.0, 1.0], &[1.0, f64::INFINITY])?)
    }
    let expected = Error::NotFinite { array: "y", row: 1, column: 0, value: f64::INFINITY };
    assert_eq!(run().unwrap_err().downcast_ref(), Some(&expected));
}

/// Each of these would take terabytes.
#[test]
fn oversized_requests_are_refused_before_they_allocate() {
    let queries = vec![0.5; 400_000];
    let mut errors = vec![JointPrediction::prior(&Rbf::new(1.0), &queries).unwrap_err()];
    for case in &cases()[..4] {
        errors.push(case.gp.predict_joint(&queries).unwrap_err());
        errors.push(case.gp.prior(&queries).unwrap_err());
        let joint = case.gp.predict_joint(&[0.0, 1.0]).unwrap();
        errors.push(joint.draws(usize::MAX, 0).unwrap_err());
        errors.push(joint.observation_draws(usize::MAX / 64, 0).unwrap_err());
    }
    for error in errors {
        assert!(
            matches!(error, Error::RequestTooLarge { needed: 1_000_000_000_000.., .. }),
            "{error}"
        );
    }
}

#[test]
fn draws_that_no_machine_could_hold_are_an_error_without_a_memory_limit_too() {
    let builder = GaussianProcessRegressor::builder(smooth_kernel()).memory_limit(u64::MAX);
    let joint = builder.condition(&[0.0], &[1.0]).unwrap().predict_joint(&[0.0, 1.0]).unwrap();
    assert!(matches!(joint.draws(usize::MAX / 256, 0), Err(Error::OutOfMemory { .. })));
}
