#include "programs/cli/id_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "support/npy.h"
#include "support/util.h"

#define BLOCK_IDS 4096
#define MAX_DECIMAL_SIZE sizeof "4294967295"

const char *const id_format_names[] = {"decimal", "rows", "u16", "u32", "npy", NULL};

/* ---- Writing -------------------------------------------------------------------------------- */

static bool write_npy_header(id_writer *self)
{
    char header[NPY_HEADER_SIZE];
    npy_make_header(header, "<u4", self->count);
    return cli_output_write(self->output, header, NPY_HEADER_SIZE);
}

fwy_status id_writer_open(id_writer *self, cli_output *output, id_format format)
{
    *self = (id_writer){output, format};
    if (format != ID_FORMAT_NPY)
        return FWY_OK;
    if (output->is_new_file)
        return write_npy_header(self) ? FWY_OK : FWY_IO_ERROR;
    self->spool = tmpfile();
    return self->spool ? FWY_OK : cli_fail_errno("a temporary file");
}

static char *put_decimal(char *target, uint32_t id)
{
    size_t digits = 1;
    for (uint64_t power = 10; power <= id; power *= 10)
        digits++;
    for (size_t i = digits; i-- > 0; id /= 10)
        target[i] = (char)('0' + id % 10);
    return target + digits;
}

static char *put_id(id_writer *self, char *target, uint32_t id)
{
    if (self->format == ID_FORMAT_U16) {
        store_u16(target, (uint16_t)id);
        return target + sizeof(uint16_t);
    }
    if (self->is_mid_row)
        *target++ = ' ';
    target = put_decimal(target, id);
    self->is_mid_row = self->format == ID_FORMAT_ROWS;
    if (!self->is_mid_row)
        *target++ = '\n';
    return target;
}

bool id_writer_write(void *writer, const void *ids, size_t size)
{
    id_writer *const self = writer;
    self->count += size / sizeof(uint32_t);
    if (size == 0)
        return true;
    if (self->spool)
        return fwrite(ids, size, 1, self->spool) == 1 || !cli_fail_errno("a temporary file");
    if (self->format == ID_FORMAT_U32 || self->format == ID_FORMAT_NPY)
        return cli_output_write(self->output, ids, size);
    for (size_t at = 0; at < size;) {
        char block[BLOCK_IDS * MAX_DECIMAL_SIZE];
        char *end = block;
        for (size_t i = 0; i < BLOCK_IDS && at < size; i++, at += sizeof(uint32_t))
            end = put_id(self, end, load_u32((const uint8_t *)ids + at));
        if (!cli_output_write(self->output, block, (size_t)(end - block)))
            return false;
    }
    return true;
}

bool id_writer_end_document(id_writer *self)
{
    self->is_mid_row = false;
    return self->format != ID_FORMAT_ROWS || cli_output_write(self->output, "\n", 1);
}

static fwy_status finish_npy(id_writer *self)
{
    if (fseek(self->spool ? self->spool : self->output->file, 0, SEEK_SET) != 0)
        return cli_fail_errno(self->output->name);
    if (!write_npy_header(self))
        return FWY_IO_ERROR;
    uint32_t block[BLOCK_IDS];
    for (size_t size; self->spool && (size = fread(block, 1, sizeof block, self->spool)) > 0;)
        if (!cli_output_write(self->output, block, size))
            return FWY_IO_ERROR;
    return self->spool && ferror(self->spool) ? cli_fail_errno("a temporary file") : FWY_OK;
}

fwy_status id_writer_close(id_writer *self, fwy_status status)
{
    if (status == FWY_OK && self->format == ID_FORMAT_NPY)
        status = finish_npy(self);
    if (self->spool)
        fclose(self->spool);
    return status;
}

/* ---- Reading -------------------------------------------------------------------------------- */

#define MAX_NPY_HEADER_SIZE 1024

