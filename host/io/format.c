#include "io/format.h"

#define ZLIB_CONST
#include <zlib.h>

#include "support/gzip_format.h"
#include "support/util.h"

/* Text with no byte-order mark is judged by this many characters. */
#define FEWEST_UNITS 4
#define MOST_UNITS 256

/* Text that begins as zlib does stops being valid DEFLATE long before this. */
#define ZLIB_TRIAL_SIZE (4 * KIB)

#define SKIPPABLE_MAGIC UINT32_C(0x184d2a50) /* with any low four bits */
#define SKIPPABLE_HEADER_SIZE 8

#define SIGNATURE(literal) literal, sizeof(literal) - 1, sizeof(literal) - 1
#define WORDY(literal, telling) literal, sizeof(literal) - 1, telling
#define DECODED(container, name, decoder)                               \
    {                                                                   \
        FILE_FORMAT_CONTAINER, name, decoder, FWY_CONTAINER_##container \
    }
#define PACKED(name, decoder)                        \
    {                                                \
        FILE_FORMAT_OTHER_COMPRESSION, name, decoder \
    }
#define WIDE(name)                                                \
    {                                                             \
        FILE_FORMAT_WIDE_TEXT, name, "iconv -f " name " -t UTF-8" \
    }

/* '?' stands for any byte but a newline, and '@' for the first byte of a skippable frame. A
 * signature that begins with letters is made long enough that ordinary text does not match it. */
static const struct {
    const char *bytes;
    size_t size;
    size_t telling_size; /* among bytes that should be compressed; 0 if it is not for those */
    file_format format;
} signatures[] = {
    {SIGNATURE("\x1f\x8b"), DECODED(GZIP, "gzip", "gzip -dc")},
    {SIGNATURE("\x28\xb5\x2f\xfd"), DECODED(ZSTD, "zstd", "zstd -dc")},
    {SIGNATURE("@*M\x18"), {FILE_FORMAT_SKIPPABLE, "zstd or LZ4", "zstd -dc", FWY_CONTAINER_ZSTD}},
    {SIGNATURE("\3757zXZ\0"), DECODED(XZ, "xz", "xz -dc")},
    {SIGNATURE("\x04\x22\x4d\x18"), DECODED(LZ4, "LZ4", "lz4 -dc")},
    {SIGNATURE("\x02\x21\x4c\x18"), DECODED(LZ4, "LZ4", "lz4 -dc")},
    {SIGNATURE("\xff\6\0\0sNaPpY"), DECODED(SNAPPY, "Snappy", "fallway decompress")},
    {WORDY("BZh?1AY&SY", 3), DECODED(BZIP2, "bzip2", "bzip2 -dc")},
    {WORDY("BZh?\x17rE8P\x90", 3), DECODED(BZIP2, "bzip2", "bzip2 -dc")}, /* an empty one */
    {SIGNATURE("\x04\xfb"), DECODED(GDEFLATE, "GDeflate", "fallway decompress")},
    {WORDY("GDEFLATE??????\0\0", 8), DECODED(GDEFLATE, "GDeflate", "fallway decompress")},
    {WORDY("CGPU\2\0", 4), DECODED(CGPU, "CGPU", "fallway decompress")},
    {WORDY("CR\1\3", 3), DECODED(CGPU, "crush", "fallway decompress")},
    {SIGNATURE("\x1f\x9d"), PACKED("Unix compress", "gzip -dc")},
    {SIGNATURE("\x82SNAPPY\0"), PACKED("snappy-java", "snzip -dc")},
    {SIGNATURE("LZIP\1"), PACKED("lzip", "lzip -dc")},
    {SIGNATURE("PK\3\4"), PACKED("zip", "unzip")},
    {SIGNATURE("7z\xbc\xaf\x27\x1c"), PACKED("7-Zip", "7z x")},
    {SIGNATURE("CRAM\3"), PACKED("CRAM", "samtools view -h")},
    {WORDY("PAR1\x15", 0), {FILE_FORMAT_TABLE, "a Parquet file"}},
    {WORDY("PAR1\0", 0), {FILE_FORMAT_TABLE, "a Parquet file"}},
    {WORDY("ARROW1\0\0", 0), {FILE_FORMAT_TABLE, "an Arrow file"}},
    {WORDY("\xff\xff\xff\xff????\x10\0\0\0", 0), {FILE_FORMAT_TABLE, "an Arrow stream"}},
    {WORDY("\xff\xfe\0\0", 0), WIDE("UTF-32")},
    {WORDY("\0\0\xfe\xff", 0), WIDE("UTF-32")},
    {WORDY("\xff\xfe", 0), WIDE("UTF-16")},
    {WORDY("\xfe\xff", 0), WIDE("UTF-16")},
};

static const file_format zlib_format = DECODED(ZLIB, "zlib", "fallway decompress");
static const file_format zlib_for_text = PACKED("zlib", "fallway decompress");
const file_format raw_deflate_format =
    DECODED(RAW_DEFLATE, "DEFLATE", "fallway decompress --raw-deflate");

