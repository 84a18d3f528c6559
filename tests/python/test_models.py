"""Fallway against tokenizers, sentencepiece and tiktoken themselves.

FALLWAY_MODELS names a folder that has each published file of the outside cases as NAME/FILE.
FALLWAY_MODEL_TEXT names a file of real text to add to the random ones, and FALLWAY_MODEL_EFFORT
multiplies their number. FALLWAY_MODEL_BACKENDS lists the backends, each of which runs alone.
"""

import csv
import functools
import io
import itertools
import json
import os
import random
from pathlib import Path

import libraries
import numpy as np
import pytest

import fallway

tokenizers = pytest.importorskip("tokenizers")

EFFORT = int(os.environ.get("FALLWAY_MODEL_EFFORT", "1"))
CASES = Path(os.environ.get("FALLWAY_CASES", "absent")) / "models"
BACKENDS = os.environ.get("FALLWAY_MODEL_BACKENDS", "cpu-avx2,reference").split(",")


@functools.cache
def engines():
    return [fallway.Engine(name, settings={"opencl.device_type": "any"}) for name in BACKENDS]


def check_all(vocabulary, library, seed):
    texts = libraries.random_texts(seed, 60 * EFFORT, library.added_tokens)
    texts += ["".join(texts[start : start + 12]) for start in range(0, len(texts), 12)]
    if real := os.environ.get("FALLWAY_MODEL_TEXT"):
        text, rng = Path(real).read_bytes().decode(errors="replace"), random.Random(seed)
        texts += [text[at : at + 3000] for at in rng.sample(range(len(text)), 5 * EFFORT)]
    tokenizer = fallway.Tokenizer(vocabulary, engine=engines()[0])
    libraries.check_ids(vocabulary, library, texts, engines())
    libraries.check_offsets(tokenizer, library, texts)
    libraries.check_decoding(tokenizer, library, texts)
    libraries.check_inputs(tokenizer, library, texts[-20:])


# ---- Published files


def published():
    if not CASES.is_dir():
        return []
    with (CASES / "manifest.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("row", published(), ids=lambda row: row["name"])
def test_a_published_file_equals_its_library(row):
    path = CASES / row["file"]
    if row["source"] != "here":
        path = Path(os.environ.get("FALLWAY_MODELS", "absent"), row["name"], path.name)
    if not path.is_file():
        pytest.skip("FALLWAY_MODELS lacks it")
    vocabulary = fallway.Vocabulary(path)
    assert fallway.tokenize(vocabulary, "Hello world 123").tolist() == [
        *map(int, row["ids"].split())
    ]
    check_all(vocabulary, libraries.library_for(path), 1)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("caf&eacute; &#233;&#xE9 &EACUTE;", "café éé é"),
        ("it&rsquo;s &amp;amp;amp;lt;3", "it's <3"),
        ("&notit; &ampamp;c &#150; &#1;&#0; &#x110000;", "¬it; &c \u2013 \ufffd \ufffd"),
        ("R&D &# &e;", "r& d &# & e;"),
    ],
)
def test_clips_merges_read_html_entities(text, plain):
    assert clip_from_merges().encode(text) == clip_from_merges().encode(plain)


@functools.cache
def clip_from_merges():
    if not CASES.is_dir():
        pytest.skip("FALLWAY_CASES is not set")
    merges = json.loads(libraries.read_plain(CASES / "clip-json.tokenizer.json.gz"))["model"][
        "merges"
    ]
    lines = [merge if isinstance(merge, str) else " ".join(merge) for merge in merges]
    return fallway.Tokenizer(fallway.Vocabulary.from_bytes("\n".join(["#version: 0.2", *lines])))


def test_an_embedding_model_takes_our_input():
    runtime, hub = pytest.importorskip("onnxruntime"), pytest.importorskip("huggingface_hub")
    name = "Xenova/all-MiniLM-L6-v2"
    try:
        weights = hub.hf_hub_download(name, "onnx/model.onnx")
    except OSError as error:
        pytest.skip(f"the Hub cannot be reached: {error}")
    texts = ["A cat sits on the mat.", "A kitten rests on a rug. " * 200, "Bonds fell; 利率 rose."]

    def embed(batch):
        states = runtime.InferenceSession(weights).run(None, batch)[0]
        sums = (states * batch["attention_mask"][..., None]).sum(axis=1)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    tokenizer = fallway.Tokenizer.from_pretrained(name)
    ours = embed(tokenizer(texts, padding=True, truncation=True, return_tensors="np"))
    peer = tokenizers.Tokenizer.from_file(hub.hf_hub_download(name, "tokenizer.json"))
    peer.enable_truncation(512)
    peer.enable_padding()
    rows = peer.encode_batch(texts)
    names = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}
    theirs = embed(
        {key: np.array([getattr(row, name) for row in rows]) for key, name in names.items()}
    )
    assert np.array_equal(ours, theirs)
    assert ours[0] @ ours[1] > ours[0] @ ours[2] + 0.2


