"""fallway.open, and the formats that Python's own modules also read and write."""

import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import zlib

import pytest

import fallway

FORMATS = ["bgzf", "gdeflate", "cgpu", "zstd", "gzip", "lz4", "snappy", "xz", "bzip2"]
TEXT = "".join(f"строка {number}\r\n" for number in range(30_000))


@pytest.mark.parametrize("container", [*FORMATS, None])
def test_a_file_is_read_whatever_its_compression(tmp_path, container):
    plain = ("\ufeff" + TEXT).encode()
    path = tmp_path / "lines.txt"
    path.write_bytes(fallway.compress(plain, container, level=1) if container else plain)
    with fallway.open(path) as file:
        assert file.read(5) == plain[:5]
        assert file.tell() == 5
        assert file.read() == plain[5:]
        assert file.read() == b""
        assert file.raw.compression == container
    with pytest.raises(ValueError, match="closed"):
        file.read()
    with fallway.open(path, "rt") as lines:
        assert list(lines) == [line + "\n" for line in TEXT.splitlines()]


@pytest.mark.parametrize(("container", "module"), [("gzip", gzip), ("xz", lzma), ("bzip2", bz2)])
def test_both_ways_with_the_standard_library(container, module):
    plain = TEXT[:50_000].encode()
    assert module.decompress(fallway.compress(plain, container).tobytes()) == plain
    assert bytes(fallway.decompress(module.compress(plain) * 2)) == plain * 2


def test_zlib_and_raw_deflate():
    plain = TEXT.encode()
    packed = zlib.compress(plain)
    assert bytes(fallway.decompress(packed * 2)) == plain * 2
    assert bytes(fallway.decompress(packed[2:-4], raw_deflate=True)) == plain
    assert bytes(fallway.Archive.from_bytes(packed).read(1000, 9)) == plain[1000:1009]
    with pytest.raises(fallway.BadInputError, match="Adler"):
        fallway.decompress(packed[:-1] + bytes([packed[-1] ^ 1]))
    with pytest.raises(fallway.BadInputError, match="truncated"):
        fallway.decompress(packed[2:-9], raw_deflate=True)


def test_the_frames_of_seekable_zstd_are_tiles():
    plain = TEXT.encode()
    packed = fallway.compress(plain, "zstd", tile_size=65536)
    archive = fallway.Archive.from_bytes(packed)
    assert (archive.container, archive.plain_size) == ("zstd", len(plain))
    tile, offset = archive.tile(2)
    decoded = fallway.decompress_tiles(archive.tile_format, packed, [tile])
    assert bytes(decoded) == plain[offset : offset + 65536]


def test_other_modules_take_the_file_object(tmp_path):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("empty"))
    path = tmp_path / "packed"
    path.write_bytes(fallway.compress(archive.getvalue(), "zstd"))
    with fallway.open(path) as file, tarfile.open(fileobj=file, mode="r|") as tar:
        assert [member.name for member in tar] == ["empty"]
    path.write_bytes(fallway.compress(pickle.dumps(TEXT), "lz4"))
    with fallway.open(path) as file:
        assert pickle.load(file) == TEXT


def test_an_error_is_never_taken_for_the_end(tmp_path):
    path = tmp_path / "cut.zst"
    packed = fallway.compress(TEXT, "zstd").tobytes()
    path.write_bytes(packed[:-30])
    with fallway.open(path) as file:
        for _ in range(2):
            with pytest.raises(fallway.BadInputError, match=r"cut\.zst: .*truncated"):
                file.read()
    path.write_bytes(packed)
    with pytest.raises(fallway.BadInputError, match="limit of 1000"):
        fallway.open(path, max_size=1000).read()
    with pytest.raises(fallway.BadInputError, match="limit of 1000"):
        fallway.decompress(packed, max_size=1000)
    with pytest.raises(fallway.BadArgumentError, match="mode"):
        fallway.open(path, "wb")
