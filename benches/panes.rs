//! Calls of the CLI, and a hundred terminals.

use std::process::Command;
use std::time::Duration;

use troupe_rig::{Troupe, eventually, signal};

use crate::measure::{interleaved, median, millis};
use crate::peers::Tmux;
use crate::table::Row;
use crate::text::Text;

const PANES: usize = 100;

pub fn calls() -> Vec<Row> {
    let troupe = Troupe::default();
    let tmux = Tmux::start(&troupe);
    tmux.run(&["new-session", "-d", "-s", "it", "cat"]);
    troupe.ok(&["run", "--name", "it", "--", "cat"]);
    let compare = |workload: &str, theirs: &[&str], ours: &[&str]| {
        let mut commands = [Command::new("/bin/true"), tmux.command(theirs), troupe.command(ours)];
        let [bare, tmux, troupe] = interleaved(200, &mut commands, |command| {
            millis(|| assert!(command.output().unwrap().status.success()))
        });
        let row = Row::new(format!("{workload} by the CLI, ms (bare: `true`)"), troupe).bare(bare).tmux(tmux);
        (row, troupe / tmux, (troupe - bare) / (tmux - bare))
    };
    let (typing, _, added) = compare(
        "Type a line",
        &["send-keys", "-t", "it", "a line", "Enter"],
        &["type", "it", "a line", "--enter"],
    );
    let (reading, ..) = compare("Read the screen", &["capture-pane", "-p", "-t", "it"], &["read", "it"]);
    let (opening, ratio, _) =
        compare("Open a terminal", &["new-session", "-d", "cat", "-u"], &["run", "--", "cat", "-u"]);
    vec![typing.target(added, "× what tmux adds", ..=0.5), reading, opening.target(ratio, "× tmux", ..=1.0)]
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
    let bare = millis(|| {
        std::thread::scope(|scope| {
            for mut master in (0..PANES).map(|_| troupe.pty("cat input", 120, 40).1) {
                scope.spawn(move || drop(std::io::copy(&mut master, &mut std::io::sink())));
            }
        })
    });
    let our_pids = || vec![troupe.keeper_pid(), troupe.server_pid()];
    let ours =
        measure("troupe", &|line| drop(troupe.ok(&["run", "--size", "120x40", "--", line])), &our_pids);
    let row = |at: usize, workload: &str| Row::new(workload, ours[at]).tmux(theirs[at]);
    let mut rows = vec![
        row(0, "Memory of 100 empty terminals, PSS MB").own_target(..=20.0),
        row(1, "Each prints 10,000 coloured lines, s").bare(bare / 1e3).target(
            ours[1] / theirs[1],
            "× tmux",
            ..=0.3,
        ),
        row(2, "Memory after that, PSS MB").target(ours[2] / theirs[2], "× tmux", ..=0.05),
        row(3, "CPU while they sit idle, % of a core").own_target(..=0.1),
    ];

    let ids: Vec<String> =
        troupe.blocks().iter().map(|block| block["blockid"].as_str().unwrap().to_owned()).collect();
    let read_all = millis(|| {
        ids.iter()
            .for_each(|id| assert_eq!(troupe.ok(&["read", id, "--lines", "10000"]).lines().count(), 10_000))
    });
    std::thread::sleep(Duration::from_secs(3));
    let after_reading = megabytes(&our_pids());
    let after_kill = median((0..5).map(|_| kill_to_echo(&troupe, &ids[0])));
    rows.extend([
        Row::new("Read one's 10,000 lines by the CLI, ms", read_all / PANES as f64),
        Row::new("Memory after reading them all, PSS MB", after_reading),
        Row::new("`kill -9` of the server to the next echo, ms", after_kill).own_target(..=300.0),
    ]);
    rows
}

pub fn kill_to_echo(troupe: &Troupe, target: &str) -> f64 {
    let server = troupe.server_pid();
    let word = format!("back{server}");
    millis(|| {
        signal(server, rustix::process::Signal::KILL);
        eventually(|| if troupe_rig::is_alive(server) { Err(String::new()) } else { Ok(()) });
        let mut socket = troupe.socket(&format!("/api/v1/blocks/{target}/attach"));
        socket.press(&word);
        socket.until_text(&word);
    })
}
