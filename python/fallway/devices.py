"""Copying data to a device, or into a tensor that already exists."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fallway._native import check, ffi, lib
from fallway.buffers import Buffer, Input, Source, download
from fallway.calls import engine_handle
from fallway.engine import Engine
from fallway.errors import BadArgumentError
from fallway.tensors import HOST, Borrowed, Device, SupportsDLPack, Tensor, is_on_device, place_of


def _engine_for(data: Input, engine: Engine | None) -> Any:
    own = data._engine if isinstance(data, Buffer) and engine is None else None
    return own or engine_handle(engine)


def to_device(
    data: Input, device: Device, *, dtype: DTypeLike | None = None, engine: Engine | None = None
) -> Any:
    """A copy of `data` as a Tensor on `device`, or on "cpu" as an array.

    An array or tensor keeps its shape and type, and anything else is bytes. With `dtype`, the bytes
    are instead viewed as a list of that type.
    """
    place, handle = place_of(device), _engine_for(data, engine)
    if not isinstance(data, Buffer | np.ndarray) and hasattr(data, "__dlpack__"):
        data = download(data, handle) if is_on_device(data) else np.from_dlpack(data)  # type: ignore[arg-type]
    if isinstance(data, np.ndarray):
        data = np.require(data, requirements="C")
    source, element = Source(data), np.dtype(dtype or np.uint8)
    shape: tuple[int, ...] = (source.size // element.itemsize,)
    if isinstance(data, np.ndarray) and dtype is None:
        element, shape = data.dtype, data.shape
    tensor = Tensor(handle, source.input, place, element, shape)
    return np.from_dlpack(tensor) if place == HOST else tensor


def copy_to(data: Input, tensor: SupportsDLPack, *, engine: Engine | None = None) -> int:
    """Copy the bytes of `data` to the start of a contiguous tensor, and return their number.

    The copy follows the work that the tensor's library has queued, and is done on return.
    """
    handle, target, source = _engine_for(data, engine), Borrowed(tensor), Source(data)
    if target.is_read_only:
        raise BadArgumentError("the tensor is read-only")
    if isinstance(source.input, Borrowed):
        source = Source(Buffer._resident_for(handle)._import(handle, source.input))
    check(lib.fwy_export(handle, source.input, target.struct, target.stream, ffi.NULL))
    return source.size
