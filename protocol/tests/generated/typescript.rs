//! The TypeScript types.

use std::collections::BTreeMap;

use troupe_protocol::command::{self, Command};
use troupe_protocol::*;
use ts_rs::{Config, TS, TypeVisitor};

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        T::visit_generics(self);
        if T::output_path().is_none() {
            return;
        }
        let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
        if self.by_name.insert(T::ident(&self.config), declaration).is_none() {
            T::visit_dependencies(self);
        }
    }
}

impl Declarations {
    fn method<C: Command<Output: TS> + TS>(&mut self) -> String {
        self.visit::<C>();
        self.visit::<C::Output>();
        let (params, result) = (C::name(&self.config), C::Output::name(&self.config));
        format!("  {:?}: {{ params: {params}, result: {result} }},\n", C::METHOD)
    }
}

pub fn generate() -> String {
    let mut all = Declarations { config: Config::new().with_large_int("number"), by_name: BTreeMap::new() };
    macro_rules! methods {
        ($($name:ident),*) => { [$(all.method::<command::$name>()),*].concat() };
    }
    let methods = for_each_command!(methods);
    all.visit::<(EventFrame, Response, ErrorBody, Subscription, Controller, Window)>();
    all.visit::<(AttachControl, AttachNotice, command::SignIn, SignedIn)>();
    let types = all.by_name.into_values().collect::<Vec<_>>().join("\n");
    format!(
        "// Generated from protocol/ by `UPDATE_TYPES=1 cargo test -p troupe-protocol`. Do not edit.\n\n\
         export const SUBPROTOCOL = {SUBPROTOCOL:?};\n\
         export const TOKEN_SUBPROTOCOL_PREFIX = {TOKEN_SUBPROTOCOL_PREFIX:?};\n\n\
         {types}\nexport type Methods = {{\n{methods}}};\n"
    )
}
