"""Whole words, any case and starts of lines, against Python's `re`, and JSON against `json`."""

import gzip
import json
import os
import pickle
import random
import re

import pytest

import fallway

# In `re`, a dotless i matches an i, and a mark is no word character. Otherwise the two agree.
CASES = ["aA", "bB", "kK\u212a", "sS\u017f", "ßẞ", "éÉ", "σΣς", "яЯ", "ⱥȺ", "𐐀𐐨"]
OTHERS = [*"1_語\u0301  \n-…😀\udcff"]
REQUIRED = os.environ.get("FALLWAY_REQUIRED_BACKENDS", "").split(",")


def encoded(text):
    return text.encode(errors="surrogateescape")


@pytest.fixture(scope="module", params=["reference", "cpu-avx2", "opencl", "cuda"])
def engine(request):
    name = request.param
    settings = {"fallway.slice_size": 4096, "opencl.device_type": "any"}
    with fallway.Engine(name, settings=settings) as opened:
        if name not in REQUIRED and not opened.status(start=True)["backends"][0]["available"]:
            pytest.skip(f"{name} is not available")
        yield opened


def with_re(pairs, text, *, word, word_chars, ignore_case, line_start):
    letter = rf"[\w\u0301{re.escape(word_chars or '')}]"
    before = ("^" if line_start else "") + (f"(?<!{letter})" if word or word_chars else "")
    after = f"(?!{letter})" if word or word_chars else ""
    longest_first = sorted(pairs, key=lambda pair: -len(pair[0]))
    choices = "|".join(f"({re.escape(pattern)})" for pattern, _ in longest_first)
    flags = re.MULTILINE | (re.IGNORECASE if ignore_case else 0)
    return re.subn(
        f"{before}(?:{choices}){after}",
        lambda match: longest_first[match.lastindex - 1][1],
        text,
        flags=flags,
    )


@pytest.mark.parametrize("seed", range(40))
def test_matching_agrees_with_re(engine, seed):
    chance = random.Random(seed)
    families = chance.sample(CASES, 2) + chance.sample(OTHERS, 3) + [" ", "\n"]

    def spelt(chosen):
        return "".join(map(chance.choice, chosen))

    words = [chance.choices(families, k=chance.randint(1, 5)) for _ in range(chance.randint(1, 20))]
    pairs = [
        (spelt(word), spelt(chance.choices(families, k=chance.randint(0, 4)))) for word in words
    ]
    text = "".join(
        spelt(chance.choice(words) + chance.choices(families, k=chance.randint(0, 2)))
        for _ in range(3000)
    )
    drawn = seed % 7 + 1
    how = {
        "word": bool(drawn & 1),
        "ignore_case": bool(drawn & 2),
        "line_start": bool(drawn & 4),
        "word_chars": "-…" if seed % 5 == 0 else None,
    }
    as_bytes = [(encoded(pattern), encoded(replacement)) for pattern, replacement in pairs]
    expected, count = with_re(pairs, text, **how)
    matches = fallway.Matches()
    rules = fallway.Rules(as_bytes, **how)
    replaced = fallway.replace(rules, encoded(text), matches=matches, engine=engine)
    assert bytes(replaced) == encoded(expected)
    assert matches.count == matches.counts.sum() == count

    expected = text
    for pair in pairs[:3]:
        expected, _ = with_re([pair], expected, **how)
    in_turn = fallway.Rules(as_bytes[:3], sequential=True, **how)
    assert bytes(fallway.replace(in_turn, encoded(text), engine=engine)) == encoded(expected)


def test_a_batch_is_each_document_on_its_own():
    rules, matches = fallway.Rules({"ab": "X"}, word=True), fallway.Matches()
    documents = ["a", "b", "", "ab", "ab\0ab"]
    assert fallway.replace_batch(rules, documents, matches=matches) == [
        b"a",
        b"b",
        b"",
        b"X",
        b"X\0X",
    ]
    assert matches.count == 3
    assert fallway.replace_batch(rules, []) == []


def test_a_rule_file_keeps_its_format_and_options_in_a_pickle(tmp_path):
    path = tmp_path / "genes.csv"
    path.write_text("old;new\nGEN1;A\ngen1;A\n")
    rules = fallway.Rules(path, header=True, word_chars="…", ignore_case=True)
    copy = pickle.loads(pickle.dumps(rules))
    assert bytes(fallway.replace(copy, "Gen1 GEN1…AS old")) == "A GEN1…AS old".encode()
    (problem,) = fallway.check_rules(path, header=True, ignore_case=True)
    assert problem[:3] == ("duplicate", 3, 2)
    with pytest.raises(TypeError, match="words"):
        fallway.Rules(path, words=True)


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_a_json_field_is_written_as_its_writer_would(tmp_path, ensure_ascii):
    chance = random.Random(1)
    letters = 'ab "\\\n\x01/é語😀\ufffd' + "\ud800" * ensure_ascii
    pairs = {"ab": '"\\', "é": "", "😀 ": "\n\x1f", "\\": "b"}
    texts = ["".join(chance.choices(letters, k=chance.randint(0, 60))) for _ in range(20_000)]

    def lines(edit):
        records = ({"id": text, "text": edit(text), "n": 1.5} for text in texts)
        return "".join(json.dumps(each, ensure_ascii=ensure_ascii) + "\n" for each in records)

    path = tmp_path / "records.jsonl"
    path.write_text(lines(str), encoding="utf-8")
    rules = fallway.Rules(pairs, simultaneous=True)
    pattern = re.compile("|".join(map(re.escape, pairs)))
    expected = lines(lambda text: pattern.sub(lambda match: pairs[match[0]], text))
    assert bytes(fallway.replace_file(rules, path, field="text")) == expected.encode()


def test_a_folder_is_rewritten_in_place(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"cat cat"))
    (tmp_path / "b").write_text("cats")
    (tmp_path / "c").symlink_to("b")
    (tmp_path / "rules.json").write_text('{"cat": "dog"}')
    rules, matches = fallway.Rules(tmp_path / "rules.json", word=True), fallway.Matches()
    planned = fallway.replace_in_place(rules, tmp_path, compressed=True, dry_run=True)
    assert [each[1:] for each in planned] == [
        ("matched", 2),
        ("no_match", 0),
        ("link", 0),
        ("spared", 0),
    ]
    assert fallway.replace_in_place(rules, [tmp_path], compressed=True, matches=matches) == planned
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == b"dog dog"
    assert (matches.count, matches.counts[0]) == (2, 2)
