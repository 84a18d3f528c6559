import pickle

import pytest

import fallway

UNCASED = "[UNK]\nred\ncafe\ncafé\n"
TEXT = "Red café"


def ids_of(vocabulary):
    """The ids of TEXT, which a pickled copy must give too."""
    ids = fallway.tokenize(vocabulary, TEXT).tolist()
    copy = pickle.loads(pickle.dumps(vocabulary))
    assert fallway.tokenize(pickle.loads(pickle.dumps(copy)), TEXT).tolist() == ids
    return ids


@pytest.mark.parametrize(("lowercase", "ids"), [(None, [1, 2]), (True, [1, 2]), (False, [0, 3])])
def test_a_vocab_txt_with_no_capitals_is_uncased_by_default(lowercase, ids):
    assert ids_of(fallway.Vocabulary.from_bytes(UNCASED, lowercase=lowercase)) == ids


@pytest.mark.parametrize(
    ("config", "ids"),
    [
        ('{"do_lower_case": false}', [0, 3]),
        ('{"do_lower_case": true, "strip_accents": false}', [1, 3]),
    ],
)
def test_a_pickle_keeps_the_settings_beside_a_vocab_txt(config, ids, tmp_path):
    (tmp_path / "vocab.txt").write_bytes(UNCASED.encode())
    (tmp_path / "tokenizer_config.json").write_text(config)
    vocabulary = fallway.Vocabulary(tmp_path / "vocab.txt")
    (tmp_path / "tokenizer_config.json").unlink()
    assert ids_of(vocabulary) == ids


def test_any_vocabulary_takes_lowercase_false():
    vocabulary = fallway.Vocabulary.from_bytes('["<unk>", "Red caf"]', lowercase=False)
    assert ids_of(vocabulary) == [1, 0, 0]


def test_an_uncovered_byte_needs_an_unknown_id():
    with pytest.raises(fallway.BadInputError, match="byte 0xc3 at offset 7"):
        fallway.count_tokens(fallway.Vocabulary.from_bytes('["Red caf"]'), TEXT)
    assert ids_of(fallway.Vocabulary.from_bytes('["Red caf"]', unknown_id=5)) == [0, 5, 5]
