//! The first byte of an input chooses the parser. `tests/campaign fuzz` runs this.
#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let properties = troupe_actors::properties::ALL;
    if let Some((which, data)) = data.split_first() {
        properties[usize::from(*which) % properties.len()](data);
    }
});

#[cfg(not(fuzzing))]
fn main() {
    eprintln!("run this with `tests/campaign fuzz`");
}
