//! The RBF kernel in place of the Matérn 5/2, for functions as smooth as a simulator's.

use super::base::Parts;
use super::trial::{Context, Proposal};

const PRICE: f64 = 2.5;

/// The RBF falls off more slowly at first, so it needs shorter lengths: these shares of the present ones.
const SHORTENINGS: [f64; 3] = [0.7, 0.45, 0.25];

pub fn propose(context: Context<'_>) -> Option<Proposal> {
    let parts = Parts::of(context.model());
    let start = |factor: f64| {
        let mut parts = Parts { is_smooth: true, ..parts.clone() }.stretched(factor);
        // A Matérn makes up for its roughness with a large variance.
        parts.variance.set_value(
            (factor * factor * parts.variance.value())
                .max(parts.variance.value().min(context.scales.share.magnitude)),
        );
        parts.into_model(context.model())
    };
    // No test is cheaper than the starts themselves, so it is tried after all that have one.
    let proposal = || Proposal {
        price: PRICE,
        ..Proposal::new(context, -PRICE, SHORTENINGS.map(start).into())
    };
    (!parts.is_smooth).then(proposal)
}
