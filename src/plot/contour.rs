//! Filled contours by marching squares.

use std::collections::BTreeMap;

use nalgebra::DMatrix;

use super::figure::Point;

/// A row and a column of the grid, or of the ring of nodes around it that closes every contour.
type Node = [isize; 2];

/// An edge of the grid that a contour crosses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Crossing {
    inside: Node,
    outside: Node,
}

/// One polygon that covers where `values` are below `level`. Its x counts rows and its y columns.
///
/// Separate loops are joined by bridges without width. Holes wind the other way, so they stay empty.
pub fn region_below(values: &DMatrix<f64>, level: f64) -> Vec<Point> {
    let value = |[i, j]: Node| values.get((usize::try_from(i).ok()?, usize::try_from(j).ok()?));
    let is_inside = |node| value(node).is_some_and(|&value| value < level);

    let mut successors = BTreeMap::new();
    for i in -1..values.nrows() as isize {
        for j in -1..values.ncols() as isize {
            let corners = [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]];
            let corner = |k: usize| corners[k % 4];
            // Going round a cell, the contour leads from each way out to the next way back in.
            for out in (0..4).filter(|&k| is_inside(corner(k)) && !is_inside(corner(k + 1))) {
                let back = (out + 2..out + 4).find(|&k| is_inside(corner(k))).unwrap_or(out + 4);
                successors.insert(
                    Crossing { inside: corner(out), outside: corner(out + 1) },
                    Crossing { inside: corner(back), outside: corner(back - 1) },
                );
            }
        }
    }

    let locate = |Crossing { inside, outside }| {
        let ends = value(inside).zip(value(outside));
        let share = ends.map_or(0.0, |(low, high)| (level - low) / (high - low));
        let [x, y] = [0, 1].map(|k| inside[k] as f64 + share * (outside[k] - inside[k]) as f64);
        Point { x, y }
    };
    let mut polygon = Vec::new();
    while let Some(mut crossing) = successors.keys().next().copied() {
        polygon.push(locate(crossing));
        while let Some(next) = successors.remove(&crossing) {
            polygon.push(locate(next));
            crossing = next;
        }
        polygon.push(polygon[0]);
    }
    polygon
}

#[cfg(test)]
mod tests {
    use super::*;

    fn area(polygon: &[Point]) -> f64 {
        polygon.windows(2).map(|p| p[0].x * p[1].y - p[1].x * p[0].y).sum::<f64>().abs() / 2.0
    }

    #[test]
    fn a_region_ends_at_the_border_and_leaves_out_its_holes() {
        let mut values = DMatrix::zeros(5, 7);
        assert_eq!(area(&region_below(&values, 1.0)), 24.0);
        (values[(2, 2)], values[(2, 4)]) = (2.0, f64::INFINITY);
        assert_eq!(area(&region_below(&values, 1.0)), 24.0 - 0.5 - 2.0);
        assert_eq!(region_below(&values, -1.0), []);
    }
}
