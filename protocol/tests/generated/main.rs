//! Keeps the checked-in descriptions of the API equal to what the Rust types generate.
//!
//! After changing a wire type or a route: `UPDATE_TYPES=1 cargo test -p troupe-protocol`.
#![allow(clippy::unwrap_used)]

mod openapi;
mod typescript;

fn assert_current(file: &str, generated: &str) {
    let path = format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_TYPES").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == generated;
    assert!(is_current, "{file} is stale: run UPDATE_TYPES=1 cargo test -p troupe-protocol");
}

#[test]
fn the_typescript_is_current() {
    assert_current("web/src/protocol.ts", &typescript::generate());
}

#[test]
fn the_openapi_document_is_current() {
    assert_current("docs/openapi.json", &openapi::generate());
}
