//! The RBF kernel in place of the Matérn 5/2, for functions as smooth as a simulator's.

use std::any::Any;

use super::outputs;
use super::trial::{Context, Priority, Proposal};
use crate::kernel::{Constant, Kernel, Matern, Prior, Rbf, expression};

const PENALTY: f64 = 2.5;

/// The RBF falls off more slowly at first, so it needs shorter lengths: these shares of the present ones.
const SHORTENINGS: [f64; 3] = [0.7, 0.45, 0.25];

/// It is not tried where an evaluation may take this many times as long, as on a long series.
const MOST_SLOWDOWN: f64 = 10.0;

fn smoother(kernel: &dyn Kernel, shortening: f64) -> Box<dyn Kernel> {
    let mut own = Vec::from_iter(kernel.hyperparameters().into_iter().cloned());
    if (kernel as &dyn Any).is::<Matern>() && kernel.settings() == [2.5] {
        own.iter_mut().filter(|p| p.is_free()).for_each(|p| p.set_value(shortening * p.value()));
        Rbf::ard(own).into()
    } else if (kernel as &dyn Any).is::<Constant>() {
        // A Matérn fit to smooth data inflates its variance, so move that back towards the prior median.
        let (value, usual) =
            (own[0].value(), own[0].prior().and_then(Prior::median).unwrap_or(f64::MAX));
        own[0].set_value((shortening * shortening * value).max(value.min(usual)));
        Constant::new(own.remove(0)).into()
    } else {
        kernel.boxed()
    }
}

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let (model, posterior) = (context.model(), context.posterior);
    let starts = SHORTENINGS.map(|factor| {
        outputs::restarted(
            model.with_kernel(expression::map_leaves(&*model.kernel, &|leaf| {
                smoother(leaf, factor)
            })),
            context,
        )
    });
    let [present, smooth] = [model, &starts[0]]
        .map(|model| posterior.backend.cost(&*model.kernel, &posterior.data().x));
    // A long series would lose its exact solver, and neighbours forecast poorly.
    let is_feasible = smooth.held == present.held && smooth.flops <= MOST_SLOWDOWN * present.flops;
    let is_new = starts[0].labels() != model.labels();
    // There is no cheap test, so it is tried after the refinements that have one.
    (is_new && is_feasible).then(|| Proposal {
        penalty: PENALTY,
        ..Proposal::new(context, Priority::ExpectedGain(-PENALTY), starts.into())
    })
}
