#include "io/decoders/zstd_frame.h"

#include <inttypes.h>

#include "io/decoder.h"

#define DESCRIPTOR_AT 4
#define HAS_CHECKSUM 0x04
#define RESERVED_BIT 0x08
#define IS_SINGLE_SEGMENT 0x20

static uint64_t load_field(const uint8_t *data, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, data, size);
    return value;
}

fwy_status zstd_read_header(const uint8_t *data, size_t size, uint64_t position,
                            zstd_header *header)
{
    *header = (zstd_header){0};
    if (size <= DESCRIPTOR_AT)
        return FWY_OK;
    const uint8_t descriptor = data[DESCRIPTOR_AT];
    if (descriptor & RESERVED_BIT)
        return fail_damaged("zstd", "in the frame at", position, "its header has unknown flags");
    const bool is_single = descriptor & IS_SINGLE_SEGMENT;
    const size_t dictionary_at = DESCRIPTOR_AT + (is_single ? 1 : 2);
    const size_t dictionary_size = (1U << (descriptor & 3)) / 2;
    const size_t content_at = dictionary_at + dictionary_size;
    const size_t content_size = descriptor >> 6 ? 1U << (descriptor >> 6) : is_single;
    if (size < content_at + content_size)
        return FWY_OK;

    const uint8_t window = data[DESCRIPTOR_AT + 1];
    header->size = content_at + content_size;
    header->has_checksum = descriptor & HAS_CHECKSUM;
    header->has_content_size = content_size > 0;
    header->content_size = load_field(data + content_at, content_size) + (content_size == 2) * 256;
    header->window_size =
        is_single ? header->content_size : (uint64_t)(8 + window % 8) << (7 + window / 8);
    const uint64_t dictionary = load_field(data + dictionary_at, dictionary_size);
    if (dictionary != 0)
        return fail(FWY_BAD_INPUT,
                    "the zstd frame at byte %" PRIu64 " needs dictionary %" PRIu64
                    "; decompress it with `zstd -dc -D DICTIONARY`",
                    position, dictionary);
    if (header->window_size > MOST_WINDOW)
        return fail(FWY_BAD_INPUT,
                    "the zstd frame at byte %" PRIu64 " has a window of %" PRIu64
                    " bytes, past the limit of 2 GiB",
                    position, header->window_size);
    return FWY_OK;
}

zstd_block_header zstd_read_block_header(const uint8_t *data)
{
    const uint32_t field = (uint32_t)load_field(data, ZSTD_BLOCK_HEADER_SIZE);
    const zstd_block_type type = field >> 1 & 3;
    return (zstd_block_header){field & 1, type, field >> 3,
                               type == ZSTD_BLOCK_RUN ? 1 : field >> 3};
}
