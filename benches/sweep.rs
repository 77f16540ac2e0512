//! Every operation through every interface that offers it, on a small server, a large one, and a tenth of that.

use std::process::Command;

use serde_json::{Value, json};
use troupe_rig::{Socket, Troupe};

use crate::callers::{Http, Mcp};
use crate::measure::{interleaved, millis};
use crate::table::figure;
use crate::{agent, messages, panes, terminal};

/// Thousandths of the large size: 1,000 blocks, 1 GB of history, 100 clients, and 100,000 messages, audit rows and entries.
const SIZES: [usize; 3] = [1, 100, 1_000];

struct Server {
    http: Http,
    socket: Socket,
    mcp: Mcp,
    troupe: Troupe,
}

impl Server {
    fn of_size(size: usize) -> Self {
        let troupe = Troupe::default();
        troupe.ok(&["rename", &terminal::after_printing(&troupe, size - usize::from(size == 1)), "term"]);
        agent::open(&troupe, ["bot".to_owned(), "long".to_owned()]);
        troupe.ok(&["ask", "long", &format!("write {}", if size == 1 { 10 } else { size * 100 })]);
        let mut http = Http::to(&troupe);
        if size > 1 {
            messages::open_agents(&troupe);
            (0..size / 100).for_each(|_| _ = messages::send_to_all(&troupe, 10_000 / messages::SENDERS + 1));
        }
        (troupe.blocks().len()..size).for_each(|_| drop(http.call("block.open", cat())));
        for _ in 1..size / 10 {
            let mut client = troupe.socket("/ws");
            client.call("eventsub", json!({"event": "controllerstatus"}));
            std::thread::spawn(move || {
                client.be_patient();
                while client.read() {
                    client.frames.clear();
                }
            });
        }
        Self { http, socket: troupe.socket("/ws"), mcp: Mcp::to(&troupe), troupe }
    }

    fn call(&mut self, interface: &str, method: &str, params: Value) -> Value {
        if interface == "HTTP" {
            return self.http.call(method, params);
        }
        self.socket.frames.clear();
        let mut reply = self.socket.call(method, params);
        reply.get_mut("result").map(Value::take).unwrap_or_else(|| panic!("{reply}"))
    }
}

fn cat() -> Value {
    json!({"meta": {"controller": "cmd", "cmd": "cat"}})
}

/// Its command line; its methods, each given what the last one returned; and its MCP tool, if it has one.
type Operation = (&'static str, Vec<(&'static str, Value)>, Option<(&'static str, Value)>);

fn operations() -> Vec<Operation> {
    let (term, long, to_bot) =
        (json!({"blockid": "term"}), json!({"blockid": "long"}), json!({"to": "bot", "message": "hi"}));
    let ask = json!({"address": "agent:bot", "message": "hi", "own_turn": true});
    vec![
        ("ls", vec![("block.list", json!({}))], None),
        ("agents", vec![("agent.list", json!({}))], Some(("list_agents", json!({})))),
        ("tree", vec![("admin.actors", json!({}))], None),
        ("server status", vec![("server.status", json!({}))], None),
        ("type term x --enter", vec![("controllerinput", json!({"blockid": "term", "text": "x\r"}))], None),
        ("read term", vec![("block.screen", term.clone())], None),
        ("read term --lines 1000", vec![("block.screen", json!({"blockid": "term", "lines": 1000}))], None),
        ("explain term", vec![("block.explain", term)], None),
        ("read long", vec![("block.screen", long)], Some(("read_transcript", json!({"agent": "long"})))),
        ("wait bot --until idle", vec![("block.wait", json!({"blockid": "bot", "until": "idle"}))], None),
        ("rename bot bot", vec![("block.update", json!({"blockid": "bot", "name": "bot"}))], None),
        (
            "send bot hi",
            vec![("agent.send", json!({"address": "agent:bot", "message": "hi"}))],
            Some(("send", to_bot.clone())),
        ),
        (
            "ask bot hi",
            vec![("agent.send", ask), ("message.get", json!({"request_id": null, "wait": "answered"}))],
            Some(("ask", to_bot)),
        ),
        ("messages", vec![("message.list", json!({}))], None),
        ("audit", vec![("audit.list", json!({}))], None),
        ("audit --agent nobody", vec![("audit.list", json!({"agent": "nobody"}))], None),
        ("attention", vec![("notify.attention", json!({}))], None),
        ("tab ls", vec![("tab.list", json!({}))], None),
        (
            "run --name new -- cat; close new",
            vec![("block.open", cat()), ("block.close", json!({"blockid": null}))],
            None,
        ),
    ]
}

fn cell(rounds: usize, servers: &mut [Server; 3], measure: impl FnMut(&mut Server) -> f64) -> String {
    interleaved(rounds, servers, measure).map(figure).join(" / ")
}

pub fn run() {
    let servers = &mut SIZES.map(Server::of_size);
    println!("\n| Small / a tenth / large, ms | CLI | HTTP | WebSocket | MCP |\n|---|---|---|---|---|");
    for (line, methods, tool) in operations() {
        let cli = cell(15, servers, |server| {
            let mut commands: Vec<_> = line
                .split("; ")
                .map(|line| server.troupe.command(&Vec::from_iter(line.split(' '))))
                .collect();
            millis(|| {
                commands
                    .iter_mut()
                    .for_each(|command| assert!(command.output().unwrap().status.success(), "{line}"))
            })
        });
        let [http, socket] = ["HTTP", "WebSocket"].map(|interface| {
            cell(15, servers, |server| {
                millis(|| {
                    methods.iter().cloned().fold(Value::Null, |last, (method, mut params)| {
                        let wanted =
                            params.as_object_mut().unwrap().iter_mut().filter(|(_, value)| value.is_null());
                        wanted.for_each(|(key, value)| *value = last[key].clone());
                        server.call(interface, method, params)
                    })
                })
            })
        });
        let mcp = tool.map(|(tool, arguments)| {
            cell(15, servers, |server| millis(|| server.mcp.call(tool, &arguments)))
        });
        println!("| `{line}` | {cli} | {http} | {socket} | {} |", mcp.unwrap_or_default());
    }
    println!("\n| Small / a tenth / large, ms | |\n|---|---|");
    let mut row =
        |what, measure: fn(&mut Server) -> f64| println!("| {what} | {} |", cell(3, servers, measure));
    row("The page, from its first byte to its list of blocks", |server| page(&server.troupe, "list"));
    row("The page, from a click on `long` to its last entry", |server| page(&server.troupe, "long"));
    row("`kill -9` of the server to the next echo", |server| panes::kill_to_echo(&server.troupe, "term"));
    row("A cold start, to the end of `troupe ls`", |server| {
        server.troupe.ok(&["server", "stop"]);
        millis(|| server.troupe.ok(&["ls"]))
    });
}

fn page(troupe: &Troupe, what: &str) -> f64 {
    let link = Http::to(troupe).call("admin.signin", json!({}));
    let output =
        Command::new("node").args(["benches/page.js", link["url"].as_str().unwrap(), what]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    printed.trim().parse().unwrap_or_else(|_| panic!("the page needs `npm ci` and chromium: {output:?}"))
}
