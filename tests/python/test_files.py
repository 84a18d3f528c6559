"""Files are read and written as the command does it."""

import gzip
import os

import pytest

import fallway
from fallway._files import Output, Reader

FASTA = b">a\nAC\n"


def test_bgzf_needs_its_end_marker():
    cut = fallway.compress(FASTA).tobytes()[:-28]
    archive = fallway.Archive.from_bytes(cut)
    for read in (fallway.decompress, fallway.Sequences.from_bytes, lambda _: archive.read(0, 1)):
        with pytest.raises(fallway.BadInputError, match="end-of-file marker"):
            read(cut)
    assert bytes(fallway.decompress(cut, require_end_marker=False)) == FASTA
    assert bytes(archive.read(0, 1, require_end_marker=False)) == b">"


def test_bytes_are_read_as_files_are():
    member = gzip.compress(FASTA)
    assert len(fallway.Sequences.from_bytes(member + bytes(5) + member)) == 2
    for data, cause in (member + FASTA, "not gzip"), (FASTA.decode().encode("utf-16"), "UTF-16"):
        with pytest.raises(fallway.BadInputError, match=cause):
            fallway.Sequences.from_bytes(data)


def test_an_output_appears_when_it_is_committed(tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    source.write_bytes(gzip.compress(FASTA))
    with Reader(source) as reader, Output(target, [source]) as output:
        for piece in reader:
            os.write(output.fileno(), piece)
        assert reader.stored_position == reader.stored_size == source.stat().st_size
        assert output.is_staged
        assert os.listdir(tmp_path) == ["source"]
        output.commit()
    assert target.read_bytes() == FASTA
