import gzip
import pickle
import zlib

import numpy as np
import pytest

import fallway

TEXT = b"".join(b"line %d\n" % number for number in range(30_000))


def through(stream, data, size):
    with stream:
        stream.expect(len(data))
        pieces = [stream.write(data[at : at + size]) for at in range(0, len(data), size)]
        return np.concatenate([*pieces, stream.finish()])


def copied(value):
    return pickle.loads(pickle.dumps(value))


def test_replace():
    rules, matches = fallway.Rules({b"99": b"X"}), fallway.Matches()
    assert bytes(fallway.replace(rules, TEXT, matches=matches)) == TEXT.replace(b"99", b"X")
    assert matches.count == matches.counts[0] == TEXT.count(b"99")
    assert bytes(through(fallway.replace_stream(rules), TEXT, 999)) == TEXT.replace(b"99", b"X")
    assert fallway.find(rules, b"99 99 99", start=1, before=4).last == 3
    assert fallway.find(rules, b"").last is None
    with pytest.raises(fallway.BadArgumentError, match="empty"):
        fallway.Rules({"": "x"})


def test_rule_lists(tmp_path):
    path = tmp_path / "swap.tsv"
    path.write_text("a\tb\nb\ta\n")
    for rules in (
        fallway.Rules([("a", "b"), ("b", r"\x61")], simultaneous=True, escapes=True),
        fallway.Rules(path, simultaneous=True),
        fallway.Rules.from_bytes(path.read_bytes(), simultaneous=True),
    ):
        assert bytes(fallway.replace(copied(rules), "abb")) == b"baa"
    assert bytes(fallway.replace(fallway.Rules(path, sequential=True), "abb")) == b"aaa"
    assert bytes(fallway.replace(fallway.Rules({}), "abb", matches=fallway.Matches())) == b"abb"


def test_tokenize(vocabulary):
    ids = fallway.tokenize(vocabulary, "abba ab?")
    assert (ids.dtype, ids.tolist()) == (np.uint32, [6, 5, 4, 1])
    assert fallway.count_tokens(vocabulary, "abba ab?") == 4
    assert through(fallway.tokenize_stream(vocabulary), b"abba ab?", 1).tolist() == [6, 5, 4, 1]
    assert (vocabulary.tokenizer, vocabulary.id_count, vocabulary.find("ab")) == ("greedy", 7, 4)


def test_tokenize_batch(vocabulary):
    ids, offsets = fallway.tokenize_batch(vocabulary, ["ab", "", b"ba"])
    assert (ids.tolist(), offsets.tolist()) == ([4, 3, 2], [0, 1, 1, 3])
    assert fallway.tokenize_packed(vocabulary, "abba", [0, 2, 4], out=None).tolist() == [0, 1, 3]
    with pytest.raises(fallway.BadArgumentError):
        fallway.tokenize_packed(vocabulary, "abba", [0, 9], out=None)


def test_detokenize(vocabulary):
    assert bytes(fallway.detokenize(vocabulary, [6, 5, 4])) == b"abba ab"
    assert bytes(through(fallway.detokenize_stream(vocabulary), np.array([6, 5]), 1)) == b"abba "
    with pytest.raises(fallway.BadArgumentError):
        fallway.detokenize(vocabulary, [2**32 + 2])


def test_vocabularies_pickle_without_their_files(vocabulary, tmp_path):
    path = tmp_path / "words.dat.gz"
    path.write_bytes(gzip.compress(vocabulary.to_dat()))
    other = fallway.Vocabulary(path, unknown_id=0)
    path.unlink()
    assert fallway.tokenize(copied(vocabulary), "ab?").tolist() == [4, 1]
    assert fallway.tokenize(copied(other), "ab?").tolist() == [4, 0]


