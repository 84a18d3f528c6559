"""Turning text into token ids, and back."""

from __future__ import annotations

import os
import pathlib
import tempfile
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fallway._native import (
    Bytes,
    CData,
    Path,
    borrow,
    c_string,
    check,
    choice,
    ffi,
    lib,
    options,
    pointer_to,
)
from fallway._prepared import Prepared
from fallway.buffers import Buffer, Input, Source, unsigned
from fallway.calls import (
    Call,
    CallOptions,
    Stream,
    empties_out_on_failure,
    engine_handle,
    output_for,
    take_result,
)
from fallway.engine import Engine
from fallway.errors import BadArgumentError
from fallway.gathering import Documents, gathered
from fallway.tensors import place_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

Special: TypeAlias = Literal["allow", "text"] | None

# What the library looks for in a model's folder, best first.
FILE_PATTERNS = (
    "tokenizer.json",
    "tekken*.json",
    "tokenizer.model",
    "*.model",
    "*.model.v[0-9]*",
    "*.tiktoken",
    "bpe_simple_vocab_*.txt*",
    "vocab.txt",
    "merges.txt",
)

CONFIG_NAME = "tokenizer_config.json"

# What else it may read there, if there is no tokenizer.json.
OTHER_NAMES = ("vocab.json", "config.json", "special_tokens_map.json", "added_tokens.json")

_SPECIAL = {
    None: lib.FWY_SPECIAL_DEFAULT,
    "allow": lib.FWY_SPECIAL_ALLOW,
    "text": lib.FWY_SPECIAL_AS_TEXT,
}


class VocabularyOptions(TypedDict, total=False):
    encoding: str | None  # for a .tiktoken file that is not a published one, such as "cl100k"
    lowercase: bool | None  # for a vocab.txt; by default its tokenizer_config.json or tokens decide
    token_list: bool  # take a text file as greedy tokens, one a line
    unknown_id: int | None  # for a greedy vocabulary, in place of that of its <unk>


class Vocabulary(Prepared):
    """A model's tokens, from its folder or from a file whose format is recognised by content."""

    _KIND, _CLOSE = "fwy_vocab", lib.fwy_vocab_close
    _OPEN, _OPEN_MEMORY = lib.fwy_vocab_open, lib.fwy_vocab_open_memory

    # For pickling, where there are several files: their contents, and the name of the one to open.
    _files: tuple[dict[str, bytes], str] | None = None

    def __init__(self, path: Path, **settings: Unpack[VocabularyOptions]) -> None:
        self._load_file(path, **settings)
        given = pathlib.Path(os.fsdecode(path))
        if given.is_dir():
            found = next(files for name in FILE_PATTERNS if (files := list(given.glob(name))))
            others = () if found[0].name == FILE_PATTERNS[0] else OTHER_NAMES
            beside = (given / name for name in (CONFIG_NAME, *others))
            files = [*found, *filter(pathlib.Path.is_file, beside)]
            self._files = {file.name: file.read_bytes() for file in files}, ""
        elif self._source and self.tokenizer == "wordpiece":
            config = given.with_name(CONFIG_NAME)
            if config.is_file():
                contents = {"vocab.txt": self._source, CONFIG_NAME: config.read_bytes()}
                self._files = contents, "vocab.txt"

    @classmethod
    def from_bytes(cls, data: Bytes, **settings: Unpack[VocabularyOptions]) -> Vocabulary:
        return cls._load_memory(data, dict(settings))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._files is None:
            return super().__reduce__()
        return type(self)._load_files, (*self._files, self._settings)

    @classmethod
    def _load_files(
        cls, contents: dict[str, bytes], opened: str, settings: VocabularyOptions
    ) -> Vocabulary:
        """The library reads a model's settings only from a file beside the vocabulary."""
        with tempfile.TemporaryDirectory() as folder:
            for name, data in contents.items():
                pathlib.Path(folder, name).write_bytes(data)
            return cls(pathlib.Path(folder, opened), **settings)

    def _open(
        self, kind: str, opener: CData, closer: CData, *arguments: object, keep: object = None
    ) -> None:
        """Any vocabulary takes lowercase=False, though the library's flag is for a vocab.txt."""
        try:
            super()._open(kind, opener, closer, *arguments, keep=keep)
        except BadArgumentError:
            if self._settings.get("lowercase") is not False:
                raise
            self._settings = self._settings | {"lowercase": None}
            super()._open(kind, opener, closer, *arguments[:-1], self._options(), keep=keep)

    def _options(self) -> CData:
        members = dict(self._settings)
        for keyword in members.keys() - VocabularyOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {keyword!r}")
        self._encoding = members["encoding"] = c_string(members.get("encoding"))
        lowercase = members.pop("lowercase", None)
        if lowercase is not None:
            members |= {"lowercase": True} if lowercase else {"flags": lib.FWY_VOCAB_NO_LOWERCASE}
        unknown_id = members.pop("unknown_id", None)
        if unknown_id is not None:
            members |= {"has_unknown_id": True, "unknown_id": unknown_id}
        return options("fwy_vocab_options", **members)

    @property
    def tokenizer(self) -> str:
        """One of "greedy", "wordpiece", "bpe" and "unigram"."""
        name: str = ffi.string(ffi.cast("fwy_tokenizer", lib.fwy_vocab_tokenizer(self._handle)))
        return name.removeprefix("FWY_TOKENIZER_").lower()

    @property
    def id_count(self) -> int:
        """One more than the highest id."""
        return int(lib.fwy_vocab_id_count(self._handle))

    def find(self, token: Bytes) -> int:
        """The id of the token with exactly these bytes."""
        wanted, found = borrow(token), ffi.new("uint32_t *")
        check(lib.fwy_vocab_find(self._handle, wanted, len(wanted), found))
        return int(found[0])

    def token(self, id: int) -> bytes:
        """The bytes of the token with this id."""
        data, size = ffi.new("const void **"), ffi.new("size_t *")
        handle = self._handle
        check(lib.fwy_vocab_token(handle, id, data, size))
        return bytes(ffi.buffer(data[0], size[0]))

    def to_dat(self, **how: Unpack[CallOptions]) -> bytes:
        """A greedy vocabulary as the contents of a Crayon .dat file."""
        call, output = Call(how), Buffer()
        call.run(lib.fwy_vocab_write_dat, call.engine, self._handle, output._handle)
        return bytes(output)


