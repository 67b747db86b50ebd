"""The command `datafs` of a wheel. The program itself lies in the package, from where it finds the bundled libraries.

This module is outside the package, so that a command does not wait for numpy to be imported.
"""
import os
import sys

# Where systems describe their terminals. The bundled ncurses knows only one of these.
TERMINAL_FOLDERS = "/etc/terminfo:/lib/terminfo:/usr/share/terminfo"


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "datafs", "bin", "datafs")
    os.environ.setdefault("TERMINFO_DIRS", TERMINAL_FOLDERS)
    os.execv(program, ["datafs", *sys.argv[1:]])