@pytest.mark.parametrize("container", ["bgzf", "gdeflate", "cgpu"])
def test_containers(container, tmp_path):
    packed = fallway.compress(TEXT, container)
    assert len(packed) < len(TEXT) < len(fallway.compress(TEXT, container, level=0))
    assert bytes(through(fallway.compress_stream(container), TEXT, 50_000)) == bytes(packed)
    assert bytes(fallway.decompress(packed)) == TEXT
    assert bytes(through(fallway.decompress_stream(), packed, 9999)) == TEXT
    with pytest.raises(fallway.BadInputError):
        fallway.decompress(packed[: len(packed) // 2])

    packed.tofile(tmp_path / "packed")
    for archive in (fallway.Archive(tmp_path / "packed"), fallway.Archive.from_bytes(packed)):
        assert (archive.container, archive.plain_size) == (container, len(TEXT))
        assert bytes(archive.read(65_000, 2000)) == TEXT[65_000:67_000]
        tile, start = archive.tile(archive.tile_count // 2)
        plain = fallway.decompress_tiles(archive.tile_format, packed, [tile])
        assert bytes(plain) == TEXT[start : start + tile.plain_size]


def test_bgzf_is_gzip():
    index = fallway.Buffer()
    assert gzip.decompress(fallway.compress(TEXT, "bgzf", index=index).tobytes()) == TEXT
    assert index.size == 8 + 16 * index.array("<u8")[0]


def test_damaged_tiles():
    raw = zlib.compress(b"hello")[2:-4]
    tiles = [fallway.Tile(0, len(raw), 5, crc) for crc in (zlib.crc32(b"hello"), 0)]
    damage = {}
    assert (
        bytes(fallway.decompress_tiles("deflate", raw, tiles, damage=damage)) == b"hello\0\0\0\0\0"
    )
    assert list(damage) == [1]
    assert "CRC-32" in damage[1]


QUERIES = b">q\nHEAGAWGHEE\n"
TARGETS = b">far\nKKKK\n>near first\nPAWHEAE\n>same\nHEAGAWGHEE\n"


def test_align():
    queries, targets = map(fallway.Sequences.from_bytes, (QUERIES, TARGETS))
    assert targets[-2] == fallway.Record("near", "PAWHEAE", None)
    assert fallway.align(queries, targets)["score"].tolist() == [2, 17, 62]
    assert fallway.align(queries, targets, top=2)["target"].tolist() == [2, 1]
    assert fallway.align(queries, targets, min_score=20)["target"].tolist() == [2]
    (best,) = fallway.align_in_full(queries, targets, top=1)
    assert (best.target, best.score, best.cigar, best.matches) == (2, 62, "10=", 10)


def test_align_pairs():
    matrix = fallway.Matrix.uniform(2, -3)
    scoring = copied(fallway.Scoring(mode="global", matrix=matrix, gap_open=4, gap_extend=1))
    pairs = [("ACGTTGCA", "ACGGCA"), ("AA", "CC")]
    assert fallway.align_pairs(pairs, scoring).tolist() == [7, -6]
    gapped, negative = fallway.align_pairs_in_full(pairs, scoring)
    assert (gapped.cigar, negative.score) == ("3=2I3=", -6)
    assert gapped.rows(*pairs[0]) == ("ACGTTGCA", "ACG--GCA")


def test_matrices():
    assert "BLOSUM62" in fallway.Matrix.builtin_names()
    assert copied(fallway.Matrix("blosum62")).score("W", "w") == 11
    assert copied(fallway.Matrix.from_bytes("  A  X\nA 7 -1\nX -1 -2\n")).score("A", "A") == 7
    assert fallway.reverse_complement("AACg") == "CGTT"


def test_profiles():
    # With one node, two targets of one letter differ only by their emission scores.
    profiles = copied(
        fallway.Profiles.from_bytes(
            "HMMER3/f\nNAME  one\nLENG  1\nALPH  DNA\nHMM  A  C  G  T\n"
            "  m->m  m->i  m->d  i->m  i->i  d->m  d->d\n"
            "  1.38629  1.38629  1.38629  1.38629\n  0.1  3  3  0.7  0.7  0  *\n"
            "  1  0.1  3.45  3.45  3.45  1 a - - -\n"
            "  1.38629  1.38629  1.38629  1.38629\n  0.1  2.3  *  0.7  0.7  0  *\n//\n"
        )
    )
    assert (profiles.names, profiles.lengths) == (["one"], [1])
    a, c = fallway.align_profiles(profiles, fallway.Sequences.from_bytes(">a\nA\n>c\nC\n"))["score"]
    assert a - c == pytest.approx((3.45 - 0.1) / np.log(2), abs=0.01)


def test_a_reused_buffer_is_empty_after_any_failure():
    rules = fallway.Rules([("a", "b")])
    out = fallway.Buffer()
    for bad_call, error in [
        (lambda: fallway.decompress(b"not compressed", out=out), fallway.BadInputError),
        (lambda: fallway.replace(rules, 7, out=out), TypeError),
    ]:
        assert bytes(fallway.replace(rules, b"cat", out=out)) == b"cbt"
        with pytest.raises(error):
            bad_call()
        assert out.size == 0
    out.assign(b"cat")
    with pytest.raises(TypeError):
        fallway.replace(rules, out, out=out, misspelt=True)
    assert bytes(out) == b"cat"
