import sys

import cupy

if sys.argv[1] == "unpooled":
    cupy.cuda.set_allocator(None)
field = cupy.ones(1 << 22, dtype=cupy.float32)
for _ in range(500):
    field = cupy.sqrt(field * field)
cupy.cuda.Device().synchronize()
