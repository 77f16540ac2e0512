//! The drivers' part of [`crate::properties`].
#![allow(clippy::unwrap_used)]

use serde_json::Value;
use uuid::Uuid;

use super::driver::{Decision, Dialect, Driver, Prompt, Signal, Start};
use crate::properties::Choices;

/// Frames of every kind. An `id` of 0 stands for that of the driver's last request.
const FRAMES: &str = include_str!("properties.jsonl");

/// Frames in any order, with any part replaced, break no driver; and one that is saved and loaded
/// before each frame, as across a kill, does what one that is not does.
pub fn agent_frames(data: &[u8]) {
    let mut choices = Choices(data);
    let dialects = [Dialect::Claude, Dialect::AppServer, Dialect::Acp, Dialect::CodexExec, Dialect::Plain];
    let which = choices.below(dialects.len());
    let frames = Vec::from_iter(FRAMES.split("\n\n").cycle().nth(which).unwrap().lines());
    let start = Start { session: (choices.below(2) == 1).then(|| "s".to_owned()), ..Start::default() };
    let [mut steady, mut killed] = [(); 2].map(|()| Driver::new(dialects[which], start.clone()));
    let (mut last_id, mut asks) = (Value::Null, Vec::new());
    for step in 0.. {
        let (action, pick) = (if step == 0 { 16 } else { choices.below(16) }, choices.below(frames.len()));
        let mut frame: Value = serde_json::from_str(frames[pick]).unwrap();
        frame.get_mut("id").filter(|id| **id == 0).into_iter().for_each(|id| *id = last_id.clone());
        (0..choices.below(3)).for_each(|_| choices.spoil(&mut frame));
        let line = if action == 3 { choices.bytes().to_vec() } else { frame.to_string().into_bytes() };
        killed = serde_json::from_slice(&serde_json::to_vec(&killed).unwrap()).unwrap();
        let ask = (action == 1).then(|| asks.pop()).flatten();
        let [signals, others] = [&mut steady, &mut killed].map(|driver| {
            let (driver, mut out) = (driver.get_mut(), Vec::new());
            match (action, &ask) {
                (16, _) => driver.greet(&mut out),
                (0, _) => driver.prompt(
                    Uuid::from_u128(step),
                    Prompt { text: "hi".to_owned(), images: Vec::new() },
                    &mut out,
                ),
                (1, Some(ask)) => {
                    let decisions = [
                        Decision::Allow,
                        Decision::AllowForGood(0),
                        Decision::Deny,
                        Decision::Cancel,
                        Decision::Answers(vec!["a".to_owned()]),
                    ];
                    driver.answer(ask, decisions.into_iter().nth(pick % 5).unwrap(), &mut out);
                }
                (2, _) => driver.wake(&mut out),
                _ => driver.line(&line, 0, &mut out),
            }
            out
        });
        assert_eq!(signals, others);
        for signal in signals {
            match signal {
                Signal::Write(line) if which < 3 => {
                    assert_eq!(line.find('\n'), Some(line.len() - 1));
                    let sent: Value = serde_json::from_str(&line).unwrap();
                    last_id = sent.get("method").and(sent.get("id")).cloned().unwrap_or(last_id);
                }
                Signal::Asks(ask) => asks.push(ask),
                _ => {}
            }
        }
        if choices.0.is_empty() {
            return steady.get_mut().exited(None, "", &mut Vec::new());
        }
    }
}
