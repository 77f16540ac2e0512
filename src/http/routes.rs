//! The routes. Each names a command, whose parameters come from the path and from the query or body.

use std::borrow::Cow;

use actix_web::http::{Method, StatusCode, header};
use actix_web::{HttpRequest, HttpResponse, Resource, Route, web};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use troupe_actors::commands::{Run, parse};
use troupe_protocol::command::*;
use troupe_protocol::{Error, ErrorCode, limits};

use super::error::HttpError;
use super::guard::authenticate;
use super::{Started, sockets};

type Reply = Result<HttpResponse, HttpError>;

/// A sign-in needs no token, so its body gets little room.
const SIGN_IN_BYTES: usize = 1 << 10;

pub fn routes(config: &mut web::ServiceConfig) {
    let [post, patch, delete] = [Method::POST, Method::PATCH, Method::DELETE]
        .map(|method| move |route: Route| route.method(method.clone()));
    let mut add = |path: &str, routes: Vec<Route>| {
        let resource = routes.into_iter().fold(web::resource(path), Resource::route);
        config.service(resource.default_service(web::to(wrong_method)));
    };
    // Each pattern is tried in turn, so the busiest come first.
    add("/healthz", vec![web::get().to(health)]);
    add("/ws", vec![web::get().to(sockets::events)]);
    add("/api/v1/commands/{method}", vec![web::post().to(any_command)]);
    add("/api/v1/actors/{address}/messages", vec![post(answering::<SendMessage>(StatusCode::ACCEPTED))]);
    add("/api/v1/messages/{request_id}", vec![get::<GetMessage>(), delete(ok::<CancelMessage>())]);
    add("/api/v1/signin", vec![web::post().to(sign_in)]);
    add("/api/v1/server", vec![get::<GetServer>()]);

    add("/api/v1/blocks", vec![get::<ListBlocks>(), post(answering::<OpenBlock>(StatusCode::CREATED))]);
    add(
        "/api/v1/blocks/{blockid}",
        vec![get::<GetBlock>(), patch(ok::<UpdateBlock>()), delete(ok::<CloseBlock>())],
    );
    add("/api/v1/blocks/{blockid}/attach", vec![web::get().to(sockets::attach)]);
    add("/api/v1/blocks/{blockid}/diff", vec![get::<ReadDiff>()]);
    add("/api/v1/blocks/{blockid}/explain", vec![get::<ExplainBlock>()]);
    add("/api/v1/blocks/{blockid}/drawer", vec![post(ok::<OpenDrawer>())]);
    add("/api/v1/blocks/{blockid}/release", vec![post(ok::<ReleaseLease>())]);
    add("/api/v1/blocks/{blockid}/input", vec![post(ok::<SendInput>())]);
    add("/api/v1/blocks/{blockid}/interrupt", vec![post(ok::<InterruptBlock>())]);
    add("/api/v1/blocks/{blockid}/resync", vec![post(ok::<ResyncBlock>())]);
    add("/api/v1/blocks/{blockid}/screen", vec![get::<ReadScreen>()]);
    add("/api/v1/blocks/{blockid}/transcript", vec![get::<ReadTranscript>()]);
    add("/api/v1/blocks/{blockid}/wait", vec![get::<WaitBlock>()]);

    add("/api/v1/tabs", vec![get::<ListTabs>(), post(answering::<OpenTab>(StatusCode::CREATED))]);
    add("/api/v1/tabs/{tab}", vec![get::<GetTab>(), patch(ok::<UpdateTab>()), delete(ok::<CloseTab>())]);

    add("/api/v1/messages", vec![get::<ListMessages>()]);
    add("/api/v1/messages/{request_id}/forward", vec![post(ok::<ForwardAnswer>())]);
    add("/api/v1/messages/{request_id}/reply", vec![post(answering::<ReplyTo>(StatusCode::ACCEPTED))]);
    add("/api/v1/broadcast", vec![post(answering::<Broadcast>(StatusCode::ACCEPTED))]);
    add("/api/v1/inbox", vec![get::<CollectMessages>()]);
    add("/api/v1/agents", vec![get::<ListAgents>(), post(answering::<Register>(StatusCode::CREATED))]);
    add("/api/v1/agents/{target}", vec![delete(ok::<Unregister>())]);
    add("/api/v1/supervisor-decision", vec![post(ok::<Supervise>())]);
    add("/api/v1/fleet", vec![get::<GetFleet>()]);
    add("/api/v1/audit", vec![get::<ListAudit>()]);

    add("/api/v1/widgets", vec![get::<ListWidgets>(), post(ok::<SaveWidget>())]);
    add("/api/v1/widgets/{name}", vec![delete(ok::<RemoveWidget>())]);
    add("/api/v1/widgets/{name}/open", vec![post(answering::<OpenWidget>(StatusCode::CREATED))]);

    let calls = shaped::<ListCalls, _>(StatusCode::OK, |list| list.attention).method(Method::GET);
    add("/api/v1/attention", vec![calls, post(answering::<OpenCall>(StatusCode::CREATED))]);
    add("/api/v1/attention/{key}", vec![get::<GetCall>(), delete(ok::<CancelCall>())]);
    add("/api/v1/attention/{key}/answer", vec![post(ok::<AnswerCall>())]);

    add("/metrics", vec![web::get().to(super::metrics::metrics)]);
    add("/admin/actors", vec![get::<ListActors>()]);
    add("/admin/actors/{address}/crash", vec![post(ok::<CrashActor>())]);
    add("/admin/actors/{address}/restart", vec![post(ok::<RestartActor>())]);
    config.default_service(web::to(no_route));
}

