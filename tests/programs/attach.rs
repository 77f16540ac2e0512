//! Each program is used attached, used detached, and found as it was when attached again.

use troupe_rig::{Troupe, assert_has, eventually};

use crate::window::Window;

/// Detaches and attaches again, with the server killed in between, and expects nothing to have moved.
fn comes_back_the_same(troupe: &Troupe, window: &Window) {
    let look = || (window.mirrors("it"), window.cursor(), window.modes());
    let before = look();
    window.detach();
    troupe.kill_server();
    window.attach("it");
    eventually(|| {
        Some(look())
            .filter(|now| *now != before)
            .map_or(Ok(()), |now| Err(format!("{now:?}, was {before:?}")))
    });
}

#[test]
fn bash_zsh_and_fish() {
    for shell in ["bash", "zsh", "fish"] {
        let troupe = Troupe::default();
        std::fs::write(format!("{}/.zshrc", troupe.env["HOME"]), "").unwrap();
        troupe.ok(&["run", "--name", "it", "--meta", &format!("term:localshellpath={shell}")]);
        troupe.ok(&["wait", "it", "--until", "idle"]);
        let window = Window::open(&troupe);
        window.attach("it");
        window.press(&["seq 100; printf '%s-%s\\n' 你好 é", "Enter"]);
        window.shows("你好-é");
        troupe.ok(&["wait", "it", "--until", "idle"]);
        window.press(&["echo half-typed", "Left", "Left"]);
        window.shows("echo half-typed");
        window.press(&["X"]);
        window.shows("echo half-typXed");
        comes_back_the_same(&troupe, &window);

        window.detach();
        troupe.ok(&["keys", "it", "C-e"]);
        troupe.enter("it", " | tr a-z A-Z");
        troupe.shows("it", "HALF-TYPXED");
        window.attach("it");
        window.shows("HALF-TYPXED");
        assert_has(&window.scrollback(), "outer> \"$TROUPE\" attach it");
        assert_has(&window.scrollback(), "\n1\n2\n3\n");
        window.press(&["exit", "Enter"]);
        window.shows("[exited with status 0]");
    }
}

#[test]
fn vim() {
    let troupe = Troupe::default();
    troupe.ok(&["run", "--name", "it", "--", "vim", "--clean", "-c", "set mouse=a", "notes.txt"]);
    let window = Window::open(&troupe);
    window.attach("it");
    window.shows("0,0-1");
    window.press(&["iattached 你好", "Enter", "second"]);
    window.shows("second");
    assert_has(&window.modes(), "alternate=1 mouse=1");
    comes_back_the_same(&troupe, &window);

    window.detach();
    troupe.ok(&["keys", "it", "Up", "Home", "!"]);
    window.attach("it");
    window.shows("!attached 你好");
    window.press(&["Escape"]);
    window.until(|screen| !screen.contains("INSERT"));
    window.press(&[":wq", "Enter"]);
    window.shows("[exited with status 0]");
    assert_eq!(std::fs::read_to_string(troupe.work().join("notes.txt")).unwrap(), "!attached 你好\nsecond\n");
}

#[test]
fn less() {
    let troupe = Troupe::default();
    troupe.ok(&["run", "--name", "it", "--size", "80x24", "--", "seq -f line-%g 500 >file; less file"]);
    let window = Window::open(&troupe);
    window.attach("it");
    window.shows("line-23");
    window.press(&["Space", "Up"]);
    window.until(|screen| screen.starts_with("line-23\n"));
    comes_back_the_same(&troupe, &window);

    window.detach();
    troupe.enter("it", "/line-400");
    window.attach("it");
    window.until(|screen| screen.starts_with("line-400\n"));
    window.press(&["q"]);
    window.shows("[exited with status 0]");
}

#[test]
fn htop() {
    let troupe = Troupe::default();
    troupe.ok(&["run", "--name", "it", "--", "htop"]);
    let window = Window::open(&troupe);
    window.attach("it");
    window.shows("F10Quit");
    window.press(&["F1"]);
    window.shows("CPU usage bar");
    assert_has(&window.modes(), "alternate=1 mouse=1");
    comes_back_the_same(&troupe, &window);

    window.detach();
    troupe.ok(&["keys", "it", "Space"]);
    troupe.shows("it", "F10Quit");
    troupe.ok(&["keys", "it", "F6"]);
    window.attach("it");
    window.shows("Sort by");
    window.press(&["C-c"]);
    window.shows("[exited");
}
