/* fwy_reader: looks at the start of a source, and passes it on, decodes it or refuses it. */
#include <stdlib.h>

#include "base/options.h"
#include "io/file.h"
#include "io/format.h"
#include "io/gzip.h"

#define KNOWN_FLAGS                                                      \
    (FWY_READER_RAW | FWY_READER_BINARY | FWY_READER_REFUSE_COMPRESSED | \
     FWY_READER_ALLOW_NO_END_MARKER | FWY_READER_MAP)
/* A piece must hold all that its format is told by. */
#define SMALLEST_PIECE_SIZE (4 * KIB)

struct fwy_reader {
    uint64_t flags;
    bool has_begun;
    bool has_failed;
    byte_source source;
    gzip_decoder *gzip; /* NULL for plain bytes */
    char name[];
};

static fwy_status reader_create(const char *name, const fwy_reader_options *theirs,
                                fwy_reader **reader)
{
    fwy_reader_options options;
    TRY(OPTIONS_READ(&options, theirs));
    TRY(options_check_flags(options.flags, KNOWN_FLAGS));
    if (options.piece_size > 0 && options.piece_size < SMALLEST_PIECE_SIZE)
        return fail(FWY_BAD_ARGUMENT, "a reader's piece_size is at least 4096");
    fwy_reader *const self = *reader = calloc(1, sizeof *self + strlen(name) + 1);
    if (!self)
        return fail_no_memory();
    memcpy(self->name, name, strlen(name) + 1);
    self->flags = options.flags;
    self->source = (byte_source){.name = self->name,
                                 .may_map = options.flags & FWY_READER_MAP,
                                 .piece_size = options.piece_size,
                                 .fd = -1};
    return FWY_OK;
}

fwy_status fwy_reader_open(const char *path, const fwy_reader_options *options, fwy_reader **reader)
{
    REQUIRE(reader);
    *reader = NULL;
    REQUIRE(path);
    TRY(reader_create(file_display_name(path), options, reader));
    const fwy_status status = byte_source_open(&(*reader)->source, path);
    if (status != FWY_OK) {
        fwy_reader_close(*reader);
        *reader = NULL;
    }
    return status;
}

fwy_status fwy_reader_open_memory(const void *data, size_t size, const fwy_reader_options *options,
                                  fwy_reader **reader)
{
    REQUIRE(reader);
    *reader = NULL;
    REQUIRE(data || size == 0);
    TRY(reader_create("memory", options, reader));
    (*reader)->source.memory = data ? data : "";
    (*reader)->source.size = size;
    return FWY_OK;
}

void fwy_reader_close(fwy_reader *reader)
{
    if (!reader)
        return;
    gzip_close(reader->gzip);
    byte_source_close(&reader->source);
    free(reader);
}

static fwy_status next_piece(fwy_reader *self, bool extends, const fwy_call *call, fwy_input *piece)
{
    return self->gzip ? gzip_next(self->gzip, extends, call, piece)
                      : byte_source_next(&self->source, extends, call, piece);
}

/* A pipe may bring even a signature in parts. */
static fwy_status read_head(fwy_reader *self, const fwy_call *call, fwy_input *head,
                            const file_format **format)
{
    TRY(next_piece(self, false, call, head));
    bool wants_more;
    while (!(*format = file_format_of(*head, &wants_more)) && wants_more && !self->source.at_end)
        TRY(next_piece(self, true, call, head));
    return FWY_OK;
}

static fwy_status first_piece(fwy_reader *self, const fwy_call *call, fwy_input *piece)
{
    const file_format *format;
    TRY(read_head(self, call, piece, &format));
    const bool may_decode = !(self->flags & FWY_READER_REFUSE_COMPRESSED);
    if (format && format->kind == FILE_FORMAT_GZIP && may_decode) {
        TRY(gzip_open(&self->source, *piece, self->flags & FWY_READER_ALLOW_NO_END_MARKER,
                      &self->gzip));
        TRY(read_head(self, call, piece, &format));
    }
    const bool is_wide = format && format->kind == FILE_FORMAT_WIDE_TEXT;
    if (!format || (self->flags & FWY_READER_BINARY && (is_wide || self->gzip)))
        return FWY_OK;
    return fail(FWY_BAD_INPUT, "%s: %s is %s %s; first %s it with `%s`", self->name,
                self->gzip ? "what the gzip holds" : "this",
                is_wide ? "text in" : "compressed with", format->name,
                is_wide ? "convert" : "decompress", format->decoder);
}

fwy_status fwy_reader_next(fwy_reader *reader, fwy_input *piece, const fwy_call *call)
{
    REQUIRE(reader && piece);
    *piece = fwy_from_memory("", 0);
    if (reader->has_failed)
        return fail(FWY_BAD_ARGUMENT, "the reader has failed, and can only be closed");
    fwy_call watch;
    TRY(OPTIONS_READ(&watch, call));
    if (watch.future)
        return fail(FWY_BAD_ARGUMENT, "this function cannot be submitted");
    const bool is_first = !reader->has_begun && !(reader->flags & FWY_READER_RAW);
    fwy_input next;
    const fwy_status status =
        is_first ? first_piece(reader, &watch, &next) : next_piece(reader, false, &watch, &next);
    reader->has_begun = true;
    reader->has_failed = status != FWY_OK;
    if (status == FWY_OK)
        *piece = next;
    return status;
}

uint64_t fwy_reader_stored_size(const fwy_reader *reader)
{
    return reader->source.size;
}

uint64_t fwy_reader_stored_position(const fwy_reader *reader)
{
    return reader->source.position - (reader->gzip ? gzip_backlog(reader->gzip) : 0);
}
