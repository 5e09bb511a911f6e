"""Copies a known number of bytes to or from a GPU, for check-gpu.js and "lanescope check-switch".

It needs NVIDIA's driver, and no CUDA toolkit.
Usage: gpu-copy.py PCI_ADDRESS. Each line of input, "receive BYTES" or "transmit BYTES", is answered with the bytes copied.
"""

import sys
from ctypes import CDLL, byref, c_int, c_size_t, c_uint64, c_void_p

CHUNK = 256 << 20

try:
    cuda = CDLL("libcuda.so.1")
except OSError as error:
    sys.exit(f"Cannot load the CUDA driver: {error}")


def call(name: str, *arguments: object) -> None:
    status = getattr(cuda, name)(*arguments)
    if status != 0:
        sys.exit(f"{name} failed with CUDA error {status}")


device, context, host, gpu = c_int(), c_void_p(), c_void_p(), c_uint64()
call("cuInit", 0)
call("cuDeviceGetByPCIBusId", byref(device), sys.argv[1].encode())
call("cuDevicePrimaryCtxRetain", byref(context), device)
call("cuCtxSetCurrent", context)
# With pinned memory, each copy has ended when its call returns.
call("cuMemAllocHost_v2", byref(host), c_size_t(CHUNK))
call("cuMemAlloc_v2", byref(gpu), c_size_t(CHUNK))
print("ready", flush=True)

for line in sys.stdin:
    direction, size = line.split()
    chunks = int(size) // CHUNK
    for _ in range(chunks):
        if direction == "receive":
            call("cuMemcpyHtoD_v2", gpu, host, c_size_t(CHUNK))
        else:
            call("cuMemcpyDtoH_v2", host, gpu, c_size_t(CHUNK))
    print(chunks * CHUNK, flush=True)