/* The reader takes one byte at a time, so an id or a header may span pieces of the input. */
typedef struct id_reader {
    const cli *frame;
    const char *name;
    const fwy_vocab *vocab;
    const fwy_detokenize_options *options;
    cli_output *output;
    fwy_stream *stream; /* decodes the current document; NULL until its first id */
    uint32_t block[BLOCK_IDS];
    size_t filled;
    uint64_t count;

    bool has_rows;
    size_t width; /* of a binary id; 0 for decimal */
    bool is_signed;
    uint64_t value;
    size_t value_size; /* its digits or bytes so far */
    uint64_t line;
    bool follows_cr;
    int64_t open_brackets;
    uint64_t position;

    bool is_npy;
    char header[MAX_NPY_HEADER_SIZE + 1];
    uint64_t npy_count;
} id_reader;

static fwy_status flush_ids(id_reader *self)
{
    const fwy_input ids = fwy_from_memory(self->block, self->filled * sizeof *self->block);
    if (self->filled == 0)
        return FWY_OK;
    self->filled = 0;
    if (!self->stream)
        CLI_TRY(fwy_detokenize_stream_open(self->frame->engine, self->vocab, self->options,
                                           &self->stream));
    const fwy_status status =
        fwy_stream_write(self->stream, ids, self->output->sink, self->frame->call);
    if (status == FWY_BAD_INPUT && self->has_rows)
        return cli_fail(status, "%s:%" PRIu64 ": %s", self->name, self->line, fwy_error_message());
    return cli_blame(self->name, status);
}

static fwy_status end_document(id_reader *self)
{
    CLI_TRY(flush_ids(self));
    if (self->stream)
        CLI_TRY(fwy_stream_finish(self->stream, self->output->sink, self->frame->call));
    fwy_stream_close(self->stream);
    self->stream = NULL;
    return !self->has_rows || cli_output_write(self->output, "\n", 1) ? FWY_OK : FWY_IO_ERROR;
}

static fwy_status end_id(id_reader *self)
{
    const bool is_negative = self->is_signed && self->value >> (CHAR_BIT * self->width - 1);
    if (is_negative || self->value > UINT32_MAX)
        return cli_fail(FWY_BAD_INPUT, "%s: id number %" PRIu64 " is negative or too large",
                        self->name, self->count + 1);
    self->block[self->filled++] = (uint32_t)self->value;
    self->count++;
    self->value = self->value_size = 0;
    return self->filled == BLOCK_IDS ? flush_ids(self) : FWY_OK;
}

/* Ids may be parted by white space or commas, and stand in brackets as in JSON. */
static fwy_status take_decimal(id_reader *self, uint8_t byte)
{
    static const uint8_t byte_order_mark[] = {0xef, 0xbb, 0xbf};
    const bool follows_cr = self->follows_cr;
    self->follows_cr = byte == '\r';
    if (isdigit(byte)) {
        self->value = min_u64(self->value * 10 + (byte - '0'), (uint64_t)UINT32_MAX + 1);
        self->value_size++;
        return FWY_OK;
    }
    if (self->position < sizeof byte_order_mark && byte == byte_order_mark[self->position])
        return FWY_OK;
    if (!isspace(byte) && byte != ',' && byte != '[' && byte != ']')
        return cli_fail(FWY_BAD_INPUT,
                        "%s:%" PRIu64 ": expected decimal ids; binary ones need --format",
                        self->name, self->line);
    self->open_brackets += (byte == '[') - (byte == ']');
    if (self->value_size > 0)
        CLI_TRY(end_id(self));
    const bool ends_line = byte == '\r' || (byte == '\n' && !follows_cr);
    if (ends_line && self->has_rows)
        CLI_TRY(end_document(self));
    self->line += ends_line;
    return FWY_OK;
}

static fwy_status parse_npy_fields(id_reader *self, const char *fields)
{
    static const char type_key[] = "'descr': '";
    static const char shape_key[] = "'shape': (";
    const char *const type = strstr(fields, type_key);
    const char *const shape = strstr(fields, shape_key);
    char *rest = NULL;
    if (shape)
        self->npy_count = strtoull(shape + strlen(shape_key), &rest, 10);
    char kind[2];
    char width[2];
    if (!type || !rest || strncmp(rest, ",)", 2) != 0 ||
        sscanf(type + strlen(type_key), "%*1[<|]%1[iu]%1[1248]", kind, width) != 2)
        return cli_fail(FWY_BAD_INPUT, "%s: not a .npy of little-endian integers in one dimension",
                        self->name);
    self->is_signed = *kind == 'i';
    self->width = (size_t)(*width - '0');
    return FWY_OK;
}

