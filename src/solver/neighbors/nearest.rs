//! The search of a tree for the nearest points among those before a given one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::lanes::LANES;
use super::tree::{Content, LEAF, Node, Tree};
use crate::numerics::simd;

/// A search ends after this many points for each one wanted. Up to about eight dimensions that is
/// seldom reached. In more it keeps the time linear, and the points missed are barely nearer.
const EFFORT: usize = 128;

/// A sort key: the top 32 bits of the squared distance, and then the rank reversed. Truncation makes
/// a grid's equal distances tie. Ties go to the later row, so that repeats do not all have the same
/// neighbours.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbor(u64);

impl Neighbor {
    /// Every point at a finite distance is better than this, and no other is.
    const UNREACHABLE: Self = Self(f64::INFINITY.to_bits());

    #[inline(always)]
    fn new(squared_distance: f64, rank: u32) -> Self {
        Self(squared_distance.to_bits() & !u64::from(u32::MAX) | u64::from(!rank))
    }

    pub fn farther_by(self, squared_distance: f64) -> Self {
        let own = f64::from_bits(self.0 & !u64::from(u32::MAX));
        Self::new(own + squared_distance, self.rank() as u32)
    }

    pub fn rank(self) -> usize {
        !(self.0 as u32) as usize
    }
}

/// Memory that one search hands to the next.
#[derive(Default)]
pub struct Scratch {
    found: Vec<Neighbor>,
    queue: BinaryHeap<Reverse<(Neighbor, u32)>>,
}

impl Tree {
    /// The `count` nearest of the points with a rank below `before`, in no order.
    pub fn nearest<'s>(
        &self,
        query: &[f64],
        count: usize,
        before: usize,
        scratch: &'s mut Scratch,
    ) -> &'s mut [Neighbor] {
        let mut traversal = Traversal {
            tree: self,
            query,
            count: count.min(before),
            before: before as u32,
            worst: Neighbor::UNREACHABLE,
            kept: 0,
            scratch,
        };
        if traversal.count > 0 {
            simd::run(
                #[inline(always)]
                || traversal.run(),
            );
        }
        &mut traversal.scratch.found[..traversal.kept]
    }
}

/// Visits leaves in order of their distance, until none can hold a nearer point.
struct Traversal<'a, 's> {
    tree: &'a Tree,
    query: &'a [f64],
    count: usize,
    before: u32,
    /// At least `count` of the points found are no worse than this.
    worst: Neighbor,
    /// How many of the scratch's points are candidates.
    kept: usize,
    scratch: &'s mut Scratch,
}

impl Traversal<'_, '_> {
    #[inline(always)]
    fn run(&mut self) {
        self.scratch.found.resize(2 * self.count + LEAF, self.worst);
        self.scratch.queue.clear();
        let (mut next, mut seen) = ((Neighbor(0), self.tree.nodes.len() as u32 - 1), 0);
        loop {
            match self.tree.nodes[next.1 as usize].content {
                Content::Leaf(leaf) => seen += self.scan(leaf as usize),
                Content::Children([a, b]) => {
                    let (a, b) = ((self.bound(a), a), (self.bound(b), b));
                    let (near, far) = if a.0 < b.0 { (a, b) } else { (b, a) };
                    if far.0 < self.worst {
                        self.scratch.queue.push(Reverse(far));
                    }
                    if near.0 < self.worst {
                        next = near;
                        continue;
                    }
                }
            }
            match self.scratch.queue.pop() {
                Some(Reverse(node)) if node.0 < self.worst && seen < EFFORT * self.count => {
                    next = node
                }
                _ => return self.drop_surplus(),
            }
        }
    }

    /// No point of the node is better than this.
    #[inline(always)]
    fn bound(&self, node: u32) -> Neighbor {
        let Node { least_rank, greatest_rank, .. } = self.tree.nodes[node as usize];
        if least_rank >= self.before {
            return Neighbor::UNREACHABLE;
        }
        let (lower, upper) = self.tree.corners(node).split_at(self.tree.dimensions);
        let (numbers, codes) = self.query.split_at(self.tree.numbers());
        let mut sum = 0.0;
        for ((lower, upper), &value) in lower.iter().zip(upper).zip(numbers) {
            let raised = if value < *lower { *lower } else { value };
            let gap = value - if raised > *upper { *upper } else { raised };
            sum += gap * gap;
        }
        for (k, (code, weight)) in (numbers.len()..).zip(codes.iter().zip(&self.tree.label_weights))
        {
            sum += if (lower[k]..=upper[k]).contains(code) { 0.0 } else { *weight };
        }
        Neighbor::new(sum, greatest_rank.min(self.before - 1))
    }

    /// Returns about how many points it looked at.
    #[inline(always)]
    fn scan(&mut self, leaf: usize) -> usize {
        let (d, mut seen) = (self.tree.dimensions, 0);
        let (numbers, codes) = self.query.split_at(self.tree.numbers());
        let groups = self.tree.ranks[leaf * LEAF..][..LEAF].as_chunks::<LANES>().0;
        for (group, ranks) in groups.iter().enumerate() {
            if ranks[0] >= self.before {
                break;
            }
            let coordinates = &self.tree.coordinates[(leaf * LEAF / LANES + group) * d..][..d];
            let mut sums = [0.0; LANES];
            for (values, query) in coordinates.iter().zip(numbers) {
                for lane in 0..LANES {
                    sums[lane] += (values[lane] - query) * (values[lane] - query);
                }
            }
            let labels = codes.iter().zip(&self.tree.label_weights);
            for (values, (&code, &weight)) in coordinates[numbers.len()..].iter().zip(labels) {
                for lane in 0..LANES {
                    sums[lane] += if values[lane] == code { 0.0 } else { weight };
                }
            }
            // Hidden from the compiler, the sums stay in one vector.
            let sums = std::hint::black_box(sums);
            let (found, mut kept) = (&mut self.scratch.found[self.kept..][..LANES], 0);
            for lane in 0..LANES {
                let point = Neighbor::new(sums[lane], ranks[lane]);
                found[kept % LANES] = point;
                kept += usize::from((point < self.worst) & (ranks[lane] < self.before));
            }
            self.kept += kept;
            seen += LANES;
        }
        let is_first = self.worst == Neighbor::UNREACHABLE;
        if self.kept >= if is_first { self.count } else { 2 * self.count } {
            self.drop_surplus();
        }
        seen
    }

    fn drop_surplus(&mut self) {
        if self.kept >= self.count {
            self.worst = *self.scratch.found[..self.kept].select_nth_unstable(self.count - 1).1;
            self.kept = self.count;
        }
    }
}
