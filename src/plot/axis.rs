//! Ranges and their ticks. Those of plotters can loop or panic on empty, tiny or huge ranges.

use crate::GaussianProcessRegressor;
use crate::data::dates;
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
    /// Coordinates are days since the start of 1970.
    Dates,
}

impl Scale {
    /// That of a column of the model's x.
    pub fn of(gp: &GaussianProcessRegressor, column: usize) -> Self {
        if gp.has_dates(column) { Self::Dates } else { Self::Linear }
    }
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
            Scale::Dates => self
                .date_ticks(self.width() / most)
                .unwrap_or_else(|| self.ticks(Scale::Linear, most)),
        }
    }

    /// `None` if the range is shorter than a second, or reaches beyond the calendar.
    fn date_ticks(self, least_step: f64) -> Option<Vec<Tick>> {
        const DAY: f64 = 86_400.0;
        const SECONDS: [f64; 10] =
            [1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 10_800.0, 21_600.0, 43_200.0];
        let month_at = |days| {
            dates::moment(days).map(|it| 12.0 * f64::from(it.year()) + f64::from(it.month() - 1))
        };
        let months = Self { low: month_at(self.low)?, high: month_at(self.high)? };
        if self.width() * DAY < 1.0 {
            return None;
        }
        let mut steps =
            SECONDS.into_iter().map(|seconds| seconds / DAY).chain([1.0, 2.0, 7.0, 14.0]);
        if let Some(step) = steps.find(|&step| step >= least_step) {
            return self
                .multiples(step)
                .map(|at| Some(Tick { at, label: dates::text(at)? }))
                .collect();
        }
        let step = [1.0, 2.0, 3.0, 6.0].into_iter().find(|months| 30.5 * months >= least_step);
        let step = step.unwrap_or_else(|| 12.0 * round_up((least_step / 365.25).max(1.0)));
        let tick = |month: f64| {
            let year = format!("{:04}", (month / 12.0).floor());
            let month = format!("{year}-{:02}", month % 12.0 + 1.0);
            let at = dates::days(&month).filter(|&at| self.contains(at))?;
            Some(Tick { at, label: if step < 12.0 { month } else { year } })
        };
        Some(months.multiples(step).filter_map(tick).collect())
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
