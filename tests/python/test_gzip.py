"""Ranges of plain gzip."""

import gzip

import pytest

import fallway

PLAIN = "".join(f"строка {number}\n" for number in range(40_000)).encode()


def test_an_index_serves_ranges_until_the_file_changes(tmp_path):
    path = tmp_path / "lines.gz"
    path.write_bytes(gzip.compress(PLAIN))
    assert bytes(fallway.Archive(path).read(500_000, 99)) == PLAIN[500_000:500_099]
    assert fallway.Archive(path).plain_size is None

    (tmp_path / "lines.gz.fwi").write_bytes(fallway.gzip_index(path, spacing=1 << 16))
    archive = fallway.Archive(path)
    assert (archive.container, archive.plain_size) == ("gzip", len(PLAIN))
    assert bytes(archive.read(500_000, 99)) == PLAIN[500_000:500_099]

    path.write_bytes(gzip.compress(PLAIN[:-1]))
    with pytest.raises(fallway.BadInputError, match="stale"):
        fallway.Archive(path)


def test_a_cut_file_gets_no_index(tmp_path):
    path = tmp_path / "cut.gz"
    path.write_bytes(gzip.compress(PLAIN)[:-1])
    with pytest.raises(fallway.BadInputError, match="truncated"):
        fallway.gzip_index(path)
