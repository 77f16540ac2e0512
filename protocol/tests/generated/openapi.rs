//! The OpenAPI document: every route, and `POST /api/v1/commands/METHOD` for every command.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};
use troupe_protocol::command::*;
use troupe_protocol::{ErrorBody, SignedIn, for_each_command, for_each_route};

struct Document {
    requests: SchemaGenerator,
    responses: SchemaGenerator,
    paths: Value,
}

fn content(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

impl Document {
    fn add<P: JsonSchema, R: JsonSchema>(&mut self, method: &str, path: &str, status: u16, id: &str) {
        let mut params = P::json_schema(&mut self.requests).to_value();
        let about = params.as_object_mut().unwrap().remove("description");
        let (mut parameters, mut rest, mut required) = (Vec::new(), Map::new(), Vec::new());
        for (name, mut schema) in params["properties"].as_object().cloned().unwrap_or_default() {
            let is_required = params["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            if path.contains(&format!("{{{name}}}")) {
                parameters.push(json!({"in": "path", "name": name, "required": true, "schema": schema}));
            } else if method == "GET" {
                forbid_null(&mut schema);
                parameters
                    .push(json!({"in": "query", "name": name, "required": is_required, "schema": schema}));
            } else {
                required.extend(is_required.then(|| name.clone()));
                rest.insert(name, schema);
            }
        }
        let result = self.responses.subschema_for::<R>().to_value();
        let responses = json!({
            status.to_string(): {"description": "Done", "content": content(result)},
            "default": {"$ref": "#/components/responses/Error"},
        });
        let operation = &mut self.paths[path][method.to_lowercase()];
        *operation = json!({"operationId": id, "parameters": parameters, "responses": responses});
        about.into_iter().for_each(|about| operation["description"] = about);
        if !rest.is_empty() {
            let is_required = !required.is_empty();
            let body = json!({"type": "object", "properties": rest, "required": required, "additionalProperties": false});
            operation["requestBody"] = json!({"required": is_required, "content": content(body)});
        }
    }

    fn route<C: Command + JsonSchema, R: JsonSchema>(
        &mut self,
        (method, path, status): (&str, &str, u16),
        _shape: fn(C::Output) -> R,
    ) {
        self.add::<C, R>(method, path, status, C::METHOD);
    }

    fn command<C: Command<Output: JsonSchema> + JsonSchema>(&mut self) {
        let (path, id) = (format!("/api/v1/commands/{}", C::METHOD), format!("commands.{}", C::METHOD));
        self.add::<C, C::Output>("POST", &path, 200, &id);
    }
}

/// A query has no way to say null.
fn forbid_null(schema: &mut Value) {
    for key in ["type", "anyOf"] {
        if let Some(Value::Array(kinds)) = schema.get_mut(key) {
            kinds.retain(|kind| kind != "null" && kind["type"] != "null");
        }
    }
}

pub fn generate() -> String {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut document = Document {
        requests: settings.clone().into_generator(),
        responses: settings.for_serialize().into_generator(),
        paths: json!({}),
    };
    macro_rules! routes {
        ($($path:literal => $($method:ident $status:literal $name:ident $(.$part:ident)?),+;)*) => {
            $($(document.route::<$name, _>((stringify!($method), $path, $status), |output| output$(.$part)?);)+)*
        };
    }
    for_each_route!(routes);
    macro_rules! commands {
        ($($name:ident),*) => { $(document.command::<$name>();)* };
    }
    for_each_command!(commands);
    document.add::<SignIn, SignedIn>("POST", "/api/v1/signin", 200, "signin");
    document.paths["/api/v1/signin"]["post"]["security"] = json!([]);

    let error = content(document.responses.subschema_for::<ErrorBody>().to_value());
    let mut schemas = document.responses.take_definitions(true);
    for (name, read) in document.requests.take_definitions(true) {
        let written = schemas.insert(name.clone(), read.clone());
        assert!(written.is_none_or(|written| written == read), "{name} is read and written differently");
    }
    let about = "The WebSockets, /healthz and /metrics are in docs/api.md.";
    let whole = json!({
        "openapi": "3.1.0",
        "info": {"title": "troupe", "version": env!("CARGO_PKG_VERSION"), "description": about},
        "security": [{"token": []}],
        "paths": document.paths,
        "components": {
            "schemas": schemas,
            "responses": {"Error": {"description": "Refused, or failed", "content": error}},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    });
    format!("{whole:#}\n")
}
