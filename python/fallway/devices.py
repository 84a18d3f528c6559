"""Copying data to a device, or into a tensor that already exists."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fallway._native import check, ffi, lib
from fallway.buffers import Buffer, Input, Source, on_host
from fallway.calls import engine_handle
from fallway.engine import Engine
from fallway.errors import BadArgumentError
from fallway.tensors import HOST, Borrowed, Device, SupportsDLPack, Tensor, is_on_device, place_of


def _engine_for(data: Input, engine: Engine | None) -> Any:
    own = data._engine if isinstance(data, Buffer) and engine is None else None
    return own or engine_handle(engine)


def _source_of(data: Input, engine: Any) -> tuple[Source, Borrowed | NDArray[Any] | None]:
    """The bytes of anything, whatever its elements, and what knows their type and shape."""
    if isinstance(data, Buffer) or not hasattr(data, "__dlpack__"):
        return Source(data), None
    if is_on_device(data):
        tensor = Borrowed(data)
        return Source(Buffer._resident_for(engine)._import(engine, tensor)), tensor
    array = np.require(data if isinstance(data, np.ndarray) else on_host(data), requirements="C")
    return Source(array), array


def to_device(
    data: Input, device: Device, *, dtype: DTypeLike | None = None, engine: Engine | None = None
) -> Any:
    """A copy of `data` as a Tensor on `device`, or on "cpu" as an array.

    An array or tensor keeps its shape and type, and anything else is bytes. With `dtype`, the bytes
    are instead viewed as a list of that type.
    """
    place, handle = place_of(device), _engine_for(data, engine)
    source, shaped = _source_of(data, handle)
    element = np.dtype(dtype or np.uint8)
    shape: tuple[int, ...] = (source.size // element.itemsize,)
    if shaped is not None and dtype is None:
        element, shape = shaped.dtype, shaped.shape
    tensor = Tensor(handle, source.input, place, element, shape)
    return np.from_dlpack(tensor) if place == HOST else tensor


def copy_to(data: Input, tensor: SupportsDLPack, *, engine: Engine | None = None) -> int:
    """Copy the bytes of `data` to the start of a contiguous tensor, and return their number.

    The copy follows the work that the tensor's library has queued, and is done on return.
    """
    handle, target = _engine_for(data, engine), Borrowed(tensor)
    if target.is_read_only:
        raise BadArgumentError("the tensor is read-only")
    source, _ = _source_of(data, handle)
    check(lib.fwy_tensor_export(handle, source.input, target.struct, target.stream, ffi.NULL))
    return source.size
