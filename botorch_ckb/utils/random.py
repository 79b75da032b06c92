"""Seeded use of torch's global generator, from which BoTorch's samplers and users' models draw."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def fork_torch_rng(seed: int | None, device: torch.device) -> Iterator[None]:
    """Seed the generators of the CPU and `device`, and restore them on exit. None is a no-op."""
    cuda_devices = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(cuda_devices, enabled=seed is not None, device_type="cuda"):
        if seed is not None:
            # torch.manual_seed would also reseed every other GPU.
            torch.default_generator.manual_seed(seed)
            for cuda_device in cuda_devices:
                with torch.cuda.device(cuda_device):
                    torch.cuda.manual_seed(seed)
        yield
