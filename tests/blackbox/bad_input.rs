//! Each mistake gets an error that names its cause, and changes nothing.

use std::net::TcpListener;

use serde_json::json;
use troupe_protocol::limits;
use troupe_rig::{Troupe, assert_has};

#[test]
fn a_bad_request_names_what_is_wrong() {
    let troupe = Troupe::default();
    let open = |body: &str| troupe.request("POST", "/api/v1/blocks").body(body).send();
    for (body, cause) in [
        ("{\"meta\": {", "line 1 column 10"),
        ("[]", "not a JSON object"),
        ("{}", "missing field `meta`"),
        (r#"{"meta": {}, "nmae": "x"}"#, "unknown field `nmae`"),
        (r#"{"meta": {"controller": "shell"}, "name": "a b"}"#, "not a valid name"),
        (r#"{"meta": {"controller": "shell"}, "termsize": {"rows": -1, "cols": 1}}"#, "termsize.rows"),
        (r#"{"meta": {"controller": "cmd", "cmd:args": "-l"}}"#, "cmd:args"),
        (r#"{"meta": {"controller": "shell", "cmd:cwd": "~/absent"}}"#, "user/absent"),
    ] {
        assert_has(&open(body).refused(400), cause);
    }
    let too_long = troupe
        .request("POST", "/api/v1/blocks")
        .header("Content-Length", &(limits::REQUEST_BYTES + 1).to_string());
    assert_has(&too_long.send().refused(413), "over the limit");
    assert_has(&troupe.request("PUT", "/api/v1/blocks").send().refused(405), "PUT");
    assert_has(&troupe.request("GET", "/api/v1/messages/x?wait=soon").send().refused(400), "`answered`");
    assert_eq!(troupe.get("/api/v1/blocks"), json!([]));
}

#[test]
fn an_unknown_target_is_named() {
    let troupe = Troupe::default();
    for verb in [
        &["read", "ghost"][..],
        &["send", "ghost", "hi"],
        &["ask", "ghost", "hi"],
        &["answer", "ghost", "allow"],
    ] {
        assert_has(&troupe.fails(1, verb), "\"ghost\"");
    }
    let message =
        |address: &str| troupe.post(&format!("/api/v1/actors/{address}/messages"), json!({"message": "hi"}));
    assert_has(&message("agent:ghost").refused(404), "ghost");
    assert_has(&message("ghost").refused(404), "agent:NAME");
    assert_has(&message("registry").refused(422), "takes no messages");
    assert_has(&troupe.post("/admin/actors/ghost/crash", json!({})).refused(404), "ghost");
}

#[test]
fn a_missing_directory_or_program_is_named_and_leaves_no_block() {
    let troupe = Troupe::default();
    troupe.script("orphan", "#!/no/such/interpreter\n");
    for (args, cause) in [
        (&["run", "--cwd", "absent"][..], "work/absent: No such file"),
        (&["run", "--cwd", "orphan"], "Not a directory"),
        (&["run", "--", "no-such-program"], "\"no-such-program\" is not on PATH"),
        (&["run", "--", "./absent"], "./absent does not exist"),
        (&["run", "--", "./orphan"], "its interpreter does not exist"),
        (&["agent", "claude", "--env", "PATH=/nowhere"], "npm install -g @anthropic-ai/claude-code"),
        (&["agent", "cloud"], "no provider \"cloud\"; the config has claude"),
    ] {
        assert_has(&troupe.fails(1, args), cause);
    }
    assert_has(&troupe.fails(2, &["run", "--size", "80"]), "COLSxROWS");
    troupe.kill_server();
    assert_eq!(troupe.json(&["ls"]), json!([]));
    assert_eq!(std::fs::read_dir(troupe.home().join("blocks")).map_or(0, Iterator::count), 0);
}

#[test]
fn a_port_in_use_is_named_and_creates_nothing() {
    let (troupe, taken) = (Troupe::newcomer(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    let complaint = troupe.fails(1, &["serve", "--listen", &address]);
    assert_has(&complaint, &address);
    assert_has(&complaint, "already in use");
    assert!(!troupe.home().exists());
}

#[test]
fn a_second_server_on_one_home_is_refused_and_the_first_goes_on() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    let (server, address) = (troupe.server_pid(), troupe.address());
    assert_has(&troupe.fails(1, &["serve", "--listen", &address]), "a server already runs in");
    assert_eq!((troupe.server_pid(), &troupe.json(&["ls"])[0]["state"]), (server, &json!("idle")));
}

#[test]
fn a_bad_config_or_an_unreadable_store_stops_the_start_with_its_cause() {
    let troupe = Troupe::with_config("alowed_hosts = []");
    assert_has(&troupe.fails(1, &["ls"]), "config.toml: TOML parse error at line 3");
    troupe.configure("");
    std::fs::write(troupe.home().join("store"), "not a folder").unwrap();
    assert_has(&troupe.fails(1, &["ls"]), "cannot open the store");
    assert_eq!(std::fs::read_to_string(troupe.home().join("store")).unwrap(), "not a folder");
}
