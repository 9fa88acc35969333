//! Ranges and their ticks. Those of plotters can loop or panic on empty, tiny or huge ranges.

use crate::text::Number;

/// What the coordinates along an axis stand for.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Scale {
    #[default]
    Linear,
    /// Coordinates are logarithms to base 10.
    Logarithmic,
    /// Only whole numbers get a tick.
    Count,
}

/// A labelled coordinate.
#[derive(Debug, Clone)]
pub struct Tick {
    pub at: f64,
    pub label: String,
}

/// A range that is wide enough to divide by.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    /// The range of `values`, opened up if they differ by no more than rounding.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = values.into_iter();
        let first = values.next().unwrap_or(0.0);
        let (low, high) = values.fold((first, first), |(low, high), v| (low.min(v), high.max(v)));
        let size = low.abs().max(high.abs());
        if high - low > (4.0 * f64::EPSILON * size).max(1e-290) {
            return Self { low, high };
        }
        let reach = if size > 1e-280 { 0.1 * size } else { 1.0 };
        Self { low: low - reach, high: high + reach }
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn widened(self, margin: f64) -> Self {
        Self { low: self.low - margin, high: self.high + margin }
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// How far along `value` lies, from 0 to 1.
    pub fn share(self, value: f64) -> f64 {
        ((value - self.low) / self.width()).clamp(0.0, 1.0)
    }

    /// The inverse of [`share`](Self::share).
    pub fn at(self, share: f64) -> f64 {
        self.low + share * self.width()
    }

    /// `count` evenly spaced values, both ends included.
    pub fn grid(self, count: usize) -> Vec<f64> {
        (0..count).map(|i| self.at(i as f64 / (count - 1) as f64)).collect()
    }

    /// Round values, at most about `most` of them.
    pub fn ticks(self, scale: Scale, most: f64) -> Vec<Tick> {
        match scale {
            Scale::Linear => self.even_ticks(self.width() / most),
            Scale::Count => self.even_ticks((self.width() / most).max(1.0)),
            Scale::Logarithmic => self.logarithmic_ticks(most),
        }
    }

    fn even_ticks(self, least_step: f64) -> Vec<Tick> {
        let size = self.low.abs().max(self.high.abs());
        let step = round_up(least_step.max(2.0 * f64::EPSILON * size));
        let exponent = |value: f64| (value.log10() + 1e-9).floor() as i32;
        let digits = (exponent(size) - exponent(step)).max(0) as usize;
        let decimals = (-exponent(step)).max(0) as usize;
        // An exponent shortens nothing when most digits matter, as those of timestamps do.
        let positional = size >= 1e-3 && (size < 1e6 || (size < 1e16 && digits > 2));
        let label = |at: f64| match (positional, at == 0.0) {
            (true, _) => format!("{at:.decimals$}"),
            (false, true) => "0".to_owned(),
            (false, false) => format!("{at:.digits$e}"),
        };
        self.multiples(step).map(|at| Tick { at, label: label(at) }).collect()
    }

    fn logarithmic_ticks(self, most: f64) -> Vec<Tick> {
        let tick = |at: f64| Tick { at, label: Number(10f64.powf(at)).to_string() };
        if self.width() < 1.0 {
            let values = Self::of([self.low, self.high].map(|end| 10f64.powf(end)));
            let ticks = values.ticks(Scale::Linear, most).into_iter();
            return ticks.map(|tick| Tick { at: tick.at.log10(), ..tick }).collect();
        }
        if 3.0 * self.width() > most.max(6.0) {
            return self.multiples(round_up((self.width() / most).max(1.0))).map(tick).collect();
        }
        let decades = self.widened(1.0).multiples(1.0);
        let places = decades.flat_map(|decade| [1.0, 2.0, 5.0].map(|m| decade + f64::log10(m)));
        places.filter(|&at| self.contains(at)).map(tick).collect()
    }

    fn multiples(self, step: f64) -> impl Iterator<Item = f64> {
        let (first, last) = ((self.low / step).ceil() as i64, (self.high / step).floor() as i64);
        (first..=last).map(move |multiple| multiple as f64 * step)
    }
}

/// The next of 1, 2 or 5 times a power of ten.
fn round_up(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|m| m * power >= value).unwrap_or(10.0) * power
}
