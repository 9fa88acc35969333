//! A k-d tree over points that have an order.
//!
//! A point is known by its rank, which is its place in the order that the tree was given. A search can
//! be limited to the points before a rank, which the conditionals need and general trees do not offer.
//! The last coordinates may be codes of labels, of which it matters only whether they are equal.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::lanes::LANES;
use crate::numerics::simd;
use crate::numerics::threads::Threads;

/// The points in a leaf. Scanning this many costs about as much as getting to them.
const LEAF: usize = 64;

/// The rank of the empty places in the last leaf.
const NONE: u32 = u32::MAX;

#[derive(Debug)]
pub struct Tree {
    pub dimensions: usize,
    /// For each label, what a difference adds to the squared distance. If that is infinite, a search
    /// finds only points with the query's label.
    label_weights: Vec<f64>,
    /// Leaf after leaf, each in increasing order.
    ranks: Vec<u32>,
    /// For each group of [`LANES`] of those, each coordinate.
    coordinates: Vec<[f64; LANES]>,
    /// Each node comes after its children, so the root is last.
    nodes: Vec<Node>,
    /// For each node, the lower corner of its points' box, then the upper one.
    boxes: Vec<f64>,
}

#[derive(Debug, Clone, Copy)]
struct Node {
    least_rank: u32,
    greatest_rank: u32,
    content: Content,
}

#[derive(Debug, Clone, Copy)]
enum Content {
    Leaf(u32),
    Children([u32; 2]),
}

impl Tree {
    /// `points` holds `count` points, one after another.
    pub fn new(points: &[f64], count: usize, label_weights: Vec<f64>) -> Self {
        let dimensions = points.len() / count.max(1);
        let mut items = Vec::from_iter((0..count as u32).map(|rank| (0.0, rank)));
        Splitter { points, dimensions, label_weights: &label_weights }.partition(&mut items);
        let mut ranks = Vec::from_iter(items.iter().map(|item| item.1));
        ranks.resize(count.max(1).next_multiple_of(LEAF), NONE);
        let value =
            |rank: u32, k| if rank == NONE { 0.0 } else { points[rank as usize * dimensions + k] };
        let groups = ranks.as_chunks::<LANES>().0.iter();
        let coordinates =
            groups.flat_map(|group| (0..dimensions).map(|k| group.map(|rank| value(rank, k))));
        let coordinates = coordinates.collect();
        let leaves = ranks.len() / LEAF;
        let mut tree = Self {
            dimensions,
            label_weights,
            ranks,
            coordinates,
            nodes: Vec::new(),
            boxes: Vec::new(),
        };
        tree.add_nodes(0, leaves);
        tree
    }

    /// Adds the nodes over these leaves, and returns the one on top.
    fn add_nodes(&mut self, first: usize, leaves: usize) -> u32 {
        let d = self.dimensions;
        let mut corners = [vec![f64::INFINITY; d], vec![f64::NEG_INFINITY; d]].concat();
        let mut include = |k: usize, value: f64| {
            (corners[k], corners[d + k]) = (corners[k].min(value), corners[d + k].max(value));
        };
        let node = if leaves == 1 {
            let ranks = &self.ranks[first * LEAF..][..LEAF];
            let used = ranks.partition_point(|&rank| rank != NONE);
            for place in first * LEAF..first * LEAF + used {
                let group = &self.coordinates[place / LANES * d..][..d];
                (0..d).for_each(|k| include(k, group[k][place % LANES]));
            }
            let (least_rank, greatest_rank) = (ranks[0], ranks[used.saturating_sub(1)]);
            Node { least_rank, greatest_rank, content: Content::Leaf(first as u32) }
        } else {
            let half = leaves / 2;
            let children =
                [self.add_nodes(first, half), self.add_nodes(first + half, leaves - half)];
            for child in children {
                self.corners(child)
                    .iter()
                    .enumerate()
                    .for_each(|(k, &value)| include(k % d, value));
            }
            let [a, b] = children.map(|child| self.nodes[child as usize]);
            Node {
                least_rank: a.least_rank.min(b.least_rank),
                greatest_rank: a.greatest_rank.max(b.greatest_rank),
                content: Content::Children(children),
            }
        };
        self.boxes.extend(corners);
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }

    #[inline(always)]
    fn corners(&self, node: u32) -> &[f64] {
        &self.boxes[node as usize * 2 * self.dimensions..][..2 * self.dimensions]
    }

    /// How many of the coordinates, from the first, are numbers.
    #[inline(always)]
    pub fn numbers(&self) -> usize {
        self.dimensions - self.label_weights.len()
    }

    /// Every rank, with those of nearby points close together.
    pub fn ranks(&self) -> impl Iterator<Item = usize> {
        self.ranks.iter().filter(|&&rank| rank != NONE).map(|&rank| rank as usize)
    }
}

/// A rank, with room for the coordinate to split along.
type Item = (f64, u32);

/// Arranges points in leaves, halving along the coordinate that varies most.
#[derive(Clone, Copy)]
struct Splitter<'a> {
    points: &'a [f64],
    dimensions: usize,
    label_weights: &'a [f64],
}

impl Splitter<'_> {
    fn partition(self, items: &mut [Item]) {
        if items.len() <= LEAF {
            return items.sort_unstable_by_key(|item| item.1);
        }
        let numbers = self.dimensions - self.label_weights.len();
        let variations = Vec::from_iter((0..self.dimensions).map(|k| self.variation(items, k)));
        let widest = |count| (0..count).max_by(|&a, &b| variations[a].total_cmp(&variations[b]));
        let half = items.len().div_ceil(LEAF) / 2 * LEAF;
        if let Some(k) = widest(numbers) {
            items.iter_mut().for_each(|item| item.0 = self.value(item, k));
        }
        let by_number = |a: &Item, b: &Item| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        match widest(self.dimensions) {
            // The level that lies across the middle is split by its numbers.
            Some(k) if k >= numbers => {
                _ = items.select_nth_unstable_by(half, |a, b| {
                    self.value(a, k).total_cmp(&self.value(b, k)).then(by_number(a, b))
                })
            }
            Some(_) => _ = items.select_nth_unstable_by(half, by_number),
            None => {}
        }
        let threads = Threads::for_flops(2e3 * items.len() as f64);
        let (left, right) = items.split_at_mut(half);
        threads.join(|| self.partition(left), || self.partition(right));
    }

    fn value(self, item: &Item, k: usize) -> f64 {
        self.points[item.1 as usize * self.dimensions + k]
    }

    /// In proportion to the mean squared distance between the items along one coordinate.
    fn variation(self, items: &[Item], k: usize) -> f64 {
        /// Enough points to tell which coordinate varies most.
        const SAMPLE: usize = 32;
        let sample = items.iter().step_by(items.len() / SAMPLE).take(SAMPLE);
        let sample = sample.map(|item| self.value(item, k));
        let label = (k + self.label_weights.len()).checked_sub(self.dimensions);
        match label.map(|label| self.label_weights[label]) {
            None => {
                let mean = sample.clone().sum::<f64>() / SAMPLE as f64;
                sample.map(|value| (value - mean).powi(2)).sum()
            }
            // A sample could miss a rare level.
            Some(f64::INFINITY) => {
                let first = self.value(&items[0], k);
                let is_mixed = items.iter().any(|item| self.value(item, k) != first);
                if is_mixed { f64::INFINITY } else { 0.0 }
            }
            Some(weight) => {
                let pairs = sample.clone().take(SAMPLE / 2).zip(sample.skip(SAMPLE / 2));
                weight * pairs.filter(|(a, b)| a != b).count() as f64
            }
        }
    }
}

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
