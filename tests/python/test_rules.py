"""Rule files whose meaning is in doubt."""

import gzip
import pickle

import pytest

import fallway

CHAIN = b"cat\tdog\ndog\tfox\n"


def applied(rules, text):
    return bytes(fallway.replace(rules, text))


def test_interfering_rules_in_a_file_need_a_mode(tmp_path):
    path = tmp_path / "rules.tsv"
    path.write_bytes(CHAIN)
    for opener, source in ((fallway.Rules, path), (fallway.Rules.from_bytes, CHAIN)):
        with pytest.raises(fallway.BadInputError, match=r"line 1 .* line 2"):
            opener(source)
        in_order = pickle.loads(pickle.dumps(opener(source, sequential=True)))
        assert applied(in_order, "cat") == b"fox"
        assert applied(opener(source, simultaneous=True), "cat") == b"dog"
    assert applied(fallway.Rules({"cat": "dog", "dog": "fox"}), "cat") == b"fox"


def test_rules_can_be_listed():
    rules = fallway.Rules.from_bytes(b"cat\tdog\nfox\t\n")
    assert list(rules) == [(b"cat", b"dog"), (b"fox", b"")]
    assert rules[-1] == (b"fox", b"")


class PickledByVersion1:
    def __init__(self, contents, simultaneous):
        self.arguments = contents, {"simultaneous": simultaneous}

    def __reduce__(self):
        return fallway.Rules._load_memory, self.arguments


@pytest.mark.parametrize(
    ("contents", "simultaneous", "expected"),
    [
        (CHAIN, False, b'"fox"'),
        (gzip.compress(CHAIN), True, b'"dog"'),
        (b"cat\tdog\ncat\tfox", True, b'"dog"'),
        (b'\xef\xbb\xbf"cat"\ta\\tb\t\r\n\t\r  \rb\t\n', False, b"a\t"),
        (b"", False, b'"cat"'),
    ],
)
def test_a_pickle_from_version_1_keeps_its_meaning(contents, simultaneous, expected):
    rules = pickle.loads(pickle.dumps(PickledByVersion1(contents, simultaneous)))
    assert applied(pickle.loads(pickle.dumps(rules)), '"cat"') == expected
