//! Which events a client wants. No I/O.

use std::collections::HashMap;

use troupe_protocol::{Error, ErrorCode, Event, Subscription, limits};

/// Everything, until the first `eventsub` or `eventunsuball`.
#[derive(Default)]
pub(super) struct Subscriptions(Option<HashMap<String, Subscription>>);

impl Subscriptions {
    /// Replaces any earlier subscription to that event.
    pub fn add(&mut self, subscription: Subscription) -> Result<(), Error> {
        let is_full = self.0.as_ref().is_some_and(|wanted| wanted.len() >= limits::SUBSCRIPTIONS);
        if (is_full && !self.has_named(&subscription.event))
            || subscription.scopes.len() > limits::SUBSCRIPTIONS
        {
            let message = format!(
                "a socket has at most {} subscriptions, and each as many scopes",
                limits::SUBSCRIPTIONS
            );
            return Err(Error::new(ErrorCode::TooLarge, message));
        }
        let bytes = |one: &Subscription| one.event.len() + one.scopes.iter().map(String::len).sum::<usize>();
        let others =
            self.0.iter().flat_map(HashMap::values).filter(|other| other.event != subscription.event);
        if others.chain([&subscription]).map(bytes).sum::<usize>() > limits::SUBSCRIPTION_BYTES {
            let message =
                format!("a socket's subscriptions have at most {} bytes in all", limits::SUBSCRIPTION_BYTES);
            return Err(Error::new(ErrorCode::TooLarge, message));
        }
        self.0.get_or_insert_default().insert(subscription.event.clone(), subscription);
        Ok(())
    }

    pub fn remove(&mut self, event: &str) -> Result<(), Error> {
        let removed = self.0.as_mut().and_then(|wanted| wanted.remove(event));
        removed
            .map(drop)
            .ok_or_else(|| Error::not_found(format!("this socket has no subscription to {event:?}")))
    }

    pub fn clear(&mut self) {
        self.0 = Some(HashMap::new());
    }

    pub fn has_named(&self, event: &str) -> bool {
        self.0.as_ref().is_some_and(|wanted| wanted.contains_key(event))
    }

    pub fn want(&self, event: &str, scopes: &[String]) -> bool {
        let Some(wanted) = self.0.as_ref().filter(|_| event != Event::GAP) else { return true };
        wanted.get(event).is_some_and(|wanted| {
            let covers = |pattern: &String| scopes.iter().any(|scope| matches(pattern, scope));
            wanted.allscopes || wanted.scopes.is_empty() || wanted.scopes.iter().any(covers)
        })
    }
}

fn matches(pattern: &str, scope: &str) -> bool {
    let mut parts = scope.split(':');
    for wanted in pattern.split(':') {
        match (wanted, parts.next()) {
            ("**", Some(_)) => return true,
            (wanted, Some(part)) if wanted == "*" || wanted == part => {}
            _ => return false,
        }
    }
    parts.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_one_part_and_two_are_the_rest() {
        for (pattern, expected) in
            [("a:b:c", true), ("a:*:c", true), ("a:**", true), ("a:*", false), ("a:b:c:*", false)]
        {
            assert_eq!(matches(pattern, "a:b:c"), expected, "{pattern}");
        }
    }

    #[test]
    fn the_limits_can_be_reached_and_not_passed() {
        let (mut wanted, most) = (Subscriptions::default(), limits::SUBSCRIPTIONS);
        let mut add = |event: usize, scopes: usize| {
            let scopes = vec!["block:1".to_owned(); scopes];
            wanted.add(Subscription { event: event.to_string(), scopes, allscopes: false }).is_ok()
        };
        assert!((0..most).all(|event| add(event, 0)));
        assert!(add(0, most));
        assert!(!add(0, most + 1) && !add(most, 0));
        let scopes = vec!["x".repeat(limits::SUBSCRIPTION_BYTES)];
        assert!(wanted.add(Subscription { event: "0".into(), scopes, allscopes: false }).is_err());
    }

    #[test]
    fn subscribing_narrows_everything_but_gaps() {
        let (mut wanted, here) = (Subscriptions::default(), ["block:1".to_owned()]);
        assert!(wanted.want("message", &[]));
        wanted
            .add(Subscription { event: "controllerstatus".into(), scopes: here.to_vec(), allscopes: false })
            .unwrap();
        assert!(wanted.want("controllerstatus", &here) && wanted.want("gap", &[]));
        assert!(!wanted.want("controllerstatus", &["block:2".to_owned()]) && !wanted.want("message", &here));
    }
}
