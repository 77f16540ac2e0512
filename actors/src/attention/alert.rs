//! Reaching a person who has no page open: the configured command, and the webhook.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use troupe_protocol::Call;
use troupe_protocol::text::printable;

use crate::process::{Detach, detach, environment};
use crate::registry;
use crate::runtime::Services;

/// How long the command or the webhook may take.
const PATIENCE: Duration = Duration::from_secs(20);

/// Alerts under way at once. The rest wait their turn, for as long as their calls are open.
pub(super) const AT_ONCE: usize = 4;

pub(super) async fn send(services: &Services, call: &Call) {
    let asker = match call.block_id {
        Some(id) => {
            services.registry.insist(registry::Get(id)).await.ok().flatten().map(|block| block.label())
        }
        None => None,
    };
    let (from, text) = (asker.unwrap_or_else(|| "troupe".to_owned()), printable(&call.text));
    let (alerts, url) = (&services.settings.alerts, &services.settings.url);
    let body = json!({
        "key": call.key, "block_id": call.block_id, "kind": call.kind, "from": from, "text": text,
        "options": call.options, "since_ms": call.since_ms, "page": url,
    })
    .to_string();
    if let Some(script) = &alerts.command {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", script])
            .env_clear()
            .envs(environment::without_parent(services.settings.environment.clone()));
        let about =
            [("KEY", call.key.to_string()), ("KIND", call.kind.to_string()), ("FROM", from), ("TEXT", text)];
        command.envs(about.map(|(name, value)| (format!("TROUPE_CALL_{name}"), value)));
        if let Err(error) =
            timeout(PATIENCE, run(command, &body)).await.unwrap_or_else(|late| Err(late.into()))
        {
            tracing::warn!("the command for alerts failed: {error}");
        }
    }
    if let Some(webhook) = alerts.webhook.clone() {
        let post = move || {
            let request =
                ureq::post(&webhook).config().timeout_global(Some(PATIENCE)).max_redirects(0).build();
            request.content_type("application/json").send(&body).map(drop)
        };
        // Its address may hold a secret, so it is not logged.
        if let Ok(Err(error)) = tokio::task::spawn_blocking(post).await {
            let error = if let ureq::Error::BadUri(_) = error {
                "its address is not valid".to_owned()
            } else {
                error.to_string()
            };
            tracing::warn!("the webhook for alerts failed: {error}");
        }
    }
}

async fn run(mut command: Command, body: &str) -> io::Result<()> {
    detach(&mut command, Detach::default());
    let mut child = tokio::process::Command::from(command)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // It need not read this.
        drop(stdin.write_all(format!("{body}\n").as_bytes()).await);
    }
    let status = child.wait().await?;
    status.success().then_some(()).ok_or_else(|| io::Error::other(status.to_string()))
}
