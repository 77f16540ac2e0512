//! A server with something of everything, at a size.

use std::process::Command;

use serde_json::json;
use troupe_rig::{Far, Nats, Socket, Troupe};

use crate::callers::{Http, Mcp};
use crate::{agent, messages, terminal};

pub struct Server {
    pub http: Http,
    pub socket: Socket,
    as_agent: Mcp,
    as_inbox: Mcp,
    pub repository: String,
    pub runs: u64,
    pub troupe: Troupe,
    _others: (Far, Troupe, Nats),
}

/// With 200 files, of which one has changed.
fn repository(troupe: &Troupe) -> String {
    let script = "git init -q repo && cd repo && for n in $(seq 200); do seq 200 >$n; done && git add . && \
        git -c user.name=A -c user.email=a@example.org commit -qm first";
    assert!(Command::new("sh").args(["-c", script]).current_dir(troupe.work()).status().unwrap().success());
    let path = troupe.work().join("repo").display().to_string();
    troupe.ok(&["agent", "bench", "--name", "coder", "--cwd", &path]);
    std::fs::write(format!("{path}/1"), "changed").unwrap();
    path
}

impl Server {
    /// In thousandths of the large one: 1,000 blocks, 1 GB of history, and 100,000 messages, audit rows and entries.
    pub fn of_size(size: usize) -> Self {
        let (nats, mut troupe) = (Nats::start(1, &[]), Troupe::default());
        let far = Far::reached_from(&mut troupe, Troupe::default(), "").with_troupe();
        troupe.env.insert("DOCKER_HOST".to_owned(), std::env::var("DOCKER_HOST").unwrap());
        let cat = "[providers.cat]\ncontroller = 'subprocess'\ncommand = 'cat'";
        troupe.configure(&format!("{}\n{cat}\n{}", agent::provider(), nats.config("a")));
        let peer = Troupe::with_config(&nats.config("b"));
        agent::open(&peer, ["bot".to_owned()]);

        troupe.ok(&["rename", &terminal::after_printing(&troupe, size - usize::from(size == 1)), "term"]);
        for line in [
            "run --name spare -- cat",
            "run --name distant --host far -- cat",
            "agent bench --name bot --tab pair",
            "agent bench --name me --tab pair --permissions allow --prompt hi",
            "agent bench --name long",
        ] {
            troupe.ok(&Vec::from_iter(line.split(' ')));
        }
        let repository = repository(&troupe);
        troupe.ok(&["agent", "cat", "--name", "boxed", "--container=busybox:local", "--cwd", &repository]);
        troupe.ok(&["ask", "long", &format!("write {}", if size == 1 { 10 } else { size * 100 })]);
        troupe.hears_of("bot@b");
        let mut http = Http::to(&troupe);
        let inbox = http.call("agent.register", json!({"name": "outside"}));
        if size > 1 {
            messages::open_agents(&troupe);
            (0..size / 100).for_each(|_| _ = messages::send_to_all(&troupe, 10_000 / messages::SENDERS + 1));
        }
        let terminal = json!({"meta": {"controller": "cmd", "cmd": "cat"}});
        (troupe.blocks().len()..size).for_each(|_| drop(http.call("block.open", terminal.clone())));
        let me = troupe.block("me")["blockid"].as_str().unwrap().to_owned();
        Self {
            http,
            socket: troupe.socket("/ws"),
            as_agent: Mcp::to(&troupe, &[("TROUPE_TOKEN", &troupe.token_of("me")), ("TROUPE_BLOCK_ID", &me)]),
            as_inbox: Mcp::to(&troupe, &[("TROUPE_TOKEN", inbox["token"].as_str().unwrap())]),
            repository,
            runs: 0,
            troupe,
            _others: (far, peer, nats),
        }
    }

    pub fn caller_of(&mut self, tool: &str) -> &mut Mcp {
        if ["inbox", "reply"].contains(&tool) { &mut self.as_inbox } else { &mut self.as_agent }
    }
}
