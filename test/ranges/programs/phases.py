# As phases.c, with NVIDIA's nvtx package and a domain.
import sys
import time

import nvtx

steps, length = int(sys.argv[1]), int(sys.argv[2]) / 1000
began = ((time.monotonic() + 0.4) // length + 1) * length
for step in range(steps):
    for name, start, end in [("load", 0, 0.1), ("compute", 0.1, 0.3), ("all-reduce", 0.35, length)]:
        time.sleep(max(began + step * length + start - time.monotonic(), 0))
        with nvtx.annotate(name, domain="trainer"):
            time.sleep(max(began + step * length + end - time.monotonic(), 0))
