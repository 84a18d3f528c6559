/*
 * The scanner reads a container as it always does, but is shown only the bytes that it looks at.
 * Heads and indexes are copied from the device, a window at a time. A tile is shown as an outline:
 * its header and trailer, which come from excerpts, with nothing between them.
 */
#include "ops/tiles/survey.h"

#include <fallway/plugin/tiles.h>

#include "dispatch/buffer.h"
#include "dispatch/peek.h"
#include "io/format.h"
#include "ops/tiles/scanner.h"
#include "support/zstd_headers.h"

/* Where tiles are smaller than this, the input is small beside its result, and is fetched. */
#define LEAST_USUAL_TILE_SIZE (2 * KIB)
#define SPARE_EXCERPTS 512
#define MOST_EXCERPTS (1 << 20)

/* A CGPU tile header's version, the flags that must be clear, and its reserved byte. */
#define CGPU_TILE_MASK \
    (UINT32_C(0xff00ffff) & ~(uint32_t)((CGPU_TILE_STORED | CGPU_TILE_LAST) << 8))

typedef struct survey {
    call *call;
    fwy_input input;
    uint64_t size;
    bytes *tiles;

    bytes window;
    uint64_t window_start;
    bytes excerpts;
    size_t excerpts_passed;
    bytes outline;
    scanner parts;
} survey;

static void clear_survey(survey *self)
{
    bytes_free(&self->window);
    bytes_free(&self->excerpts);
    bytes_free(&self->outline);
    scanner_clear(&self->parts);
}

static fwy_status give_up(void)
{
    return fail(FWY_BAD_INPUT, "its tiles cannot be listed on the device");
}

/* Has the window hold `size` bytes from `offset`, or as many as the input has. */
static fwy_status look_at(survey *self, uint64_t offset, uint64_t size, const uint8_t **data)
{
    const uint64_t left = self->size - offset;
    if (offset < self->window_start ||
        offset + min_u64(size, left) > self->window_start + self->window.size) {
        self->window_start = offset;
        TRY(input_peek(self->call, self->input, offset, min_u64(max_u64(size, SURVEY_WINDOW), left),
                       &self->window));
    }
    *data = self->window.data + (offset - self->window_start);
    return FWY_OK;
}

static fwy_status find_excerpts(survey *self, uint32_t signature, uint32_t mask)
{
    const size_t most = min_u64(SPARE_EXCERPTS + self->size / LEAST_USUAL_TILE_SIZE, MOST_EXCERPTS);
    TRY(input_find_excerpts(self->call, self->input, (fwy_excerpt_params){signature, mask}, most,
                            &self->excerpts));
    const size_t count = self->excerpts.size / sizeof(fwy_excerpt);
    return count > 0 && count < most ? FWY_OK : give_up();
}

/* ---- Containers that the scanner reads ------------------------------------------------------ */

/* NULL if there is none. Offsets are asked for in order. */
static const fwy_excerpt *excerpt_at(survey *self, uint64_t offset)
{
    const fwy_excerpt *const all = (const fwy_excerpt *)self->excerpts.data;
    for (; self->excerpts_passed < self->excerpts.size / sizeof *all; self->excerpts_passed++)
        if (all[self->excerpts_passed].offset == offset)
            return &all[self->excerpts_passed];
    return NULL;
}

/* A member's trailer is in the next one's excerpt. */
static fwy_status outline_trailer(survey *self)
{
    bool wants_more;
    const size_t size = bgzf_member_size(self->outline.data, BGZF_USUAL_HEADER_SIZE, &wants_more);
    const uint64_t end = self->parts.position + size;
    const fwy_excerpt *const next = excerpt_at(self, end);
    const uint8_t *trailer = next ? next->before : NULL;
    if (size < BGZF_USUAL_HEADER_SIZE + BGZF_TRAILER_SIZE || (!next && end != self->size))
        return give_up();
    if (!next)
        TRY(look_at(self, end - BGZF_TRAILER_SIZE, BGZF_TRAILER_SIZE, &trailer));
    memcpy(self->outline.data + size - BGZF_TRAILER_SIZE, trailer, BGZF_TRAILER_SIZE);
    return FWY_OK;
}

/* GDeflate's tiles have no headers, so any outline serves. */
static fwy_status outline_tile(survey *self)
{
    const bool is_bgzf = self->parts.container == FWY_CONTAINER_BGZF;
    if (self->parts.container == FWY_CONTAINER_GDEFLATE)
        return FWY_OK;
    if (self->parts.tile_number == 0)
        TRY(is_bgzf ? find_excerpts(self, load_u32(BGZF_SIGNATURE), UINT32_MAX)
                    : find_excerpts(self, CGPU_VERSION, CGPU_TILE_MASK));
    const fwy_excerpt *const header = excerpt_at(self, self->parts.position);
    if (!header)
        return give_up();
    memcpy(self->outline.data, header->bytes, sizeof header->bytes);
    return is_bgzf ? outline_trailer(self) : FWY_OK;
}

