//! Who may reach the server: the `Host` and `Origin` checks, and the token.
//!
//! Together they keep out a web page on another site, or on another port of this machine, also when
//! it points its own name at 127.0.0.1.

use std::net::IpAddr;
use std::sync::Arc;

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, HeaderName};
use actix_web::middleware::Next;
use actix_web::{HttpRequest, web};
use troupe_actors::{Caller, Runtime};
use troupe_protocol::{Error, ErrorCode, TOKEN_SUBPROTOCOL_PREFIX};

use super::Started;
use super::error::HttpError;

pub struct Hosts {
    listening: IpAddr,
    allowed: Vec<String>,
}

impl Hosts {
    pub fn new(listening: IpAddr, allowed: Vec<String>) -> Self {
        Self { listening, allowed }
    }

    fn check(&self, host: Option<&str>, origin: Option<&str>) -> Result<(), Error> {
        let refuse = |what: &str, value: &str| {
            let message = format!(
                "the {what} {value:?} is not allowed; if it is yours, add its name to allowed_hosts under [server] in the config"
            );
            Err(Error::new(ErrorCode::Forbidden, message))
        };
        let host = host.unwrap_or_default();
        // The port is free, so that a tunnel may change it. An address cannot be rebound as a name can.
        let is_own = |ip: IpAddr| ip.is_loopback() || ip == self.listening || self.listening.is_unspecified();
        let name = without_port(host);
        if !(name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(is_own) || self.is_listed(host))
        {
            return refuse("Host", host);
        }
        let Some(origin) = origin else { return Ok(()) };
        match origin.strip_prefix("http://").or(origin.strip_prefix("https://")) {
            Some(site) if site.eq_ignore_ascii_case(host) => Ok(()),
            // A proxy may put its own idea of the host in the request.
            Some(site) if self.allowed.iter().any(|allowed| allowed.eq_ignore_ascii_case(site)) => Ok(()),
            _ => refuse("Origin", origin),
        }
    }

    fn is_listed(&self, host: &str) -> bool {
        self.allowed.iter().any(|allowed| without_port(allowed).eq_ignore_ascii_case(without_port(host)))
    }
}

fn without_port(host: &str) -> &str {
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name)
}

/// A header that is not text is there, and matches nothing.
fn header_text(request: &HttpRequest, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

pub async fn check_host_and_origin(
    hosts: web::Data<Hosts>,
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> Result<ServiceResponse<impl MessageBody>, actix_web::Error> {
    let header = |name| header_text(request.request(), name);
    hosts.check(header(header::HOST), header(header::ORIGIN)).map_err(HttpError)?;
    next.call(request).await
}

pub async fn authenticate<'a>(
    request: &HttpRequest,
    runtime: &'a Started,
) -> Result<(&'a Arc<Runtime>, Caller), Error> {
    let bearer = header_text(request, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer =
        bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let offered = || {
        let mut protocols = header_text(request, header::SEC_WEBSOCKET_PROTOCOL)?.split(',');
        protocols.find_map(|protocol| protocol.trim().strip_prefix(TOKEN_SUBPROTOCOL_PREFIX))
    };
    let missing = "send `Authorization: Bearer TOKEN`, with the token from the file `token` in troupe's home";
    let token = bearer.or_else(offered).filter(|token| !token.is_empty());
    let token = token.ok_or_else(|| Error::new(ErrorCode::Unauthorized, missing))?;
    let runtime = runtime.wait().await;
    Ok((runtime, runtime.authenticate(token).await?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_names_and_our_own_page_pass() {
        let hosts = Hosts::new([127, 0, 0, 1].into(), vec!["box.example".to_owned()]);
        for (host, origin, passes) in [
            ("127.0.0.1:7878", Some("http://127.0.0.1:7878"), true),
            ("[::1]:9000", None, true),
            ("LOCALHOST", None, true),
            ("box.example:8443", Some("https://box.example:8443"), true),
            ("127.0.0.1:7878", Some("https://box.example"), true),
            ("127.0.0.1:7878", Some("https://box.example:3000"), false),
            ("127.0.0.1:7878", Some("http://127.0.0.1:3000"), false),
            ("127.0.0.1:7878", Some("null"), false),
            ("other.example", Some("http://other.example"), false),
            ("localhost.other.example", None, false),
            ("192.0.2.1:7878", None, false),
            ("", None, false),
        ] {
            assert_eq!(hosts.check(Some(host), origin).is_ok(), passes, "{host} {origin:?}");
        }
    }
}
