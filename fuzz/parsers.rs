//! The first byte of an input chooses the parser. `tests/campaign fuzz` runs this.
#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    use troupe_actors::properties::{agent_frames, block_meta, terminal_output, text};

    let properties = [terminal_output, agent_frames, block_meta, text];
    if let Some((which, data)) = data.split_first() {
        properties[usize::from(*which) % properties.len()](data);
    }
});

#[cfg(not(fuzzing))]
fn main() {
    eprintln!("run this with `tests/campaign fuzz`");
}
