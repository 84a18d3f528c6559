/* Decodes a DEFLATE stream an item at a time, as far as the job's input and output allow. It is the
 * one backend that says where damage is, and what it is. */
#include "reference/tiles/inflate.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "common/job.h"
#include "reference/tiles/decoder.h"
#include "support/gzip_format.h"
#include "support/util.h"

#define ITEMS_PER_REPORT 4096

typedef struct stream_decoder {
    fwy_inflate_wrapper wrapper;
    const uint8_t *packed;
    uint64_t first_byte; /* where `packed` lies in the stream */
    uint64_t end_bit;
    const uint8_t *window_end;
    uint8_t *plain;
    uint64_t room;
    uint64_t produced;
    uint64_t summed; /* how many of the plain bytes are in the checksum */

    /* The place changes only when an item is whole and valid. `bit` runs ahead of it. */
    fwy_inflate_place place;
    uint64_t bit;
    const char *damage;
    canonical_huffman litlen;
    canonical_huffman distance;
} stream_decoder;

static bool is_overdrawn(const stream_decoder *self)
{
    return self->bit > self->end_bit;
}

/* Returns false, as each function here does when the job cannot go on. */
static bool refuse(stream_decoder *self, const char *damage)
{
    self->damage = damage;
    return false;
}

static uint32_t take_bits(stream_decoder *self, unsigned count)
{
    uint32_t value = 0;
    for (unsigned place = 0; place < count; place++, self->bit++) {
        const unsigned byte =
            self->bit < self->end_bit ? self->packed[self->bit / 8 - self->first_byte] : 0;
        value |= (byte >> self->bit % 8 & 1) << place;
    }
    return value;
}

/* ---- Codes ---------------------------------------------------------------------------------- */

/* Returns whether the lengths make a complete code, or one of the two sparse ones if they may. */
static bool make_code(canonical_huffman *code, const uint8_t *lengths, unsigned count,
                      bool may_be_sparse)
{
    *code = (canonical_huffman){0};
    unsigned used = 0;
    uint32_t space = 0;
    for (unsigned length = 1; length <= MAX_CODE_LENGTH; length++) {
        for (unsigned symbol = 0; symbol < count; symbol++) {
            if (lengths[symbol] != length)
                continue;
            code->symbols[used++] = (uint16_t)symbol;
            code->counts[length]++;
            space += 1U << (MAX_CODE_LENGTH - length);
        }
    }
    return space == 1U << MAX_CODE_LENGTH ||
           (may_be_sparse && used <= 1 && used == code->counts[1]);
}

static bool make_codes(stream_decoder *self, const uint8_t *lengths)
{
    return (lengths[END_SYMBOL] != 0 && make_code(&self->litlen, lengths, LITLEN_SYMBOLS, true) &&
            make_code(&self->distance, lengths + LITLEN_SYMBOLS, DISTANCE_SYMBOLS, true)) ||
           refuse(self, "a block has an invalid Huffman code");
}

/* LITLEN_SYMBOLS for a codeword that the code lacks. */
static unsigned take_symbol(stream_decoder *self, const canonical_huffman *code)
{
    unsigned rank = 0; /* of the bits so far, among the codewords and prefixes of their length */
    unsigned passed = 0;
    for (unsigned length = 1; length <= MAX_CODE_LENGTH; length++) {
        rank = 2 * rank + take_bits(self, 1);
        if (rank < code->counts[length])
            return code->symbols[passed + rank];
        rank -= code->counts[length];
        passed += code->counts[length];
    }
    return LITLEN_SYMBOLS;
}

static unsigned take_value(stream_decoder *self, symbol_range range)
{
    return range.base + take_bits(self, range.extra_bits);
}

static bool take_code_lengths(stream_decoder *self, uint8_t *lengths)
{
    static const uint8_t order[] = {PRECODE_ORDER};
    const code_counts counts = code_counts_of(take_bits(self, CODE_COUNTS_BITS));
    if (counts.litlen > MOST_LITLEN_CODES || counts.distance > MOST_DISTANCE_CODES)
        return refuse(self, "a block has too many codes");
    uint8_t precode_lengths[PRECODE_SYMBOLS] = {0};
    for (unsigned index = 0; index < counts.precode; index++)
        precode_lengths[order[index]] = (uint8_t)take_bits(self, PRECODE_LENGTH_BITS);
    canonical_huffman precode;
    if (!make_code(&precode, precode_lengths, PRECODE_SYMBOLS, false))
        return refuse(self, "a block has an invalid Huffman code");

    const unsigned total = counts.litlen + counts.distance;
    uint8_t length = 0;
    for (unsigned filled = 0; filled < total;) {
        const unsigned symbol = take_symbol(self, &precode);
        const unsigned end = filled + take_value(self, precode_range(symbol));
        if (end > total || (symbol == REPEAT_PREVIOUS && filled == 0))
            return refuse(self, "a block repeats a code length out of bounds");
        if (symbol != REPEAT_PREVIOUS)
            length = symbol < REPEAT_PREVIOUS ? (uint8_t)symbol : 0;
        for (; filled < end; filled++)
            lengths[filled < counts.litlen ? filled : filled - counts.litlen + LITLEN_SYMBOLS] =
                length;
    }
    return true;
}

