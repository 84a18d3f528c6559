/* Parses FASTA and FASTQ, including wrapped lines, comments and text pasted from GenBank. */
#include <inttypes.h>

#include <fallway/plugin/align.h>

#include "ops/align/sequences.h"
#include "support/util.h"

/* A sequence may have this many more digits than letters: a position number before a short one. */
#define SPARE_DIGITS 10

static sequence_record *latest_record(const fwy_sequences *set)
{
    return (sequence_record *)set->records.data + set->count - 1;
}

static const char *latest_id(const fwy_sequences *set)
{
    return (const char *)set->ids.data + latest_record(set)->id;
}

static fwy_status read_header(line_reader *reader, fwy_sequences *set)
{
    if (set->count == MAX_SEQUENCE_COUNT)
        return fail_at(reader, "more sequences than the limit of %" PRIu32, MAX_SEQUENCE_COUNT);
    const sequence_record added = {.start = set->unsorted.size, .id = set->ids.size};
    TRY(bytes_append(&set->records, &added, sizeof added));
    set->count++;
    const text id = take_field(&(text){reader->line.data + 1, reader->line.size - 1});
    TRY(bytes_append(&set->ids, id.data, id.size));
    TRY(bytes_append(&set->ids, "", 1));
    return next_line(reader);
}

static fwy_status fail_on_character(const line_reader *reader, const char *part, char character)
{
    if (character == '>')
        return fail_at(reader, "'>' within %s: is a line break missing before it?", part);
    if (character >= ' ' && character <= '~')
        return fail_at(reader, "'%c' cannot be part of %s", character, part);
    return fail_at(reader, "byte 0x%02X cannot be part of %s", (uint8_t)character, part);
}

/* Skips the position numbers and spacing pasted from GenBank, and the gaps of an alignment. */
static fwy_status read_letters(line_reader *reader, fwy_sequences *set, uint64_t *digits)
{
    const text line = reader->line;
    TRY(bytes_reserve(&set->unsorted, line.size));
    uint8_t *next = set->unsorted.data + set->unsorted.size;
    for (size_t place = 0; place < line.size; place++) {
        const char character = line.data[place];
        const uint8_t code = fwy_align_code((uint8_t)character);
        if (code)
            *next++ = (uint8_t)('A' - 1 + code);
        else if (character == '*')
            *next++ = '*';
        else if (character == '.' && set->qualities.data) /* an uncalled base, in old reads */
            *next++ = 'N';
        else if (character >= '0' && character <= '9')
            ++*digits;
        else if (!is_blank(character) && character != '-' && character != '.')
            return fail_on_character(reader, "a sequence", character);
    }
    set->unsorted.size = (size_t)(next - set->unsorted.data);
    const uint64_t length = set->unsorted.size - latest_record(set)->start;
    if (length > MAX_SEQUENCE_LENGTH)
        return fail_at(reader, "the sequence is longer than the limit of %" PRIu32 " letters",
                       MAX_SEQUENCE_LENGTH);
    latest_record(set)->length = (uint32_t)length;
    return next_line(reader);
}

static bool line_opens_with(const line_reader *reader, char mark)
{
    return !reader->at_end && reader->line.data[0] == mark;
}

static fwy_status skip_comments(line_reader *reader)
{
    while (line_opens_with(reader, ';') || line_opens_with(reader, '#'))
        TRY(next_line(reader));
    return FWY_OK;
}

static fwy_status parse_fasta_record(line_reader *reader, fwy_sequences *set)
{
    if (!line_opens_with(reader, '>'))
        return fail_at(reader, "expected a header: '>' for FASTA or '@' for FASTQ");
    const uint64_t header_line = reader->number;
    TRY(read_header(reader, set));
    TRY(skip_comments(reader));
    uint64_t digits = 0;
    while (!reader->at_end && !line_opens_with(reader, '>')) {
        TRY(read_letters(reader, set, &digits));
        TRY(skip_comments(reader));
    }
    const uint64_t length = latest_record(set)->length;
    if (digits <= (length ? length + SPARE_DIGITS : 0))
        return FWY_OK;
    reader->number = header_line;
    return fail_at(reader, "%.200s has numbers in place of letters: are these quality scores?",
                   latest_id(set));
}

/* A line among the qualities that begins with '@', and so might be the next read's header. */
typedef struct possible_header {
    uint64_t line_number; /* 0 if there is none */
    size_t start;         /* within the qualities */
    size_t size;
} possible_header;

/* Whether the line is that header's '+' line: after a sequence, and alone or repeating the header.
 * The last line of wrapped qualities can be a '+' by chance, so it counts only for an empty read.
 */
static bool is_separator(const line_reader *reader, const bytes *qualities, possible_header header,
                         bool is_last)
{
    const text line = reader->line;
    return header.line_number && reader->number > header.line_number + 1 &&
           line_opens_with(reader, '+') && line.size <= header.size &&
           memcmp(line.data + 1, qualities->data + header.start + 1, line.size - 1) == 0 &&
           (!is_last || header.start + header.size == qualities->size);
}

/* Qualities can begin with '@' or '+', so only their number says where they end. If there are too
 * few, the whole of the next read may make up the number. */
static fwy_status read_qualities(line_reader *reader, fwy_sequences *set)
{
    const uint64_t first_line = reader->number;
    possible_header header = {0};
    while (set->qualities.size < set->unsorted.size) {
        const text line = reader->line;
        const uint64_t missing = set->unsorted.size - set->qualities.size;
        if (reader->at_end || line.size > missing ||
            is_separator(reader, &set->qualities, header, line.size == missing)) {
            const bool is_excess = reader->number == first_line && !reader->at_end;
            reader->number = first_line;
            return fail_at(reader, "%.200s has %" PRIu32 " letters but %s qualities",
                           latest_id(set), latest_record(set)->length,
                           is_excess ? "more" : "not as many");
        }
        if (line_opens_with(reader, '@'))
            header = (possible_header){reader->number, set->qualities.size, line.size};
        for (size_t place = 0; place < line.size; place++)
            if (line.data[place] < '!' || line.data[place] > '~')
                return fail_on_character(reader, "the qualities", line.data[place]);
        TRY(bytes_append(&set->qualities, line.data, line.size));
        TRY(next_line(reader));
    }
    return FWY_OK;
}

static fwy_status parse_fastq_record(line_reader *reader, fwy_sequences *set)
{
    if (!line_opens_with(reader, '@'))
        return fail_at(reader, "expected '@' and the header of the next read");
    TRY(read_header(reader, set));
    while (!line_opens_with(reader, '+')) {
        if (reader->at_end || line_opens_with(reader, '@'))
            return fail_at(reader, "the read has no '+' line and no qualities");
        TRY(read_letters(reader, set, &(uint64_t){0}));
    }
    TRY(next_line(reader));
    return read_qualities(reader, set);
}

fwy_status parse_sequences(line_reader *reader, void *result)
{
    fwy_sequences *const set = result;
    TRY(bytes_reserve(&set->unsorted, 0));
    TRY(skip_comments(reader));
    const bool is_fastq = line_opens_with(reader, '@');
    if (is_fastq)
        TRY(bytes_reserve(&set->qualities, 0));
    while (!reader->at_end)
        TRY(is_fastq ? parse_fastq_record(reader, set) : parse_fasta_record(reader, set));
    return FWY_OK;
}
