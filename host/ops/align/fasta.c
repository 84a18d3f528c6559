/* Parses FASTA and FASTQ, including wrapped lines, comments and text pasted from GenBank. */
#include "ops/align/fasta.h"

#include <inttypes.h>

#include <fallway/plugin/align.h>

#include "ops/align/alphabet.h"
#include "support/util.h"

/* A sequence may have this many more digits than letters: a position number before a short one. */
#define SPARE_DIGITS 10

static sequence_record *latest_record(const record_list *set)
{
    return (sequence_record *)set->records.data + set->count - 1;
}

static const char *latest_id(const record_list *set)
{
    return (const char *)set->ids.data + latest_record(set)->id;
}

static fwy_status append_string(bytes *strings, text string)
{
    TRY(bytes_append(strings, string.data, string.size));
    return bytes_append(strings, "", 1);
}

static fwy_status read_header(line_reader *reader, record_list *set)
{
    const sequence_record added = {.start = set->letters.size, .id = set->ids.size};
    TRY(bytes_append(&set->records, &added, sizeof added));
    set->count++;
    text description = {reader->line.data + 1, reader->line.size - 1};
    const text id = take_field(&description);
    const char *const end = description.data + description.size;
    const char *const begin = take_field(&description).data;
    TRY(append_string(&set->ids, id));
    TRY(append_string(&set->ids, (text){begin, (size_t)(end - begin)}));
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

/* What a record has among its letters. */
typedef struct other_characters {
    uint64_t digits;
    bool has_dashes;
    bool has_dots;
} other_characters;

/* Copies a line in upper case, a vector at a time. Returns false if it is short or holds anything
 * but letters. */
static bool copy_plain_letters(text line, uint8_t *copy)
{
    typedef uint8_t byte_vector __attribute__((vector_size(16)));
    if (line.size < sizeof(byte_vector))
        return false;
    byte_vector others = {0};
    for (size_t next = 0; next < line.size; next += sizeof others) {
        const size_t place = min_u64(next, line.size - sizeof others);
        byte_vector letters;
        memcpy(&letters, line.data + place, sizeof letters);
        letters &= (uint8_t) ~('a' - 'A');
        memcpy(copy + place, &letters, sizeof letters);
        others |= (byte_vector)(letters - 'A' > 'Z' - 'A');
    }
    return (load_u64(&others) | load_u64((const uint64_t *)&others + 1)) == 0;
}

/* Skips the position numbers and spacing pasted from GenBank, and the dashes of an alignment. */
static fwy_status read_letters(line_reader *reader, record_list *set, other_characters *others)
{
    const text line = reader->line;
    TRY(bytes_reserve(&set->letters, line.size));
    uint8_t *next = set->letters.data + set->letters.size;
    const size_t copied = copy_plain_letters(line, next) ? line.size : 0;
    next += copied;
    for (size_t place = copied; place < line.size; place++) {
        const char character = line.data[place];
        const uint8_t code = fwy_align_code((uint8_t)character);
        if (code)
            *next++ = (uint8_t)('A' - 1 + code);
        else if (character == '*' || character == '.')
            *next++ = (uint8_t)character;
        else if (character >= '0' && character <= '9')
            others->digits++;
        else if (!is_blank(character) && character != '-')
            return fail_on_character(reader, "a sequence", character);
        others->has_dashes |= character == '-';
        others->has_dots |= character == '.';
    }
    set->letters.size = (size_t)(next - set->letters.data);
    const uint64_t length = set->letters.size - latest_record(set)->start;
    if (length > MAX_SEQUENCE_LENGTH)
        return fail_at(reader, "the sequence is longer than the limit of %" PRIu32 " letters",
                       MAX_SEQUENCE_LENGTH);
    latest_record(set)->length = (uint32_t)length;
    return next_line(reader);
}

/* Replaces each dot of the latest record with `letter`, or with nothing if that is NUL. */
static void replace_dots(record_list *set, uint8_t letter)
{
    sequence_record *const record = latest_record(set);
    uint8_t *const letters = set->letters.data + record->start;
    uint32_t length = 0;
    for (uint32_t place = 0; place < record->length; place++)
        if (letters[place] != '.' || letter)
            letters[length++] = letters[place] == '.' ? letter : letters[place];
    record->length = length;
    set->letters.size = record->start + length;
}

/* Gene predictors write a stop as a dot. In nucleotides, or beside dashes, it is a gap. */
static void resolve_dots(record_list *set, bool has_dashes)
{
    const sequence_record *const record = latest_record(set);
    const bool are_gaps =
        has_dashes || look_like_nucleotides(set->letters.data + record->start, record->length);
    replace_dots(set, are_gaps ? '\0' : '*');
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

fwy_status parse_fasta_record(line_reader *reader, record_list *set)
{
    if (!line_opens_with(reader, '>'))
        return fail_at(reader, "expected a header: '>' for FASTA or '@' for FASTQ");
    const uint64_t header_line = reader->number;
    TRY(read_header(reader, set));
    TRY(skip_comments(reader));
    other_characters others = {0};
    while (!reader->at_end && !line_opens_with(reader, '>')) {
        TRY(read_letters(reader, set, &others));
        TRY(skip_comments(reader));
    }
    if (others.has_dots)
        resolve_dots(set, others.has_dashes);
    const uint64_t length = latest_record(set)->length;
    if (others.digits <= (length ? length + SPARE_DIGITS : 0))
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
static fwy_status read_qualities(line_reader *reader, record_list *set)
{
    const uint64_t first_line = reader->number;
    possible_header header = {0};
    while (set->qualities.size < set->letters.size) {
        const text line = reader->line;
        const uint64_t missing = set->letters.size - set->qualities.size;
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

fwy_status parse_fastq_record(line_reader *reader, record_list *set)
{
    if (!line_opens_with(reader, '@'))
        return fail_at(reader, "expected '@' and the header of the next read");
    TRY(read_header(reader, set));
    other_characters others = {0};
    while (!line_opens_with(reader, '+')) {
        if (reader->at_end || line_opens_with(reader, '@'))
            return fail_at(reader, "the read has no '+' line and no qualities");
        TRY(read_letters(reader, set, &others));
    }
    if (others.has_dots) /* uncalled bases, in old reads */
        replace_dots(set, 'N');
    TRY(next_line(reader));
    return read_qualities(reader, set);
}

fwy_status find_first_record(line_reader *reader, bool *is_fastq)
{
    TRY(next_line(reader));
    TRY(skip_comments(reader));
    *is_fastq = line_opens_with(reader, '@');
    return FWY_OK;
}

void record_list_free(record_list *self)
{
    bytes_free(&self->records);
    bytes_free(&self->ids);
    bytes_free(&self->letters);
    bytes_free(&self->qualities);
}
