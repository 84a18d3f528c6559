"""A tokenizer that makes a model's input, and is called as those of transformers are."""

from __future__ import annotations

import contextlib
import functools
import importlib
import itertools
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _fallway.encoding import encode_to_list, list_rows
from fallway._arrow import Column, is_column, read_chunks
from fallway._native import CData, Handle, Path, check, choice, ffi, lib, options, pointer_to
from fallway.buffers import Source, require_list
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
    OTHER_NAMES,
    Special,
    Vocabulary,
    VocabularyOptions,
    detokenize,
)
from fallway.watching import Watch, WatchedCall, start_clock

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


class _Settings(NamedTuple):
    """The members of fwy_encoder_options that a call chooses."""

    flags: int
    truncation: int = lib.FWY_TRUNCATE_NONE
    padding: int = lib.FWY_PAD_NONE
    max_length: int = 0
    pad_multiple: int = 0
    has_pad_id: bool = False
    pad_id: int = 0
    stride: int = 0


@functools.lru_cache(_MOST_SETTINGS_KEPT)
def _choose_settings(
    flags: int,
    truncation: Truncation,
    truncation_side: Side,
    padding: Padding,
    padding_side: Side,
    max_length: int | None,
    pad_multiple: int | None,
    pad_id: int | None,
    stride: int,
) -> _Settings:
    if max_length is not None and max_length < 1:
        raise BadArgumentError("max_length must be at least 1")
    if stride < 0:
        raise BadArgumentError("stride must not be negative")
    if truncation is None:
        truncation = max_length is not None and not padding
    flags |= choice("padding_side", padding_side, _PADDING_SIDES)
    flags |= choice("truncation_side", truncation_side, _TRUNCATION_SIDES)
    return _Settings(
        flags,
        choice("truncation", truncation, _TRUNCATIONS),
        choice("padding", padding, _PADDINGS),
        max_length or 0,
        pad_multiple or 0,
        pad_id is not None,
        pad_id or 0,
        stride,
    )