static fwy_status scan_tile(survey *self)
{
    const uint64_t position = self->parts.position;
    /* That checksum is of every stored byte. */
    if (self->parts.has_wrapper_crc)
        return give_up();
    TRY(outline_tile(self));
    container_part found;
    TRY(scanner_read(&self->parts, self->outline.data, self->size - position, true, &found));
    found.tile.offset += position;
    return bytes_append(self->tiles, &found.tile, sizeof found.tile);
}

static fwy_status scan_other_part(survey *self)
{
    const uint64_t position = self->parts.position;
    container_part found = {.size = 1};
    while (!part_is_whole(&found)) {
        const uint8_t *data;
        TRY(look_at(self, position, found.size, &data));
        const uint64_t end = self->window_start + self->window.size;
        TRY(scanner_read(&self->parts, data, end - position, end == self->size, &found));
    }
    return FWY_OK;
}

static fwy_status scan_container(survey *self)
{
    scanner *const parts = &self->parts;
    TRY(bytes_reserve(&self->outline, BGZF_MAX_SIZE));
    while (parts->next && parts->position < self->size)
        TRY(parts->next->name ? scan_other_part(self) : scan_tile(self));
    const bool has_ended = !parts->next || parts->is_after_end_marker;
    return has_ended && parts->position == self->size ? FWY_OK : give_up();
}

/* ---- zstd ----------------------------------------------------------------------------------- */

/* Sets *end to the start of the seek table, if the input ends with one. */
static fwy_status find_end_of_frames(survey *self, uint64_t *end)
{
    const uint8_t *data;
    TRY(look_at(self, self->size - SEEK_FOOTER_SIZE, SEEK_FOOTER_SIZE, &data));
    const uint64_t size = seek_table_size(data, self->size);
    *end = self->size - size;
    if (size == 0)
        return FWY_OK;
    TRY(look_at(self, *end, SEEK_HEADER_SIZE, &data));
    return skippable_frame_size(data, SEEK_HEADER_SIZE) == size ? FWY_OK : give_up();
}

static bool describe_frame(const uint8_t *header_bytes, size_t size, fwy_tile *frame)
{
    const zstd_header header = zstd_header_of(header_bytes, size);
    frame->plain_size = (uint32_t)header.content_size;
    return header.has_content_size && header.content_size <= FWY_TILES_MAX_PLAIN_SIZE &&
           header.dictionary == 0 && !(header.flags & ZSTD_RESERVED_FLAG);
}

/* Only its blocks' headers say where a frame ends. So each is taken to end where the next seems to
 * begin, and the decoder refuses a tile that is not exactly one frame. */
static fwy_status list_frames(survey *self)
{
    uint64_t end;
    TRY(find_end_of_frames(self, &end));
    TRY(find_excerpts(self, ZSTD_FRAME_MAGIC, UINT32_MAX));
    const fwy_excerpt *const all = (const fwy_excerpt *)self->excerpts.data;
    const size_t count = self->excerpts.size / sizeof *all;
    uint64_t start = 0;
    for (size_t i = 0, next; i < count && all[i].offset == start && start < end; i = next) {
        for (next = i + 1; next < count; next++)
            if (describe_frame(all[next].bytes, sizeof all->bytes, &(fwy_tile){0}))
                break;
        const uint64_t size = (next < count ? min_u64(all[next].offset, end) : end) - start;
        fwy_tile frame = {start, (uint32_t)size};
        if (size > FWY_TILES_MAX_PACKED_SIZE ||
            !describe_frame(all[i].bytes, sizeof all->bytes, &frame))
            return give_up();
        TRY(bytes_append(self->tiles, &frame, sizeof frame));
        start += size;
    }
    return start == end && end > 0 ? FWY_OK : give_up();
}

fwy_status survey_tiles(call *call, fwy_input input, fwy_tile_format *format, bytes *tiles)
{
    SCOPED(clear_survey)
    survey self = {call, input, input_size(input), tiles, .parts = scanner_start()};
    TRY(input_peek(call, input, 0, SURVEY_WINDOW, &self.window));
    const uint8_t *const head = self.window.data;
    if (load_u32(head) == ZSTD_FRAME_MAGIC) {
        *format = FWY_TILE_FORMAT_ZSTD;
        return describe_frame(head, SURVEY_WINDOW, &(fwy_tile){0}) ? list_frames(&self) : give_up();
    }
    bool wants_more;
    if (BEGINS_WITH(head, GZIP_SIGNATURE) && !bgzf_member_size(head, SURVEY_WINDOW, &wants_more))
        return give_up();
    TRY(scan_container(&self));
    *format = scanner_tile_format(&self.parts);
    return FWY_OK;
}
