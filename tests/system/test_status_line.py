"""The status line of `hotloop build`, as a terminal emulator shows it."""
import fcntl
import os
import signal
import struct
import termios

import pyte
import pytest

from harness import HOTLOOP
from terminal import Terminal

PROMPT = "ready>"
WAIT = "while [ ! -e go ]; do sleep 0.05; done"


class Screen(pyte.HistoryScreen):
    def set_margins(self, top=None, bottom=None):
        """A margin that is left out is the screen's edge, but pyte 0.8.0 keeps the old one."""
        super().set_margins(top or 1, bottom or self.lines)


class Shell(Terminal):
    """An interactive bash with job control, on a screen that keeps what scrolls off."""

    def __init__(self, folder, **env):
        super().__init__("--norc", program="bash", cwd=folder, env={"PS1": PROMPT, "HISTFILE": "", **env})
        self.folder = folder
        self.screen = Screen(80, 24, history=1000)
        self.stream = pyte.ByteStream(self.screen)
        self.wait_until(self.is_at_prompt)

    def __exit__(self, *_):
        self.go_on()
        super().__exit__()

    def wait_until(self, condition):
        while not condition():
            seen = len(self.shown)
            assert self.read(), self.lines()
            self.stream.feed(self.shown[seen:])

    def build(self, script, *options):
        (self.folder / "steps").write_text(script)
        self.type(f"'{HOTLOOP}' build {' '.join(options)} sh steps\n")

    def go_on(self):
        (self.folder / "go").touch()

    def lines(self):
        gone = ["".join(row[column].data for column in range(80)) for row in self.screen.history.top]
        return [line.rstrip() for line in gone + self.screen.display]

    def has_status(self):
        return "running" in self.screen.display[-1] and self.screen.margins == (0, self.screen.lines - 2)

    def is_at_prompt(self):
        return self.screen.display[self.screen.cursor.y].rstrip().endswith(PROMPT)

    def is_sane(self):
        scrolls_whole = self.screen.margins in (None, (0, self.screen.lines - 1))
        return scrolls_whole and not any("running" in line for line in self.lines())

    def wait_for_the_end(self):
        self.wait_until(lambda: self.is_at_prompt() and self.is_sane())


@pytest.fixture
def shell(tmp_path):
    with Shell(tmp_path) as terminal:
        yield terminal


def test_the_builds_own_lines_are_as_it_wrote_them(shell):
    shell.build(f"""
        [ -t 0 -a -t 1 -a -t 2 ] && seq -f 'before %g' 30
        printf 'half a line'; {WAIT}; echo ' and its end'
        for step in $(seq 20); do printf '\\r[%d/20] Building\\033[K' $step; sleep 0.02; done; echo
        for step in $(seq 30); do echo $step; sleep 0.01; done""")
    shell.wait_until(shell.has_status)
    assert "CPU" in shell.screen.display[-1]
    shell.go_on()
    shell.wait_for_the_end()
    expected = [*(f"before {n}" for n in range(1, 31)), "half a line and its end", "[20/20] Building",
                *map(str, range(1, 31)), ""]
    first = shell.lines().index(expected[0])
    assert shell.lines()[first:first + len(expected)] == expected


def test_ctrl_z_fg_a_resize_and_ctrl_c(shell):
    shell.build(WAIT)
    shell.wait_until(shell.has_status)
    shell.type("\x1a")
    shell.wait_for_the_end()
    assert any("Stopped" in line for line in shell.lines())

    shell.type("fg\n")
    shell.wait_until(shell.has_status)
    shell.screen.resize(30, 80)
    fcntl.ioctl(shell.keyboard, termios.TIOCSWINSZ, struct.pack("4H", 30, 80, 0, 0))
    shell.wait_until(shell.has_status)
    assert sum("running" in line for line in shell.lines()) == 1

    shell.type("\x03")
    shell.wait_for_the_end()
    shell.type("echo status=$?\n")
    shell.wait_until(lambda: "status=130" in shell.lines())
    assert any("hotloop report" in line for line in shell.lines())


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_killed_hotloop_leaves_the_terminal_sane(kill, shell):
    shell.build(WAIT)
    shell.wait_until(shell.has_status)
    kill(os.tcgetpgrp(shell.keyboard), signal.SIGKILL)
    shell.wait_for_the_end()


@pytest.mark.full
@pytest.mark.parametrize("script, option, term", [("", "--quiet", "xterm"), ("", "--no-status", "xterm"),
                                                  ("", "", "dumb"), ("stty -icanon", "", "xterm")])
def test_where_it_is_not_wanted_there_is_none(script, option, term, tmp_path):
    with Shell(tmp_path, TERM=term) as shell:
        shell.build(f"{script}\nsleep 1.6; echo finished", option)
        shell.wait_until(lambda: "finished" in shell.lines())
        assert b"\x1b7" not in shell.shown
