//! Claude Code, Codex and Gemini CLI in their own interfaces.

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has, complaint, eventually, printed};

use crate::{begin, heard_by_model, rig_variable, rigged};

/// In the one folder that all three trust.
pub fn open_tui(troupe: &Troupe, provider: &str, name: &str, more: &[&str]) {
    let workspace = rig_variable("WORKSPACE");
    troupe.ok(&[&["agent", provider, "--tui", "--name", name, "--cwd", &workspace], more].concat());
}

fn with_tui(provider: &str) -> Troupe {
    let troupe = rigged();
    open_tui(&troupe, provider, "coder", &[]);
    troupe
}

fn ask(troupe: &Troupe, text: &str) -> String {
    troupe.ok(&["ask", "coder", text])
}

/// A prompt that brings up a dialog, and the file that allowing it makes.
fn needing_permission(provider: &str, word: &str) -> (String, std::path::PathBuf) {
    let name = format!("{provider}-{word}");
    let escalated = json!({"cmd": format!("touch {name}"), "sandbox_permissions": "require_escalated", "justification": "A test"});
    let prompt = if provider == "codex" {
        format!("call exec_command {escalated}")
    } else {
        format!("run touch {name}")
    };
    (prompt, std::path::Path::new(&rig_variable("WORKSPACE")).join(name))
}

fn dialog(troupe: &Troupe) -> Value {
    eventually(|| {
        Some(troupe.call()).filter(|call| call["options"] != json!([])).ok_or(troupe.ok(&["read", "coder"]))
    })
}

/// At a person's pace. These programs ignore a key that comes hard upon text or a new dialog.
fn press(troupe: &Troupe, key: &str) {
    std::thread::sleep(std::time::Duration::from_millis(500));
    troupe.ok(&["keys", "coder", key]);
}

fn no_calls(troupe: &Troupe) {
    eventually(|| (troupe.json(&["attention"]) == json!([])).then_some(()).ok_or(troupe.ok(&["attention"])));
}

fn turns_dialogs_and_errors(troupe: &Troupe, provider: &str, tag: &str) {
    assert_eq!(ask(troupe, "say one two three"), "one two three");
    assert_eq!(troupe.block("coder")["status"]["tui"], provider);
    troupe.ok(&["wait", "coder", "--until", "idle"]);
    let source = if provider == "gemini" { "" } else { "yes      OSC 7501" };
    assert_has(&troupe.ok(&["explain", "coder"]), source);

    let long = format!("{}say long é 世界", format!("a line of {provider} {tag}\n").repeat(300));
    assert_eq!(ask(troupe, &long), "long é 世界");
    assert_eq!(heard_by_model(&long).len(), 1);

    let (prompt, file) = needing_permission(provider, &format!("{tag}-allowed"));
    let asking = troupe.spawn(&["ask", "coder", &prompt]);
    let call = dialog(troupe);
    assert_has(&troupe.ok(&["attention"]), &format!("touch {provider}-{tag}-allowed"));
    assert_eq!((&call["kind"], &troupe.block("coder")["state"]), (&json!("permission"), &json!("blocked")));
    assert!(!file.exists());
    troupe.answer("allow");
    assert_has(&printed(asking), "tool said");
    assert!(file.exists());

    let (prompt, file) = needing_permission(provider, &format!("{tag}-denied"));
    let id = begin(troupe, &prompt);
    let call = dialog(troupe);
    troupe.ok(&["keys", "coder", "Escape"]);
    no_calls(troupe);
    assert_has(&troupe.fails(1, &["answer", call["key"].as_str().unwrap(), "allow"]), "in its terminal");
    assert_eq!(troupe.receipt(&id, "answered")["state"], "failed");
    assert!(!file.exists());

    let asking = troupe.spawn(&["ask", "coder", "slow 600"]);
    troupe.shows("coder", "tick3");
    assert_eq!(troupe.block("coder")["state"], "working");
    troupe.ok(&["interrupt", "coder"]);
    let why = complaint(1, asking).to_lowercase();
    assert!(why.contains("interrupted") || why.contains("cancelled"), "{why}");

    assert_has(&troupe.fails(1, &["ask", "coder", "fail 400"]), "scripted failure");
    assert_eq!(ask(troupe, "say after all"), "after all");

    // It is longer than the screen. Only where it is read from there does it keep the screen's line breaks.
    let words = (0..1_000).map(|n| format!("w{n}")).collect::<Vec<_>>().join(" ");
    let answer = ask(troupe, &format!("say {words}"));
    assert_eq!(
        if (provider, tag) == ("gemini", "by-hand") { answer.replace('\n', " ") } else { answer },
        words
    );
}

