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
use troupe_protocol::{Error, ErrorBody, ErrorCode, for_each_route, limits};

use super::error::HttpError;
use super::guard::authenticate;
use super::{Started, sockets};

type Reply = Result<HttpResponse, HttpError>;

/// A sign-in needs no token, so its body gets little room.
const SIGN_IN_BYTES: usize = 1 << 10;

pub fn routes(config: &mut web::ServiceConfig) {
    let mut add = |path: &str, routes: Vec<(Method, Route)>| {
        let allowed = Vec::from_iter(routes.iter().map(|(method, _)| method.as_str())).join(", ");
        let routes = routes.into_iter().map(|(method, route)| route.method(method));
        let others = web::to(move |request, runtime| wrong_method(request, runtime, allowed.clone()));
        config.service(routes.fold(web::resource(path), Resource::route).default_service(others));
    };
    // Each pattern is tried in turn, so the busiest come first.
    add("/healthz", vec![(Method::GET, web::to(health))]);
    add("/ws", vec![(Method::GET, web::to(sockets::events))]);
    add("/api/v1/commands/{method}", vec![(Method::POST, web::to(any_command))]);
    macro_rules! commands {
        ($($path:literal => $($method:ident $status:literal $name:ident $(.$part:ident)?),+;)*) => {
            $(add($path, vec![$((Method::$method, running::<$name, _>($status, |output| output$(.$part)?))),+]);)*
        };
    }
    for_each_route!(commands);
    add("/api/v1/blocks/{blockid}/attach", vec![(Method::GET, web::to(sockets::attach))]);
    add("/api/v1/signin", vec![(Method::POST, web::to(sign_in))]);
    add("/metrics", vec![(Method::GET, web::to(super::metrics::metrics))]);
    config.default_service(web::to(no_route));
}

fn running<C: Run, T: Serialize + 'static>(status: u16, shape: fn(C::Output) -> T) -> Route {
    let status = StatusCode::from_u16(status).expect("the routes have real statuses");
    web::to(move |request: HttpRequest, runtime: Started, body: web::Payload| async move {
        let (runtime, caller) = authenticate(&request, &runtime).await?;
        let command: C = match *request.method() {
            Method::GET => from_url(&request)?,
            Method::DELETE if !request.query_string().is_empty() => from_url(&request)?,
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

async fn wrong_method(request: HttpRequest, runtime: Started, allowed: String) -> Reply {
    authenticate(&request, &runtime).await?;
    let message = format!("{} takes {allowed}, and not {}", request.path(), request.method());
    let body = ErrorBody { error: Error::new(ErrorCode::MethodNotAllowed, message) };
    Ok(HttpResponse::MethodNotAllowed().insert_header((header::ALLOW, allowed)).json(body))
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
