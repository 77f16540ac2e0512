//! Output that never stops, and clients that do not keep up.

use serde_json::json;
use troupe_rig::{Troupe, eventually};

fn memory(pid: u64) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok());
    kilobytes.unwrap() << 10
}

#[test]
fn a_flood_with_a_dead_client_and_ignored_reads_costs_bounded_memory_and_disk_and_ctrl_c_works() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", "yes", &"y".repeat(150)]);
    let path = format!("/api/v1/blocks/{id}/attach");
    let (_dead, mut reader, mut ignoring) =
        (troupe.socket(&path), troupe.socket(&path), troupe.socket("/ws"));
    let mut read = |megabytes: usize| {
        for _ in 0..megabytes {
            reader.bytes.clear();
            while reader.bytes.len() < 1 << 20 {
                assert!(reader.read());
            }
        }
    };
    read(2);
    (0..1_000).for_each(|_| _ = ignoring.begin("block.screen", json!({"blockid": id, "lines": 2_000})));
    read(80);
    let used = memory(troupe.server_pid());
    assert!(used < 64 << 20, "the server has {used} bytes");
    reader.press("\x03");
    reader.frame(|frame| frame["exit"]["code"] == 130);
    let files = std::fs::read_dir(troupe.home().join("blocks").join(&id)).unwrap();
    let on_disk: u64 = files.flat_map(|file| file?.metadata()).map(|file| file.len()).sum();
    assert!(on_disk < 24 << 20, "the block has {on_disk} bytes on disk");
}

#[test]
fn resizing_many_full_terminals_keeps_their_history() {
    let troupe = Troupe::default();
    let ids: Vec<_> = (0..30).map(|_| troupe.ok(&["run", "--", "seq -f %0100g 10000; exec cat"])).collect();
    let mut socket = troupe.socket("/ws");
    for id in &ids {
        troupe.shows(id, &format!("{:0100}", 10_000));
        socket.begin("controllerinput", json!({"blockid": id, "termsize": {"rows": 20, "cols": 36}}));
    }
    let expected = (1..=10_000).map(|n| format!("{n:0100}")).collect::<Vec<_>>().join("\n");
    for id in [&ids[0], &ids[29]] {
        eventually(|| {
            if troupe.block(id)["status"]["termsize"]["cols"] == 36 {
                Ok(())
            } else {
                Err("not resized".into())
            }
        });
        assert!(troupe.ok(&["read", id, "--lines", "10000"]) == expected);
    }
}

#[test]
fn a_descendant_that_holds_the_terminal_does_not_hold_back_the_exit() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", "setsid -f yes; sleep 0.1; exit 3"]);
    troupe.ok(&["wait", &id, "--until", "exit"]);
    assert_eq!(troupe.block(&id)["status"]["shellprocexitcode"], 3);
}