static const struct {
    size_t width;
    bool is_big_endian;
    file_format format;
} unmarked[] = {
    {2, false, WIDE("UTF-16LE")},
    {2, true, WIDE("UTF-16BE")},
    {4, false, WIDE("UTF-32LE")},
    {4, true, WIDE("UTF-32BE")},
};

/* Whether the two agree as far as both go. */
static bool agrees(const uint8_t *head, const char *signature, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        const uint8_t byte = signature[at] == '@' ? head[at] & 0xf0 : head[at];
        const uint8_t wanted =
            signature[at] == '@' ? (uint8_t)SKIPPABLE_MAGIC : (uint8_t)signature[at];
        if (signature[at] == '?' ? byte == '\n' : byte != wanted)
            return false;
    }
    return true;
}

/* Whether the bytes, read in units of this width, have no control characters and are at least three
 * quarters ASCII. That rules out most NUL-separated names and tables of numbers. */
static bool reads_as_text(const uint8_t *head, size_t count, size_t width, bool is_big_endian)
{
    size_t ascii = 0;
    for (const uint8_t *unit = head; unit < head + count * width; unit += width) {
        uint32_t code = 0;
        for (size_t at = 0; at < width; at++)
            code = code << 8 | unit[is_big_endian ? at : width - 1 - at];
        if (code < '\t' || (code > '\r' && code < ' '))
            return false;
        ascii += code <= '~';
    }
    return 4 * ascii >= 3 * count;
}

static const file_format *match_signature(fwy_input head, bool may_be_text, bool *wants_more)
{
    *wants_more = false;
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        const size_t size = may_be_text ? signatures[i].size : signatures[i].telling_size;
        if (size == 0 || !agrees(head.data, signatures[i].bytes, min_u64(head.size, size)))
            continue;
        *wants_more = head.size < size;
        if (!*wants_more)
            return &signatures[i].format;
    }
    return NULL;
}

const file_format *compression_of(fwy_input head, bool *wants_more)
{
    const file_format *const marked = match_signature(head, false, wants_more);
    if (marked || *wants_more)
        return marked;
    const uint8_t *const data = head.data;
    *wants_more = head.size < ZLIB_HEADER_SIZE && is_zlib_method(data[0]);
    return head.size >= ZLIB_HEADER_SIZE && is_zlib_header(data) ? &zlib_format : NULL;
}

/* Its header proves little, so it must also decode, to its checksum or for some way. */
static bool is_surely_zlib(fwy_input head)
{
    z_stream trial = {head.data, (uInt)min_u64(head.size, ZLIB_TRIAL_SIZE)};
    if (head.size < ZLIB_HEADER_SIZE || !is_zlib_header(head.data) || inflateInit(&trial) != Z_OK)
        return false;
    int result = Z_OK;
    for (uint8_t discarded[4 * KIB]; result == Z_OK && trial.avail_in > 0;) {
        trial.next_out = discarded;
        trial.avail_out = sizeof discarded;
        result = inflate(&trial, Z_NO_FLUSH);
    }
    inflateEnd(&trial);
    return result == Z_STREAM_END || (result == Z_OK && trial.total_in == ZLIB_TRIAL_SIZE);
}

const file_format *file_format_of(fwy_input head, bool *wants_more)
{
    const file_format *const marked = match_signature(head, true, wants_more);
    if (marked)
        return marked;
    if (is_surely_zlib(head))
        return &zlib_for_text;
    const uint8_t *const data = head.data;
    const bool may_have_zero = (head.size == 1 && data[0] != '\n') ||
                               memchr(data, 0, min_u64(head.size, sizeof(uint32_t)));
    for (size_t i = 0; i < COUNT_OF(unmarked); i++) {
        const size_t count = min_u64(head.size / unmarked[i].width, MOST_UNITS);
        if (!reads_as_text(data, count, unmarked[i].width, unmarked[i].is_big_endian))
            continue;
        if (count >= FEWEST_UNITS)
            return &unmarked[i].format;
        *wants_more |= may_have_zero;
    }
    return NULL;
}

uint64_t skippable_frame_size(const uint8_t *data, size_t size)
{
    if (size < SKIPPABLE_HEADER_SIZE || load_u32(data) >> 4 != SKIPPABLE_MAGIC >> 4)
        return 0;
    return SKIPPABLE_HEADER_SIZE + (uint64_t)load_u32(data + sizeof(uint32_t));
}

const char *fwy_container_name(fwy_container container)
{
    static const char *const names[CONTAINER_COUNT] = {
        [FWY_CONTAINER_BGZF] = "BGZF",           [FWY_CONTAINER_GDEFLATE] = "GDeflate",
        [FWY_CONTAINER_CGPU] = "CGPU",           [FWY_CONTAINER_ZSTD] = "zstd",
        [FWY_CONTAINER_GZIP] = "gzip",           [FWY_CONTAINER_LZ4] = "LZ4",
        [FWY_CONTAINER_SNAPPY] = "Snappy",       [FWY_CONTAINER_XZ] = "xz",
        [FWY_CONTAINER_BZIP2] = "bzip2",         [FWY_CONTAINER_ZLIB] = "zlib",
        [FWY_CONTAINER_RAW_DEFLATE] = "DEFLATE",
    };
    return (size_t)container < COUNT_OF(names) ? names[container] : NULL;
}
