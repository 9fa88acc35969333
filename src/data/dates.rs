//! ISO 8601 dates as numbers.

use jiff::Timestamp;
use jiff::civil::{DateTime, date};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

const SECONDS_PER_DAY: f64 = 86_400.0;

/// The days since the start of 1970. A time without an offset is in UTC, and a month is its first day.
pub fn days(text: &str) -> Option<f64> {
    // Without its hyphens, a date cannot be told from a serial number.
    text.get(4..5).filter(|&separator| separator == "-")?;
    let text = if text.len() == "2024-03".len() { &format!("{text}-01") } else { text };
    let pieces = Pieces::parse(text).ok()?;
    // The name of a zone does not tell its offset without a database of zones.
    if pieces.time_zone_annotation().is_some() && pieces.offset().is_none() {
        return None;
    }
    let moment = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
    let seconds = moment.duration_since(date(1970, 1, 1).at(0, 0, 0, 0)).as_secs_f64();
    Some((seconds - f64::from(offset)) / SECONDS_PER_DAY)
}

/// The moment in UTC that is this many days after the start of 1970, to the second.
pub fn moment(days: f64) -> Option<DateTime> {
    let timestamp = Timestamp::from_second((days * SECONDS_PER_DAY).round() as i64).ok()?;
    days.is_finite().then(|| Offset::UTC.to_datetime(timestamp))
}

/// The inverse of [`days`]. It leaves out the time at midnight.
pub fn text(days: f64) -> Option<String> {
    moment(days).map(|moment| moment.to_string().trim_end_matches("T00:00:00").to_owned())
}
