//! What a container can reach, and what it leaves on the host.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};
use troupe_rig::{Holder, Troupe, assert_has};

use crate::{BUSYBOX, HOST_NETWORK, container_of, inside, inspect, output, rigged};

fn git(troupe: &Troupe, args: &[&str]) -> String {
    output(Command::new("git").args(args).current_dir(troupe.work()).env_clear().envs(&troupe.env))
}

#[test]
fn it_has_no_capabilities_and_its_limits_and_none_of_the_hosts_variables() {
    let troupe = rigged("[env]\nFROM_CONFIG = 'secret'");
    troupe.ok(&[
        "agent",
        "sh",
        "--name",
        "box",
        BUSYBOX,
        "--memory",
        "64m",
        "--cpus",
        "0.5",
        "--env",
        "GIVEN=secret-on-purpose",
    ]);
    let status = inside(&troupe, "box", "grep -E 'CapBnd|NoNewPrivs' /proc/self/status; env");
    assert!(
        status.contains("CapBnd:\t0000000000000000")
            && status.contains("NoNewPrivs:\t1")
            && status.contains("GIVEN="),
        "{status}"
    );
    assert!(
        !["ANTHROPIC", "DOCKER_HOST", "FROM_CONFIG", "TROUPE_HOME"].iter().any(|name| status.contains(name)),
        "{status}"
    );
    let container = inspect(&container_of(&troupe, "box"));
    let host = &container["HostConfig"];
    assert_eq!(
        json!([host["PidsLimit"], host["Memory"], host["NanoCpus"]]),
        json!([4096, 64 << 20, 500_000_000])
    );
    assert!(
        !container.to_string().contains("secret-on-purpose")
            && !container.to_string().contains("TROUPE_TOKEN")
    );
}

#[test]
fn its_token_cannot_open_read_or_type_into_anything_on_the_host() {
    let troupe = rigged("");
    let shell = troupe.shell("sh");
    troupe.ok(&["register", "opted-in", "--block", "sh"]);
    troupe.ok(&["agent", "cat", "--name", "host"]);
    troupe.ok(&["ask", "host", "private", "--request-id", "private"]);
    let call = troupe.post("/api/v1/attention", json!({"text": "private"})).expect(201)["key"]
        .as_str()
        .unwrap()
        .to_owned();
    troupe.ok(&["agent", "sh", "--name", "box", BUSYBOX, "--permissions", "allow"]);
    for verb in [
        "run -- true",
        "agent cat",
        "ls",
        "read sh",
        &format!("read {shell}"),
        &format!("type {shell} x"),
        "send sh x",
        "send opted-in x",
        "events",
        "tree",
        "attention",
        "close host",
    ] {
        let said = inside(&troupe, "box", &format!("troupe {verb} 2>&1; true"));
        assert_has(&said, "from a container");
    }
    let token = inside(&troupe, "box", "echo $TROUPE_TOKEN");
    for path in [
        "/api/v1/messages/private",
        &format!("/api/v1/attention/{call}"),
        "/api/v1/blocks/host/transcript",
        "/api/v1/blocks/sh/screen",
    ] {
        assert_eq!(troupe.request("GET", path).token(&token).send().status, 403, "{path}");
    }
    let bearer = format!("Bearer {token}");
    assert_eq!(
        troupe.upgrade(&format!("/api/v1/blocks/{shell}/attach"), &[("Authorization", &bearer)]).err(),
        Some(403)
    );
    let drawer = troupe
        .request("PATCH", "/api/v1/blocks/box")
        .json(json!({"meta": {"term:shellsubblockid": shell}}))
        .send();
    assert_has(&drawer.refused(400), "share one container");
    assert_eq!(troupe.blocks().len(), 3);
    assert_has(&inside(&troupe, "box", "troupe agents; troupe drawer"), "host");
}

#[test]
fn its_token_is_held_to_the_table_of_rights() {
    let troupe = rigged("[messages]\nper_second = 0");
    troupe.ok(&["agent", "sh", "--name", "box", BUSYBOX, "--permissions", "deny"]);
    troupe.assert_rights(Holder::Container, &inside(&troupe, "box", "echo $TROUPE_TOKEN"));
}

