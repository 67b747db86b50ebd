"""The program at a real terminal, and its shell."""
import subprocess

import pytest
from harness import attempt, datafs, wait_until, write


@pytest.fixture
def terminal(tmp_path):
    class Terminal:
        def tmux(self, *words):
            command = ["tmux", "-u", "-S", tmp_path / "socket", *words]
            return subprocess.run(command, check=True, capture_output=True, text=True).stdout

        def type(self, *keys, expect):
            self.tmux("send-keys", *keys)
            wait_until(lambda: expect in self.tmux("capture-pane", "-p") + " ")

    one = Terminal()
    one.tmux("-f", "/dev/null", "new-session", "-d", "-x", "100", "-y", "40", "PS1='$ ' sh")
    yield one
    one.tmux("kill-server")


def test_columns_are_aligned_and_control_characters_are_escaped(terminal):
    write("t.csv", 'name,x\n日本,1.5\n"\x1b[2Jgone",100\n')
    terminal.type("datafs cat t.csv", "Enter", expect="name           x\n日本         1.5\n\\x1b[2Jgone  100\n")
    terminal.type("datafs cat t.csv --format csv", "Enter", expect="\\x1b[2Jgone,100\n")


def test_a_table_has_six_digits_and_fits(terminal):
    write("t.csv", "time," + ",".join(f"column{i}" for i in range(20)) + "\n1700000000.25" + ",0.123456789" * 20 + "\n")
    terminal.type("datafs cat t.csv", "Enter",
                  expect="1700000000" + "  0.123457" * 9 + "\n… and 11 more columns; --full")
    terminal.type("clear; datafs cat t.csv --full", "Enter", expect="1700000000.25  0.123456789")
    terminal.type("clear; datafs cat t.csv | tail -n 1 | cut -f 21", "Enter", expect="0.123456789\n$")


def test_a_mean_is_shown_with_its_error(terminal):
    write("t.csv", "g,x\n0,-12345.65\n0,-12345.718\n1,1e-12\n1,2e-12\n2,7\n")
    terminal.type("datafs stats t.csv --by g --stat mean,count,err", "Enter", expect=(
        "g        x/mean ± err  x/count\n0  -12345.684 ± 0.034        2\n1     1.5e-12 ± 5e-13        2\n"
        "2             7 ± NaN        1\n"))


def test_completion_history_and_interrupts(terminal, sample):
    terminal.type("datafs shell", "Enter", expect="datafs:test")
    terminal.type("cd ru", "Tab", "l", "Tab", "Tab", expect="epoch/  trial/")
    terminal.type("t", "Tab", "Enter", expect="datafs:trial>")
    terminal.type("stats ", "ss", "Tab", "--sta", "Tab", "max", "Enter", expect="sse   2.75\ndatafs:trial>")
    terminal.type("tre", "Tab", "../../odd/no", "Tab", expect="odd/no\\ rows")
    terminal.type("C-c", expect="rows\ndatafs:trial>")
    terminal.type("C-d", expect="\n$")
    terminal.type("clear; datafs shell", "Enter", expect="datafs:test")
    terminal.type("Up", expect="> stats sse --stat max")


def test_a_script_stops_at_its_first_error(sample, tmp_path):
    script = "# comment\ncd run.zip/log\npwd\ncd ../params\nset 'a b' 3\ncat 'a b'\ncd ../..\nls\ncat nope\nls\n"
    for result in attempt("shell", input=script.encode()), attempt("shell", "--script", write("s/script", script)):
        assert result.returncode == 1
        assert result.stdout.decode().split("\n")[:4] == [f"{tmp_path}/run.zip/log", '"a b"', "3", "run"]
        assert result.stdout.count(b"\nrun\n") == 1 and b"stopped at line 9" in result.stderr
    assert datafs("shell", "run.zip/params", input=b"cat epochs\nexit\nnope\n") == "epochs\n50\n"