fn get<C: Run>() -> Route {
    ok::<C>().method(Method::GET)
}

fn ok<C: Run>() -> Route {
    answering::<C>(StatusCode::OK)
}

fn answering<C: Run>(status: StatusCode) -> Route {
    shaped::<C, C::Output>(status, |output| output)
}

fn shaped<C: Run, T: Serialize + 'static>(status: StatusCode, shape: fn(C::Output) -> T) -> Route {
    web::to(move |request: HttpRequest, runtime: Started, body: web::Payload| async move {
        let (runtime, caller) = authenticate(&request, &runtime).await?;
        let command: C = match *request.method() {
            Method::GET => from_url(&request)?,
            _ => {
                let mut fields = read_object(&request, body, limits::REQUEST_BYTES).await?;
                fields.extend(path_fields(&request).map(|(name, value)| (name.to_owned(), value.into())));
                parse(fields.into())?
            }
        };
        Reply::Ok(HttpResponse::build(status).json(shape(runtime.run(&caller, command).await?)))
    })
}

/// Any command by its WebSocket method, which is how the CLI calls them.
async fn any_command(
    request: HttpRequest,
    runtime: Started,
    method: web::Path<String>,
    body: web::Payload,
) -> Reply {
    let (runtime, caller) = authenticate(&request, &runtime).await?;
    let params = read_object(&request, body, limits::REQUEST_BYTES).await?;
    Ok(HttpResponse::Ok().json(runtime.run_method(&caller, &method, params.into()).await?))
}

async fn sign_in(request: HttpRequest, runtime: Started, body: web::Payload) -> Reply {
    let code = parse(read_object(&request, body, SIGN_IN_BYTES).await?.into())?;
    Ok(HttpResponse::Ok().json(runtime.wait().await.sign_in(code).await?))
}

async fn health(runtime: Started) -> HttpResponse {
    runtime.wait().await;
    HttpResponse::Ok().json(json!({"status": "ok"}))
}

async fn no_route(request: HttpRequest, runtime: Started) -> Reply {
    authenticate(&request, &runtime).await?;
    Err(Error::not_found(format!("there is no route {}", request.path())).into())
}

async fn wrong_method(request: HttpRequest, runtime: Started) -> Reply {
    authenticate(&request, &runtime).await?;
    Err(Error::new(
        ErrorCode::MethodNotAllowed,
        format!("{} does not take {}", request.path(), request.method()),
    )
    .into())
}

fn path_fields(request: &HttpRequest) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    request.match_info().iter().map(|(name, value)| (name, percent_decode_str(value).decode_utf8_lossy()))
}

pub(super) fn from_url<T: DeserializeOwned>(request: &HttpRequest) -> Result<T, Error> {
    let query = path_fields(request).fold(request.query_string().to_owned(), |query, (name, value)| {
        format!("{query}&{name}={}", utf8_percent_encode(&value, NON_ALPHANUMERIC))
    });
    web::Query::from_query(&query)
        .map(web::Query::into_inner)
        .map_err(|error| Error::invalid(error.to_string()))
}

/// An empty body is an empty object. The content type is not looked at: no cookie signs a request.
async fn read_object(
    request: &HttpRequest,
    body: web::Payload,
    limit: usize,
) -> Result<serde_json::Map<String, Value>, Error> {
    let too_large =
        || Error::new(ErrorCode::TooLarge, format!("the request's body is over the limit of {limit} bytes"));
    let declared =
        request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if declared.is_some_and(|declared: usize| declared > limit) {
        return Err(too_large());
    }
    let bytes = body.to_bytes_limited(limit).await.map_err(|_| too_large())?;
    let bytes = bytes.map_err(|error| Error::invalid(format!("cannot read the body: {error}")))?;
    match bytes.trim_ascii().strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes.trim_ascii()) {
        [] => Ok(serde_json::Map::new()),
        json => serde_json::from_slice(json)
            .map_err(|error| Error::invalid(format!("the body is not a JSON object: {error}"))),
    }
}
