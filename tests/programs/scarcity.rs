//! A small disk and few PTYs, in a mount namespace.

use troupe_rig::{Troupe, assert_has, binary, printed};

/// Runs a script in which `$0` is troupe.
fn in_own_mounts(script: &str) -> String {
    let (troupe, mut inside) = (Troupe::newcomer(), std::process::Command::new("unshare"));
    inside
        .args(["--map-root-user", "--mount", "sh", "-ec", script])
        .arg(binary())
        .env_clear()
        .envs(&troupe.env);
    printed(inside.stdout(std::process::Stdio::piped()).spawn().unwrap())
}

#[test]
fn with_no_pty_left_a_terminal_is_refused_and_leaves_no_block() {
    let said = in_own_mounts(
        r#"
        mount -t devpts -o newinstance,max=1,ptmxmode=666 none /dev/pts; mount --bind /dev/pts/ptmx /dev/ptmx
        trap '"$0" server stop' EXIT
        "$0" run --name first -- cat >/dev/null
        "$0" run --name second -- cat 2>&1 || true
        "$0" close first >/dev/null; "$0" run --name second -- echo room >/dev/null; "$0" wait second --match room
    "#,
    );
    assert_has(&said, "no PTY is left");
    assert!(said.ends_with("room"), "{said}");
}

#[test]
fn a_full_disk_refuses_messages_and_the_server_recovers_once_there_is_room() {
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
    let said = in_own_mounts(script);
    assert_has(&said, "No space left on device");
    assert!(said.ends_with("after the flood"), "{said}");
}
