"""Running what the manual shows."""
import re
import subprocess
import sys

from harness import PATIENCE, read, snippets, write


def words(text):
    """With reals rounded, since their last digit may depend on the processor."""
    return re.sub(r"\d+\.\d+", lambda real: f"{float(real.group()):.11g}", text).split()


def run_transcript(transcript):
    """Runs each `$` line of a console block, and compares what it prints with the lines below it."""
    commands = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.M)
    assert commands, transcript
    for command, expected in commands:
        with open(".printed", "w") as printed:  # not a pipe, which a background job would hold open
            subprocess.run(["bash", "-c", command.replace("python3", sys.executable)], stdout=printed, check=True,
                           timeout=PATIENCE)
        assert words(read(".printed")) == words(expected), command


def run_page(page, *languages):
    """Writes each block in those languages whose first line names a file, and then runs the console blocks."""
    for language in languages:
        for code in snippets(page, language):
            if name := re.match(r"(?://|/\*|!|#) (\w+\.\w+)", code):
                write(name.group(1), code)
    for transcript in snippets(page, "console"):
        run_transcript(transcript)
