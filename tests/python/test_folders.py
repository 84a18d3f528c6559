"""A model's folder that has no tokenizer.json."""

import json
import pickle

import pytest

import fallway

BPE_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "Ġ", "a", "b", "1", "ab", "Ġab", "11", "<mask>"]
MERGES = "#version: 0.2\na b\nĠ ab\n1 1\n"


def write(folder, files):
    for name, contents in files.items():
        text = contents if isinstance(contents, str) else json.dumps(contents)
        (folder / name).write_bytes(text.encode())
    return folder


def bpe(folder, config=None, tokens=BPE_TOKENS, merges=MERGES):
    vocab = {token: id for id, token in enumerate(tokens)}
    return write(folder, {"vocab.json": vocab, "merges.txt": merges, **(config or {})})


@pytest.mark.parametrize(
    "merges", [MERGES, "\ufeff" + MERGES.replace("\n", "\r\n\r\n"), MERGES.partition("\n")[2]]
)
def test_merges_as_people_save_them(tmp_path, merges):
    tok = fallway.Tokenizer(bpe(tmp_path, merges=merges))
    row = tok("ab ab <mask>", "11", return_offsets_mapping=True)
    assert row["input_ids"] == [0, 8, 9, 11, 2, 2, 10, 2]
    assert row["offset_mapping"][2] == (3, 5)
    assert tok.decode([0, 8, 9, 2], skip_special_tokens=True) == "ab ab"


@pytest.mark.parametrize(
    ("merges", "cause"),
    [(MERGES.replace("\n", "\r"), "CR alone"), ("", "no merges"), ("#version: 0.2\n", "no merges")],
)
def test_spoilt_merges_are_refused(tmp_path, merges, cause):
    with pytest.raises(fallway.BadInputError, match=cause):
        fallway.Tokenizer(bpe(tmp_path, merges=merges))


@pytest.mark.parametrize(
    ("config", "ids"),
    [
        ({"config.json": {"model_type": "gpt2"}}, [8, 10, 12]),
        ({"tokenizer_config.json": {"tokenizer_class": "Qwen2TokenizerFast"}}, [8, 7, 7, 12]),
        (
            {
                "config.json": {"model_type": "opt"},
                "tokenizer_config.json": {"add_bos_token": True, "add_prefix_space": True},
                "special_tokens_map.json": {"bos_token": {"content": "</s>"}},
                "added_tokens.json": {"<|endoftext|>": 13, "11": 10, "<new>": 12},
            },
            [2, 9, 10, 13],
        ),
    ],
)
def test_the_class_chooses_the_rules(tmp_path, config, ids):
    tok = fallway.Tokenizer(bpe(tmp_path, config))
    assert tok.encode("ab11<|endoftext|>") == ids
    assert pickle.loads(pickle.dumps(tok)).encode("ab11<|endoftext|>") == ids


def test_clip_is_known_by_its_tokens(tmp_path):
    tokens = ["Ġ", "a", "a</w>", "b</w>", "ab</w>", "<|startoftext|>", "<|endoftext|>"]
    tok = fallway.Tokenizer(bpe(tmp_path, tokens=tokens, merges="a b</w>"))
    assert tok.encode("AB  a") == [5, 4, 2, 6]


def test_a_vocab_txt_gets_the_tokens_that_were_added(tmp_path):
    added = {
        "9": {"content": "Covid", "normalized": True},
        "8": {"content": "<e>", "special": True},
    }
    tokens = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n##s\ne\n"
    write(tmp_path, {"vocab.txt": tokens, "tokenizer_config.json": {"added_tokens_decoder": added}})
    assert fallway.Tokenizer(tmp_path).encode("As<e> COVID", "e") == [2, 5, 6, 8, 9, 3, 7, 3]


def test_what_cannot_be_followed_is_named(tmp_path):
    bpe(tmp_path, {"config.json": {"model_type": "biogpt"}})
    with pytest.raises(fallway.BadInputError, match="the rules of biogpt are not supported"):
        fallway.Tokenizer(tmp_path)
    bpe(tmp_path, {"config.json": '{"limit": Infinity}'}, merges="a b\nab 1")
    with pytest.raises(fallway.BadInputError, match="merge 1"):
        fallway.Tokenizer(tmp_path)
    bpe(tmp_path, tokens=["a", "b@@"])
    with pytest.raises(fallway.BadInputError, match="BPE that is not on bytes"):
        fallway.Tokenizer(tmp_path)
    write(tmp_path, {"vocab.txt": "[UNK]", "config.json": {"model_type": "roformer"}})
    with pytest.raises(fallway.BadInputError, match=r"roformer .* give its own path"):
        fallway.Tokenizer(tmp_path)
    assert fallway.Tokenizer(tmp_path / "vocab.txt").encode("a") == [0]
