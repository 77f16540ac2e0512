//! The two WebSockets. Both only carry frames between a socket and its `client` actor.

use actix_web::{HttpRequest, HttpResponse, web};
use actix_ws::{AggregatedMessage, AggregatedMessageStream, CloseCode, CloseReason, Session};
use serde::Deserialize;
use tokio::sync::mpsc;
use troupe_actors::Caller;
use troupe_actors::client::{Client, Frame};
use troupe_protocol::{Error, SUBPROTOCOL, limits};

use super::Started;
use super::error::HttpError;
use super::guard::authenticate;
use super::routes::from_url;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EventOptions {
    since: Option<u64>,
}

pub async fn events(
    request: HttpRequest,
    runtime: Started,
    body: web::Payload,
) -> Result<HttpResponse, HttpError> {
    let (runtime, caller) = authenticate(&request, &runtime).await?;
    let EventOptions { since } = from_url(&request)?;
    upgrade(&request, body, &caller, runtime.connect(caller.clone(), since)).await
}

pub async fn attach(
    request: HttpRequest,
    runtime: Started,
    body: web::Payload,
) -> Result<HttpResponse, HttpError> {
    let (runtime, caller) = authenticate(&request, &runtime).await?;
    upgrade(&request, body, &caller, runtime.attach(caller.clone(), from_url(&request)?)).await
}

async fn upgrade(
    request: &HttpRequest,
    body: web::Payload,
    caller: &Caller,
    client: impl Future<Output = Result<(Client, mpsc::Receiver<Frame>), Error>>,
) -> Result<HttpResponse, HttpError> {
    let (response, session, incoming) = actix_ws::handle_with_protocols(request, body, &[SUBPROTOCOL])
        .map_err(|error| Error::invalid(format!("this route is a WebSocket: {error}")))?;
    let incoming = incoming.max_frame_size(limits::REQUEST_BYTES).aggregate_continuations();
    let incoming = incoming.max_continuation_size(limits::REQUEST_BYTES);
    let ((client, outgoing), caller) = (client.await?, caller.clone());
    actix::spawn(async move {
        let reason = tokio::select! {
            reason = carry_in(incoming, session.clone(), &client) => reason,
            reason = carry_out(outgoing, session.clone()) => reason,
            () = caller.revoked() => (CloseCode::Policy, "this token is no longer valid").into(),
        };
        drop(client);
        drop(session.close(Some(reason)).await);
    });
    Ok(response)
}

async fn carry_in(
    mut incoming: AggregatedMessageStream,
    mut session: Session,
    client: &Client,
) -> CloseReason {
    loop {
        match incoming.recv().await {
            Some(Ok(AggregatedMessage::Text(text))) => client.receive(Frame::Text(text.into())).await,
            Some(Ok(AggregatedMessage::Binary(bytes))) => client.receive(Frame::Binary(bytes)).await,
            Some(Ok(AggregatedMessage::Ping(bytes))) => drop(session.pong(&bytes).await),
            Some(Ok(AggregatedMessage::Pong(_))) => {}
            Some(Ok(AggregatedMessage::Close(_))) | None => return CloseCode::Normal.into(),
            Some(Err(error)) => return (CloseCode::Protocol, error.to_string()).into(),
        }
    }
}

async fn carry_out(mut outgoing: mpsc::Receiver<Frame>, mut session: Session) -> CloseReason {
    loop {
        let sent = match outgoing.recv().await {
            Some(Frame::Text(text)) => session.text(text).await,
            Some(Frame::Binary(bytes)) => session.binary(bytes).await,
            Some(Frame::Close) => return CloseCode::Normal.into(),
            None => return CloseCode::Away.into(),
        };
        if sent.is_err() {
            return CloseCode::Away.into();
        }
    }
}
