use serde_json::{Value, json};
use troupe_protocol::{MessageState, Outcome};
use uuid::Uuid;

use super::super::driver::{Dialect, Setup, Start};
use super::*;
use crate::messaging::letter::tests::letter;

fn start(conversation: &mut Conversation) {
    conversation.process_started(
        Dialect::Claude,
        Start { session: Some("x".into()), ..Start::default() },
        Setup::default(),
    );
}

fn claude() -> Conversation {
    let mut conversation = Conversation::default();
    start(&mut conversation);
    conversation
}

fn hear(conversation: &mut Conversation, frame: Value) {
    conversation.read(frame.to_string().as_bytes());
}

/// Delivers message `seq`, and returns what the process calls it.
fn deliver(conversation: &mut Conversation, seq: u64) -> Uuid {
    conversation.deliver(&letter(seq, "text"), Vec::new());
    conversation.in_flight.last().unwrap().id
}

fn begin(conversation: &mut Conversation, id: Uuid) {
    for state in ["queued", "started"] {
        hear(conversation, json!({"type": "command_lifecycle", "command_uuid": id, "state": state}));
    }
    hear(conversation, json!({"type": "system", "subtype": "init"}));
}

/// Empties the outbox, and returns how messages ended.
fn endings(conversation: &mut Conversation) -> Vec<String> {
    let ending = |effect| match effect {
        Effect::Report(id, Progress::Answered(text)) => Some(format!("{id} answered {text}")),
        Effect::Report(id, Progress::Failed(text)) => Some(format!("{id} failed {text}")),
        _ => None,
    };
    conversation.outbox.drain(..).filter_map(ending).collect()
}

fn last_frame(conversation: &Conversation) -> &str {
    let mut frames = conversation.outbox.iter().filter_map(|effect| match effect {
        Effect::Write { frame, .. } => Some(frame.as_str()),
        _ => None,
    });
    frames.next_back().unwrap()
}

#[test]
fn a_result_answers_only_the_messages_whose_turn_it_was() {
    let mut conversation = claude();
    let (first, _) = (deliver(&mut conversation, 1), deliver(&mut conversation, 2));
    begin(&mut conversation, first);
    hear(&mut conversation, json!({"type": "result", "result": "one"}));
    assert_eq!(endings(&mut conversation), ["m1 answered one"]);
    assert_eq!(conversation.state(false).unwrap().0, BlockState::Working);

    // A turn that the agent begins by itself answers nobody.
    hear(&mut conversation, json!({"type": "system", "subtype": "init"}));
    hear(&mut conversation, json!({"type": "result", "result": "a background task ended"}));
    assert!(endings(&mut conversation).is_empty());
}

#[test]
fn a_cli_that_gives_no_receipts_answers_in_order() {
    let mut conversation = claude();
    (1..=2).for_each(|seq| _ = deliver(&mut conversation, seq));
    for text in ["one", "two"] {
        hear(&mut conversation, json!({"type": "system", "subtype": "init"}));
        hear(&mut conversation, json!({"type": "result", "result": text}));
    }
    assert_eq!(endings(&mut conversation), ["m1 answered one", "m2 answered two"]);
    assert_eq!(conversation.state(false), None);
}

#[test]
fn an_error_behind_a_reported_success_is_a_failure() {
    let mut conversation = claude();
    let id = deliver(&mut conversation, 1);
    begin(&mut conversation, id);
    hear(
        &mut conversation,
        json!({"type": "result", "subtype": "success", "is_error": true, "result": "401"}),
    );
    assert_eq!(endings(&mut conversation), ["m1 failed 401. It needs to be signed in"]);
}

#[test]
fn a_turn_of_its_own_takes_no_other_message_and_joins_none() {
    let (mut conversation, mut own) = (claude(), letter(2, "text"));
    own.header.terms.own_turn = true;
    let id = deliver(&mut conversation, 1);
    assert!(conversation.hold(true).is_some() && conversation.hold(false).is_none());
    hear(&mut conversation, json!({"type": "result", "user_message_uuids": [id]}));
    assert!(conversation.hold(true).is_none());
    conversation.deliver(&own, Vec::new());
    assert!(conversation.hold(false).is_some());
}

#[test]
fn a_stop_gives_back_the_messages_whose_turn_had_not_begun_and_a_death_fails_them() {
    for (was_asked_to, ended, taken) in [
        (true, &["m1 failed the agent ended"][..], 1),
        (false, &["m1 failed the agent ended", "m2 failed the agent ended"], 2),
    ] {
        let mut conversation = claude();
        let (first, _) = (deliver(&mut conversation, 1), deliver(&mut conversation, 2));
        begin(&mut conversation, first);
        conversation.process_ended(None, "", was_asked_to.then_some("the agent ended"));
        assert_eq!(endings(&mut conversation), ended);
        assert_eq!(conversation.taken, taken);
    }
}

#[test]
fn a_message_is_marked_as_a_repeat_unless_its_first_process_surely_never_read_it() {
    let mut delivered = letter(1, "text");
    delivered.header.receipt.state = MessageState::Delivered;
    for (rejected, is_marked) in [(false, true), (true, false)] {
        let mut conversation = claude();
        deliver(&mut conversation, 1);
        if rejected {
            hear(
                &mut conversation,
                json!({"type": "result", "errors": ["No conversation found with session ID: x"]}),
            );
        }
        conversation.process_ended(None, "", (!rejected).then_some("gone"));
        start(&mut conversation);
        conversation.deliver(&delivered, Vec::new());
        assert_eq!(last_frame(&conversation).contains("received the next message already"), is_marked);
    }
}

#[test]
fn a_request_is_allowed_only_by_allow_and_is_answered_once() {
    let answered = |answer: &str| Outcome::Answered { answer: answer.to_owned() };
    for (outcome, behavior) in
        [(answered("allow"), "allow"), (answered("deny"), "deny"), (Outcome::Cancelled, "deny")]
    {
        let mut conversation = claude();
        let request = json!({"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "ls"}});
        hear(&mut conversation, json!({"type": "control_request", "request_id": "r", "request": request}));
        let key = conversation.calls().next().unwrap().key;
        conversation.settle(key, outcome);
        conversation.settle(key, answered("allow"));
        assert_eq!(conversation.outbox.len(), 1);
        assert!(last_frame(&conversation).contains(&format!("\"behavior\":\"{behavior}\"")));
    }
}

#[test]
fn an_agent_that_opted_in_is_told_to_go_on_when_its_limit_resets() {
    let mut conversation = claude();
    conversation.rules.continues_after_limit = true;
    let id = deliver(&mut conversation, 1);
    begin(&mut conversation, id);
    hear(
        &mut conversation,
        json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 900}}),
    );
    hear(&mut conversation, json!({"type": "result", "is_error": true, "result": "usage limit"}));
    assert!(conversation.hold(false).is_some() && !conversation.owes_prompt());
    assert_eq!(conversation.next_alarm_ms(), Some(900_000));
    conversation.now_ms = 900_000;
    conversation.wake();
    assert!(conversation.hold(true).is_none());
    conversation.deliver_owed();
    assert!(last_frame(&conversation).contains("has reset"));
}