class _Encoder(Handle):
    def __init__(self, tokenizer: Tokenizer, settings: _Settings) -> None:
        chosen = options("fwy_encoder_options", special=tokenizer._special, **settings._asdict())
        arguments = (engine_handle(tokenizer._engine), tokenizer.vocabulary._handle, chosen)
        self._open("fwy_encoder", lib.fwy_encoder_open, lib.fwy_encoder_close, *arguments)
        self.result = lib.fwy_encoder_result(self._handle)
        self.address = int(ffi.cast("uintptr_t", self._handle))

    def matrix(self, member: str) -> NDArray[Any]:
        """A member of the result that has something for each id."""
        rows, count = self.result.row_count, self.result.id_count
        widths = np.diff(_view(self.result.row_starts, rows + 1))
        if np.any(widths != widths[:1]):
            raise BadArgumentError(
                "rows of different lengths make no tensor: pad and truncate them"
            )
        depth = (2,) if member == "offsets" else ()
        values = _view(getattr(self.result, member), count * (2 if depth else 1))
        return values.reshape(rows, count // (rows or 1), *depth)


def _view(values: CData, count: int) -> NDArray[np.unsignedinteger[Any]]:
    size = ffi.sizeof(ffi.typeof(values).item)
    return np.frombuffer(ffi.buffer(values, count * size) if count else bytearray(), f"u{size}")


def _as_list(texts: Any) -> list[Any]:
    require_list(texts)
    chunks = None if type(texts) is list else read_chunks(texts)
    return list(texts) if chunks is None else [each for chunk in chunks for each in chunk.texts()]


def _list_texts(text: Any, text_pair: Any, needs_list: bool) -> tuple[Any, bool]:
    """All the texts in order, and whether each two are a pair."""
    if isinstance(text, Text):
        return ([text], False) if text_pair is None else ([text, text_pair], True)
    if text_pair is None and not needs_list and type(text) is not list and is_column(text):
        return text, False
    texts = _as_list(text)
    if text_pair is not None:
        if isinstance(text_pair, str | bytes) or len(seconds := _as_list(text_pair)) != len(texts):
            raise BadArgumentError("text_pair must have one text for each in text")
        texts = list(zip(texts, seconds, strict=True))
    elif not (texts and all(isinstance(item, tuple | list) and len(item) == 2 for item in texts)):
        return texts, False
    return list(itertools.chain.from_iterable(texts)), True


class Tokenizer:
    """Turns texts into a model's input, and ids back into text. Threads may share it.

    `source` is a model's folder, one of its files, or a Vocabulary. With `device`, a call gives
    tensors there. `pad_token_id` starts as the model's own, if it has one. Setting it, or
    either side, overrides the model's files.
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
        # Some templates of BPE have types, but their models take none.
        self._has_type_ids = any(pair["token_type_ids"]) and self.vocabulary.tokenizer != "bpe"
        with contextlib.suppress(BadArgumentError):  # the model has no padding token
            row = self("", add_special_tokens=False, padding="max_length", max_length=1)
            self.pad_token_id = row["input_ids"][0]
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
        for patterns in (FILE_PATTERNS[:1], (*FILE_PATTERNS[1:], *OTHER_NAMES)):
            wanted = [*patterns, CONFIG_NAME]
            folder = hub.snapshot_download(name, revision=revision, allow_patterns=wanted)
            if os.path.exists(os.path.join(folder, FILE_PATTERNS[0])):
                break
        return cls(folder, **keywords)

    def __len__(self) -> int:
        return self.vocabulary.id_count

    def encode(
        self,
        text: Text,
        text_pair: Text | None = None,
        add_special_tokens: bool = True,
        **keywords: Any,
    ) -> Any:
        """The "input_ids" of a call. With no keywords, it is the quickest way to encode a text."""
        if keywords or text_pair is not None:
            batch = self(text, text_pair, add_special_tokens=add_special_tokens, **keywords)
            return batch["input_ids"]
        idle = self._idle_plain[add_special_tokens]
        try:
            encoder = idle.pop()
        except IndexError:
            flags = 0 if add_special_tokens else lib.FWY_ENCODE_NO_TEMPLATE
            encoder = _Encoder(self, _Settings(flags))
        ids = encode_to_list(encoder.address, text)
        if type(ids) is int:
            check(ids)
        if len(text) <= _MOST_TEXT_KEPT:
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
        stride: int = 0,
        pad_to_multiple_of: int | None = None,
        padding_side: Side = None,
        return_tensors: Literal["np", "pt"] | None = None,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_overflowing_tokens: bool = False,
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
        start_clock(how)
        texts, has_pairs = _list_texts(text, text_pair, return_offsets_mapping)
        flags = lib.FWY_ENCODE_PAIRS if has_pairs else 0
        flags |= lib.FWY_ENCODE_OVERFLOW if return_overflowing_tokens else 0
        flags |= 0 if add_special_tokens else lib.FWY_ENCODE_NO_TEMPLATE
        if return_offsets_mapping:
            kinds = {isinstance(item, bytes) for item in texts}
            if len(kinds) > 1:
                raise TypeError("offsets need texts that are all str or all bytes")
            flags |= lib.FWY_ENCODE_BYTE_OFFSETS if True in kinds else lib.FWY_ENCODE_CHAR_OFFSETS
        settings = _choose_settings(
            flags,
            truncation,
            self.truncation_side,
            padding,
            padding_side or self.padding_side,
            max_length,
            pad_to_multiple_of,
            self.pad_token_id,
            stride,
        )
        if len(self._idle) > _MOST_SETTINGS_KEPT:
            self._idle = {}
        idle = self._idle.setdefault(settings, [])
        try:
            encoder = idle.pop()
        except IndexError:
            encoder = _Encoder(self, settings)
        size = _run(encoder, texts, self._engine, how)

        members = {"input_ids": "ids"}
        if self._has_type_ids if return_token_type_ids is None else return_token_type_ids:
            members["token_type_ids"] = "type_ids"
        if return_attention_mask is None or return_attention_mask:
            members["attention_mask"] = "attention_mask"
        if return_special_tokens_mask:
            members["special_tokens_mask"] = "special_mask"
        if return_offsets_mapping:
            members["offset_mapping"] = "offsets"
        is_one = isinstance(text, Text) and not return_overflowing_tokens
        wants_lists = return_tensors is None and device is None
        batch: dict[str, Any] = {}
        for key, member in members.items():
            if wants_lists:
                rows = list_rows(encoder.address, member)
                batch[key] = rows[0] if is_one else rows
            else:
                batch[key] = self._tensor(encoder.matrix(member), return_tensors, device)
        if return_overflowing_tokens:
            sources = _view(encoder.result.row_sources, encoder.result.row_count).astype(np.int64)
            batch["overflow_to_sample_mapping"] = (
                sources.tolist() if wants_lists else self._tensor(sources, return_tensors, device)
            )
        if size <= _MOST_TEXT_KEPT:
            idle.append(encoder)
        return batch

    def _tensor(self, narrow: NDArray[Any], kind: str | None, device: Device) -> Any:
        """A copy as int64."""
        if kind == "pt":
            # Widened on the device, an id crosses the bus as four bytes and a mask as one. Older
            # PyTorch has no uint32, so values cross as signed and then lose the extended sign.
            signed = importlib.import_module("torch").from_numpy(narrow.view(f"i{narrow.itemsize}"))
            return signed.to(device).long().bitwise_and_(int(np.iinfo(narrow.dtype).max))
        array = narrow.astype(np.int64)
        return array if place_of(device) == HOST else to_device(array, device, engine=self._engine)

    def decode(self, ids: ArrayLike, skip_special_tokens: bool = False) -> str:
        """The text of one id or several. Bytes that make no character become U+FFFD."""
        ids = [int(ids)] if isinstance(ids, int | np.integer) else ids
        data = detokenize(
            self.vocabulary, ids, skip_special=skip_special_tokens, engine=self._engine
        )
        return data.tobytes().decode(errors="replace")

    def batch_decode(
        self, rows: Iterable[ArrayLike], skip_special_tokens: bool = False
    ) -> list[str]:
        require_list(rows)
        return [self.decode(row, skip_special_tokens) for row in rows]


def _run(encoder: _Encoder, texts: Any, engine: Engine | None, how: Watch) -> int:
    """Returns the number of bytes of text."""
    if isinstance(texts, list):
        if len(texts) == 1 and not how and isinstance(texts[0], Text):
            data = texts[0].encode() if isinstance(texts[0], str) else texts[0]
            check(lib.fwy_encode(encoder._handle, data, len(data)))
            return len(data)
        for kind in set(map(type, texts)):
            if not issubclass(kind, Text):
                raise TypeError(f"a text is a str or bytes, not {kind.__name__}")
    with gathered(texts, engine, how) as (text, offsets):
        source, starts = Source(text), pointer_to(offsets, "uint64_t")
        arguments = (encoder._handle, source.input, starts, len(offsets) - 1)
        WatchedCall(how).run(lib.fwy_encode_batch, *arguments)
    return int(offsets[-1])