/* ---- Items ---------------------------------------------------------------------------------- */

static void end_block(stream_decoder *self)
{
    self->place.phase = self->place.is_final ? FWY_INFLATE_TRAILER : FWY_INFLATE_BLOCK;
    if (self->place.is_final)
        self->bit = round_up(self->bit, 8);
}

static bool open_stored_block(stream_decoder *self, bool is_final)
{
    self->bit = round_up(self->bit, 8);
    const uint32_t size = take_bits(self, STORED_LENGTH_BITS);
    if ((size ^ take_bits(self, STORED_LENGTH_BITS)) != UINT16_MAX || is_overdrawn(self))
        return refuse(self, "a stored block's two lengths disagree");
    self->place.is_final = is_final;
    self->place.stored_left = (uint16_t)size;
    self->place.phase = FWY_INFLATE_STORED;
    if (size == 0)
        end_block(self);
    return true;
}

static bool open_block(stream_decoder *self)
{
    const bool is_final = take_bits(self, 1);
    const uint32_t type = take_bits(self, 2);
    if (type == BLOCK_STORED)
        return open_stored_block(self, is_final);
    if (type != BLOCK_FIXED && type != BLOCK_DYNAMIC)
        return refuse(self, "a block has an invalid type");

    uint8_t lengths[sizeof self->place.lengths] = {0};
    for (unsigned symbol = 0; type == BLOCK_FIXED && symbol < sizeof lengths; symbol++)
        lengths[symbol] = symbol < LITLEN_SYMBOLS ? fixed_code_length(symbol) : FIXED_DISTANCE_BITS;
    if ((type == BLOCK_DYNAMIC && !take_code_lengths(self, lengths)) || is_overdrawn(self))
        return false;
    /* A stream can hold millions of empty fixed blocks. */
    const bool is_new = memcmp(lengths, self->place.lengths, sizeof lengths) != 0;
    if ((is_new || type == BLOCK_DYNAMIC) && !make_codes(self, lengths))
        return false;
    if (is_new)
        self->place.codes_bit = self->bit;
    memcpy(self->place.lengths, lengths, sizeof lengths);
    self->place.is_final = is_final;
    self->place.phase = FWY_INFLATE_CODED;
    return true;
}

static bool put_byte(stream_decoder *self, uint32_t byte)
{
    if (is_overdrawn(self) || self->produced == self->room)
        return false;
    self->plain[self->produced++] = (uint8_t)byte;
    self->place.member_size++;
    return true;
}

static bool copy_stored_byte(stream_decoder *self)
{
    if (!put_byte(self, take_bits(self, 8)))
        return false;
    if (--self->place.stored_left == 0)
        end_block(self);
    return true;
}

static bool decode_match(stream_decoder *self, unsigned length_symbol)
{
    const unsigned length = take_value(self, length_range(length_symbol, false));
    const unsigned symbol = take_symbol(self, &self->distance);
    if (symbol > LAST_DISTANCE_SYMBOL)
        return refuse(self, "a match has an invalid distance symbol");
    const unsigned distance = take_value(self, distance_range(symbol));
    if (distance > self->place.member_size)
        return refuse(self, "a match reaches before the start of the data");
    if (is_overdrawn(self) || length > self->room - self->produced)
        return false;
    for (unsigned index = 0; index < length; index++)
        put_byte(self, distance <= self->produced
                           ? self->plain[self->produced - distance]
                           : *(self->window_end - (distance - self->produced)));
    return true;
}

static bool decode_token(stream_decoder *self)
{
    const unsigned symbol = take_symbol(self, &self->litlen);
    if (symbol < END_SYMBOL)
        return put_byte(self, symbol);
    if (symbol > LAST_LENGTH_SYMBOL)
        return refuse(self, "a block has an invalid symbol");
    if (symbol > END_SYMBOL)
        return decode_match(self, symbol);
    if (is_overdrawn(self))
        return false;
    end_block(self);
    return true;
}

static void update_checksum(stream_decoder *self)
{
    const uint8_t *const fresh = self->plain + self->summed;
    const uint64_t size = self->produced - self->summed;
    if (self->wrapper == FWY_INFLATE_GZIP)
        self->place.checksum = libdeflate_crc32(self->place.checksum, fresh, size);
    if (self->wrapper == FWY_INFLATE_ZLIB)
        self->place.checksum = libdeflate_adler32(self->place.checksum, fresh, size);
    self->summed = self->produced;
}