# ---- Models that nobody has published


def random_normalizer(rng):
    n, regex = tokenizers.normalizers, tokenizers.Regex
    steps = [
        *(n.NFC(), n.NFD(), n.NFKC(), n.NFKD(), n.Lowercase(), n.StripAccents(), n.Nmt()),
        *(n.Strip(), n.Strip(left=False), n.Replace("ll", "L"), n.Replace(regex(" {2,}"), " ")),
        *(n.Replace(regex(r"\s+"), " "), n.BertNormalizer(), n.BertNormalizer(clean_text=False)),
    ]
    return rng.sample(steps, rng.randrange(4))


def random_splitters(rng, most):
    p, regex = tokenizers.pre_tokenizers, tokenizers.Regex
    behaviors = ["isolated", "removed", "contiguous", "merged_with_previous", "merged_with_next"]
    patterns = [
        r"\p{N}{1,3}",
        r" ?\w+|\s+(?!\S)",
        r"[\p{Han}\p{Hiragana}]+",
        r"(?i)the|a+?s",
        r"\s+$",
    ]
    steps = [
        *(p.Whitespace(), p.WhitespaceSplit(), p.BertPreTokenizer(), p.CharDelimiterSplit("-")),
        *(p.Digits(rng.random() < 0.5), p.Punctuation(rng.choice(behaviors)), p.FixedLength(7)),
        *(p.Split(regex(x), rng.choice(behaviors), rng.random() < 0.3) for x in patterns),
        p.Split(regex(libraries.LLAMA3), "isolated"),
    ]
    return rng.sample(steps, rng.randrange(most + 1))


def random_tokenizer(kind, rng):
    t, n, p, d = tokenizers, tokenizers.normalizers, tokenizers.pre_tokenizers, tokenizers.decoders
    normalizers, splitters = random_normalizer(rng), random_splitters(rng, 2)
    common = {"vocab_size": 900, "special_tokens": ["<unk>", "<s>", "</s>"], "show_progress": False}
    decoder = None
    if kind == "bytes":
        splitters += [p.ByteLevel(rng.random() < 0.5, use_regex=rng.random() < 0.7)]
        model, decoder = t.models.BPE(ignore_merges=rng.random() < 0.5), d.ByteLevel()
        trainer = t.trainers.BpeTrainer(initial_alphabet=p.ByteLevel.alphabet(), **common)
    elif kind in ("bpe", "unigram"):
        scheme = rng.choice(["always", "never"])
        if rng.random() < 0.3:
            normalizers += [n.Prepend("▁"), n.Replace(" ", "▁")]
        else:
            splitters += [p.Metaspace(prepend_scheme=scheme, split=rng.random() < 0.6)]
        decoder = d.Metaspace(prepend_scheme=scheme)
        model = t.models.BPE(unk_token="<unk>", fuse_unk=rng.random() < 0.5)
        trainer = t.trainers.BpeTrainer(**common)
        if kind == "unigram":
            model, trainer = (
                t.models.Unigram(),
                t.trainers.UnigramTrainer(unk_token="<unk>", **common),
            )
    elif kind == "wordpiece":
        model, trainer = (
            t.models.WordPiece(unk_token="<unk>"),
            t.trainers.WordPieceTrainer(**common),
        )
        decoder = d.WordPiece(cleanup=False)
    else:
        model, trainer = (
            t.models.WordLevel(unk_token="<unk>"),
            t.trainers.WordLevelTrainer(**common),
        )
    peer = t.Tokenizer(model)
    peer.normalizer = n.Sequence(normalizers)
    peer.pre_tokenizer = p.Sequence(splitters + random_splitters(rng, 1))
    peer.decoder = decoder
    texts = [text.replace("<unk>", "") for text in libraries.random_texts(0, 120)]
    peer.train_from_iterator(texts, trainer)
    for content in rng.sample(["<mask>", "[REF]", "RE", "1234", "[MASK]"], 3):
        flags = {
            name: rng.random() < 0.4 for name in ("single_word", "lstrip", "rstrip", "normalized")
        }
        peer.add_tokens([t.AddedToken(content, **flags)])
    peer.post_processor = rng.choice(
        [
            t.processors.BertProcessing(("</s>", 2), ("<s>", 1)),
            t.processors.TemplateProcessing("$A </s>", "$B:1 <s> $A", [("<s>", 1), ("</s>", 2)]),
        ]
    )
    return peer.to_str()


