//! The client is a binary crate, so the readers under test are compiled here from its own files.

#[path = "../../client/src/hosts"]
pub mod hosts {
    pub mod fields;
    pub mod other_tools;
    pub mod output;

    pub mod claude {
        pub mod environment;
        pub mod payload;
    }
    pub mod codex {
        pub mod patch;
        pub mod payload;
    }
    pub mod gemini {
        pub mod payload;
        pub mod replace;
    }
}
#[path = "../../client/src/forge/handoffs/format.rs"]
pub mod format;
#[path = "../../client/src/import/mod.rs"]
pub mod import;
#[path = "../../client/src/shell/mod.rs"]
pub mod shell;

use jkz_system::project::Project;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::Path;
use std::sync::LazyLock;

/// A small folder for paths to be resolved in. The readers only look at it.
pub static PROJECT: LazyLock<Project> = LazyLock::new(|| {
    Project::find(Path::new(env!("CARGO_MANIFEST_DIR")))
        .unwrap_or_else(|failure| panic!("{}", failure.message))
});

/// Whatever a reader accepts has to cross the socket, so the other side must be able to read it.
pub fn assert_travels<T: Serialize + DeserializeOwned>(message: &T) {
    let frame = jkz_proto::frame::encode(message).expect("it can be framed");
    let body = jkz_proto::frame::read(&mut frame.as_slice()).expect("the frame is whole");
    serde_json::from_slice::<T>(&body).expect("the other side reads it");
}
