"""`python -m npuc ARGS` is the command, for where it is not on PATH."""

import os
import sys

from . import command

os.execv(command(), ["npuc", *sys.argv[1:]])
