//! The tools that send and take messages.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use troupe_protocol::command::{
    CancelMessage, CollectMessages, ForwardAnswer, GetMessage, ReplyTo, SendMessage,
};
use troupe_protocol::text::quoted;
use troupe_protocol::{Address, ErrorCode, MessageState, ON_ITS_WAY, Receipt, RequestId, limits};

use super::Context;
use crate::cli::word;
use crate::failure::{Doing, Failure};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Send {
    /// An agent's name or id.
    to: String,
    message: String,
    /// low, normal, high or urgent. It is a label, and does not change the order.
    priority: Option<String>,
    /// info, coord, or sensitive for what the receiver should check with the person.
    tier: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// An agent's name or id.
    to: String,
    message: String,
    /// How long to wait before the answer is left to come as a message.
    wait_seconds: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    /// The id in the message's marker.
    id: String,
    message: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inbox {
    /// How long to wait if there are none.
    wait_seconds: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AskHuman {
    question: String,
    /// Answers to offer. The person may give another.
    options: Option<Vec<String>>,
    /// A link that the person must visit, such as one to sign in.
    url: Option<String>,
}

pub(super) fn message_to(target: &str, message: String, own_turn: bool) -> SendMessage {
    let (address, request_id) = (Address::of_target(target).to_string(), Some(RequestId::random()));
    SendMessage { address, message, request_id, own_turn: Some(own_turn), ..SendMessage::default() }
}

pub(super) fn describe(receipt: Receipt) -> Result<String, Failure> {
    let (id, state) = (&receipt.request_id, receipt.state);
    match receipt.reason.filter(|reason| reason != ON_ITS_WAY) {
        Some(reason) if state >= MessageState::Failed => {
            Err(Failure::Said(format!("{state}: {}", quoted(&reason))))
        }
        Some(reason) => {
            Ok(format!("Message {id} is stored and held, because {reason}. Do not send it again."))
        }
        None => Ok(format!("Message {id} is sent.")),
    }
}

pub fn send(Send { to, message, priority, tier }: Send, context: &Context) -> Result<String, Failure> {
    let priority = priority.as_deref().map(word).transpose().doing("read the priority")?;
    let tier = tier.as_deref().map(word).transpose().doing("read the tier")?;
    describe(context.client.insist(&SendMessage { priority, tier, ..message_to(&to, message, false) })?)
}

pub fn ask(Ask { to, message, wait_seconds }: Ask, context: &Context) -> Result<String, Failure> {
    answer_to(&message_to(&to, message, true), wait_seconds, context)
}

pub fn ask_human(
    AskHuman { question, options, url }: AskHuman,
    context: &Context,
) -> Result<String, Failure> {
    answer_to(
        &SendMessage { options, url, ..message_to(&Address::Attention.to_string(), question, true) },
        None,
        context,
    )
}

fn answer_to(message: &SendMessage, wait_seconds: Option<u32>, context: &Context) -> Result<String, Failure> {
    let request_id = context.uncancellable.insist(message)?.request_id;
    let wait = GetMessage { request_id: request_id.clone(), wait: Some(MessageState::Answered) };
    let receipt = match context.client.clone().within(Some(context.wait_of(wait_seconds))).insist(&wait) {
        Err(Failure::TimedOut(_)) => {
            match context.uncancellable.insist(&ForwardAnswer { request_id: request_id.clone() }) {
                Err(Failure::Refused(error)) if error.code == ErrorCode::Unsupported => {
                    return Ok(format!(
                        "There is no answer to {request_id} yet. `read_transcript` shows how it is going."
                    ));
                }
                receipt => receipt?,
            }
        }
        Err(Failure::Cancelled) => context.uncancellable.insist(&CancelMessage { request_id })?,
        receipt => receipt?,
    };
    match (receipt.answer, receipt.reason) {
        (Some(answer), _) => Ok(quoted(&answer)),
        (None, Some(reason)) if receipt.state != MessageState::Held => Err(Failure::Said(quoted(&reason))),
        _ => Ok(format!(
            "There is no answer to {} yet. It will come as a message, so do not ask again: do other work, or end your turn.",
            receipt.request_id
        )),
    }
}

pub fn reply(Reply { id, message }: Reply, context: &Context) -> Result<String, Failure> {
    let reply = ReplyTo { request_id: id.parse()?, message, reply_id: Some(RequestId::random()) };
    let receipt = context.client.insist(&reply)?;
    if receipt.request_id == reply.request_id {
        Ok("Its sender has your answer.".to_owned())
    } else {
        describe(receipt)
    }
}

pub fn inbox(Inbox { wait_seconds }: Inbox, context: &Context) -> Result<String, Failure> {
    let wait = context.wait_of(wait_seconds.or(Some(0))).as_secs().min(limits::INBOX_WAIT_SECONDS);
    let inbox =
        context.client.insist(&CollectMessages { wait: Some(wait as f64), ..CollectMessages::default() })?;
    if let Some(last) = inbox.messages.last() {
        context.client.insist(&CollectMessages {
            after: Some(last.seq),
            limit: Some(0),
            ..CollectMessages::default()
        })?;
    }
    let more = inbox.has_prompt.then(|| {
        "[troupe] A message will reach you as a prompt once this call or your turn ends.".to_owned()
    });
    let texts: Vec<_> = inbox.messages.into_iter().map(|message| message.text).chain(more).collect();
    Ok(if texts.is_empty() { "There are no messages.".to_owned() } else { texts.join("\n\n") })
}
