//! The connection to NATS, and the stream, bucket and consumer that troupe keeps there.

use std::time::Duration;

use async_nats::jetstream::{self, consumer, kv, stream};
use async_nats::{Client, ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use super::peers::EXPIRY;
use crate::ClusterRules;

const STREAM: &str = "troupe-mail";
const BUCKET: &str = "troupe-nodes";

/// How long NATS may take to answer; and how long a packet that a killed server had taken waits to be given out again.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

/// A packet for a node that never comes back is dropped in the end. Its sender's own copy is what counts.
const KEPT: Duration = Duration::from_secs(7 * 86_400);

pub(super) type Fault = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Link {
    pub client: Client,
    pub mail: jetstream::Context,
    pub nodes: kv::Store,
    pub inbox: consumer::PullConsumer,
}

pub(super) fn subject(kind: &str, node: &troupe_protocol::Name) -> String {
    format!("troupe.{kind}.{}", node.lowercase())
}

/// The `nats` setting: addresses with commas between them.
pub(crate) fn parse_servers(list: &str) -> std::io::Result<Vec<ServerAddr>> {
    list.split(',').map(|url| url.trim().parse()).collect()
}

impl Link {
    pub async fn open(rules: &ClusterRules) -> Result<Self, Fault> {
        let mut options = ConnectOptions::new()
            .name(&rules.node)
            .connection_timeout(PATIENCE)
            .request_timeout(Some(2 * PATIENCE));
        if let Some(file) = &rules.credentials {
            options = options
                .credentials_file(file)
                .await
                .map_err(|error| format!("{}: {error}", file.display()))?;
        }
        if let Some(file) = &rules.token_file {
            let token =
                std::fs::read_to_string(file).map_err(|error| format!("{}: {error}", file.display()))?;
            options = options.token(token.trim().to_owned());
        }
        if let Some(file) = &rules.tls_ca {
            options = options.add_root_certificates(file.clone()).require_tls(true);
        }
        if let Some((cert, key)) = rules.tls_cert.clone().zip(rules.tls_key.clone()) {
            options = options.add_client_certificate(cert, key).require_tls(true);
        }
        let servers = parse_servers(&rules.nats)?;
        if let Some((user, password)) = servers.iter().find_map(|url| url.username().zip(url.password())) {
            let [user, password] =
                [user, password].map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
            options = options.user_and_password(user, password);
        }
        let client = options.connect(servers).await?;
        let mut mail = jetstream::new(client.clone());
        mail.set_timeout(PATIENCE);
        let num_replicas =
            rules.replicas.unwrap_or(if client.server_info().cluster.is_some() { 3 } else { 1 });
        let stream = stream::Config {
            name: STREAM.to_owned(),
            subjects: vec!["troupe.mail.*".to_owned()],
            retention: stream::RetentionPolicy::WorkQueue,
            max_age: KEPT,
            num_replicas,
            ..Default::default()
        };
        // One packet at a time keeps the order, also when one is given out again. A packet holds many letters.
        let own = consumer::pull::Config {
            durable_name: Some(rules.node.lowercase()),
            filter_subject: subject("mail", &rules.node),
            max_ack_pending: 1,
            ack_wait: PATIENCE,
            ..Default::default()
        };
        let inbox = mail
            .get_or_create_stream(stream)
            .await?
            .get_or_create_consumer(&rules.node.lowercase(), own)
            .await?;
        // This is all that a bucket is. async-nats's own way to make one fails on NATS 2.9.
        let bucket = stream::Config {
            name: format!("KV_{BUCKET}"),
            subjects: vec![format!("$KV.{BUCKET}.>")],
            max_messages_per_subject: 1,
            max_age: EXPIRY,
            discard: stream::DiscardPolicy::New,
            allow_rollup: true,
            deny_delete: true,
            num_replicas,
            ..Default::default()
        };
        mail.get_or_create_stream(bucket).await?;
        let nodes = mail.get_key_value(BUCKET).await?;
        Ok(Self { client, mail, nodes, inbox })
    }
}
