import io
from types import SimpleNamespace

import pytest
from rich.console import Console

from skinlab import terminal


def test_users_text_stays_text(capsys):
    label = "[red]naevus[/] :smile: \x1b[2J\udce9"
    terminal.say(label)
    terminal.show_table([label], [[label]])
    terminal.complain(label)
    printed = "".join(capsys.readouterr())
    assert printed.count("[red]naevus[/] :smile: ?[2J?") == 4


def test_a_log_file_gets_a_wide_table_whole(capsys):
    terminal.show_table(["run", "score"], [["x" * 300, "0.5"]])
    assert "x" * 300 in capsys.readouterr().out


def test_a_log_file_gets_an_occasional_line_with_the_time_left(capsys, monkeypatch):
    seconds = iter(range(0, 1000, 20))
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=lambda: next(seconds)))
    with terminal.progress("Training", total=15, done=10) as advance:
        for _ in range(4):
            advance()
    assert capsys.readouterr().out.splitlines() == ["Training: 12/15, 0:01:00 left", "Training: 14/15, 0:00:20 left"]


def test_a_terminal_gets_a_bar(monkeypatch):
    screen = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "console", Console(file=screen, force_terminal=True, force_interactive=True))
    with terminal.progress("Preprocessing", total=4) as advance:
        advance(3)
    assert all(text in screen.getvalue() for text in ("Preprocessing", "3/4", "left"))


@pytest.mark.parametrize(
    ("error", "code", "advice"),
    [(OSError(28, "No space left on device"), 1, "the disk has room"), (KeyboardInterrupt(), 130, "Interrupted")],
)
def test_what_the_user_can_fix_ends_without_a_traceback(capsys, error, code, advice):
    with pytest.raises(SystemExit) as stop, terminal.exit_on_error():
        raise error
    assert stop.value.code == code
    assert advice in capsys.readouterr().err
