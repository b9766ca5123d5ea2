"""Runs a command at a third of its speed, by pausing it: python slowly.py COMMAND...

Any time that the command prints then differs from its usual one, however coarsely it is rounded.
"""

import os
import signal
import subprocess
import sys
import time

RUNNING_SECONDS, PAUSED_SECONDS = 0.005, 0.01

if __name__ == "__main__":
    process = subprocess.Popen(sys.argv[1:], start_new_session=True)
    while process.poll() is None:
        os.killpg(process.pid, signal.SIGSTOP)
        time.sleep(PAUSED_SECONDS)
        os.killpg(process.pid, signal.SIGCONT)
        time.sleep(RUNNING_SECONDS)
    sys.exit(process.returncode)
