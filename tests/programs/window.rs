//! A tmux window, standing for the terminal in which a person runs `troupe attach`.

use std::process::Command;

use troupe_rig::{Troupe, binary, eventually};

pub struct Window<'a>(&'a Troupe);

impl<'a> Window<'a> {
    /// 80 by 24, with a shell at its prompt.
    pub fn open(troupe: &'a Troupe) -> Self {
        let window = Self(troupe);
        window.tmux(&[
            "-f",
            "/dev/null",
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "24",
            "PS1='outer> ' exec bash --norc",
        ]);
        window.shows("outer>");
        window
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("tmux");
        command.arg("-uS").arg(self.0.work().join("tmux.sock")).args(args);
        command.env_clear().envs(&self.0.env).env("TROUPE", binary()).current_dir(self.0.work());
        command
    }

    fn tmux(&self, args: &[&str]) -> String {
        let output = self.command(args).output().expect("this suite needs tmux");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    /// In tmux's names.
    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    pub fn attach(&self, target: &str) {
        self.press(&[&format!("\"$TROUPE\" attach {target}"), "Enter"]);
        eventually(|| {
            self.0
                .actors()
                .into_keys()
                .find(|address| address.starts_with("client:"))
                .ok_or("not attached".into())
        });
    }

    /// Also checks that the window is left as a shell expects it.
    pub fn detach(&self) {
        self.press(&["C-\\"]);
        self.until(|screen| screen.contains("[detached") && screen.ends_with("outer>"));
        assert_eq!(self.modes(), "alternate=0 mouse=0 keypad=0 cursor-keys=0 cursor=1 region=0-23");
        eventually(|| {
            self.0.actors().into_keys().find(|address| address.starts_with("client:")).map_or(Ok(()), Err)
        });
    }

    pub fn modes(&self) -> String {
        let format = "alternate=#{alternate_on} mouse=#{mouse_any_flag} keypad=#{keypad_flag} \
            cursor-keys=#{keypad_cursor_flag} cursor=#{cursor_flag} region=#{scroll_region_upper}-#{scroll_region_lower}";
        self.tmux(&["display-message", "-p", format])
    }

    pub fn cursor(&self) -> String {
        self.tmux(&["display-message", "-p", "#{cursor_x},#{cursor_y}"])
    }

    pub fn scrollback(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-S", "-"])
    }

    #[track_caller]
    pub fn until(&self, holds: impl Fn(&str) -> bool) -> String {
        eventually(|| {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if holds(&screen) { Ok(screen) } else { Err(screen) }
        })
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        self.until(|screen| screen.contains(text))
    }

    /// Waits until it shows just what the server's own screen does.
    #[track_caller]
    pub fn mirrors(&self, target: &str) -> String {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        self.until(|screen| squeezed(screen) == squeezed(&self.0.ok(&["read", target])))
    }
}

impl Drop for Window<'_> {
    fn drop(&mut self) {
        drop(self.command(&["kill-server"]).output());
    }
}
