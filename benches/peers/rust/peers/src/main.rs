//! Runs benchmark jobs with the Rust peer that the argument names.

mod egobox_peer;
mod gprx_peer;

fn main() -> protocol::Result<()> {
    // Cargo.toml pins these versions.
    match std::env::args().nth(1).as_deref() {
        Some("gprx") => protocol::serve("0.2.0", gprx_peer::run),
        Some("egobox-gp") => protocol::serve("0.40.0", egobox_peer::run),
        _ => Err("name a peer: gprx or egobox-gp".into()),
    }
}