fn opened(provider: &str) {
    let troupe = with_tui(provider);
    turns_dialogs_and_errors(&troupe, provider, "opened");

    let asking = troupe.spawn(&["ask", "coder", &format!("killed {provider}\nslow 2")]);
    troupe.shows("coder", "tick0 tick1");
    troupe.kill_server();
    assert!(printed(asking).ends_with("tick7 done"));
    assert_eq!(heard_by_model(&format!("killed {provider}")).len(), 1);

    troupe.ok(&["server", "stop"]);
    assert_eq!(troupe.block("coder")["state"], "asleep");
    assert_has(&ask(&troupe, "history"), "say one two three");

    open_tui(&troupe, provider, "stale", &["--resume", "0199aaaa-bbbb-7ccc-8ddd-eeeeffff0000"]);
    assert_eq!(troupe.ok(&["ask", "stale", "history"]), "history: history");
}

fn started_by_hand(provider: &str) {
    let troupe = rigged();
    troupe.ok(&["run", "--name", "coder", "--cwd", &rig_variable("WORKSPACE")]);
    troupe.ok(&["wait", "coder", "--until", "idle"]);
    troupe.enter("coder", provider);
    eventually(|| {
        (troupe.block("coder")["status"]["tui"] == provider)
            .then_some(())
            .ok_or(troupe.ok(&["explain", "coder"]))
    });
    assert_eq!(troupe.json(&["agents"])[0]["kind"], provider);
    turns_dialogs_and_errors(&troupe, provider, "by-hand");

    let asking = troupe.spawn(&["ask", "coder", "slow 3"]);
    troupe.shows("coder", "slow 3");
    troupe.ok(&["wait", "coder", "--match", "(?s)slow 3.*tick1"]);
    troupe.ok(&["type", "coder", "say theirs"]);
    press(&troupe, "Enter");
    let answer = printed(asking);
    // Codex steers its turn by it.
    assert!(answer.ends_with("tick11 done") || provider == "codex", "{answer}");
    troupe.ok(&["wait", "coder", "--until", "idle"]);

    troupe.ok(&["type", "coder", "a draft"]);
    troupe.shows("coder", "a draft");
    let id = troupe.ok(&["send", "coder", "touch never-run"]);
    let shell = troupe.pid_of("coder");
    troupe.family_of(shell)[1..]
        .iter()
        .for_each(|pid| drop(std::process::Command::new("kill").args(["-9", &pid.to_string()]).output()));
    troupe.held_because(&id, "none is in the terminal's foreground");
}

fn a_hundred_messages(provider: &str) {
    let troupe = with_tui(provider);
    let text = |n: usize| format!("say <{provider} {n}>");
    let send = |numbers: std::ops::Range<usize>| {
        numbers.map(|n| troupe.ok(&["send", "coder", &text(n)])).collect::<Vec<_>>()
    };
    let are_answered = |ids: Vec<String>, first: usize| {
        for (n, id) in (first..).zip(ids) {
            assert_eq!(
                troupe.receipt(&id, "answered")["answer"],
                text(n)["say ".len()..],
                "{}",
                troupe.receipt(&id, "held")
            );
        }
    };
    (0..25).for_each(|n| are_answered(send(n..n + 1), n));

    begin(&troupe, "slow 600");
    let ids = send(25..50);
    troupe.held_because(&ids[0], "busy");
    troupe.shows("coder", "tick3");
    troupe.ok(&["interrupt", "coder"]);
    are_answered(ids, 25);

    // The person begins this turn, so that only the dialog holds the messages back.
    let (prompt, file) = needing_permission(provider, "hundred");
    troupe.ok(&["type", "coder", &format!("\x1b[200~{prompt}\x1b[201~")]);
    troupe.shows("coder", "-hundred");
    press(&troupe, "Enter");
    let (call, ids) = (dialog(&troupe), send(50..75));
    troupe.held_because(&ids[0], "a dialog is open");
    troupe.kill_server();
    troupe.held_because(&ids[24], "a dialog is open");
    assert_eq!((troupe.call()["key"].clone(), file.exists()), (call["key"].clone(), false));
    troupe.answer("deny");
    are_answered(ids, 50);
    assert!(!file.exists());

    troupe.ok(&["type", "coder", &format!("say half of {provider}")]);
    let ids = send(75..100);
    troupe.held_because(&ids[0], "holds a draft");
    assert_has(troupe.call()["text"].as_str().unwrap(), "A message waits");
    troupe.ok(&["type", "coder", " and the rest"]);
    troupe.shows("coder", "and the rest");
    no_calls(&troupe);
    press(&troupe, "Enter");
    are_answered(ids, 75);
    assert_eq!(
        heard_by_model(&format!("half of {provider}")),
        [format!("say half of {provider} and the rest")]
    );
    assert_eq!(heard_by_model(&format!("<{provider} ")), (0..100).map(text).collect::<Vec<_>>());
}

macro_rules! for_each_tui {
    ($($case:ident),*) => {
        $(mod $case {
            #[test] fn claude() { super::$case("claude") }
            #[test] fn codex() { super::$case("codex") }
            #[test] fn gemini() { super::$case("gemini") }
        })*
    };
}

