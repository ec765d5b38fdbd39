tool: CUDA
signatures:
  - kind: cuda-ecc
    pattern: ['uncorrectable ECC error encountered', 'CUDA_ERROR_ECC_UNCORRECTABLE']
    meaning: A GPU's memory failed.
    test: Run `sudo dmesg | grep Xid` and `nvidia-smi -q -d ECC,ROW_REMAPPER` on this host.
    origin: hardware
    checked: true
    source: CUDA 13.0 runtime, cudaError 214
  - kind: cuda-nvlink
    pattern:
      - 'uncorrectable NVLink error detected'
      - 'CUDA_ERROR_NVLINK_UNCORRECTABLE'
      - 'Invalid access of peer GPU memory over nvlink'
    meaning: An access over NVLink failed.
    test: Run `sudo dmesg | grep Xid` and `nvidia-smi nvlink -e` on this host.
    origin: hardware
    checked: true
    source: CUDA 13.0 runtime, cudaError 220 and 226
  - kind: cuda-out-of-memory
    pattern:
      - '(?:CUDA|HIP) out of memory'
      - 'CUDA error: out of memory'
      - 'Cuda failure (?:2 )?''out of memory'
      - 'CUDA_ERROR_OUT_OF_MEMORY'
      - 'Failed to CUDA calloc (?:async )?\d+ bytes'
    origin: program
    checked: true
    source: CUDA 13.0 runtime, cudaError 2; PyTorch 2.14.1; libnccl
  - kind: cuda-not-ready
    pattern:
      - 'system not yet initialized'
      - 'CUDA_ERROR_SYSTEM_NOT_READY'
      - 'cudaErrorSystemNotReady'
    unverified: 'cuInit\S{0,4} (?:failed|returned)\D{1,20}802\b'
    checked: true
    source: CUDA 13.0 runtime, cudaError 802
  - kind: cuda-driver-mismatch
    pattern:
      - 'system has unsupported display driver / cuda driver combination'
      - 'CUDA_ERROR_SYSTEM_DRIVER_MISMATCH'
      - 'forward compatibility was attempted on non supported HW'
    unverified: 'Driver/library version mismatch'
    meaning: The CUDA library is not that of the loaded driver. The driver was upgraded without a reboot, or the image has a compat library.
    test: Compare `cat /proc/driver/nvidia/version` with the libcuda.so that `ldconfig -p` finds inside the job.
    origin: setup
    checked: true
    source: CUDA 13.0 runtime, cudaError 803 and 804
  - kind: cuda-driver-old
    pattern:
      - 'CUDA driver version is insufficient for CUDA runtime version'
      - 'The NVIDIA driver on your system is too old'
      - 'API call is not supported in the installed CUDA driver'
      - 'PTX was compiled with an unsupported toolchain'
      - 'CUDA driver is a stub library'
    meaning: The program or its NCCL was built for a newer CUDA than the driver that it found supports.
    test: Compare the CUDA version in `nvidia-smi`, run inside the job, with the one in the `NCCL version` line.
    origin: setup
    checked: true
    source: CUDA 13.0 runtime, cudaError 34, 35, 36 and 222; PyTorch 2.14.1
  - kind: cuda-wrong-build
    pattern: ['no kernel image is available for execution', 'invalid device function', 'named symbol not found']
    meaning: The program or its NCCL was not built for this GPU's architecture.
    test: Compare `nvidia-smi --query-gpu=compute_cap --format=csv` with the architectures of the build.
    origin: setup
    checked: true
    source: CUDA 13.0 runtime, cudaError 98, 209 and 500
  - kind: cuda-no-device
    pattern:
      - 'no CUDA-capable device is detected'
      - 'CUDA_ERROR_NO_DEVICE'
      - 'No CUDA GPUs are available'
      - 'Found no NVIDIA driver on your system'
      - 'only supported with GPUs, no GPUs found'
      - 'CUDA driver initialization failed'
      - 'CUDA unknown error - this may be'
    meaning: The process could not open any GPU.
    test: Run `nvidia-smi -L; echo $CUDA_VISIBLE_DEVICES` inside the job, and `nvidia-smi -L` on the host.
    checked: true
    source: CUDA 13.0 runtime, cudaError 100; PyTorch 2.14.1
  - kind: cuda-no-such-device
    pattern: 'invalid device ordinal'
    meaning: A rank asked for a GPU that it cannot see. It has too few GPUs, or uses its global rank as the device.
    test: Compare `nvidia-smi -L`, run inside the job, with the number of processes on each host.
    checked: true
    source: CUDA 13.0 runtime, cudaError 101
  - kind: cuda-busy
    pattern: 'CUDA-capable device(?:s are|\(s\) is/are) busy or unavailable'
    meaning: Another process holds the GPU in exclusive mode, or the GPU needs a reset.
    test: Run `nvidia-smi` on this host, and read its processes and compute mode.
    checked: true
    source: CUDA 13.0 runtime, cudaError 46
  - kind: cuda-assert
    pattern: 'device-side assert triggered'
    meaning: One of the program's kernels failed an assertion, often on an index out of range.
    test: Run with CUDA_LAUNCH_BLOCKING=1, so that the traceback shows the kernel.
    origin: program
    checked: true
    source: CUDA 13.0 runtime, cudaError 710
  - kind: cuda-fault
    pattern:
      - 'an illegal (?:memory access|instruction) was encountered'
      - 'unspecified launch failure'
      - 'the launch timed out and was terminated'
    meaning: A kernel faulted. That is a bug in the program, unless it keeps to one GPU.
    test: Run `sudo dmesg | grep Xid` on this host. Xid 13, 31 or 43 alone points to the program, and others to the GPU.
    checked: true
    source: CUDA 13.0 runtime, cudaError 700, 702, 715 and 719
  - kind: cuda-error
    pattern:
      - 'CUDA error(?: \d+)?: \S'
      - 'Cuda failure (?:\d+ )?'''
      - 'NCCL WARN Cuda failure'
      - 'Unexpected error from cudaGetDeviceCount'
    unverified:
      - 'cuda runtime error \(\d+\)'
      - 'Failed: Cuda error '
    fallback: true
    test: Run `nvidia-smi` and `sudo dmesg | grep Xid` on this host, and give the doctor both.
    checked: true
    source: PyTorch 2.14.1; libnccl
