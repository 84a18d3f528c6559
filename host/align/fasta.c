/* FASTA and FASTQ, as they are found in the wild. */
#include <inttypes.h>

#include <fallway/plugin/align.h>

#include "align/sequences.h"
#include "common/util.h"

static record *latest_record(const fwy_sequences *set)
{
    return (record *)set->records.data + set->count - 1;
}

static fwy_status read_header(line_reader *reader, fwy_sequences *set)
{
    if (set->count == MAX_SEQUENCE_COUNT)
        return fail_at(reader, "more sequences than the limit of %" PRIu32, MAX_SEQUENCE_COUNT);
    const record added = {.start = set->unsorted.size, .id = set->ids.size};
    TRY(bytes_append(&set->records, &added, sizeof added));
    set->count++;
    const text header = take_field(&reader->line);
    TRY(bytes_append(&set->ids, header.data + 1, header.size - 1));
    TRY(bytes_append(&set->ids, "", 1));
    return next_line(reader);
}

/* Position numbers and spacing pasted from GenBank, and the gaps of an alignment. */
static bool is_decoration(char character)
{
    return is_blank(character) || (character >= '0' && character <= '9') || character == '-' ||
           character == '.';
}

static fwy_status fail_on_character(const line_reader *reader, const char *part, char character)
{
    if (character == '>')
        return fail_at(reader, "'>' within %s: is a line break missing before it?", part);
    if (character >= ' ' && character <= '~')
        return fail_at(reader, "'%c' cannot be part of %s", character, part);
    return fail_at(reader, "byte 0x%02X cannot be part of %s", (uint8_t)character, part);
}

static fwy_status read_letters(line_reader *reader, fwy_sequences *set)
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
        else if (!is_decoration(character))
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

static fwy_status parse_fasta(line_reader *reader, fwy_sequences *set)
{
    while (!reader->at_end) {
        if (line_opens_with(reader, '>'))
            TRY(read_header(reader, set));
        else if (line_opens_with(reader, ';'))
            TRY(next_line(reader));
        else if (set->count > 0)
            TRY(read_letters(reader, set));
        else
            return fail_at(reader, "expected a header: '>' for FASTA or '@' for FASTQ");
    }
    return FWY_OK;
}

/* Qualities can begin with '@' or '+', so only their number says where they end. */
static fwy_status read_qualities(line_reader *reader, fwy_sequences *set)
{
    const record *const read = latest_record(set);
    const uint64_t first_line = reader->number;
    while (set->qualities.size < set->unsorted.size) {
        const text line = reader->line;
        const uint64_t missing = set->unsorted.size - set->qualities.size;
        if (reader->at_end || line.size > missing) {
            const bool is_excess = reader->number == first_line && !reader->at_end;
            reader->number = first_line;
            return fail_at(reader, "%.200s has %" PRIu32 " letters but %s qualities",
                           (const char *)set->ids.data + read->id, read->length,
                           is_excess ? "more" : "not as many");
        }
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
        TRY(read_letters(reader, set));
    }
    TRY(next_line(reader));
    return read_qualities(reader, set);
}

fwy_status parse_sequences(line_reader *reader, void *result)
{
    fwy_sequences *const set = result;
    TRY(bytes_reserve(&set->unsorted, 0));
    if (!line_opens_with(reader, '@'))
        return parse_fasta(reader, set);
    TRY(bytes_reserve(&set->qualities, 0));
    while (!reader->at_end)
        TRY(parse_fastq_record(reader, set));
    return FWY_OK;
}
