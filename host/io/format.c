#include "io/format.h"

#include "support/util.h"

/* Text with no byte-order mark is judged by this many characters. */
#define FEWEST_UNITS 4
#define MOST_UNITS 256

#define SIGNATURE(literal) literal, sizeof(literal) - 1
#define PACKED(name, decoder)                        \
    {                                                \
        FILE_FORMAT_OTHER_COMPRESSION, name, decoder \
    }
#define WIDE(name)                                                \
    {                                                             \
        FILE_FORMAT_WIDE_TEXT, name, "iconv -f " name " -t UTF-8" \
    }

/* '?' stands for any byte but a newline. A signature that begins with letters is made long enough
 * that ordinary text does not match it. */
static const struct {
    const char *bytes;
    size_t size;
    file_format format;
} signatures[] = {
    {SIGNATURE("\x1f\x8b"), {FILE_FORMAT_GZIP, "gzip", "gzip -dc"}},
    {SIGNATURE("\x1f\x9d"), PACKED("Unix compress", "gzip -dc")},
    {SIGNATURE("\x28\xb5\x2f\xfd"), PACKED("zstd", "zstd -dc")},
    {SIGNATURE("?*M\x18"), PACKED("zstd or LZ4", "zstd -dc")}, /* a skippable frame */
    {SIGNATURE("\3757zXZ\0"), PACKED("xz", "xz -dc")},
    {SIGNATURE("\x04\x22\x4d\x18"), PACKED("LZ4", "lz4 -dc")},
    {SIGNATURE("\x02\x21\x4c\x18"), PACKED("LZ4", "lz4 -dc")},
    {SIGNATURE("BZh?1AY&SY"), PACKED("bzip2", "bzip2 -dc")},
    {SIGNATURE("BZh?\x17rE8P\x90"), PACKED("bzip2", "bzip2 -dc")}, /* an empty one */
    {SIGNATURE("PK\3\4"), PACKED("zip", "unzip")},
    {SIGNATURE("7z\xbc\xaf\x27\x1c"), PACKED("7-Zip", "7z x")},
    {SIGNATURE("CRAM\3"), PACKED("CRAM", "samtools view -h")},
    {SIGNATURE("\x04\xfb"), PACKED("GDeflate", "fallway decompress")},
    {SIGNATURE("GDEFLATE??????\0\0"), PACKED("GDeflate", "fallway decompress")},
    {SIGNATURE("CGPU\2\0"), PACKED("CGPU", "fallway decompress")},
    {SIGNATURE("CR\1\3"), PACKED("crush", "fallway decompress")},
    {SIGNATURE("\xff\xfe\0\0"), WIDE("UTF-32")},
    {SIGNATURE("\0\0\xfe\xff"), WIDE("UTF-32")},
    {SIGNATURE("\xff\xfe"), WIDE("UTF-16")},
    {SIGNATURE("\xfe\xff"), WIDE("UTF-16")},
};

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
    for (size_t at = 0; at < size; at++)
        if (signature[at] == '?' ? head[at] == '\n' : head[at] != (uint8_t)signature[at])
            return false;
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

const file_format *file_format_of(fwy_input head, bool *wants_more)
{
    const uint8_t *const data = head.data;
    *wants_more = false;
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        if (!agrees(data, signatures[i].bytes, min_u64(head.size, signatures[i].size)))
            continue;
        if (head.size >= signatures[i].size)
            return &signatures[i].format;
        *wants_more = true;
    }
    const bool has_zero = memchr(data, 0, min_u64(head.size, sizeof(uint32_t)));
    for (size_t i = 0; i < COUNT_OF(unmarked); i++) {
        const size_t count = min_u64(head.size / unmarked[i].width, MOST_UNITS);
        if (!reads_as_text(data, count, unmarked[i].width, unmarked[i].is_big_endian))
            continue;
        if (count >= FEWEST_UNITS)
            return &unmarked[i].format;
        *wants_more |= has_zero;
    }
    return NULL;
}
