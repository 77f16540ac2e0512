//! What a browser that was paired read-only may do.

use troupe_protocol::command::*;
use troupe_protocol::{Error, ErrorCode};

use crate::Caller;

const READS: [&str; 25] = [
    ListBlocks::METHOD,
    GetBlock::METHOD,
    ListTracked::METHOD,
    ListPlaces::METHOD,
    WaitBlock::METHOD,
    ReadScreen::METHOD,
    ReadTranscript::METHOD,
    ReadDiff::METHOD,
    ReadImage::METHOD,
    ExplainBlock::METHOD,
    ListClosed::METHOD,
    ReadClosed::METHOD,
    ListTabs::METHOD,
    GetTab::METHOD,
    GetMessage::METHOD,
    ListMessages::METHOD,
    ListAgents::METHOD,
    ListAudit::METHOD,
    ListWidgets::METHOD,
    ListProviders::METHOD,
    ListCalls::METHOD,
    GetCall::METHOD,
    ListActors::METHOD,
    GetServer::METHOD,
    GetFleet::METHOD,
];

impl Caller {
    pub(crate) fn must_write(&self) -> Result<(), Error> {
        match self.browser() {
            Some(browser) if browser.read_only => {
                Err(Error::new(ErrorCode::Forbidden, "this browser was paired read-only"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn must_write_unless_reading<C: Command>(&self) -> Result<(), Error> {
        if READS.contains(&C::METHOD) { Ok(()) } else { self.must_write() }
    }
}
