"""What a session's configuration said about devices, which TF2 settles once for the process."""

import ctypes
import os
from typing import Any

import tensorflow as tf


def _megabytes_of(gpu: Any) -> float:
    """A GPU's whole memory, which TensorFlow does not tell."""
    cuda = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    device, size = ctypes.c_int(), ctypes.c_size_t()
    if cuda.cuDeviceGet(ctypes.byref(device), int(gpu.name.rpartition(":")[2])) or (
        cuda.cuDeviceTotalMem_v2(ctypes.byref(size), device)
    ):
        raise OSError(f"CUDA did not tell how much memory {gpu.name} has")
    return size.value / 2**20


def configure_devices(
    *,
    cpu_count: int | None = None,
    gpu_count: int | None = None,
    visible_device_list: str | None = None,
    per_process_gpu_memory_fraction: float | None = None,
    allow_growth: bool | None = None,
) -> None:
    """Call this before TensorFlow's first op. Later it only warns, as TF1 kept its first GPUs."""
    config, present = tf.config, tf.config.list_physical_devices("GPU")
    gpus = config.get_visible_devices("GPU")
    if visible_device_list and present:
        gpus = [present[int(number)] for number in visible_device_list.split(",")]
    try:
        config.set_visible_devices(gpus[:gpu_count], "GPU")
        for gpu in gpus[:gpu_count]:
            if per_process_gpu_memory_fraction:
                limit = int(per_process_gpu_memory_fraction * _megabytes_of(gpu))
                part = config.LogicalDeviceConfiguration(memory_limit=limit)
                config.set_logical_device_configuration(gpu, [part])
                if allow_growth:  # `set_memory_growth` does not go with a limit.
                    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
            elif allow_growth and not config.get_logical_device_configuration(gpu):
                config.experimental.set_memory_growth(gpu, True)
        if cpu_count and cpu_count > 1:
            parts = [config.LogicalDeviceConfiguration()] * cpu_count
            config.set_logical_device_configuration(config.list_physical_devices("CPU")[0], parts)
    except RuntimeError as error:
        tf.get_logger().warning("The devices stay as they were: %s", error)
