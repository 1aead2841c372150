import sys

import cupy

wave = cupy.ones(1 << 25, dtype=sys.argv[1])
for _ in range(1500):
    cupy.sin(wave, out=wave)
cupy.cuda.Device().synchronize()
