use nalgebra::DMatrix;

use super::*;
use crate::data::Dataset;
use crate::kernel::{Constant, Rbf, White};
use crate::memory::MemoryLimit;
use crate::model::{Mean, Model};
use crate::solver::{Backend, Solver, Workspace};

fn data(rows: std::ops::Range<usize>) -> Dataset {
    let x = DMatrix::from_fn(rows.len(), 1, |i, _| 0.1 * (rows.start + i) as f64);
    Dataset::new(x.clone(), x.map(f64::sin), None).unwrap()
}

fn posterior(noise: f64, rows: usize, limit: MemoryLimit) -> Posterior {
    let kernel = Constant::new(2.0) * Rbf::new(0.8) + White::new(noise);
    let backend = Backend::new(&Solver::Dense, 1, limit).unwrap();
    Posterior::of(Model::new(kernel.into(), Mean::Linear), data(0..rows), &backend).unwrap()
}

#[test]
fn the_gradient_includes_the_jitter() {
    let mut posterior = posterior(0.0, 30, MemoryLimit::default());
    let backend = posterior.backend.with_jitter(1e-4);
    posterior = Posterior::of(posterior.model, data(0..30), &backend).unwrap();
    let at = |shift: f64| {
        let model = posterior.model.with_kernel_theta(&[2f64.ln() + shift, 0.0]).unwrap();
        posterior.evaluate(&model, &mut Workspace::default()).unwrap()
    };
    assert!(((at(1e-4).value - at(-1e-4).value) / 2e-4 - at(0.0).gradient[0]).abs() < 1e-5);
}

#[test]
fn a_refused_update_leaves_no_trace() {
    let mut posterior = posterior(0.1, 18, MemoryLimit(6000));
    let before = posterior.leave_one_out().unwrap().means;
    assert!(posterior.append(&Dataset { noise: Some(vec![0.1; 10]), ..data(18..28) }).is_err());
    assert_eq!(
        (posterior.leave_one_out().unwrap().means, &posterior.data().noise),
        (before, &None)
    );
    posterior.append(&data(18..19)).unwrap();
    let fresh = posterior.with_data(data(0..19)).unwrap();
    assert!((posterior.log_likelihood() - fresh.log_likelihood()).abs() < 1e-10);
}