@pytest.mark.parametrize("seed", range(4 * EFFORT))
@pytest.mark.parametrize("kind", ["bytes", "bpe", "unigram", "wordpiece", "wordlevel"])
def test_random_parts_equal_tokenizers(kind, seed):
    contents = random_tokenizer(kind, random.Random(f"{kind} {seed}"))
    library = libraries.hugging_face(contents)
    library.decode = None if json.loads(contents)["normalizer"]["normalizers"] else library.decode
    check_all(fallway.Vocabulary.from_bytes(contents), library, seed)


@pytest.mark.parametrize("rules", ["nmt_nfkc_cf", "identity"])
@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_a_trained_model_equals_sentencepiece(kind, rules, tmp_path):
    is_plain, model = rules == "identity", io.BytesIO()
    pytest.importorskip("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=iter(libraries.random_texts(0, 300)),
        model_writer=model,
        model_type=kind,
        vocab_size=1200,
        hard_vocab_limit=False,
        character_coverage=0.98,
        normalization_rule_name=rules,
        byte_fallback=is_plain,
        remove_extra_whitespaces=not is_plain,
        user_defined_symbols=["[REF]", "\ufb01"],
        minloglevel=2,
    )
    vocabulary = fallway.Vocabulary.from_bytes(model.getvalue())
    library = libraries.sentencepiece(model.getvalue())
    check_all(vocabulary, library, 1)

    (tmp_path / "spiece.model").write_bytes(model.getvalue())
    (tmp_path / "config.json").write_text('{"model_type": "t5"}')
    assert fallway.Tokenizer(tmp_path).encode("the") == [*library.encode("the"), 2]
    (tmp_path / "config.json").write_text('{"model_type": "xlm-roberta"}')
    with pytest.raises(fallway.BadInputError, match="the rules of xlm-roberta are not supported"):
        fallway.Tokenizer(tmp_path)

    # This is long enough for the threads to share, and for the sum of scores to start again.
    text = "".join(libraries.random_texts(2, 1500)) * 56
    assert len(text.encode()) > 4 << 20
    assert np.array_equal(fallway.tokenize(vocabulary, text), library.encode(text))


# ---- The CPU's short cuts, which begin only after some text has gone by


def wide_text(rng):
    """Has the characters on each side of the ranges that the CPU recognises, and broken ones."""
    parts = [*"的一是\u4dff\u9f7f\u9f80\u3001\u3003\u3008\uff01\uff0f\uff10\uff20\uff21─╿▀あ한"]
    parts += [*" \n\r\t'/_.(1aZs\u044f\u0450\u041f", "   ", "the", "привет", "中国", "────"]
    units = [*map(str.encode, parts), b"\xe4", b"\xe5\x80", b"\x80", b"\xe2\x94", b"\xd0"]
    return b"".join(
        b"".join(rng.choices(rng.sample(units, rng.choice([2, 3, 9])), k=rng.choice([3, 20, 100])))
        for _ in range(1500)
    )


DEEPSEEK = [
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u30ff]+",
    r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*"
    + libraries.SPACES,
]


@pytest.mark.parametrize(
    "patterns",
    [
        DEEPSEEK,
        [r"\p{Han}{2}", "[a-z]{1,3}|\u044f"],
        *([x] for x in libraries.RANK_PATTERNS.values()),
    ],
    ids=["deepseek", "counted", *map(str, libraries.RANK_PATTERNS)],
)
def test_wide_text_equals_the_reference(patterns):
    rng, p = random.Random(1), tokenizers.pre_tokenizers
    peer, text = tokenizers.Tokenizer(tokenizers.models.BPE()), wide_text(rng)
    # Trained with no splitting, it has tokens that only the right pieces keep from forming.
    peer.pre_tokenizer = to_bytes = p.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=2000, initial_alphabet=p.ByteLevel.alphabet(), show_progress=False
    )
    peer.train_from_iterator(text[:40_000].decode(errors="ignore").split("\n"), trainer)
    splitters = [p.Split(tokenizers.Regex(pattern), "isolated") for pattern in patterns]
    peer.pre_tokenizer = p.Sequence([*splitters, to_bytes])
    vocabulary = fallway.Vocabulary.from_bytes(peer.to_str())
    cuts = [0, *sorted(rng.sample(range(len(text)), 500)), len(text)]
    texts = [text[start:end] for start, end in itertools.pairwise(cuts)]
    ours, right = (
        fallway.tokenize_batch(vocabulary, texts, engine=fallway.Engine(name))[0]
        for name in ("cpu-avx2", "reference")
    )
    assert np.array_equal(ours, right)
