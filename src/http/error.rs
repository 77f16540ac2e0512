//! The one way in which an error becomes an HTTP response.

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use troupe_protocol::{Error, ErrorBody, ErrorCode};

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct HttpError(#[from] pub Error);

impl ResponseError for HttpError {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.0.code.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status_code());
        match self.0.code {
            ErrorCode::Busy | ErrorCode::Unavailable => response.insert_header((header::RETRY_AFTER, "1")),
            ErrorCode::Unauthorized => response.insert_header((header::WWW_AUTHENTICATE, "Bearer")),
            _ => &mut response,
        };
        response.json(ErrorBody { error: self.0.clone() })
    }
}
