//! Every kind of token against every route, method and tool. A container's is in `tests/containers`.

use serde_json::json;
use troupe_rig::{Holder, Troupe};

use crate::stand_in::with_bots;

fn served() -> Troupe {
    with_bots("[messages]\nper_second = 0\n[providers.cat]\ncontroller = 'subprocess'\ncommand = 'cat'", &[])
}

#[test]
fn the_operator_a_browser_and_the_operators_terminal_may_do_everything() {
    let troupe = served();
    troupe.shell("own");
    for token in [troupe.token(), troupe.browser(false), troupe.token_of("own")] {
        troupe.assert_rights(Holder::Operator, &token);
    }
}

#[test]
fn a_wrong_token_a_closed_blocks_and_a_revoked_browsers_may_do_nothing() {
    let troupe = served();
    let (closed, revoked) = (troupe.ok(&["register", "gone"]), troupe.browser(false));
    troupe.ok(&["close", "gone"]);
    let id = troupe.json(&["browsers"])[0]["id"].take();
    troupe.post("/api/v1/commands/browser.revoke", json!({"id": id})).expect(200);
    for token in ["wrong", &closed, &revoked] {
        troupe.assert_rights(Holder::Nobody, token);
    }
}

#[test]
fn a_read_only_browser_only_reads() {
    let troupe = served();
    troupe.assert_rights(Holder::ReadOnly, &troupe.browser(true));
}

#[test]
fn an_agent_its_drawer_and_an_inbox_have_an_agents_rights() {
    let troupe = served();
    troupe.ok(&["agent", "stand-in", "--name", "bot", "--permissions", "deny"]);
    let drawer = troupe.post("/api/v1/blocks/bot/drawer", json!({})).expect(200)["blockid"].take();
    let inbox = troupe.ok(&["register", "outside"]);
    for block in ["outside", drawer.as_str().unwrap()] {
        let deny = json!({"meta": {"agent:permissions": "deny"}});
        troupe.request("PATCH", &format!("/api/v1/blocks/{block}")).json(deny).send().expect(200);
    }
    for token in [troupe.token_of("bot"), troupe.token_of(drawer.as_str().unwrap()), inbox] {
        troupe.assert_rights(Holder::Agent, &token);
    }
}
