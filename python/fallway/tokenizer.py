"""A tokenizer that makes a model's input, and is called as those of transformers are."""

from __future__ import annotations

import importlib
import itertools
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fallway._arrow import Column, is_column
from fallway._native import CData, Handle, Path, check, choice, ffi, lib, options, pointer_to
from fallway.buffers import Source
from fallway.calls import engine_handle
from fallway.devices import to_device
from fallway.engine import Engine
from fallway.errors import BadArgumentError
from fallway.gathering import gathered
from fallway.tensors import HOST, Device, place_of
from fallway.tokenizing import (
    _SPECIAL,
    CONFIG_NAME,
    FILE_PATTERNS,
    Special,
    Vocabulary,
    VocabularyOptions,
    detokenize,
)
from fallway.watching import Watch, WatchedCall

if TYPE_CHECKING:
    from typing_extensions import Unpack

Text: TypeAlias = str | bytes
Side: TypeAlias = Literal["left", "right"] | None
Truncation: TypeAlias = (
    bool | Literal["longest_first", "only_first", "only_second", "do_not_truncate"] | None
)
Padding: TypeAlias = bool | Literal["longest", "max_length", "do_not_pad"]

_TRUNCATIONS = {
    False: lib.FWY_TRUNCATE_NONE,
    "do_not_truncate": lib.FWY_TRUNCATE_NONE,
    True: lib.FWY_TRUNCATE_LONGEST,
    "longest_first": lib.FWY_TRUNCATE_LONGEST,
    "only_first": lib.FWY_TRUNCATE_FIRST,
    "only_second": lib.FWY_TRUNCATE_SECOND,
}
_PADDINGS = {
    False: lib.FWY_PAD_NONE,
    "do_not_pad": lib.FWY_PAD_NONE,
    True: lib.FWY_PAD_TO_LONGEST,
    "longest": lib.FWY_PAD_TO_LONGEST,
    "max_length": lib.FWY_PAD_TO_MAX_LENGTH,
}
_PADDING_SIDES = {None: 0, "left": lib.FWY_ENCODE_PAD_LEFT, "right": lib.FWY_ENCODE_PAD_RIGHT}
_TRUNCATION_SIDES = {
    None: 0,
    "left": lib.FWY_ENCODE_TRUNCATE_LEFT,
    "right": lib.FWY_ENCODE_TRUNCATE_RIGHT,
}

# An encoder keeps the memory of its largest call, so one that has had more text is not kept.
_MOST_TEXT_KEPT = 4 << 20
_MOST_SETTINGS_KEPT = 16

# Looking these up costs a tenth of a short call.
_encode, _unpack = lib.fwy_encode, ffi.unpack


class _Settings(NamedTuple):
    """The members of fwy_encoder_options that a call chooses."""

    flags: int
    truncation: int = lib.FWY_TRUNCATE_NONE
    padding: int = lib.FWY_PAD_NONE
    max_length: int = 0
    pad_multiple: int = 0
    has_pad_id: bool = False
    pad_id: int = 0


