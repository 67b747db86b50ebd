"""Running what the manual shows."""
import re
import subprocess
import sys

from harness import PATIENCE, read


def words(text):
    """With reals rounded, since their last digit may depend on the processor."""
    return re.sub(r"\d+\.\d+", lambda real: f"{float(real.group()):.11g}", text).split()


def run_transcript(transcript):
    """Runs each `$` line of a console block, and compares what it prints with the lines below it."""
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.M):
        with open(".printed", "w") as printed:  # not a pipe, which a background job would hold open
            subprocess.run(["bash", "-c", command.replace("python3", sys.executable)], stdout=printed, check=True,
                           timeout=PATIENCE)
        assert words(read(".printed")) == words(expected), command
