//! Init scripts, quoting and state in each shell.

use serde_json::json;
use troupe_rig::Troupe;

fn with_user_file(path: &str, text: &str) -> Troupe {
    let mut troupe = Troupe::default();
    let tools = std::env::var("TROUPE_TEST_PWSH").expect("use `tests/run-outside programs`");
    troupe.env.insert("PATH".into(), format!("/usr/bin:/bin:{tools}/bin"));
    let quiet = [("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")];
    troupe.env.extend(quiet.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let path = std::path::Path::new(&troupe.env["HOME"]).join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
    troupe
}

#[test]
fn each_shell_runs_its_own_script_after_the_users_files_and_takes_arguments_as_words() {
    for (shell, file, users, script) in [
        ("zsh", ".zshrc", "ORDER=rc", "ORDER=$ORDER,own"),
        ("fish", ".config/fish/config.fish", "set -g ORDER rc", "set -g ORDER $ORDER,own"),
        ("pwsh", ".config/powershell/profile.ps1", "$ORDER = 'rc'", "$ORDER += ',own'"),
    ] {
        let troupe = with_user_file(file, users);
        let own = format!("cmd:initscript.{shell}");
        let id = troupe.open(json!({"controller": "shell", "term:localshellpath": shell, "cmd:initscript": "exit 1", own: script}));
        troupe.ok(&["wait", &id, "--until", "idle"]);
        troupe.enter(&id, "echo \"<$ORDER>\"");
        troupe.shows(&id, "<rc,own>");

        let words = ["[%s]", r"it's \ $HOME", "; touch x"];
        let id = troupe.open(json!({"term:localshellpath": shell, "cmd": "/usr/bin/printf", "cmd:shell": true, "cmd:args": words}));
        troupe.shows(&id, r"[it's \ $HOME][; touch x]");
    }
}

#[test]
fn zsh_finds_the_users_files_where_their_own_zshenv_says() {
    let troupe = with_user_file("dots/.zshrc", "ORDER=$ORDER,rc");
    std::fs::write(format!("{}/.zshenv", troupe.env["HOME"]), "ORDER=env; ZDOTDIR=~/dots").unwrap();
    let id = troupe.open(
        json!({"controller": "shell", "term:localshellpath": "zsh", "cmd:initscript": "ORDER=$ORDER,script"}),
    );
    troupe.enter(&id, "echo \"<$ORDER ${ZDOTDIR:t}>\"");
    troupe.shows(&id, "<env,rc,script dots>");
}

#[test]
fn waiting_for_idle_right_after_typing_waits_for_the_command() {
    let troupe = with_user_file(".zshrc", "");
    for (round, shell) in ["bash", "zsh", "fish", "sh"].into_iter().cycle().take(16).enumerate() {
        let id = troupe.open(json!({"controller": "shell", "term:localshellpath": shell}));
        troupe.enter(&id, &format!("sleep 0.3; touch {round}"));
        troupe.ok(&["wait", &id, "--until", "idle"]);
        assert!(troupe.work().join(round.to_string()).exists(), "{shell} was idle too soon");
    }
}
