//! What outlives one evaluation, so that a search makes it once.

use std::sync::Arc;

use super::order::Order;
use crate::numerics::square::Square;

#[derive(Debug, Default)]
pub struct Workspace {
    /// An n × n matrix.
    pub(super) square: Square,
    order: Option<Arc<Order>>,
}

impl Workspace {
    /// The order of these times. A search has the same times at every θ, so it sorts them once.
    pub(super) fn order_of(&mut self, times: &[f64]) -> Arc<Order> {
        let known = self.order.take().filter(|order| order.is_of(times));
        self.order.insert(known.unwrap_or_else(|| Arc::new(Order::of(times)))).clone()
    }
}
