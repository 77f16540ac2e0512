//! Calls of the CLI, and a hundred terminals.

use std::process::Command;
use std::time::Duration;

use troupe_rig::{Troupe, eventually, signal};

use crate::systems::{Text, Tmux};
use crate::{Row, interleaved, millis};

const PANES: usize = 100;

pub fn calls() -> Vec<Row> {
    let troupe = Troupe::default();
    let tmux = Tmux::start(&troupe);
    tmux.run(&["new-session", "-d", "-s", "it", "cat"]);
    troupe.ok(&["run", "--name", "it", "--", "cat"]);
    let compare = |workload: &str, theirs: &[&str], ours: &[&str]| {
        let [bare, tmux, troupe] = interleaved(
            60,
            [
                &mut || millis(|| drop(Command::new("true").output())),
                &mut || millis(|| drop(tmux.run(theirs))),
                &mut || millis(|| assert!(troupe.command(ours).output().unwrap().status.success())),
            ],
        );
        Row {
            workload: format!("{workload} by the CLI, ms (bare: `true`)"),
            bare: Some(bare),
            tmux: Some(tmux),
            troupe,
        }
    };
    vec![
        compare(
            "Type a line",
            &["send-keys", "-t", "it", "a line", "Enter"],
            &["type", "it", "a line", "--enter"],
        ),
        compare("Read the screen", &["capture-pane", "-p", "-t", "it"], &["read", "it"]),
        compare("Open a terminal", &["new-session", "-d", "cat", "-u"], &["run", "--", "cat", "-u"]),
    ]
}

/// The sum of a number picked from a file of each process.
fn total(pids: &[u64], file: &str, pick: impl Fn(&str) -> f64) -> f64 {
    pids.iter().map(|pid| pick(&std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap())).sum()
}

fn megabytes(pids: &[u64]) -> f64 {
    let pss = |text: &str| {
        text.lines()
            .find_map(|line| line.strip_prefix("Pss:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok())
    };
    total(pids, "smaps_rollup", |text| pss(text).unwrap() / 1e3)
}

fn idle_percent(pids: &[u64]) -> f64 {
    const WINDOW: Duration = Duration::from_secs(5);
    let used = || {
        pids.iter()
            .map(|pid| troupe_actors::process::Process(*pid as u32).usage().unwrap().cpu)
            .sum::<Duration>()
    };
    let before = used();
    std::thread::sleep(WINDOW);
    (used() - before).div_duration_f64(WINDOW) * 100.0
}

pub fn hundred() -> Vec<Row> {
    let troupe = Troupe::default();
    let tmux = Tmux::start(&troupe);
    std::fs::write(troupe.work().join("input"), Text::Coloured.lines().take(10_000).collect::<String>())
        .unwrap();
    let program =
        |system: &str| format!("flock -s {system}.gate true; cat input; echo >>{system}.done; exec cat");
    let measure = |system: &str, open: &dyn Fn(&str), pids: &dyn Fn() -> Vec<u64>| {
        let gate = std::fs::File::create(troupe.work().join(format!("{system}.gate"))).unwrap();
        gate.lock().unwrap();
        (0..PANES).for_each(|_| open(&program(system)));
        std::thread::sleep(Duration::from_secs(2));
        let empty = megabytes(&pids());
        let done =
            || troupe.work().join(format!("{system}.done")).metadata().map_or(0, |file| file.len() as usize);
        let printing = millis(|| {
            drop(gate);
            while done() < PANES {
                std::thread::sleep(Duration::from_millis(5));
            }
        });
        std::thread::sleep(Duration::from_secs(3));
        [empty, printing / 1e3, megabytes(&pids()), idle_percent(&pids())]
    };
    let theirs = measure("tmux", &|line| drop(tmux.run(&["new-session", "-d", line])), &|| vec![tmux.pid()]);
    drop(tmux);
    let our_pids = || vec![troupe.keeper_pid(), troupe.server_pid()];
    let ours =
        measure("troupe", &|line| drop(troupe.ok(&["run", "--size", "120x40", "--", line])), &our_pids);
    let names = [
        "Memory of 100 empty terminals, PSS MB",
        "Each prints 10,000 coloured lines, s",
        "Memory after that, PSS MB",
        "CPU while they sit idle, % of a core",
    ];
    let mut rows: Vec<_> = (0..4)
        .map(|at| Row { workload: names[at].into(), bare: None, tmux: Some(theirs[at]), troupe: ours[at] })
        .collect();

    let ids: Vec<String> =
        troupe.blocks().iter().map(|block| block["blockid"].as_str().unwrap().to_owned()).collect();
    let read_all = millis(|| {
        ids.iter()
            .for_each(|id| assert_eq!(troupe.ok(&["read", id, "--lines", "10000"]).lines().count(), 10_000))
    });
    std::thread::sleep(Duration::from_secs(3));
    let after_reading = megabytes(&our_pids());
    let attach = || troupe.socket(&format!("/api/v1/blocks/{}/attach", ids[0]));
    let [after_kill] = interleaved(
        5,
        [&mut || {
            let (server, word) = (troupe.server_pid(), format!("back{}", troupe.server_pid()));
            millis(|| {
                signal(server, rustix::process::Signal::KILL);
                eventually(|| if troupe_rig::is_alive(server) { Err(String::new()) } else { Ok(()) });
                let mut socket = attach();
                socket.press(&word);
                socket.until_text(&word);
            })
        }],
    );
    let own = [
        ("Read one's 10,000 lines by the CLI, ms", read_all / PANES as f64),
        ("Memory after reading them all, PSS MB", after_reading),
        ("`kill -9` of the server to the next echo, ms", after_kill),
    ];
    rows.extend(own.map(|(workload, troupe)| Row {
        workload: workload.into(),
        bare: None,
        tmux: None,
        troupe,
    }));
    rows
}
