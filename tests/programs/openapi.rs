//! What `troupe schema` prints, in the hands of outside tools.

use std::process::Command;

use troupe_rig::assert_has;

use crate::stand_in::{node, with_bot};

#[test]
fn schemathesis_finds_the_server_true_to_its_openapi_document() {
    let troupe = with_bot();
    troupe.shell("sh");
    troupe.ok(&["ask", "bot", "hi", "--request-id", "mail"]);
    std::fs::write(troupe.work().join("openapi.json"), troupe.ok(&["schema", "openapi"])).unwrap();
    let mut run = Command::new(std::env::var("TROUPE_TEST_SCHEMATHESIS").expect("use tests/run-outside"));
    run.args(["--config-file", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/schemathesis.toml")]);
    run.args(["run", "openapi.json", "--url", &format!("http://{}", troupe.address())]);
    // CI's run is the same each time. The campaign's is not.
    match std::env::var("SCHEMATHESIS_EXAMPLES") {
        Ok(examples) => run.args(["--max-examples", &examples]),
        Err(_) => run.args(["--max-examples", "5", "--seed", "1", "--phases", "fuzzing"]),
    };
    let ran = run.env_clear().env("TOKEN", troupe.token()).current_dir(troupe.work()).output().unwrap();
    let said = String::from_utf8_lossy(&ran.stdout);
    assert!(ran.status.success(), "{said}{}", String::from_utf8_lossy(&ran.stderr));
    println!("{}", &said[said.find("SUMMARY").unwrap()..]);
    assert!(troupe.actors().values().all(|actor| actor["last_panic"].is_null()));
}

#[test]
fn the_typescript_checks_a_program_that_has_nothing_else_of_troupes() {
    let troupe = troupe_rig::Troupe::newcomer();
    std::fs::write(troupe.work().join("troupe.ts"), troupe.ok(&["schema", "typescript"])).unwrap();
    let check = |field: &str| {
        let program = format!(
            "import type {{ Methods }} from './troupe';\n\
             export const send: Methods['agent.send']['params'] = {{ address: 'agent:a', {field}: 'hi' }};"
        );
        std::fs::write(troupe.work().join("main.ts"), program).unwrap();
        let tsc = concat!(env!("CARGO_MANIFEST_DIR"), "/node_modules/typescript/bin/tsc");
        let mut run = Command::new(node());
        run.args([tsc, "--strict", "--noEmit", "main.ts"]).env_clear().current_dir(troupe.work());
        String::from_utf8(run.output().unwrap().stdout).unwrap()
    };
    assert_eq!(check("message"), "");
    assert_has(&check("mesage"), "'mesage' does not exist");
}
