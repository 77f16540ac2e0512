//! One terminal: a key's echo, `cat` of a large file, and its first screen.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use troupe_rig::Troupe;

use crate::measure::{interleaved, millis, percentile};
use crate::peers::{Client, Systems};
use crate::table::Row;
use crate::text::Text;

const ECHO: [&str; 2] = ["stty raw -echo", "exec cat"];
const CAT: [&str; 2] = ["stty -echo", "while read word; do cat input; echo \"$word\"; done"];

/// Our two rows. `judge` gets the bare figure and the peers' too.
fn rows(workload: &str, values: [f64; 6], judge: impl Fn(Row, f64, [f64; 3]) -> Row) -> Vec<Row> {
    let [bare, peers @ .., attach, socket] = values;
    let row =
        |(how, troupe)| Row { peers: peers.map(Some), ..Row::new(format!("{workload}, {how}"), troupe) };
    [("`attach`", attach), ("WebSocket", socket)].map(|ours| judge(row(ours).bare(bare), bare, peers)).into()
}

fn least(values: [f64; 3]) -> f64 {
    values.into_iter().fold(f64::MAX, f64::min)
}

fn echo_micros(client: &mut Client, keys: &AtomicUsize) -> f64 {
    // zellij sends a whole line again, so a key must differ from those before it.
    let key = char::from_u32(0x4e00 + keys.fetch_add(1, Relaxed) as u32 % 20_000).unwrap().to_string();
    std::thread::sleep(Duration::from_millis(20));
    millis(|| client.exchange(&key, &key)) * 1e3
}

fn cat_seconds(client: &mut Client, calls: &AtomicUsize) -> f64 {
    let end = format!("END{}X", calls.fetch_add(1, Relaxed));
    millis(|| client.exchange(&format!("{end}\r"), &end)) / 1e3
}

pub fn echo() -> Vec<Row> {
    let (troupe, keys) = (Troupe::default(), AtomicUsize::new(0));
    let systems = Systems::start(&troupe);
    let values =
        interleaved(150, &mut systems.running(ECHO[0], ECHO[1]), |client| echo_micros(client, &keys));
    rows("Key to echo, 20 ms apart, p50 µs", values, |row, bare, peers| {
        let (added, most) = (row.troupe - bare, if row.workload.contains("attach") { 0.7 } else { 1.0 });
        row.target(added / (least(peers) - bare), "× what the best peer adds", ..=most)
    })
}

pub fn echo_beside_a_flood() -> Vec<Row> {
    let (troupe, count) = (Troupe::default(), AtomicUsize::new(0));
    let systems = Systems::start(&troupe);
    std::fs::write(troupe.work().join("input"), Text::Log.of_size(16_000_000)).unwrap();
    let mut floods = systems.running(CAT[0], CAT[1]).into_iter();
    let mut pairs = systems.running(ECHO[0], ECHO[1]).map(|typed| (typed, floods.next().unwrap()));
    let values = interleaved(3, &mut pairs, |(typed, flood)| {
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    cat_seconds(flood, &count);
                }
            });
            let echoes = (0..80).map(|_| echo_micros(typed, &count)).collect();
            is_done.store(true, Relaxed);
            percentile(echoes, 95)
        })
    });
    rows("Key to echo beside a flood, p95 µs", values, |row, _, peers| {
        let ratio = row.troupe / least(peers);
        row.target(ratio, "× the best peer", ..=1.0)
    })
}

pub fn cat() -> Vec<Row> {
    const MEGABYTES: f64 = 32.0;
    let (troupe, calls) = (Troupe::default(), AtomicUsize::new(0));
    let systems = Systems::start(&troupe);
    let mut clients = systems.running(CAT[0], CAT[1]);
    let texts = [(Text::Log, "log lines"), (Text::Coloured, "256-colour text"), (Text::Cjk, "CJK text")];
    let each = texts.map(|(text, name)| {
        std::fs::write(troupe.work().join("input"), text.of_size((MEGABYTES * 1e6) as usize)).unwrap();
        let values = interleaved(5, &mut clients, |client| MEGABYTES / cat_seconds(client, &calls));
        rows(&format!("`cat` 32 MB of {name}, MB/s"), values, |row, bare, [tmux, ..]| {
            let ours = row.troupe;
            let row = row.target(ours / bare, "× bare", 0.9..);
            if matches!(text, Text::Log) { row } else { row.target(ours / tmux, "× tmux", 2.0..) }
        })
    });
    each.into_iter().flatten().collect()
}

/// A terminal that has printed that many megabytes, and then "ready".
pub fn after_printing(troupe: &Troupe, megabytes: usize) -> String {
    std::fs::write(troupe.work().join("input"), Text::Coloured.of_size(1_000_000)).unwrap();
    let line = format!("for n in $(seq {megabytes}); do cat input; done; echo ready; : >$$; exec cat");
    let id = troupe.ok(&["run", "--size", "120x40", "--", &line]);
    let done = troupe.work().join(troupe.pid_of(&id).to_string());
    while !done.exists() {
        std::thread::sleep(Duration::from_millis(50));
    }
    id
}

pub fn first_screen() -> Vec<Row> {
    let troupe = Troupe::default();
    let [empty, full] = interleaved(41, &mut [0, 1_000].map(|size| after_printing(&troupe, size)), |id| {
        millis(|| {
            Client::Troupe(troupe.socket(&format!("/api/v1/blocks/{id}/attach")).into()).exchange("", "ready")
        })
    });
    let row = Row::new("First screen after 1 GB of output, ms (bare: an empty terminal)", full).bare(empty);
    vec![row.target(full / empty, "× bare", ..=2.0).own_target(..=20.0)]
}
