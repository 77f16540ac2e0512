#!/usr/bin/env python3
"""Records shells, vim, less and htop on real PTYs into recordings/.

Run it in namespaces of its own, so that nothing of the machine is recorded:

    unshare --pid --fork --mount-proc --uts python3 record.py
"""

import fcntl
import os
import pty
import select
import socket
import struct
import sys
import termios
from pathlib import Path
from tempfile import TemporaryDirectory

ROWS, COLS = 24, 80
SAMPLE = "".join(
    f"def line_{n}(x):\n\treturn '漢字 e\u0301 🙂 {'long ' * (n % 23)}' * {n}  # note\n" for n in range(60)
)
SHELL = [
    "cd ~\r",
    "ls --color=always\r",
    "grep --color=always -n line_1 sample.py\r",
    "head -n 44 sample.py\r",
    "echo " + "wrapped 漢字 " * 12,
    "\x01\x1bf\x1bfinserted ",
    "\r",
    "cat sam\t",
    "\x15\x1b[A\x1b[A",
    "\x03",
    "\x12head",
    "\x03",
    "\x0c",
    "\x1b[200~echo pasted\x1b[201~",
    "\r",
    "less sample.py\r",
    " ",
    "q",
    "printf '%080d'\r",
]
PROGRAMS = {
    "bash": (["bash", "--norc", "--noprofile"], SHELL),
    "zsh": (["zsh", "-f"], ["PS1='%F{green}%~%f %# ' RPS1='%B%?%b'\r", *SHELL]),
    "fish": (["fish"], SHELL),
    "vim": (
        ["vim", "-u", "DEFAULTS", "-i", "NONE", "-n", "-c", "set title titlestring=sample", "sample.py"],
        ["\x04", "\x05\x05\x05", "\x19", ":set number\r", ":split\r", "30G", "dd", "Onew 漢字", "\x1b"]
        + [":vsplit\r", "\x06", "/long\r", "Vjj", ">", ":!echo shell\r", "\r", ":qa!\r"],
    ),
    "less": (["less", "sample.py"], [" ", "jjj", "kk", "/long\r", "n", "G", "b", "-S\r", "\x1b[C", "g", "q"]),
    "htop": (["htop", "-d", "3"], ["", "t", "\x1b[B", "\x1bOQ", "\x1b[B", "q", "h", " ", "q"]),
}
# What a program waits for before it draws. The position need not be true.
ANSWERS = {b"\x1b[c": b"\x1b[?62;22c", b"\x1b[0c": b"\x1b[?62;22c", b"\x1b[6n": b"\x1b[1;1R"}
# No meters, which would show the machine's memory, load and uptime.
HTOPRC = "fields=0 2 1\nleft_meters=Hostname\nleft_meter_modes=2\nright_meters=Tasks\nright_meter_modes=2\n"


def record(command, keys, home):
    pid, fd = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLS, 0, 0))
        os.chdir(home)
        env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        os.execvpe(command[0], command, env)
    output = b""
    try:
        for key in ["", "", *keys]:
            os.write(fd, key.encode())
            for _ in range(200):
                if not select.select([fd], [], [], 0.25)[0]:
                    break
                read = os.read(fd, 65536)
                output += read
                for query, answer in ANSWERS.items():
                    os.write(fd, answer * read.count(query))
    except OSError:
        pass  # The program has ended.
    os.close(fd)
    os.waitpid(pid, 0)
    return output


if os.getpid() != 1:
    sys.exit(__doc__)
socket.sethostname("example")
for name, (command, keys) in PROGRAMS.items():
    with TemporaryDirectory(prefix="home") as scratch:
        home = Path(scratch)
        (home / "sample.py").write_text(SAMPLE)
        (home / ".config/htop").mkdir(parents=True)
        (home / ".config/htop/htoprc").write_text(HTOPRC)
        path = Path(__file__).parent / "recordings" / f"{name}-{COLS}x{ROWS}.raw"
        path.write_bytes(record(command, keys, home))
