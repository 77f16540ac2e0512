//! What an ACP agent may do that none of the real ones can be made to.

use troupe_rig::{Troupe, assert_has};

/// Replies to a prompt at once. `late` then says more, and `broken` has logged an error first.
const AGENT: &str = r#"#!/bin/sh
reply() { echo "{\"jsonrpc\":\"2.0\",\"id\":$(echo "$line" | sed 's/.*"id":\([^,}]*\).*/\1/'),\"result\":$1}"; }
say() {
  echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":
    {"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}}}}' | tr -d '\n'
  echo
}
while read -r line; do
  case $line in
    *'"initialize"'*) reply '{"protocolVersion":1}' ;;
    *session/new*) reply '{"sessionId":"s"}' ;;
    *late*) { say early; reply '{"stopReason":"end_turn"}'; say ' and late'; } > frames; cat frames ;;
    *broken*) echo 'AuthenticationError: HTTP 401' >&2; sleep 0.2; reply '{"stopReason":"end_turn"}' ;;
  esac
done"#;

#[test]
fn late_text_is_kept_and_an_error_behind_a_success_fails_the_turn() {
    let troupe = Troupe::default();
    let program = troupe.script("agent", AGENT);
    troupe.configure(&format!("[providers.mine]\ncontroller = 'acp'\ncommand = '{program}'"));
    troupe.ok(&[
        "agent",
        "mine",
        "--name",
        "a",
        "--meta",
        r#"agent:mcp={"far": {"url": "http://127.0.0.1:1"}}"#,
    ]);
    assert_eq!(troupe.ok(&["ask", "a", "late"]), "early and late");
    assert_has(&troupe.ok(&["read", "a"]), "the MCP server far is left out");
    assert_has(&troupe.fails(1, &["ask", "a", "broken"]), "HTTP 401. It needs to be signed in");
    assert_eq!(troupe.ok(&["ask", "a", "late"]), "early and late");
}
