//! A home on a small file system of its own, in a mount namespace.

use troupe_rig::{Troupe, assert_has, binary, printed};

#[test]
fn a_full_disk_refuses_messages_and_the_server_recovers_once_there_is_room() {
    let troupe = Troupe::newcomer();
    let script = r#"
        mkdir "$TROUPE_HOME"; mount -t tmpfs -o size=32m,mode=700 none "$TROUPE_HOME"
        trap '"$0" server stop' EXIT
        "$0" run --name kept -- cat >/dev/null
        pid() { "$0" ls --no-stats --json | grep shellprocpid; }; before=$(pid)
        cat /dev/zero >"$TROUPE_HOME/filler" 2>/dev/null || true
        head -c 300000 /dev/zero | tr '\0' x | "$0" send attention - 2>&1 || true
        rm "$TROUPE_HOME/filler"
        until "$0" send kept 'after the flood' >/dev/null 2>&1; do sleep 0.1; done
        "$0" wait kept --match 'after the flood'; [ "$before" = "$(pid)" ]
    "#;
    let mut inside = std::process::Command::new("unshare");
    inside
        .args(["--map-root-user", "--mount", "sh", "-ec", script])
        .arg(binary())
        .env_clear()
        .envs(&troupe.env);
    let said = printed(inside.stdout(std::process::Stdio::piped()).spawn().unwrap());
    assert_has(&said, "No space left on device");
    assert!(said.ends_with("after the flood"), "{said}");
}