#[test]
fn git_works_also_in_a_worktree_and_cannot_be_made_to_run_anything_on_the_host() {
    let troupe = rigged(HOST_NETWORK);
    for args in [
        &["config", "--global", "user.name", "A User"][..],
        &["config", "--global", "user.email", "a@example.org"],
        &["init", "-qb", "main"],
        &["commit", "--allow-empty", "-qm", "first"],
    ] {
        git(&troupe, args);
    }
    for (name, more) in [("plain", &[][..]), ("tree", &["--worktree"])] {
        troupe.ok(&[&["agent", "sh", "--name", name, "--container"], more].concat());
        inside(&troupe, name, &format!("echo x >{name} && git add {name} && git commit -qm 'by {name}'"));
        assert_has(&git(&troupe, &["log", "--all", "--format=%s, %an"]), &format!("by {name}, A User"));
        let tries = "c=$(git rev-parse --git-common-dir) g=$(git rev-parse --git-dir)
            for try in 'echo >$c/hooks/pre-commit' 'git config core.fsmonitor evil' 'echo /tmp >$g/commondir' 'echo /tmp >$c/commondir' \
                'mv .git aside' 'mv $c/hooks $c/aside' 'rm -f $c/config' 'mkdir $c/worktrees/new'; do
                (eval \"$try\") 2>/dev/null && echo \"$try\"
            done; echo tried";
        assert_eq!(inside(&troupe, name, tries), "tried");
        assert_has(&troupe.ok(&["diff", name]), "+x");
    }
    troupe.ok(&["close", "plain"]);
    assert_eq!(
        inside(
            &troupe,
            "tree",
            "rm -f $(git rev-parse --git-common-dir)/commondir 2>/dev/null || git status --short; echo ok"
        ),
        "ok"
    );
    assert!(troupe.work().join(".git/commondir").exists());
    troupe.ok(&["close", "tree"]);
    assert!(!troupe.work().join(".git/commondir").exists());
    assert_eq!(git(&troupe, &["status", "--short"]), "");
}

#[test]
fn files_belong_to_a_user_who_is_not_root_and_one_outside_the_engines_group_is_told_so() {
    let mut member = rigged("");
    member.0.become_user(1234, 4000);
    member.ok(&["agent", "sh", "--name", "box", "--container=node:local"]);
    assert_eq!(
        inside(&member, "box", "mkdir made && touch made/file ~/own && troupe agents >/dev/null && id -u"),
        "1234"
    );
    assert_eq!(member.work().join("made/file").metadata().unwrap().uid(), 1234);

    let mut outsider = crate::alone("");
    outsider.become_user(1234, 1234);
    outsider.ok(&["agent", "sh", "--name", "box", BUSYBOX]);
    crate::failures::fails_alike(&outsider, "you may not use the container engine's socket");
}

#[test]
fn only_the_providers_own_sign_in_goes_in_and_stays_the_hosts() {
    let provider = "[providers.signed]\ncontroller = 'subprocess'\ncommand = 'sh'\nlogin = 'signed login'\n\
        container = { keys = ['SIGNED_KEY'], sign_in = ['.signed/auth.json'] }";
    let troupe = rigged(provider);
    troupe.ok(&["agent", "signed", "--name", "box", BUSYBOX]);
    crate::failures::fails_alike(&troupe, "run `signed login` on the host, or set SIGNED_KEY");
    let folder = troupe.work().with_file_name("user").join(".signed");
    std::fs::create_dir(&folder).unwrap();
    ["auth.json", "history"].iter().for_each(|name| std::fs::write(folder.join(name), "first").unwrap());
    assert_eq!(
        inside(
            &troupe,
            "box",
            "ls ~/.signed; cat ~/.signed/auth.json; echo renewed >~/.signed/auth.json; touch ~/.signed/own"
        ),
        "auth.json\nfirst"
    );
    assert_eq!(std::fs::read_to_string(folder.join("auth.json")).unwrap(), "renewed\n");
    std::fs::write(folder.join("new"), "replaced")
        .and_then(|()| std::fs::rename(folder.join("new"), folder.join("auth.json")))
        .unwrap();
    assert_eq!(inside(&troupe, "box", "cat ~/.signed/auth.json"), "replaced");
    assert_eq!(troupe.block("box")["status"]["reason"], Value::Null);
}

#[test]
fn no_file_that_the_config_includes_can_be_written() {
    let troupe = rigged(HOST_NETWORK);
    git(&troupe, &["init", "-q"]);
    git(&troupe, &["config", "include.path", "../first"]);
    git(&troupe, &["config", "includeIf.onbranch:other.path", "../not/yet"]);
    std::fs::write(troupe.work().join("first"), "[include]\npath = nested\n").unwrap();
    troupe.ok(&["agent", "sh", "--name", "box", "--container"]);
    let tries = "for file in first nested not/yet plain; do (echo >>$file) 2>/dev/null && echo $file; done";
    assert_eq!(inside(&troupe, "box", tries), "plain");
    assert_eq!(inside(&troupe, "box", "mv not aside 2>/dev/null; touch not/other; ls not"), "other\nyet");
}

#[test]
fn hooks_behind_a_link_that_could_be_changed_are_refused_and_the_remedy_works() {
    let troupe = rigged(HOST_NETWORK);
    git(&troupe, &["init", "-q"]);
    let link = troupe.work().join(".git/hooks");
    std::fs::create_dir(troupe.work().join("tools")).unwrap();
    std::fs::rename(&link, troupe.work().join("tools/hooks")).unwrap();
    std::os::unix::fs::symlink("../tools/hooks", &link).unwrap();
    troupe.ok(&["agent", "sh", "--name", "box", "--container"]);
    crate::failures::fails_alike(&troupe, "remove it, and give git the real path");

    std::fs::remove_file(link).unwrap();
    git(&troupe, &["config", "core.hooksPath", "tools/hooks"]);
    git(&troupe, &["config", "core.worktree", ".."]);
    let tries = "for try in 'echo >tools/hooks/x' 'mv tools aside' 'echo >tools/x'; do (eval $try) 2>/dev/null && echo $try; done";
    assert_eq!(inside(&troupe, "box", tries), "echo >tools/x");
}

#[test]
fn a_config_that_the_host_has_replaced_is_still_guarded_and_costs_no_drawer() {
    let troupe = rigged(HOST_NETWORK);
    let commit =
        ["-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "--allow-empty", "-qm", "first"];
    for args in [&["init", "-qb", "main"][..], &commit, &["config", "core.hooksPath", ".husky/_"]] {
        git(&troupe, args);
    }
    troupe.ok(&["agent", "sh", "--name", "box", "--container", "--volume=./:/app"]);
    let tries = "for try in 'git config a.b c' 'echo >.husky/_/x' 'echo >/app/.git/hooks/x'; do (eval $try) 2>/dev/null && echo $try; done; echo tried";
    assert_eq!(inside(&troupe, "box", tries), "tried");
    git(&troupe, &["config", "alias.own", "status"]);
    assert_eq!(inside(&troupe, "box", tries), "tried");

    let drawer = troupe.ok(&["drawer", "box"]);
    troupe.ok(&["wait", &drawer, "--until", "idle"]);
    git(&troupe, &["config", "alias.second", "log"]);
    inside(&troupe, "box", "git config branch.main.remote origin; git config core.pager evil");
    assert_has(&troupe.call().to_string(), "core.pager");
    let config = git(&troupe, &["config", "--local", "--list"]);
    assert!(
        !config.contains("evil")
            && ["alias.own", "alias.second", "branch.main"].iter().all(|key| config.contains(key)),
        "{config}"
    );
    assert_eq!(troupe.block(&drawer)["state"], "idle");

    troupe.ok(&["agent", "sh", "--name", "tree", "--container", "--worktree"]);
    let marker = troupe.work().with_file_name("marker");
    let plant = format!(
        "git init -q sub; cd sub; echo 1 >f; echo '* filter=m' >.gitattributes; git add .; git {}; cd ..; git add sub 2>/dev/null
        git -C sub config filter.m.clean 'touch {}; cat'; touch sub/f; echo planted",
        commit.join(" "),
        marker.display()
    );
    assert_eq!(inside(&troupe, "tree", &plant), "planted");
    crate::docker(&["rm", "-f", &crate::container_of(&troupe, "box")]);
    assert_has(&troupe.ok(&["close", "tree", "box", "--json"]), "another repository");
    assert!(!marker.exists() && !troupe.work().join(".git/commondir").exists());
}
