//! An agent's worktree, and its diff. The agent is `sh`, run once for each message.

use std::path::PathBuf;
use std::process::Command;

use troupe_rig::{Troupe, assert_has};

fn git(troupe: &Troupe, line: &str) -> String {
    let mut shell = Command::new("/bin/sh");
    let output =
        shell.args(["-ec", line]).env_clear().envs(&troupe.env).current_dir(troupe.work()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn in_repository() -> Troupe {
    let troupe = Troupe::with_config("[providers.sh]\ncontroller = 'subprocess'\ncommand = 'sh'");
    git(&troupe, "git init -qb main; git config user.name t; git config user.email t@example.com");
    git(
        &troupe,
        "mkdir sub; echo old > sub/tracked; printf 'ignored\\nnode_modules\\n.env\\n' > .gitignore; git add .; git commit -qm first",
    );
    troupe
}

fn open_worktree(troupe: &Troupe) -> PathBuf {
    troupe.ok(&["agent", "sh", "--name", "w", "--worktree", "--setup", "touch ignored made; sleep 99 &"]);
    troupe.ok(&["ask", "w", "test -e ignored && pwd"]).into()
}

fn close(troupe: &Troupe) -> String {
    troupe.json(&["close", "w"])["kept"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn close_keeps_a_worktree_that_holds_work_and_says_why() {
    let troupe = in_repository();
    for (work, why) in [
        ("echo new > notes", "notes"),
        ("echo new > notes; git add notes; git commit -qm more", "1 of its commits"),
    ] {
        let dir = open_worktree(&troupe);
        troupe.ok(&["ask", "w", work]);
        assert_has(&troupe.ok(&["diff", "w"]), "+new");
        assert_has(&close(&troupe), why);
        assert!(dir.join("notes").exists() && !troupe.work().join("notes").exists());
    }
}

#[test]
fn close_removes_a_worktree_whose_work_is_merged_once_its_processes_have_gone() {
    let troupe = in_repository();
    let dir = open_worktree(&troupe);
    let branch = troupe.ok(&[
        "ask",
        "w",
        "echo new > notes; git add notes; git commit -qm more; git branch --show-current",
    ]);
    troupe.ok(&["ask", "w", "setsid sh -c 'while :; do mkdir -p node_modules; echo > node_modules/x; sleep 0.01; done' >/dev/null 2>&1 &"]);
    git(&troupe, &format!("git merge -q {branch}"));
    assert_eq!(close(&troupe), "");
    assert!(!dir.exists());
    assert_eq!(git(&troupe, "git branch"), "* main\n");
}

#[test]
fn a_failed_set_up_or_open_leaves_no_worktree() {
    let troupe = in_repository();
    assert_has(
        &troupe.fails(1, &["agent", "sh", "--worktree", "--setup", "echo no network >&2; false"]),
        "no network",
    );
    assert_has(&troupe.fails(1, &["agent", "sh", "--worktree", "--meta", "cmd=absent"]), "not on PATH");
    assert_eq!(git(&troupe, "git branch"), "* main\n");
    assert_has(&troupe.fails(1, &["agent", "sh", "--worktree", "--cwd", "/"]), "needs a git repository");
}

#[test]
fn diff_leaves_out_what_was_changed_before_and_touches_nothing() {
    let troupe = in_repository();
    git(&troupe, "echo mine >> sub/tracked; echo mine > draft");
    troupe.ok(&["agent", "sh", "--name", "w", "--cwd", "sub"]);
    assert_eq!(troupe.ok(&["diff", "w"]), "");
    troupe.ok(&["ask", "w", "echo theirs >> tracked; echo fresh > ':a *é'"]);
    let (status, diff) = (git(&troupe, "git status --short"), troupe.ok(&["diff", "w"]));
    assert!(diff.contains("+theirs") && diff.contains("+fresh") && !diff.contains("+mine"), "{diff}");
    assert_eq!(git(&troupe, "git status --short; git stash list"), status);
}

#[test]
fn an_ignored_file_is_work_and_another_agents_branch_is_no_merge() {
    let troupe = in_repository();
    open_worktree(&troupe);
    troupe.ok(&["ask", "w", "echo secret > .env"]);
    assert_has(&close(&troupe), ".env");

    open_worktree(&troupe);
    let commit = troupe.ok(&["ask", "w", "git commit -q --allow-empty -m more; git rev-parse HEAD"]);
    troupe.ok(&["agent", "sh", "--name", "v", "--worktree"]);
    troupe.ok(&["ask", "v", &format!("git merge -q {commit}")]);
    troupe.ok(&["close", "v", "w"]);
    assert_eq!(git(&troupe, &format!("git branch --contains {commit}")).lines().count(), 2);
}

#[test]
fn diff_shows_a_rewritten_draft_and_not_what_a_rebase_brought() {
    let troupe = in_repository();
    git(&troupe, "echo mine > draft");
    troupe.ok(&["agent", "sh", "--name", "here"]);
    open_worktree(&troupe);
    troupe.ok(&["ask", "here", "echo rewritten > draft"]);
    assert_has(&troupe.ok(&["diff", "here"]), "+rewritten");
    git(&troupe, "git add draft; git commit -qm later");
    troupe.ok(&["ask", "w", "git rebase -q main; git branch -m renamed"]);
    assert_eq!((troupe.ok(&["diff", "w"]), close(&troupe)), (String::new(), String::new()));
}
