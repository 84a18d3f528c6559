"""What must be the same for every operation, old or new."""

import os

import pytest

import fallway
from fallway._native import ffi

END_MARKER_SIZE = 28
FASTA = b">p\nMKWCHYFWPDEGHAAARNWCYHMFWKDELIVSTQ\n"

ONLY_DECLARED = {"fwy_matrix_options", "fwy_profiles_options"}

# Gaps that a struct had when it was first released, by the member that follows each.
FIRST_GAPS = {
    "fwy_align_options.matrix",
    "fwy_align_options.min_score",
    "fwy_decompress_options.flags",
    "fwy_encoder_options.pad_id",
    "fwy_rules_options.word_chars",
    "fwy_tokenize_options.end",
    "fwy_vocab_options.unknown_id",
}


def gaps(name):
    members = ffi.typeof(name).fields
    starts = [(member, field.offset) for member, field in members[1:]] + [("end", ffi.sizeof(name))]
    ends = [field.offset + ffi.sizeof(field.type) for _, field in members]
    return {f"{name}.{member}" for (member, at), end in zip(starts, ends, strict=True) if at > end}


def test_options_have_a_size_and_grow_with_no_padding():
    """An older library takes a nonzero byte of padding for an option that it does not know."""
    names = {name for name in ffi.list_types()[0] if name.endswith("_options")}
    defined = (names - ONLY_DECLARED) | {"fwy_call", "fwy_table_reader"}
    assert {ffi.typeof(name).fields[0][0] for name in defined} == {"struct_size"}
    assert set().union(*map(gaps, defined)) == FIRST_GAPS


def read_whole(path, _vocabulary, **how):
    with fallway.open(path, **how) as file:
        return file.read() == FASTA


def read_sequences(path, _vocabulary, **how):
    return len(fallway.Sequences(path, **how)) == 1


def search(path, _vocabulary, **how):
    return len(fallway.search(path, path, **how)["query"]) == 1


def replace_file(path, _vocabulary, **how):
    edited = fallway.replace_file(fallway.Rules({">p": ">q"}), path, compressed=True, **how)
    return bytes(fallway.decompress(edited)) == FASTA.replace(b">p", b">q")


def corpus(path, vocabulary, **how):
    return fallway.corpus(vocabulary, path, path.parent / str(len(how)), **how).tokens == len(FASTA)


@pytest.mark.parametrize("read", [read_whole, read_sequences, search, replace_file, corpus])
def test_bgzf_that_was_cut_is_read_only_on_request(tmp_path, vocabulary, read):
    path = tmp_path / "cut.gz"
    path.write_bytes(bytes(fallway.compress(FASTA))[:-END_MARKER_SIZE])
    with pytest.raises(fallway.BadInputError, match="marker"):
        read(path, vocabulary)
    assert read(path, vocabulary, require_end_marker=False)


def test_shards_are_as_private_as_their_rule_file(tmp_path, vocabulary):
    (tmp_path / "text").write_text("a b")
    (tmp_path / "rules").write_text("a\tabba\n")
    os.chmod(tmp_path / "rules", 0o600)
    rules = fallway.Rules(tmp_path / "rules")
    fallway.corpus(vocabulary, tmp_path / "text", tmp_path / "out", rules=rules)
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "out").iterdir()} == {0}


def test_a_stream_skips_special_tokens_as_a_call_does():
    vocabulary = fallway.Vocabulary.from_bytes("[UNK]\n[CLS]\n[SEP]\ncat\n")
    with fallway.detokenize_stream(vocabulary, skip_special=True) as stream:
        text = b"".join([stream.write([1, 3]), stream.write([2]), stream.finish()])
    assert text == bytes(fallway.detokenize(vocabulary, [1, 3, 2], skip_special=True)) == b"cat"