/* After the magic and the version comes the length of the fields: 16 bits of it in version 1, and
 * 32 in versions 2 and 3. */
static fwy_status take_npy_header(id_reader *self, uint8_t byte)
{
    char *const header = self->header;
    header[self->position] = (char)byte;
    const char version = header[NPY_VERSION_AT];
    const size_t start = NPY_LENGTH_AT + (version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    if (self->position + 1 < start)
        return FWY_OK;
    const uint64_t end = start + (version == 1 ? load_u16(header + NPY_LENGTH_AT)
                                               : load_u32(header + NPY_LENGTH_AT));
    if (memcmp(header, NPY_MAGIC, NPY_VERSION_AT) != 0 || version < 1 || version > 3 ||
        end > MAX_NPY_HEADER_SIZE)
        return cli_fail(FWY_BAD_INPUT,
                        "%s: not a .npy of version 1 to 3 with a header of at most %d bytes",
                        self->name, MAX_NPY_HEADER_SIZE);
    return self->position + 1 == end ? parse_npy_fields(self, header + start) : FWY_OK;
}

static fwy_status take_byte(id_reader *self, uint8_t byte)
{
    if (self->width > 0) {
        /* Read as raw ids, the header of a .npy would decode to nonsense. */
        if (self->position < NPY_VERSION_AT)
            self->header[self->position] = (char)byte;
        if (self->position + 1 == NPY_VERSION_AT && strcmp(self->header, NPY_MAGIC) == 0)
            return cli_fail(FWY_BAD_INPUT, "%s: this is a .npy; leave out --format", self->name);
        self->value |= (uint64_t)byte << CHAR_BIT * self->value_size++;
        return self->value_size == self->width ? end_id(self) : FWY_OK;
    }
    self->is_npy |= self->position == 0 && byte == (uint8_t)NPY_MAGIC[0];
    return self->is_npy ? take_npy_header(self, byte) : take_decimal(self, byte);
}

static fwy_status read_ids(id_reader *self, cli_input *input)
{
    for (fwy_input piece = {.size = 1}; piece.size > 0;) {
        CLI_TRY(cli_input_next(input, &piece));
        for (size_t i = 0; i < piece.size; i++, self->position++)
            CLI_TRY(take_byte(self, ((const uint8_t *)piece.data)[i]));
        CLI_TRY(flush_ids(self));
    }
    if (self->width == 0 && self->value_size > 0 && self->open_brackets <= 0)
        CLI_TRY(end_id(self));
    if (self->value_size > 0 || self->open_brackets > 0 ||
        (self->is_npy && (self->width == 0 || self->count < self->npy_count)))
        return cli_fail(FWY_BAD_INPUT, "%s: the file is cut short", self->name);
    if (self->is_npy && self->count > self->npy_count)
        return cli_fail(FWY_BAD_INPUT, "%s: it has more ids than its header says", self->name);
    return self->stream || self->filled > 0 ? end_document(self) : FWY_OK;
}

fwy_status id_file_decode(const cli *frame, const char *path, id_format format,
                          const fwy_vocab *vocab, const fwy_detokenize_options *options,
                          cli_output *output)
{
    /* Raw ids may begin with any bytes, even those that mark gzip or UTF-16. */
    const bool is_raw = format == ID_FORMAT_U16 || format == ID_FORMAT_U32;
    SCOPED(cli_input_close) cli_input input = {0};
    CLI_TRY(cli_input_open(path, is_raw ? CLI_INPUT_BINARY : CLI_INPUT_TEXT, &input));
    id_reader self = {frame,     input.name,
                      vocab,     options,
                      output,    .has_rows = format == ID_FORMAT_ROWS,
                      .line = 1, .is_npy = format == ID_FORMAT_NPY};
    if (is_raw)
        self.width = format == ID_FORMAT_U16 ? sizeof(uint16_t) : sizeof(uint32_t);
    const fwy_status status = read_ids(&self, &input);
    fwy_stream_close(self.stream);
    return status;
}
