//! The client that has asked for a change, and that runs errands for it.

use jkz_proto::message::Errand;
use jkz_proto::{Failure, Result};
use std::sync::mpsc::{Receiver, Sender, channel};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// An errand on its way to the connection, with the way back for its outcome.
pub type Delivery = (Errand, Sender<Result<()>>);

pub struct Requester(UnboundedSender<Delivery>);

impl Requester {
    /// The connection drops the receiver once the client has gone.
    pub fn new() -> (Self, UnboundedReceiver<Delivery>) {
        let (sender, deliveries) = unbounded_channel();
        (Self(sender), deliveries)
    }

    /// Returns once the client has done it.
    pub fn send(&self, errand: Errand) -> Result<()> {
        self.start(errand)
            .recv()
            .unwrap_or_else(|_| Err(Self::gone()))
    }

    /// Where the outcome will come. That closes with none if the client goes.
    pub fn start(&self, errand: Errand) -> Receiver<Result<()>> {
        let (way_back, outcome) = channel();
        let _ = self.0.send((errand, way_back));
        outcome
    }

    pub fn gone() -> Failure {
        Failure::new("the command was interrupted")
    }
}
