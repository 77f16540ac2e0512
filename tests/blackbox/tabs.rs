//! Tabs, their layouts, and choosing blocks by tab or state.

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has};

fn share(weight: u16, layout: Value) -> Value {
    json!({"weight": weight, "layout": layout})
}

#[test]
fn a_layout_is_stored_and_close_on_exit_prunes_it() {
    let troupe = Troupe::default();
    let [a, b] = ["a", "b"].map(|name| troupe.ok(&["run", "--name", name, "--tab", "Work"]));
    let page = troupe.ok(&["view", "http://localhost:3000", "--name", "page"]);
    let [at_a, at_b, at_page] = [&a, &b, &page].map(|id| json!({"block": id}));
    let layout = json!({"row": [share(3, at_a.clone()), share(7, json!({"column": [share(1, at_b), share(1, at_page.clone())]}))]});
    let tab = troupe.request("PATCH", "/api/v1/tabs/work").json(json!({"layout": layout})).send().expect(200);
    assert_eq!(troupe.block("page")["tabid"], tab["tabid"]);
    troupe.ok(&["server", "stop"]);
    assert_has(&troupe.ok(&["tab", "ls"]), "Work  a | (b / page)");

    let mut events = troupe.socket("/ws");
    troupe.enter("b", "exit 0");
    events.frame(|frame| frame["event"] == "block.closed");
    let pruned = json!({"row": [share(3, at_a), share(7, at_page)]});
    assert_eq!(events.events("tab.changed").last().unwrap()["layout"], pruned);
    troupe.kill_server();
    assert_eq!(troupe.get("/api/v1/tabs")[0]["layout"], pruned);
}

#[test]
fn a_layout_that_would_lose_or_double_a_block_changes_nothing() {
    let troupe = Troupe::default();
    let [a, _] = ["a", "b"]
        .map(|name| json!({"block": troupe.ok(&["run", "--name", name, "--tab", "t", "--", "cat"])}));
    let before = troupe.get("/api/v1/tabs/t");
    for (layout, status, cause) in [
        (a.clone(), 409, "leaves out"),
        (json!({"row": [share(1, a.clone()), share(1, a.clone())]}), 400, "twice"),
        (json!({"row": [share(0, a)]}), 400, "weight"),
        (json!({"block": "00000000-0000-4000-8000-000000000000"}), 404, "no block"),
    ] {
        let update = troupe.request("PATCH", "/api/v1/tabs/t").json(json!({"name": "new", "layout": layout}));
        assert_has(&update.send().refused(status), cause);
    }
    assert_has(&troupe.fails(1, &["tab", "new", "T"]), "already a tab");
    assert_has(&troupe.fails(1, &["run", "--tab", "fresh", "--", "no-such-program"]), "no-such-program");
    assert_eq!(troupe.get("/api/v1/tabs"), json!([before]));
}

#[test]
fn blocks_are_chosen_by_tab_or_state_and_closing_a_tab_closes_its_own() {
    let troupe = Troupe::default();
    for (name, tab, command) in
        [("a", "one", "cat"), ("b", "one", "cat"), ("c", "two", "cat"), ("d", "two", "true")]
    {
        troupe.ok(&["run", "--name", name, "--tab", tab, "--", command]);
    }
    let names = || troupe.blocks().iter().map(|block| block["name"].as_str().unwrap()).collect::<String>();
    troupe.ok(&["tab", "move", "b", "two"]);
    troupe.ok(&["interrupt", "--tab", "one"]);
    troupe.ok(&["wait", "a", "d", "--until", "exit"]);
    troupe.ok(&["close", "--state", "exited"]);
    assert_eq!(names(), "bc");
    troupe.ok(&["tab", "move", "c"]);
    troupe.ok(&["tab", "close", "two"]);
    assert_eq!((names(), troupe.json(&["tab", "ls"]).as_array().unwrap().len()), ("c".to_owned(), 1));
    troupe.fails(2, &["close"]);
    troupe.ok(&["close", "--all"]);
    assert_eq!(names(), "");
}
