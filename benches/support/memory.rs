//! The peak memory of this process, as Linux records it.

use std::{fs, io};

/// Starts the record again from the memory that is in use now.
pub fn reset_peak() -> io::Result<()> {
    fs::write("/proc/self/clear_refs", "5")
}

pub fn peak_bytes() -> io::Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kibibytes = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<f64>().ok());
    Ok(1024.0
        * kibibytes.ok_or_else(|| io::Error::other("no peak memory in the process's status"))?)
}
