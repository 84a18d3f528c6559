import pytest

import fallway


@pytest.fixture
def vocabulary(tmp_path):
    path = tmp_path / "tokens.json"
    path.write_text('["<pad>", "<unk>", "a", "b", "ab", " ", "abba"]')
    with fallway.Vocabulary(path) as opened:
        path.unlink()
        yield opened