class _Encoder(Handle):
    def __init__(self, tokenizer: Tokenizer, settings: _Settings) -> None:
        chosen = options("fwy_encoder_options", special=tokenizer._special, **settings._asdict())
        arguments = (engine_handle(tokenizer._engine), tokenizer.vocabulary._handle, chosen)
        self._open("fwy_encoder", lib.fwy_encoder_open, lib.fwy_encoder_close, *arguments)
        self.result = lib.fwy_encoder_result(self._handle)

    def array(self, values: CData, dtype: type[np.generic], width: int = 1) -> NDArray[Any]:
        size = self.result.id_count * width * np.dtype(dtype).itemsize
        return np.frombuffer(ffi.buffer(values, size), dtype)

    def lists(self, column: NDArray[Any]) -> list[list[Any]]:
        """Each row's part of a column, with a tuple for each pair of offsets."""
        starts = _unpack(self.result.row_starts, self.result.row_count + 1)
        flat = column.tolist() if column.ndim == 1 else list(zip(*column.T.tolist(), strict=True))
        return [flat[start:end] for start, end in itertools.pairwise(starts)]

    def matrix(self, column: NDArray[Any]) -> NDArray[np.int64]:
        rows = self.result.row_count
        widths = np.diff(np.frombuffer(ffi.buffer(self.result.row_starts, 8 * rows + 8), np.uint64))
        if np.any(widths != widths[:1]):
            raise BadArgumentError(
                "rows of different lengths make no tensor: pad and truncate them"
            )
        return column.astype(np.int64).reshape(rows, len(column) // (rows or 1), *column.shape[1:])


def _list_texts(text: Any, text_pair: Any) -> tuple[Any, bool]:
    """All the texts in order, and whether each two are a pair."""
    if isinstance(text, str | bytes):
        return ([text], False) if text_pair is None else ([text, text_pair], True)
    if text_pair is None and type(text) is not list and is_column(text):
        return text, False
    texts = list(text)
    if text_pair is not None:
        if isinstance(text_pair, str | bytes) or len(seconds := list(text_pair)) != len(texts):
            raise BadArgumentError("text_pair must have one text for each in text")
        texts = list(zip(texts, seconds, strict=True))
    elif not (texts and all(isinstance(item, tuple | list) and len(item) == 2 for item in texts)):
        return texts, False
    return list(itertools.chain.from_iterable(texts)), True


class Tokenizer:
    """Turns texts into a model's input, and ids back into text. Threads may share it.

    `source` is a model's folder, one of its files, or a Vocabulary. With `device`, a call gives
    tensors there. The three attributes below override what the model's files say.
    """

    pad_token_id: int | None = None
    padding_side: Side = None
    truncation_side: Side = None

    def __init__(
        self,
        source: Path | Vocabulary,
        *,
        special: Special = None,
        engine: Engine | None = None,
        device: Device = None,
        **settings: Unpack[VocabularyOptions],
    ) -> None:
        is_open = isinstance(source, Vocabulary)
        if is_open and settings:
            raise TypeError(f"an open Vocabulary takes no {next(iter(settings))!r}")
        self.vocabulary = (
            source if isinstance(source, Vocabulary) else Vocabulary(source, **settings)
        )
        self._special = choice("special", special, _SPECIAL)
        self._engine = engine
        self._device: Device = None
        self._forget_encoders()
        pair = self("", "", return_token_type_ids=True)
        self._has_type_ids = any(pair["token_type_ids"])
        place_of(device)
        self._device = device

    def _forget_encoders(self) -> None:
        # A thread takes an idle encoder out of its list for as long as it uses it.
        self._idle: dict[_Settings, list[_Encoder]] = {}
        self._idle_plain: tuple[list[_Encoder], list[_Encoder]] = ([], [])

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_idle")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_encoders()

    @classmethod
    def from_pretrained(
        cls, name: str | Path, *, revision: str | None = None, **keywords: Any
    ) -> Tokenizer:
        """The tokenizer of a model on the Hugging Face Hub, or in a local folder of that name."""
        if os.path.exists(name):
            return cls(name, **keywords)
        hub = importlib.import_module("huggingface_hub")
        for patterns in (FILE_PATTERNS[:1], FILE_PATTERNS[1:]):
            wanted = [*patterns, CONFIG_NAME]
            folder = hub.snapshot_download(name, revision=revision, allow_patterns=wanted)
            if os.path.exists(os.path.join(folder, FILE_PATTERNS[0])):
                break
        return cls(folder, **keywords)

    def __len__(self) -> int:
        return self.vocabulary.id_count

    def encode(self, text: str, add_special_tokens: bool = True) -> list[int]:
        """The ids of one text. This is the quickest way to encode a short one."""
        idle = self._idle_plain[add_special_tokens]
        try:
            encoder = idle.pop()
        except IndexError:
            flags = 0 if add_special_tokens else lib.FWY_ENCODE_NO_TEMPLATE
            encoder = _Encoder(self, _Settings(flags))
        data = text.encode()
        size = len(data)
        if status := _encode(encoder._pointer, data, size):
            check(status)
        result = encoder.result
        ids: list[int] = _unpack(result.ids, result.id_count)
        if size <= _MOST_TEXT_KEPT:
            idle.append(encoder)
        return ids

    def __call__(
        self,
        text: Text | Iterable[Text] | Iterable[Sequence[Text]] | Column,
        text_pair: Text | Iterable[Text] | None = None,
        *,
        add_special_tokens: bool = True,
        padding: Padding = False,
        truncation: Truncation = None,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: Side = None,
        return_tensors: Literal["np", "pt"] | None = None,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool = True,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        device: Device = None,
        **how: Unpack[Watch],
    ) -> dict[str, Any]:
        """The model's input for one text, a list of texts, or pairs of either.

        Offsets count the characters of a str, and the bytes of a bytes. On a `device`, the results
        are PyTorch's tensors under return_tensors="pt", and otherwise each is a Tensor.
        """
        choice("return_tensors", return_tensors, {None: 0, "np": 0, "pt": 0})
        device = device or self._device
        if return_tensors == "np" and place_of(device) != HOST:
            raise BadArgumentError(f"a NumPy array cannot be on {device}")
        if max_length is not None and max_length < 1:
            raise BadArgumentError("max_length must be at least 1")
        if truncation is None:
            truncation = max_length is not None and not padding
        texts, has_pairs = _list_texts(text, text_pair)
        flags = choice("padding_side", padding_side or self.padding_side, _PADDING_SIDES)
        flags |= choice("truncation_side", self.truncation_side, _TRUNCATION_SIDES)
        flags |= lib.FWY_ENCODE_PAIRS if has_pairs else 0
        flags |= 0 if add_special_tokens else lib.FWY_ENCODE_NO_TEMPLATE
        if return_offsets_mapping:
            kinds = {isinstance(item, bytes) for item in texts}
            if len(kinds) > 1:
                raise TypeError("offsets need texts that are all str or all bytes")
            flags |= lib.FWY_ENCODE_BYTE_OFFSETS if True in kinds else lib.FWY_ENCODE_CHAR_OFFSETS
        settings = _Settings(
            flags,
            choice("truncation", truncation, _TRUNCATIONS),
            choice("padding", padding, _PADDINGS),
            max_length or 0,
            pad_to_multiple_of or 0,
            self.pad_token_id is not None,
            self.pad_token_id or 0,
        )
        if len(self._idle) > _MOST_SETTINGS_KEPT:
            self._idle = {}
        idle = self._idle.setdefault(settings, [])
        try:
            encoder = idle.pop()
        except IndexError:
            encoder = _Encoder(self, settings)
        size = _run(encoder, texts, self._engine, how)

        result = encoder.result
        columns = {"input_ids": encoder.array(result.ids, np.uint32)}
        if self._has_type_ids if return_token_type_ids is None else return_token_type_ids:
            columns["token_type_ids"] = encoder.array(result.type_ids, np.uint8)
        if return_attention_mask:
            columns["attention_mask"] = encoder.array(result.attention_mask, np.uint8)
        if return_special_tokens_mask:
            columns["special_tokens_mask"] = encoder.array(result.special_mask, np.uint8)
        if return_offsets_mapping:
            columns["offset_mapping"] = encoder.array(result.offsets, np.uint32, 2).reshape(-1, 2)
        is_one = isinstance(text, str | bytes)
        batch = {
            name: _convert(encoder, column, return_tensors, is_one, device, self._engine)
            for name, column in columns.items()
        }
        if size <= _MOST_TEXT_KEPT:
            idle.append(encoder)
        return batch

    def decode(self, ids: ArrayLike, skip_special_tokens: bool = False) -> str:
        """The text of some ids. Bytes that make no character become U+FFFD."""
        data = detokenize(
            self.vocabulary, ids, skip_special=skip_special_tokens, engine=self._engine
        )
        return data.tobytes().decode(errors="replace")

    def batch_decode(
        self, rows: Iterable[ArrayLike], skip_special_tokens: bool = False
    ) -> list[str]:
        return [self.decode(row, skip_special_tokens) for row in rows]


def _run(encoder: _Encoder, texts: Any, engine: Engine | None, how: Watch) -> int:
    """Returns the number of bytes of text."""
    if isinstance(texts, list):
        for kind in set(map(type, texts)):
            if not issubclass(kind, Text):
                raise TypeError(f"a text is a str or bytes, not {kind.__name__}")
        if len(texts) == 1 and not how:
            data = texts[0].encode() if isinstance(texts[0], str) else texts[0]
            check(_encode(encoder._handle, data, len(data)))
            return len(data)
    with gathered(texts, engine) as (text, offsets):
        source, starts = Source(text), pointer_to(offsets, "uint64_t")
        arguments = (encoder._handle, source.input, starts, len(offsets) - 1)
        WatchedCall(how).run(lib.fwy_encode_batch, *arguments)
    return int(offsets[-1])


def _convert(
    encoder: _Encoder,
    column: NDArray[Any],
    tensors: str | None,
    is_one: bool,
    device: Device,
    engine: Engine | None,
) -> Any:
    if tensors is None and device is None:
        rows = encoder.lists(column)
        return rows[0] if is_one else rows
    matrix = encoder.matrix(column)
    if tensors == "pt":
        return importlib.import_module("torch").from_numpy(matrix).to(device)
    return matrix if place_of(device) == HOST else to_device(matrix, device, engine=engine)
