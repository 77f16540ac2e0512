//! The web page: the files that `build.rs` bundles from `web/`, served from the binary.
//!
//! They hold no secret, so they need no token. A browser must revalidate its copy on every load, so
//! the first load after an upgrade gets the new page.

use actix_web::http::header;
use actix_web::{HttpRequest, HttpResponse, web};

/// xterm.js writes `<style>` elements. `'self'` covers WebSockets to the page's own host. Blocks that
/// show a URL need frames, which the page sandboxes.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' blob:; connect-src 'self'; frame-src http: https:; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";

struct File {
    route: &'static str,
    media_type: &'static str,
    etag: &'static str,
    body: &'static [u8],
}

#[cfg(feature = "page")]
macro_rules! bundled {
    ($route:literal, $name:literal, $media_type:literal) => {
        File {
            route: $route,
            media_type: $media_type,
            etag: concat!('"', env!("TROUPE_PAGE_DIGEST"), '"'),
            body: include_bytes!(concat!(env!("OUT_DIR"), "/page/dist/", $name)),
        }
    };
}

#[cfg(feature = "page")]
static FILES: &[File] = &[
    bundled!("/", "index.html", "text/html; charset=utf-8"),
    bundled!("/assets/app.js", "app.js", "text/javascript; charset=utf-8"),
    bundled!("/assets/app.css", "app.css", "text/css; charset=utf-8"),
    bundled!("/assets/icon.svg", "icon.svg", "image/svg+xml"),
];

#[cfg(not(feature = "page"))]
static FILES: &[File] = &[File {
    route: "/",
    media_type: "text/plain; charset=utf-8",
    etag: "\"no-page\"",
    body: b"This troupe binary was built without the web page. The CLI and the API work as usual.\n\
        For the page, install Node.js and build again without --no-default-features.\n",
}];

pub fn routes(config: &mut web::ServiceConfig) {
    for file in FILES {
        let handler = move |request: HttpRequest| async move { file.respond(&request) };
        config.service(web::resource(file.route).get(handler).head(handler));
    }
}

impl File {
    fn respond(&self, request: &HttpRequest) -> HttpResponse {
        // A proxy may weaken the tag, and a cache may list several.
        let held = request.headers().get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
        let current = held.is_some_and(|tags| tags.contains(self.etag));
        let mut response = if current { HttpResponse::NotModified() } else { HttpResponse::Ok() };
        response
            .insert_header((header::ETAG, self.etag))
            .insert_header((header::CACHE_CONTROL, "no-cache"))
            .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
            .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
            .insert_header((header::REFERRER_POLICY, "no-referrer"));
        if current { response.finish() } else { response.content_type(self.media_type).body(self.body) }
    }
}
