use std::path::Path;
use std::sync::Arc;

use actix::Arbiter;
use futures_util::future::try_join_all;

use super::{Batch, Ring, STORE_INFO, Store, StoreError, Table};
use crate::kernel::Node;

const NOTES: Table<String> = Table::new("note");

fn start(path: &Path) -> Result<Store, StoreError> {
    Store::start(path, &Node::root("root"), &Arbiter::current(), Arc::new(|panic| panic!("{panic}")))
}

async fn stop(store: Store) {
    store.writer.node().stop().await;
}

#[actix::test]
async fn a_large_record_shrinks_and_goes_without_leaving_parts() {
    let dir = tempfile::tempdir().unwrap();
    let store = start(dir.path()).unwrap();
    let (large, small) = ("é".repeat(300_000), "small".to_owned());
    store.commit(Batch::default().put(NOTES, "a", &large).put(NOTES, "ab", &small)).await.unwrap();
    assert_eq!(store.all(NOTES).unwrap(), [large, small.clone()]);
    store.commit(Batch::default().put(NOTES, "a", &small)).await.unwrap();
    assert_eq!(store.get(NOTES, "a").unwrap().as_ref(), Some(&small));
    store.commit(Batch::default().remove(NOTES, "a")).await.unwrap();
    assert_eq!((store.get(NOTES, "a").unwrap(), store.all(NOTES).unwrap()), (None, vec![small]));
}

#[actix::test]
async fn commits_around_a_crash_are_all_acknowledged_and_there_after_reopening() {
    let dir = tempfile::tempdir().unwrap();
    let store = start(dir.path()).unwrap();
    let commit = |n: u32| store.commit(Batch::default().put(NOTES, n, &n.to_string()));
    let mut commits: Vec<_> = (0..50).map(commit).collect();
    store.writer.node().crash().await;
    commits.extend((50..100).map(commit));
    try_join_all(commits).await.unwrap();
    let epoch = store.epoch();
    stop(store).await;

    let store = start(dir.path()).unwrap();
    assert_eq!(store.all(NOTES).unwrap().len(), 100);
    assert!(store.epoch() > epoch);
}

#[actix::test]
async fn a_store_of_a_newer_format_is_refused_and_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    let store = start(dir.path()).unwrap();
    store.commit(Batch::default().put(STORE_INFO, "format", &99)).await.unwrap();
    stop(store).await;
    for _ in 0..2 {
        assert!(matches!(start(dir.path()), Err(StoreError::Format { found: 99, .. })));
    }
}

#[actix::test]
async fn a_ring_keeps_the_last_records_also_when_it_is_loaded_again() {
    let dir = tempfile::tempdir().unwrap();
    let store = start(dir.path()).unwrap();
    for ids in [&["a", "b"][..], &["c", "d"], &["e"]] {
        let ring = Ring::load(&store, Table::new("order"), Table::new("count"), 3).unwrap();
        for id in ids {
            let batch = Batch::default().put(NOTES, id, &id.to_string());
            store
                .commit(ring.add(&store, batch, id, |batch, oldest| batch.remove(NOTES, oldest)))
                .await
                .unwrap();
        }
    }
    assert_eq!(store.all(NOTES).unwrap(), ["c", "d", "e"]);
}
