//! Who may type into a terminal that a person and an agent share. No I/O.
//!
//! Each input from an agent holds the terminal for a few seconds, so that a person's keys cannot land
//! in the middle of its command. The person can always break in, and then holds it in the same way.

use std::time::{Duration, Instant};

use troupe_protocol::{BlockId, Error, ErrorCode};

const LEASE_TIME: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Typist {
    #[default]
    Person,
    Agent(BlockId),
}

#[derive(Default)]
pub(super) struct Lease(Option<(Typist, Instant)>);

impl Lease {
    fn holder(&self, now: Instant) -> Option<Typist> {
        self.0.filter(|(_, until)| *until > now).map(|(holder, _)| holder)
    }

    /// How much longer an agent holds it.
    pub fn agent_holds_for(&self, now: Instant) -> Option<Duration> {
        let (holder, until) = self.0?;
        until.checked_duration_since(now).filter(|left| holder != Typist::Person && !left.is_zero())
    }

    /// `breaks_in` is a Ctrl-C.
    pub fn admit(&mut self, typist: Typist, breaks_in: bool, now: Instant) -> Result<(), Error> {
        let refusal = match (self.holder(now), typist) {
            (None, Typist::Person) => return Ok(()),
            (Some(Typist::Agent(_)), Typist::Person) if !breaks_in => {
                "an agent is typing here, so nothing was typed; wait 4 seconds, press Ctrl-C, or take over"
            }
            (Some(Typist::Person), Typist::Agent(_)) => {
                "the person has taken over this terminal; wait until they pause"
            }
            (Some(Typist::Agent(holder)), Typist::Agent(other)) if holder != other => {
                "another agent is typing here"
            }
            _ => {
                self.0 = Some((typist, now + LEASE_TIME));
                return Ok(());
            }
        };
        Err(Error::new(ErrorCode::Leased, refusal))
    }

    /// The person takes it over; an agent gives back its own.
    pub fn release(&mut self, typist: Typist, now: Instant) {
        match typist {
            Typist::Person => self.0 = Some((typist, now + LEASE_TIME)),
            Typist::Agent(_) => drop(self.0.take_if(|(holder, _)| *holder == typist)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agents_input_keeps_the_person_out_for_four_seconds_from_its_last_write() {
        let (mut lease, agent, start) = (Lease::default(), Typist::Agent(BlockId::random()), Instant::now());
        let at = |millis| start + Duration::from_millis(millis);
        assert!(lease.admit(Typist::Person, false, at(0)).is_ok());
        assert!(lease.admit(agent, false, at(0)).and(lease.admit(agent, false, at(1_000))).is_ok());
        assert!(lease.admit(Typist::Person, false, at(4_999)).is_err());
        assert!(lease.admit(Typist::Agent(BlockId::random()), true, at(4_999)).is_err());
        assert_eq!(lease.agent_holds_for(at(5_000)), None);
        assert!(
            lease.admit(Typist::Person, false, at(5_000)).and(lease.admit(agent, false, at(5_000))).is_ok()
        );
    }

    #[test]
    fn a_person_who_breaks_in_keeps_the_agent_out_until_they_pause() {
        let (mut lease, agent, start) = (Lease::default(), Typist::Agent(BlockId::random()), Instant::now());
        let at = |millis| start + Duration::from_millis(millis);
        lease.admit(agent, false, at(0)).unwrap();
        lease.admit(Typist::Person, true, at(1)).unwrap();
        lease.admit(Typist::Person, false, at(3_000)).unwrap();
        lease.release(agent, at(3_000));
        assert!(lease.admit(agent, true, at(6_999)).is_err() && lease.admit(agent, false, at(7_000)).is_ok());
    }
}