static bool check_trailer(stream_decoder *self)
{
    if (self->wrapper == FWY_INFLATE_BARE)
        return false;
    update_checksum(self);
    const uint32_t checksum = take_bits(self, 32);
    if (self->wrapper == FWY_INFLATE_ZLIB) {
        if (__builtin_bswap32(checksum) != self->place.checksum)
            return refuse(self, "its Adler-32 checksum is wrong");
    } else {
        const uint32_t size = take_bits(self, 32);
        if (checksum != self->place.checksum)
            return refuse(self, "its CRC-32 checksum is wrong");
        if (size != (uint32_t)self->place.member_size)
            return refuse(self, "it decodes to other than its stated size");
    }
    if (is_overdrawn(self))
        return false;
    self->place.phase = FWY_INFLATE_BETWEEN;
    return true;
}

static bool enter_member(stream_decoder *self)
{
    if (self->wrapper != FWY_INFLATE_GZIP)
        return false;
    const uint64_t end = self->end_bit / 8 - self->first_byte;
    uint64_t start = self->bit / 8 - self->first_byte;
    while (start < end && self->packed[start] == 0)
        start++;
    const int size =
        gzip_header_size(self->packed + start, (unsigned)min_u64(end - start, GZIP_LONGEST_HEADER));
    if (size <= 0)
        return false;
    self->place.member++;
    self->place.member_offset = self->first_byte + start;
    self->place.member_size = 0;
    self->place.checksum = 0;
    self->place.phase = FWY_INFLATE_BLOCK;
    self->bit = 8 * (self->place.member_offset + (unsigned)size);
    return true;
}

static bool pass_item(stream_decoder *self)
{
    switch (self->place.phase) {
    case FWY_INFLATE_BLOCK:
        return open_block(self);
    case FWY_INFLATE_CODED:
        return decode_token(self);
    case FWY_INFLATE_STORED:
        return copy_stored_byte(self);
    case FWY_INFLATE_TRAILER:
        return check_trailer(self);
    default:
        return enter_member(self);
    }
}

/* ---- The job -------------------------------------------------------------------------------- */

/* What is read past the end of the input is not known, so it cannot be called damaged. */
static fwy_job_status judge(const stream_decoder *self, bool is_last, fwy_reason *reason)
{
    static const char *const names[] = {"gzip", "zlib", "DEFLATE"};
    if (is_overdrawn(self) && is_last)
        return job_fail(reason, FWY_JOB_BAD_INPUT,
                        "the %s data is truncated: it ends at byte %" PRIu64
                        ", within member %" PRIu64,
                        names[self->wrapper], self->end_bit / 8, self->place.member);
    if (self->damage && !is_overdrawn(self))
        return job_fail(reason, FWY_JOB_BAD_INPUT,
                        "the %s data is damaged at byte %" PRIu64 ", in member %" PRIu64 ": %s",
                        names[self->wrapper], self->place.bit / 8, self->place.member,
                        self->damage);
    return FWY_JOB_OK;
}

fwy_job_status reference_inflate(const fwy_host *host, const fwy_job *job, fwy_job_result *result)
{
    const fwy_inflate_place *const from = fwy_span_data(&job->inputs[FWY_INFLATE_IN_PLACE]);
    const fwy_span *const window = &job->inputs[FWY_INFLATE_IN_WINDOW];
    stream_decoder self = {
        .wrapper = ((const fwy_inflate_params *)job->params)->wrapper,
        .packed = fwy_span_data(&job->inputs[0]),
        .first_byte = from->bit / 8,
        .end_bit = 8 * (from->bit / 8 + job->inputs[0].length),
        .window_end = (const uint8_t *)fwy_span_data(window) + window->length,
        .plain = fwy_span_data(&job->outputs[0]),
        .room = job->outputs[0].length,
        .place = *from,
        .bit = from->bit,
    };
    if (from->phase != FWY_INFLATE_CODED)
        memset(self.place.lengths, 0, sizeof self.place.lengths);
    const bool has_codes = from->phase != FWY_INFLATE_CODED || make_codes(&self, from->lengths);
    for (uint64_t items = 0; has_codes && pass_item(&self); items++) {
        self.place.bit = self.bit;
        if (items % ITEMS_PER_REPORT == 0 &&
            !job_continues(host, job, self.bit - from->bit, self.end_bit - from->bit))
            return FWY_JOB_CANCELLED;
    }
    update_checksum(&self);

    memcpy(fwy_span_data(&job->outputs[FWY_INFLATE_OUT_PLACE]), &self.place, sizeof self.place);
    result->consumed = self.place.bit / 8 - self.first_byte;
    result->produced[0] = self.produced;
    result->produced[FWY_INFLATE_OUT_PLACE] = sizeof self.place;
    return judge(&self, job->is_last, &result->reason);
}
