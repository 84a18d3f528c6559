"""Lists of strings and Arrow columns, as one text."""

import itertools
import multiprocessing
import random
import sys
import time

import numpy as np
import pyarrow as pa
import pytest

import fallway
from fallway.gathering import gathered

ALPHABETS = ["ab \0", "ab é", "ab жук", "ab 語é", "ab 😀ж"]
ARROW_TYPES = [
    *(pa.string(), pa.large_string(), pa.string_view()),
    *(pa.binary(), pa.large_binary(), pa.binary_view()),
]


def make_documents(count, longest):
    chance = random.Random(count)
    return [
        "".join(chance.choices(chance.choice(ALPHABETS), k=chance.randint(0, longest)))
        for _ in range(count)
    ]


def pieces_of(documents):
    with gathered(documents) as (text, offsets):
        joined, ends = bytes(text), offsets.tolist()
    assert (ends[0], ends[-1]) == (0, len(joined))
    return [joined[start:end] for start, end in itertools.pairwise(ends)]


@pytest.mark.parametrize(("count", "longest"), [(0, 0), (3, 5), (9000, 30), (7, 200_000)])
def test_lists_are_joined_as_python_joins_them(count, longest):
    documents = make_documents(count, longest)
    encoded = [each.encode() for each in documents]
    mixed = [*documents[::2], *map(bytearray, encoded[1::2])]
    assert pieces_of(documents) == pieces_of(iter(documents)) == pieces_of(encoded) == encoded
    assert pieces_of(np.array(encoded, object)) == encoded
    assert pieces_of(mixed) == encoded[::2] + encoded[1::2]


def test_large_lists_are_gathered_by_the_library_and_left_unchanged():
    documents = make_documents(500, 1000)
    sizes = list(map(sys.getsizeof, documents))
    with gathered(documents) as (outer, _), gathered(documents[::-1]) as (inner, _):
        assert isinstance(outer, fallway.Buffer)
        assert bytes(outer) == "".join(documents).encode() != bytes(inner)
    assert list(map(sys.getsizeof, documents)) == sizes


@pytest.mark.parametrize("count", [1, 5000])
def test_what_is_not_text_is_refused(count):
    documents = make_documents(count, 100)
    with pytest.raises(UnicodeEncodeError):
        pieces_of([*documents, "a\ud800"])
    with pytest.raises(TypeError):
        pieces_of([*documents, None])
    with pytest.raises(TypeError):
        pieces_of(pa.array(range(count)))
    with pytest.raises(TypeError, match="not one text"):
        pieces_of("text")


@pytest.mark.parametrize("kind", ARROW_TYPES, ids=str)
def test_arrow_slices_nulls_and_chunks(kind):
    documents = [None if i % 7 == 3 else each for i, each in enumerate(make_documents(60, 20))]
    expected = [(each or "").encode() for each in documents]
    column = pa.array(documents, kind)
    for start, end in [(0, 60), (11, 47), (3, 4), (9, 9)]:
        assert pieces_of(column[start:end]) == expected[start:end]
    chunks = [column[13:30], column[:0], column[:13]]
    assert pieces_of(pa.chunked_array(chunks)) == expected[13:30] + expected[:13]
    assert pieces_of(pa.chunked_array([], kind)) == []


def test_bytes_under_a_null_are_left_out():
    offsets, validity = np.array([0, 2, 5, 6], np.int32), np.array([0b101], np.uint8)
    buffers = [pa.py_buffer(each) for each in (validity, offsets, b"abXXXc")]
    assert pieces_of(pa.Array.from_buffers(pa.string(), 3, buffers)) == [b"ab", b"", b"c"]


def test_an_arrow_array_is_not_copied_and_is_released():
    before = pa.total_allocated_bytes()
    column = pa.array(["abc", None, "de"])
    with gathered(column[1:]) as (text, _):
        assert text.ctypes.data == column.buffers()[2].address + 3
    assert pieces_of(pa.chunked_array([column, column]))[3] == b"abc"
    del column
    assert pa.total_allocated_bytes() == before


def test_a_tokenizer_takes_long_lists_and_columns(vocabulary):
    tokenizer, documents = fallway.Tokenizer(vocabulary), ["ab é" * 9, "", "abba"] * 2000
    expected = [tokenizer.encode(each) for each in documents[:3]] * 2000
    assert tokenizer(documents)["input_ids"] == tokenizer(pa.array(documents))["input_ids"]
    assert tokenizer(documents)["input_ids"] == expected


def tokenize_in_child(vocabulary, engine, documents, answers):
    answers.put(fallway.tokenize_batch(vocabulary, documents, engine=engine)[0].tolist())


def test_every_batch_refuses_tables_and_numbers(vocabulary):
    tokenizer, rules = fallway.Tokenizer(vocabulary), fallway.Rules({"a": "b"})
    table = {"text": ["a", "b"]}
    for wrong in (table, pa.table(table), ["a", np.float64("nan")], np.array([65, 66])):
        with pytest.raises(TypeError):
            fallway.tokenize_batch(vocabulary, wrong)
        with pytest.raises(TypeError):
            tokenizer(wrong)
        with pytest.raises(TypeError):
            fallway.replace_batch(rules, wrong)


def test_records_are_not_read_as_their_keys(vocabulary):
    for wrong in ({"from": "AC", "to": "GT"}, "AC"):
        with pytest.raises(TypeError, match="pair"):
            fallway.Rules([wrong])
        with pytest.raises(TypeError, match="pair"):
            fallway.align_pairs([wrong])
    with pytest.raises(TypeError, match="not a whole dict"):
        fallway.Tokenizer(vocabulary).batch_decode({(2, 3): "a row"})


@pytest.mark.parametrize("kind", ARROW_TYPES, ids=str)
def test_a_column_serves_wherever_a_list_does(vocabulary, kind):
    column, tokenizer = pa.array(["é ab", None, "a"], kind), fallway.Tokenizer(vocabulary)
    listed = [each or type(column[0].as_py())() for each in column.to_pylist()]
    offsets = tokenizer(column, return_offsets_mapping=True)["offset_mapping"]
    assert offsets == tokenizer(listed, return_offsets_mapping=True)["offset_mapping"]
    assert offsets[0][-1][1] == len(listed[0])
    assert tokenizer(column, column) == tokenizer(listed, listed)
    assert fallway.replace_batch(fallway.Rules({"a": "b"}), column) == ["é bb".encode(), b"", b"b"]


def test_gathering_can_be_stopped_and_counts_against_the_timeout(vocabulary):
    with pytest.raises(fallway.CancelledError):
        gathered(["é" * 1000] * 1000, None, {"cancelled": lambda: True}).__enter__()

    def slowly():
        time.sleep(0.02)
        yield "a"

    with pytest.raises(fallway.TimedOutError):
        fallway.tokenize_batch(vocabulary, slowly(), timeout=0.01)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_gather_apart_from_their_parent(vocabulary, method, monkeypatch):
    monkeypatch.syspath_prepend(__file__.rpartition("/")[0])
    engine, context = fallway.Engine(), multiprocessing.get_context(method)
    answers = context.Queue()
    with gathered(["ab" * 500] * 500, engine):
        pass
    arguments = (vocabulary, engine, ["b" * 1000] * 500, answers)
    child = context.Process(target=tokenize_in_child, args=arguments)
    child.start()
    with gathered(["a" * 1000] * 500, engine) as (text, _):
        assert answers.get(timeout=120) == [3] * 500_000
        assert bytes(text) == b"a" * 500_000
    child.join()