fn awkward_messages(provider: &str) {
    let troupe = with_tui(provider);
    std::fs::write(format!("{}/notes.txt", rig_variable("WORKSPACE")), "").unwrap();
    // Gemini CLI itself takes the start of a file's name for that file.
    let mention = if provider == "gemini" { "@notes.txt" } else { "@not" };
    for ending in ["C:\\dir\\", mention, "$im", ":smile", "well done 👨‍💻"] {
        let answer = ask(&troupe, &format!("say {provider} {ending}"));
        // Gemini CLI drops the joiner of an emoji.
        assert_eq!(
            answer.trim_end().replace('\u{200D}', ""),
            format!("{provider} {ending}").replace('\u{200D}', "")
        );
    }
    assert_has(&troupe.fails(1, &["ask", "coder", "!touch never"]), "shell command");
    let outcome = troupe.command(&["ask", "coder", "/nosuch thing"]).output().unwrap();
    assert!(!String::from_utf8_lossy(&outcome.stdout).contains("well done"));
    troupe.ok(&["keys", "coder", "C-z"]);
    assert_eq!(ask(&troupe, &format!("{}say long", "some words and more\n".repeat(1_500))), "long");

    // Codex does not retry at a limit.
    let id = begin(&troupe, "fail 429");
    eventually(|| {
        (troupe.block("coder")["state"] == "limited").then_some(()).ok_or("not limited".to_owned())
    });
    troupe.ok(&["interrupt", "coder"]);
    assert_eq!(troupe.receipt(&id, "answered")["state"], "failed");
    assert_eq!(ask(&troupe, "say next"), "next");
    if provider != "claude" {
        troupe.fails(1, &["ask", "coder", "fail 401"]);
        assert_has(&troupe.call().to_string(), "401");
    }
}

for_each_tui!(opened, started_by_hand, a_hundred_messages, awkward_messages);

#[test]
fn claudes_dialogs_are_seen_when_tall_or_beside_a_panel_and_so_are_its_menus() {
    let troupe = rigged();
    open_tui(&troupe, "claude", "coder", &["--permissions", "allow"]);
    let (file, content) = (format!("{}/tall.txt", rig_variable("WORKSPACE")), "line\n".repeat(80));
    ask(&troupe, &format!("call Write {}", json!({"file_path": file, "content": content})));
    assert_eq!(std::fs::read_to_string(file).unwrap(), content);
    let (prompt, file) = needing_permission("claude", "beside-panel");
    ask(&troupe, &prompt);
    assert!(file.exists());
    troupe.ok(&["send", "coder", "/model"]);
    eventually(|| troupe.ok(&["attention"]).contains("model").then_some(()).ok_or("no call".to_owned()));
}

#[test]
fn a_narrow_codex_takes_messages_and_resumes_a_conversation_whose_only_turn_was_interrupted() {
    let troupe = with_tui("codex");
    troupe.post("/api/v1/blocks/coder/input", json!({"termsize": {"rows": 30, "cols": 44}})).expect(200);
    let id = begin(&troupe, "please review the authentication module and its tests\nslow 600");
    troupe.shows("coder", "tick3");
    troupe.ok(&["interrupt", "coder"]);
    troupe.receipt(&id, "answered");
    assert_eq!(ask(&troupe, "say narrow"), "narrow");
    let troupe = with_tui("codex");
    let id = begin(&troupe, "slow 601");
    troupe.shows("coder", "tick3");
    troupe.ok(&["interrupt", "coder"]);
    troupe.receipt(&id, "answered");
    troupe.ok(&["restart", "coder"]);
    assert_has(&ask(&troupe, "history"), "slow 601");
}

#[test]
fn a_dialog_at_the_start_holds_the_first_prompt_and_is_put_to_the_person() {
    for (provider, keys) in
        [("claude", &["Down", "Enter"][..]), ("codex", &["Enter"]), ("gemini", &["Enter"])]
    {
        let troupe = rigged();
        assert!(
            std::process::Command::new("git")
                .args(["init", "-q"])
                .current_dir(troupe.work())
                .status()
                .unwrap()
                .success()
        );
        troupe.ok(&["agent", provider, "--tui", "--name", "coder"]);
        let id = troupe.ok(&["send", "coder", "say trusted"]);
        let call = troupe.call();
        assert_has(&troupe.ok(&["attention"]).to_lowercase(), "trust");
        assert_has(&troupe.fails(1, &["answer", call["key"].as_str().unwrap(), "yes"]), "troupe attach");
        assert_eq!(troupe.block("coder")["state"], "blocked");
        troupe.held_because(&id, "a dialog is open");
        keys.iter().for_each(|key| press(&troupe, key));
        assert_eq!(troupe.receipt(&id, "answered")["answer"], "trusted", "{provider}");
    }
}

#[test]
fn a_policy_answers_a_dialog_and_a_command_begins_no_turn() {
    let troupe = rigged();
    open_tui(&troupe, "claude", "coder", &["--permissions", "allow"]);
    let (prompt, file) = needing_permission("claude", "by-policy");
    assert_has(&ask(&troupe, &prompt), "tool said");
    assert!(file.exists());
    assert_has(&troupe.fails(1, &["ask", "coder", "/clear"]), "without a turn");
    assert_eq!(ask(&troupe, "history"), "history: history");
    assert_has(&troupe.fails(1, &["agent", "claude", "--tui", "--budget", "1"]), "no effect");
}
