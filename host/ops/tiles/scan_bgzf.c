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
    if (next->size > 0 || !part_has(next, BGZF_USUAL_HEADER_SIZE))
        return FWY_OK;
    if (!BEGINS_WITH(data, GZIP_SIGNATURE))
        return fail(FWY_BAD_INPUT, "unknown header: no BGZF member starts here");

    bool wants_more;
    const size_t size = bgzf_member_size(data, next->available, &wants_more);
    if (size == 0 && !wants_more)
        return refuse_plain_gzip();
    if (!part_has(next, wants_more ? next->available + 1 : size))
        return FWY_OK;
    TRY(bgzf_member_tile(data, size, &next->tile));
    next->is_tile = true;
    self->is_after_end_marker = next->tile.plain_size == 0;
    return FWY_OK;
}

const container_part_kind bgzf_member = {.read = read_member};
