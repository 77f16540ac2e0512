//! The runtime keeps no global state, so two can share a process.

use std::path::Path;
use std::sync::Arc;

use actix::Arbiter;
use troupe_actors::commands::Run;
use troupe_actors::{Runtime, Settings, Threads};
use troupe_protocol::command::{CrashActor, ListActors, ListCalls, OpenCall};

/// With no blocks, it never calls on a keeper.
async fn start(dir: &Path, token: &str) -> Result<Arc<Runtime>, troupe_protocol::Error> {
    let settings =
        Settings { data_dir: dir.to_owned(), operator_token: token.to_owned(), ..Settings::default() };
    let here = Arbiter::current();
    Runtime::start(settings, Threads { control: here.clone(), terminals: here.clone(), store: here }).await
}

#[actix::test]
async fn two_runtimes_in_one_process_share_nothing() {
    let dirs = [tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap()];
    let (one, two) =
        (start(dirs[0].path(), "one").await.unwrap(), start(dirs[1].path(), "two").await.unwrap());
    let (first, second) = (one.authenticate("one").await.unwrap(), two.authenticate("two").await.unwrap());
    assert!(two.authenticate("one").await.is_err());

    OpenCall { text: "only here".into(), options: None, while_awaited: None, ..Default::default() }
        .run(&one, &first)
        .await
        .unwrap();
    CrashActor { address: "attention".into() }.run(&one, &first).await.unwrap();
    assert_eq!(ListCalls {}.run(&one, &first).await.unwrap().attention.len(), 1);
    one.stop().await.unwrap();

    assert!(ListActors {}.run(&one, &first).await.unwrap().children.is_empty());
    assert!(ListCalls {}.run(&two, &second).await.unwrap().attention.is_empty());
    assert!(ListActors {}.run(&two, &second).await.unwrap().children.iter().all(|actor| actor.restarts == 0));
}