class TokenizeOptions(CallOptions, total=False):
    special: Special


def _options(special: Special) -> CData:
    return options("fwy_tokenize_options", special=choice("special", special, _SPECIAL))


@overload
def tokenize(
    vocabulary: Vocabulary, text: Input, *, out: Buffer, **_: Unpack[TokenizeOptions]
) -> Buffer: ...
@overload
def tokenize(
    vocabulary: Vocabulary, text: Input, **_: Unpack[TokenizeOptions]
) -> NDArray[np.uint32]: ...
@empties_out_on_failure
def tokenize(
    vocabulary: Vocabulary,
    text: Input,
    *,
    out: Buffer | None = None,
    special: Special = None,
    **how: Unpack[CallOptions],
) -> Any:
    """The ids of one text, with none added before or after.

    `special` is "allow" to give special tokens in the text their own ids, or "text" not to. The
    default is that of the file's own library.
    """
    call, source = Call(how), Source(text)
    arguments = (call.engine, vocabulary._handle, source.input, _options(special))
    return call.produce(lib.fwy_tokenize, *arguments, out=out, dtype=np.uint32)


def count_tokens(
    vocabulary: Vocabulary, text: Input, *, special: Special = None, **how: Unpack[CallOptions]
) -> int:
    call, source, count = Call(how), Source(text), ffi.new("uint64_t *")
    arguments = (call.engine, vocabulary._handle, source.input, _options(special))
    call.run(lib.fwy_tokenize_count, *arguments, count)
    return int(count[0])


@empties_out_on_failure
def tokenize_packed(
    vocabulary: Vocabulary,
    text: Input,
    offsets: ArrayLike,
    *,
    out: Buffer | None = None,
    special: Special = None,
    **how: Unpack[CallOptions],
) -> NDArray[np.uint64]:
    """Tokenize the documents text[offsets[i]:offsets[i + 1]], and return the offsets of their ids.

    The ids go to `out`. Without one they are only counted.
    """
    call, source, starts = Call(how), Source(text), unsigned(offsets, np.uint64, least_size=1)
    id_offsets = np.empty_like(starts)
    call.run(
        lib.fwy_tokenize_batch,
        call.engine,
        vocabulary._handle,
        source.input,
        pointer_to(starts, "uint64_t"),
        len(starts) - 1,
        _options(special),
        out._for_writing() if out else ffi.NULL,
        pointer_to(id_offsets, "uint64_t"),
    )
    return id_offsets


def tokenize_batch(
    vocabulary: Vocabulary, documents: Documents, **how: Unpack[TokenizeOptions]
) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
    """Return ids and offsets: document i has the ids[offsets[i]:offsets[i + 1]].

    `documents` may be an Arrow column. With `device`, the ids are there and the offsets are not.
    """
    place, engine = place_of(how.pop("device", None)), how.get("engine")
    with (
        gathered(documents, engine, how) as text,
        output_for(place, engine_handle(engine)) as output,
    ):
        offsets = tokenize_packed(vocabulary, *text, out=output, **how)
        return take_result(output, place, np.uint32), offsets


def tokenize_stream(
    vocabulary: Vocabulary, *, special: Special = None, engine: Engine | None = None
) -> Stream[np.uint32]:
    opener = lib.fwy_tokenize_stream_open
    return Stream(np.uint32, opener, engine_handle(engine), vocabulary._handle, _options(special))


class DetokenizeOptions(CallOptions, total=False):
    skip_special: bool


@overload
def detokenize(
    vocabulary: Vocabulary, ids: ArrayLike | Buffer, *, out: Buffer, **_: Unpack[DetokenizeOptions]
) -> Buffer: ...
@overload
def detokenize(
    vocabulary: Vocabulary, ids: ArrayLike | Buffer, **_: Unpack[DetokenizeOptions]
) -> NDArray[np.uint8]: ...
@empties_out_on_failure
def detokenize(
    vocabulary: Vocabulary,
    ids: ArrayLike | Buffer,
    *,
    out: Buffer | None = None,
    skip_special: bool = False,
    **how: Unpack[CallOptions],
) -> Any:
    """The bytes of the text. Ids of another integer type than uint32 are converted."""
    call, source = Call(how), Source(_as_ids(ids))
    arguments = (call.engine, vocabulary._handle, source.input, _detokenize_options(skip_special))
    return call.produce(lib.fwy_detokenize, *arguments, out=out, dtype=np.uint8)


def _detokenize_options(skip_special: bool) -> CData:
    flags = lib.FWY_DETOKENIZE_SKIP_SPECIAL if skip_special else 0
    return options("fwy_detokenize_options", flags=flags)


def _as_ids(ids: Any) -> Input:
    return ids if isinstance(ids, Buffer) else unsigned(ids, np.uint32)


def detokenize_stream(
    vocabulary: Vocabulary, *, skip_special: bool = False, engine: Engine | None = None
) -> Stream[np.uint8]:
    opener, struct = lib.fwy_detokenize_stream_open, _detokenize_options(skip_special)
    return Stream(
        np.uint8, opener, engine_handle(engine), vocabulary._handle, struct, convert=_as_ids
    )
