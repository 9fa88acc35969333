//! Any block of a series with the states on both sides of each row, recomputed on demand.

use std::borrow::Cow;
use std::sync::OnceLock;

use faer::Mat;

use super::block::{Block, State};
use super::filtered::Filtered;
use super::interpolate::Sides;
use super::lanes::BLOCK;
use super::recursion::Pass;
use super::series::{Keep, Series};
use super::sweep::States;
use crate::solver::system::System;

/// A block that serves fewer rows or queries than this at a time is worth keeping, as requests that
/// are not in order come back to it. Those in order would only fill the memory.
const FEW_USES: usize = BLOCK / 8;

/// What is computed at the first request that needs it. No result depends on what is here.
#[derive(Debug, Default)]
pub struct Cache {
    backward: OnceLock<States>,
    blocks: OnceLock<Vec<OnceLock<Box<Block>>>>,
    /// For each k, the filter's transitions across runs of 2ᵏ blocks.
    pub transitions: OnceLock<Vec<Vec<Mat<f64>>>>,
}

#[derive(Clone, Copy)]
pub struct Smoother<'a> {
    pub series: &'a Series,
    pub system: &'a System<'a>,
    pub filtered: &'a Filtered,
    pub cache: &'a Cache,
    /// How many blocks, from the last, the memory limit lets it keep.
    pub most_kept: usize,
}

pub struct End {
    past: State,
    future: State,
}

impl End {
    pub fn sides(&self) -> Sides<'_> {
        Sides { past: &self.past, future: &self.future }
    }
}

/// Reads blocks, and holds on to the last one.
pub struct Reader<'a> {
    pub smoother: Smoother<'a>,
    current: Option<(usize, Cow<'a, Block>)>,
}

impl<'a> Smoother<'a> {
    pub fn reader(self) -> Reader<'a> {
        Reader { smoother: self, current: None }
    }

    /// The states on both sides of a query after the last row.
    pub fn at_end(self) -> End {
        let mut past = self.filtered.end.clone();
        past.iter_mut()
            .zip(&self.series.stationary)
            .for_each(|(entry, prior)| *entry = prior - *entry);
        End { past, future: self.series.zero_state(self.system.columns.ncols()) }
    }

    fn empty_block(self) -> Block {
        self.series.block(self.system.columns.ncols(), Keep::Future)
    }

    fn compute(self, index: usize, mut block: Block) -> Block {
        let Self { series, system, filtered, cache, .. } = self;
        let backward =
            cache.backward.get_or_init(|| filtered.smooth(series, system, &mut |_, _| {}));
        series.refilter(system, index, filtered.checkpoints.get(index), &mut block);
        let state = &mut backward.get(index).to_vec();
        series.recursion.run(1, Pass::Backward { state, block: &mut block, adjoints: None });
        block
    }

    fn slot(self, index: usize) -> Option<&'a OnceLock<Box<Block>>> {
        let blocks = self.system.len().div_ceil(BLOCK);
        let slots =
            self.cache.blocks.get_or_init(|| vec![OnceLock::new(); blocks.min(self.most_kept)]);
        slots.get(blocks - 1 - index)
    }
}

impl Reader<'_> {
    /// The block of this index, for so many `uses`.
    pub fn block(&mut self, index: usize, uses: usize) -> &Block {
        let smoother = self.smoother;
        let is_worth_keeping = uses < FEW_USES;
        let slot = smoother.slot(index).filter(|slot| is_worth_keeping || slot.get().is_some());
        let block = match (self.current.take(), slot) {
            (Some((current, block)), _) if current == index => block,
            (_, Some(slot)) => Cow::Borrowed(
                &**slot.get_or_init(|| Box::new(smoother.compute(index, smoother.empty_block()))),
            ),
            (Some((_, Cow::Owned(spare))), None) => Cow::Owned(smoother.compute(index, spare)),
            _ => Cow::Owned(smoother.compute(index, smoother.empty_block())),
        };
        &self.current.insert((index, block)).1
    }
}
