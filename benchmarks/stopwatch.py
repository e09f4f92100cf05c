"""Run a command and print its exit status, seconds, CPU seconds and peak bytes.

This is a small process of its own, because a child's peak memory starts at its parent's.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
    seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(status, seconds, usage.ru_utime + usage.ru_stime, peak)
