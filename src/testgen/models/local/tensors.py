"""Read safetensors files a few rows at a time. The `safetensors` package has no bfloat16 for NumPy."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MAX_HEADER_BYTES = 100_000_000
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    path: Path
    offset: int

    def rows(self, start: int, count: int) -> NDArray[np.float32]:
        """Up to `count` rows. They are read rather than mapped, which would count as memory in use."""
        stored, width = np.dtype(_STORED_AS[self.dtype]), math.prod(self.shape[1:])
        count = min(count, self.shape[0] - start)
        offset = self.offset + start * width * stored.itemsize
        values = np.fromfile(self.path, stored, count * width, offset=offset).reshape(count, *self.shape[1:])
        if self.dtype == "BF16":  # the upper half of a float32
            values = (values.astype(np.uint32) << 16).view(np.float32)
        return np.asarray(values, np.float32)


def list_tensors(path: Path) -> list[Tensor]:
    """Raises `ValueError` for a file that is damaged or cut short."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > MAX_HEADER_BYTES:
            raise ValueError(f"{path.name} is not a safetensors file")
        header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    if 8 + length + max(entry["data_offsets"][1] for entry in header.values()) > path.stat().st_size:
        raise ValueError(f"{path.name} is cut short")
    return [
        Tensor(name, tuple(entry["shape"]), entry["dtype"], path, 8 + length + entry["data_offsets"][0])
        for name, entry in header.items()
    ]
