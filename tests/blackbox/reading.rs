//! `read`, `keys`, `wait --match` and `run --wait`.

use rustix::process::Signal;
use serde_json::json;
use troupe_rig::{Troupe, assert_has, complaint, printed, signal};

use crate::stand_in::with_bot;

#[test]
fn read_joins_wrapped_lines_and_keeps_styles_only_when_asked() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--size", "10x5", "--", "printf", r"\e[31m0123456789你好abc\e[0m\nplain"]);
    troupe.ok(&["wait", &id, "--until", "exit"]);
    assert_eq!(troupe.ok(&["read", &id]), "0123456789你好abc\nplain");
    assert_has(&troupe.ok(&["read", &id, "--ansi"]), "31m0123456789");
}

#[test]
fn keys_follow_the_programs_cursor_mode_and_an_unknown_one_presses_nothing() {
    let troupe = Troupe::default();
    let id = troupe.ok(&[
        "run",
        "--",
        r"stty raw -echo; echo one; head -c 5 >got; printf '\e[?1htwo'; head -c 4 >>got",
    ]);
    troupe.shows(&id, "one");
    assert_has(&troupe.fails(2, &["keys", &id, "a", "Entr"]), "not a key");
    troupe.ok(&["keys", &id, "Up", "C-c", "x"]);
    troupe.shows(&id, "two");
    troupe.ok(&["keys", &id, "Up", "Enter"]);
    troupe.ok(&["wait", &id, "--until", "exit"]);
    assert_eq!(std::fs::read(troupe.work().join("got")).unwrap(), b"\x1b[A\x03x\x1bOA\r");
}

#[test]
fn numbered_inputs_are_typed_in_order_and_once() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", "cat"]);
    let input = |seq: u64| {
        troupe
            .request("POST", &format!("/api/v1/blocks/{id}/input"))
            .json(json!({"seq": seq, "text": format!("<{seq}>")}))
    };
    input(0).send().expect(200);
    let _early = [3, 2].map(|seq| input(seq).begin());
    input(1).send().expect(200);
    troupe.shows(&id, "<0><1><2><3>");
    assert_has(&input(2).send().refused(409), "has come before");
    assert_has(&input(5).send().refused(409), "input 4 never came");
}

#[test]
fn wait_finds_a_line_that_is_there_one_that_flies_past_and_one_in_a_transcript() {
    let troupe = with_bot();
    let id = troupe.ok(&[
        "run",
        "--",
        "echo port 8080 open; read go; seq 60000; echo rare-42; read go; seq 300000; read go",
    ]);
    assert_eq!(troupe.ok(&["wait", &id, "--match", r"port \d+"]), "port 8080 open");
    assert_has(&troupe.fails(124, &["wait", &id, "--match", "^rare", "--timeout", "0.1"]), "timed out");
    let (rare, never) = (
        troupe.spawn(&["wait", &id, "--match", r"^rare-\d+$"]),
        troupe.spawn(&["wait", &id, "--match", "never"]),
    );
    troupe.enter(&id, "");
    assert_eq!(printed(rare), "rare-42");
    assert_eq!(troupe.ok(&["wait", &id, "--match", "^5100[01]$"]), "51001");
    troupe.enter(&id, "\r");
    assert_has(&complaint(1, never), "exited before anything matched");
    assert_has(&troupe.fails(1, &["wait", &id, "--match", "("]), "unclosed group");

    let said = troupe.spawn(&["wait", "bot", "--match", "^needle"]);
    troupe.ok(&["send", "bot", "needle here"]);
    assert_eq!(printed(said), "needle here");
}

#[test]
fn run_wait_prints_all_of_the_output_across_a_restart_and_exits_with_the_status() {
    let troupe = Troupe::default();
    assert_eq!(troupe.ok(&["run", "--wait", "--rm", "--", "printf", r"a\rb\nc"]), "a\rb\nc");
    assert_eq!(troupe.fails(7, &["run", "--wait", "--rm", "--", "exit 7"]), "");
    assert!(troupe.blocks().is_empty());

    let run =
        troupe.spawn(&["run", "--wait", "--name", "long", "--", "seq 100000; read go; seq 100001 200000"]);
    let output = std::thread::spawn(|| printed(run));
    troupe.appears("long");
    troupe.shows("long", "100000");
    troupe.ok(&["server", "restart"]);
    troupe.enter("long", "");
    assert!(
        output
            .join()
            .unwrap()
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| line.parse::<i32>().unwrap())
            .eq(1..=200_000)
    );
}

#[test]
fn ctrl_c_at_run_wait_goes_to_the_command() {
    let troupe = Troupe::default();
    let mut run =
        troupe.spawn(&["run", "--wait", "--", "trap 'exit 9' INT; echo up; while :; do sleep 0.05; done"]);
    std::io::Read::read_exact(run.stdout.as_mut().unwrap(), &mut [0; 3]).unwrap();
    signal(run.id().into(), Signal::INT);
    complaint(9, run);
}

#[test]
fn run_wait_fails_rather_than_hide_that_its_reader_fell_too_far_behind() {
    let troupe = Troupe::default();
    let run = troupe.spawn(&["run", "--wait", "--name", "flood", "--", "seq -f %0999g 20000"]);
    troupe.appears("flood");
    troupe.ok(&["wait", "flood", "--until", "exit"]);
    assert_has(&complaint(1, run), "bytes of output were skipped");
}
