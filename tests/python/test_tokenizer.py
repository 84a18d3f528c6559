import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fallway

TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "cafe", "##s", "a", "b", ","]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join(TOKENS))
    (tmp_path / "tokenizer_config.json").write_text('{"model_max_length": 6}')
    return tmp_path


@pytest.fixture
def tok(folder):
    return fallway.Tokenizer.from_pretrained(folder)


def test_a_batch_is_set_in_the_template_truncated_and_padded(tok):
    batch = tok(["Cafés, a b a", "b"], truncation=True, padding=True, return_offsets_mapping=True)
    assert batch == {
        "input_ids": [[2, 4, 5, 8, 6, 3], [2, 7, 3, 0, 0, 0]],
        "token_type_ids": [[0] * 6] * 2,
        "attention_mask": [[1] * 6, [1, 1, 1, 0, 0, 0]],
        "offset_mapping": [
            [(0, 0), (0, 4), (4, 5), (5, 6), (7, 8), (0, 0)],
            [(0, 0), (0, 1), (0, 0), (0, 0), (0, 0), (0, 0)],
        ],
    }
    in_bytes = tok("Cafés".encode(), add_special_tokens=False, return_offsets_mapping=True)
    assert in_bytes["offset_mapping"] == [(0, 5), (5, 6)]


def test_nothing_is_cut_unless_asked(tok):
    assert tok.encode("a " * 9) == tok("a " * 9)["input_ids"] == [2, *[6] * 9, 3]
    assert tok.encode("a", add_special_tokens=False) == [6]
    assert tok.encode(b"a", "b b b", truncation=True) == [2, 6, 3, 7, 7, 3]
    with pytest.raises(TypeError, match="a text is a str or bytes"):
        tok.encode(["a"])
    assert tok([])["input_ids"] == []
    assert tok("")["input_ids"] == [2, 3]


def test_pairs(tok):
    pair = tok("a a a", "b b", truncation="only_first")
    assert (pair["input_ids"], pair["token_type_ids"]) == ([2, 6, 3, 7, 7, 3], [0, 0, 0, 1, 1, 1])
    assert tok(["a"], ["b"]) == tok([("a", "b")])
    with pytest.raises(fallway.BadInputError, match="pair 0: the text that may not be truncated"):
        tok("a a a", "b b", truncation="only_second")


def test_what_overflows_goes_into_further_rows(tok):
    how = {"truncation": "only_second", "stride": 1, "return_overflowing_tokens": True}
    batch = tok([("a", "b , cafes"), ("b", "a")], padding=True, return_tensors="np", **how)
    assert batch["input_ids"].tolist() == [
        [2, 6, 3, 7, 8, 3],
        [2, 6, 3, 8, 4, 3],
        [2, 6, 3, 4, 5, 3],
        [2, 7, 3, 6, 3, 0],
    ]
    assert batch["overflow_to_sample_mapping"].tolist() == [0, 0, 0, 1]
    assert tok([], return_overflowing_tokens=True)["overflow_to_sample_mapping"] == []
    with pytest.raises(fallway.BadInputError, match="pair 0: the stride must be less than the 1"):
        tok("a a", "b b", **how)
    with pytest.raises(fallway.BadArgumentError, match="only one text of a pair can overflow"):
        tok("a", "b", truncation=True, return_overflowing_tokens=True)


def test_tensors_and_sides(tok):
    tok.truncation_side = "left"
    batch = tok(["a b ,", ""], max_length=4, truncation=True, padding="max_length",
                padding_side="left", return_tensors="np")  # fmt: skip
    assert batch["input_ids"].dtype == np.int64
    assert batch["input_ids"].tolist() == [[2, 7, 8, 3], [0, 0, 2, 3]]


def test_a_long_document_is_not_tokenized_far_past_the_limit(tok):
    text = "x" * 3000 + " a b" * 1_000_000
    report = fallway.Report()
    assert tok([text], truncation=True, report=report)["input_ids"] == [[2, 1, 6, 7, 6, 3]]
    assert 0 < sum(entry.work for entry in report) < 20_000


def test_decoding(tok):
    assert tok.decode([2, 4, 5, 8, 6, 3]) == "[CLS] cafes, a [SEP]"
    assert tok.batch_decode([[2, 4, 5, 3, 0]], skip_special_tokens=True) == ["cafes"]
    assert tok.decode(4) == "cafe"
    assert tok.vocabulary.token(5) == b"##s"


def test_mistakes_are_named(tok, folder):
    bare = fallway.Tokenizer(fallway.Vocabulary.from_bytes('["a", "<unk>"]'))
    for call, message in [
        (lambda: bare("a", truncation=True), "no max_length"),
        (lambda: bare("a", padding=True), "no padding token"),
        (lambda: tok("a", truncation=True, max_length=1), "less than the template's 2"),
        (lambda: tok(["a", "a a"], return_tensors="np"), "different lengths"),
        (lambda: tok(["a", "b"], ["a"]), "one text for each"),
        (lambda: tok("a", padding="most"), "padding is 'most'"),
    ]:
        with pytest.raises(fallway.BadArgumentError, match=message):
            call()
    (folder / "vocab.txt").unlink()
    with pytest.raises(fallway.BadInputError, match=r"has no tokenizer\.json"):
        fallway.Tokenizer(folder)


def test_a_pickle_keeps_the_folder_and_threads_share_it(tok, folder):
    assert tok.pad_token_id == 0
    tok.pad_token_id = 1
    pickled = pickle.dumps(tok)
    (folder / "tokenizer_config.json").unlink()
    copy = pickle.loads(pickled)
    assert copy("a", padding="max_length")["input_ids"] == [2, 6, 3, 1, 1, 1]
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda count: copy.encode("b " * count), range(500)))
    assert rows == [[2, *[7] * count, 3] for count in range(500)]


def test_a_file_of_tokenizers_1():
    """It also has a NUL in a key, which the JSON parser refuses by itself."""
    contents = {
        "added_tokens": [{"content": "<s>", "special": True, "control": False}],
        "piece_normalizer": {"type": "Metaspace", "prepend": "first", "replacement": "▁"},
        "pre_tokenizer": {
            "type": "Split",
            "pattern": {"Regex": {"pattern": "b", "syntax": "fancy_regex"}},
        },
        "post_processor": {"type": "TemplateProcessing", "single": [{"ids": [6]}, {"seq": "A"}]},
        "decoder": {"type": "Metaspace", "prepend_scheme": "first", "replacement": "▁"},
        "model": {
            "type": "BPE",
            "vocab": {"\0": 5, "a": 1, "b": 2, "ab": 4, "▁": 0, "▁a": 3},
            "merges": [["a", "b"], ["▁", "a"]],
        },
    }
    tok = fallway.Tokenizer(fallway.Vocabulary.from_bytes(json.dumps(contents)))
    assert tok.encode("ab\0 a<s>a") == [6, 3, 2, 5, 3, 6, 1]
    assert tok.decode([3, 2, 5, 3]) == "ab\0 a"


def test_merges_may_spell_the_unknown_token():
    model = {"vocab": {"u": 0, "k": 1, "uk": 2}, "merges": ["u k"], "unk_token": "uk"}
    tok = fallway.Tokenizer(fallway.Vocabulary.from_bytes(json.dumps({"model": model})))
    row = tok("?uk" * 20 + "u", return_offsets_mapping=True)
    assert row["input_ids"] == [2] * 40 + [0]
    assert row["offset_mapping"][:3] == [(0, 1), (1, 3), (3, 4)]
