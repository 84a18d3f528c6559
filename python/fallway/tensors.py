"""Taking and giving tensors through DLPack."""

from __future__ import annotations

import math
import re
from typing import Any, NoReturn, Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from fallway._native import CData, capsule_name, capsule_pointer, check, ffi, lib
from fallway.errors import BadArgumentError


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...
    def __dlpack_device__(self) -> Any: ...


# Such as "cuda", "cuda:1" or "cpu", or any object that prints so, such as a torch.device.
Device: TypeAlias = object
Place: TypeAlias = tuple[int, int]  # DLPack's type and number of a device

HOST: Place = (lib.FWY_DEVICE_HOST, 0)

_DEVICE_TYPES = {
    "cpu": lib.FWY_DEVICE_HOST,
    "cuda": lib.FWY_DEVICE_CUDA,
    "rocm": lib.FWY_DEVICE_ROCM,
}
_DEVICE_NAMES = {number: name for name, number in _DEVICE_TYPES.items()}
_ELEMENT_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}

# DLPack's name for each API's default stream, which is also a handle that the API takes.
_DEFAULT_STREAMS = {lib.FWY_DEVICE_CUDA: 1, lib.FWY_DEVICE_ROCM: 0}


def place_of(device: Device) -> Place:
    if device is None:
        return HOST
    found = re.fullmatch(r"([a-z]+)(?::(\d{1,9}))?", str(device))
    if not found or found[1] not in _DEVICE_TYPES:
        raise BadArgumentError(f"device is {device!r}, not one such as 'cuda', 'cuda:1' or 'cpu'")
    return HOST if found[1] == "cpu" else (_DEVICE_TYPES[found[1]], int(found[2] or 0))


def is_on_device(data: object) -> bool:
    ask = None if isinstance(data, np.ndarray) else getattr(data, "__dlpack_device__", None)
    return ask is not None and ask()[0] not in (lib.FWY_DEVICE_HOST, lib.FWY_DEVICE_CUDA_HOST)


def _tensor_in(capsule: object) -> tuple[CData, bool]:
    """The capsule's fwy_tensor, and whether that is read-only."""
    name = capsule_name(capsule)
    address = capsule_pointer(capsule, name)
    if name == b"dltensor":
        return ffi.cast("fwy_tensor *", address), False
    managed = ffi.cast("fwy_managed_tensor *", address)
    if name != b"dltensor_versioned" or managed.dlpack_major != 1:
        raise BufferError("the tensor is in no format of DLPack 0 or 1")
    return ffi.addressof(managed, "tensor"), bool(managed.flags & 1)


class Borrowed:
    """Another library's tensor, whose queued work `stream` follows. It stays that library's."""

    def __init__(self, tensor: Any) -> None:
        stream = _DEFAULT_STREAMS.get(tensor.__dlpack_device__()[0])
        try:
            self._capsule = tensor.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            self._capsule = tensor.__dlpack__(stream=stream)
        self.struct, self.is_read_only = _tensor_in(self._capsule)
        self.stream = ffi.cast("void *", stream or 0)
        self.shape = tuple(self.struct.shape[i] for i in range(self.struct.ndim))
        self.itemsize = self.struct.element_bits * self.struct.element_lanes // 8
        self.size = math.prod(self.shape) * self.itemsize

    @property
    def dtype(self) -> np.dtype[Any]:
        for kind, code in _ELEMENT_CODES.items():
            if code == self.struct.element_code and self.struct.element_lanes == 1:
                return np.dtype(f"{kind}{self.itemsize}")
        raise TypeError("NumPy has no type for the tensor's elements: view it as uint8")


class Tensor:
    """A result on a device. `from_dlpack` of PyTorch, CuPy or JAX takes it with no copy.

    It is ready for any stream and needs no engine. Its memory is freed when neither it nor any
    tensor made from it is left.
    """

    def __init__(
        self,
        engine: CData,
        source: object,
        place: Place,
        dtype: DTypeLike,
        shape: tuple[int, ...],
        call: CData = ffi.NULL,
    ) -> None:
        """Not for users: give `device` to an operation, or use `to_device`."""
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.shape = shape
        self._place = place
        if self.dtype.kind not in _ELEMENT_CODES or not self.dtype.isnative:
            raise TypeError(f"a tensor cannot hold {self.dtype}")
        extents = ffi.new("int64_t[]", shape)
        element = (_ELEMENT_CODES[self.dtype.kind], 8 * self.dtype.itemsize, 1)
        like = ffi.new("fwy_tensor *", (ffi.NULL, *place, len(shape), *element, extents))
        made = ffi.new("fwy_managed_tensor **")
        status = lib.fwy_tensor_export_new(engine, source, like, made, call)
        if status == lib.FWY_OK:
            self._managed = ffi.gc(made[0], made[0].deleter)
        check(status)

    @property
    def device(self) -> str:
        return f"{_DEVICE_NAMES[self._place[0]]}:{self._place[1]}"

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor of no dimensions has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Tensor stays in its process: send to_device(tensor, 'cpu') instead")

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a Tensor is not in host memory: use from_dlpack, or to_device(it, 'cpu')")

    def __dlpack_device__(self) -> Place:
        return self._place

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: Place | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or (dl_device is not None and tuple(dl_device) != self._place):
            raise BufferError("a Tensor is given only as it is: copy it with to_device")
        # A capsule's deleter must be C, since it may run on any thread and while Python exits. So
        # NumPy makes the capsule, for an array that keeps our memory alive, and we refill it.
        keeper: Any = np.frombuffer(ffi.buffer(self._managed, 1), np.uint8)
        capsule = keeper.__dlpack__(**({"max_version": max_version} if max_version else {}))
        _tensor_in(capsule)[0][0] = self._managed.tensor
        return capsule
