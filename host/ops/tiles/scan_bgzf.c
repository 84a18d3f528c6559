#include <inttypes.h>

#include "io/gzip.h"
#include "ops/tiles/scanner.h"

static fwy_status refuse_plain_gzip(void)
{
    return fail(FWY_BAD_INPUT, "this is plain gzip, not BGZF, so it has no tiles; convert it with "
                               "`gzip -dc FILE | fallway compress --format bgzf`, or with bgzip");
}

static fwy_status read_member(scanner *self, container_part *next)
{
    const uint8_t *const data = next->data;
    /* Zeros between and after members are padding, as from a tape, and a part of their own. */
    while (next->size < next->available && data[next->size] == 0)
        next->size++;
    if (next->size > 0 || !part_has(next, BGZF_EXTRA_AT))
        return FWY_OK;
    if (!BEGINS_WITH(data, GZIP_SIGNATURE))
        return fail(FWY_BAD_INPUT, "unknown header: no BGZF member starts here");
    if (!BEGINS_WITH(data, BGZF_SIGNATURE))
        return refuse_plain_gzip();

    const size_t extra_size = load_u16(data + BGZF_EXTRA_SIZE_AT);
    const size_t header_size = BGZF_EXTRA_AT + extra_size;
    if (!part_has(next, header_size))
        return FWY_OK;
    const size_t size = gzip_bgzf_member_size(data + BGZF_EXTRA_AT, extra_size);
    if (size == 0)
        return refuse_plain_gzip();
    if (size < header_size + BGZF_TRAILER_SIZE)
        return fail(FWY_BAD_INPUT, "its stated size of %zu is less than its header and trailer",
                    size);
    if (!part_has(next, size))
        return FWY_OK;

    const uint8_t *const trailer = data + size - BGZF_TRAILER_SIZE;
    next->is_tile = true;
    next->tile = (fwy_tile){.offset = header_size,
                            .size = (uint32_t)(size - header_size - BGZF_TRAILER_SIZE),
                            .plain_size = load_u32(trailer + BGZF_TRAILER_PLAIN_SIZE_AT),
                            .crc = load_u32(trailer),
                            .has_crc = true};
    if (next->tile.plain_size > BGZF_MAX_SIZE)
        return fail(FWY_BAD_INPUT, "its plain size of %" PRIu32 " is past BGZF's limit of %d",
                    next->tile.plain_size, BGZF_MAX_SIZE);
    self->is_after_end_marker = next->tile.plain_size == 0;
    return FWY_OK;
}

const container_part_kind bgzf_member = {.read = read_member};
