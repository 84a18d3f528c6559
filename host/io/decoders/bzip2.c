/*
 * bzip2, with its blocks in parallel.
 *
 * Blocks are independent, but nothing gives their sizes, and they start at any bit. Each begins
 * with a 48-bit mark, as does a stream's end, so a search for the marks cuts the file up. Each
 * stretch is wrapped as a stream of its own for libbz2, which checks its CRC. A mark may also turn
 * up by chance inside a block: a stretch that then runs out is joined to the next and tried again.
 */
#include <bzlib.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "io/decoders/decoders.h"

#define BLOCK_MARK UINT64_C(0x314159265359)
#define END_MARK UINT64_C(0x177245385090)
#define MARK_BITS 48
#define CRC_BITS 32
#define HEADER_SIZE 4 /* "BZh" and the level */
#define LEVEL_AT 3

/* A block has up to 900,000 symbols of up to 20 bits. */
#define MOST_BLOCK_BITS (4 * MIB * 8)
#define MOST_CHANCE_MARKS 16
#define BLOCKS_PER_THREAD 2
#define MOST_BLOCKS 64
#define FIRST_CAPACITY MIB
#define NOT_FOUND UINT64_MAX

/* Where a step stands. Bits count from the bytes at hand. */
typedef struct bzip2_place {
    uint64_t bit;
    char level;   /* 0 between streams */
    uint32_t crc; /* of the stream's blocks so far */
} bzip2_place;

typedef struct bzip2_block {
    bzip2_place start;
    uint64_t end;
    int result; /* libbz2's; BZ_OK if it was put off */
    bytes stream;
    bytes plain;
} bzip2_block;

typedef struct bzip2_file {
    bzip2_place place;
    unsigned chance_marks; /* in the first block, found so far */
    uint64_t searched;     /* no mark that ends it lies before this bit */

    const decoding *file;
    _Atomic uint64_t decoded_size;
    size_t count;
    bzip2_block blocks[MOST_BLOCKS];
} bzip2_file;

/* ---- Bits, which come highest first --------------------------------------------------------- */

static uint64_t bits_at(const uint8_t *data, uint64_t bit, unsigned count)
{
    uint64_t bits = 0;
    const uint64_t end = divide_up(bit + count, 8);
    for (uint64_t at = bit / 8; at < end; at++)
        bits = bits << 8 | data[at];
    return bits >> (end * 8 - bit - count) & ((UINT64_C(1) << count) - 1);
}

/* The bits that it sets must be 0. */
static void put_bits(uint8_t *data, uint64_t bit, uint64_t value, unsigned count)
{
    for (; count > 0; bit++)
        data[bit / 8] |= (uint8_t)((value >> --count & 1) << (7 - bit % 8));
}

/* The first mark that starts at or after `from`, and before `to`. */
static uint64_t find_mark(const uint8_t *data, uint64_t size, uint64_t from, uint64_t to)
{
    /* For a mark's second and third byte, a bit for each shift of the mark that gives that value.
     */
    uint8_t shifts[2][256] = {0};
    for (unsigned shift = 0; shift < 8; shift++) {
        for (unsigned byte = 0; byte < 2; byte++) {
            shifts[byte][(uint8_t)(BLOCK_MARK >> (32 - 8 * byte + shift))] |= 1 << shift;
            shifts[byte][(uint8_t)(END_MARK >> (32 - 8 * byte + shift))] |= 1 << shift;
        }
    }
    for (uint64_t at = from / 8; at * 8 < to && at + MARK_BITS / 8 <= size; at++) {
        for (unsigned fits = shifts[0][data[at + 1]] & shifts[1][data[at + 2]]; fits;
             fits &= fits - 1) {
            const uint64_t bit = at * 8 + (unsigned)__builtin_ctz(fits);
            if (bit < from || bit + MARK_BITS > size * 8)
                continue;
            const uint64_t mark = bits_at(data, bit, MARK_BITS);
            if (mark == BLOCK_MARK || mark == END_MARK)
                return bit;
        }
    }
    return NOT_FOUND;
}

/* ---- Decoding blocks ------------------------------------------------------------------------ */

static uint32_t block_crc(const uint8_t *data, uint64_t start)
{
    return (uint32_t)bits_at(data, start + MARK_BITS, CRC_BITS);
}

/* Makes a stream of the block alone, and sets *block_size to how much of that is not its ending. */
static bool wrap(bzip2_block *self, const uint8_t *data, size_t *block_size)
{
    const uint64_t bits = self->end - self->start.bit;
    const size_t size = HEADER_SIZE + divide_up(bits + MARK_BITS + CRC_BITS, 8);
    self->stream.size = 0;
    if (bytes_reserve(&self->stream, size) != FWY_OK)
        return false;
    memcpy(self->stream.data, (char[]){'B', 'Z', 'h', self->start.level}, HEADER_SIZE);
    uint8_t *const copy = self->stream.data + HEADER_SIZE;
    const uint8_t *const source = data + self->start.bit / 8;
    const unsigned shift = self->start.bit % 8;
    for (size_t at = 0; at < bits / 8; at++)
        copy[at] = (uint8_t)((source[at] << 8 | source[at + 1]) >> (8 - shift));
    memset(copy + bits / 8, 0, size - HEADER_SIZE - bits / 8);
    put_bits(copy, bits - bits % 8, bits_at(data, self->end - bits % 8, bits % 8), bits % 8);
    put_bits(copy, bits, END_MARK, MARK_BITS);
    put_bits(copy, bits + MARK_BITS, block_crc(data, self->start.bit), CRC_BITS);
    self->stream.size = size;
    *block_size = HEADER_SIZE + bits / 8;
    return true;
}

/* Decodes until libbz2 wants more input. */
static int drain(bz_stream *coder, bytes *plain)
{
    int result;
    do {
        if (bytes_reserve(plain, plain->capacity ? 1 : FIRST_CAPACITY) != FWY_OK)
            return BZ_MEM_ERROR;
        coder->next_out = (char *)plain->data + plain->size;
        coder->avail_out = (unsigned)(plain->capacity - plain->size);
        result = BZ2_bzDecompress(coder);
        plain->size = plain->capacity - coder->avail_out;
    } while (result == BZ_OK && coder->avail_out == 0);
    return result;
}

/* BZ_STREAM_END if it is sound, and BZ_UNEXPECTED_EOF if it may go on past its end. */
static int decode_stretch(bzip2_block *self, const uint8_t *data)
{
    bz_stream coder = {0};
    size_t block_size;
    if (!wrap(self, data, &block_size) || BZ2_bzDecompressInit(&coder, 0, false) != BZ_OK)
        return BZ_MEM_ERROR;
    self->plain.size = 0;
    coder.next_in = (char *)self->stream.data;
    coder.avail_in = (unsigned)block_size;
    int result = drain(&coder, &self->plain);
    if (result == BZ_OK) {
        coder.avail_in = (unsigned)(self->stream.size - block_size);
        result = drain(&coder, &self->plain);
        const bool has_run_out = result == BZ_OK || (result == BZ_DATA_ERROR && !self->plain.size);
        result = has_run_out ? BZ_UNEXPECTED_EOF : result;
    }
    BZ2_bzDecompressEnd(&coder);
    return result;
}

static void decode_block(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    bzip2_file *const self = context;
    bzip2_block *const block = &self->blocks[index];
    /* A block of runs can hold 45 MB. */
    if (index > 0 && self->decoded_size >= decoding_host_room(self->file))
        return;
    block->result = decode_stretch(block, self->file->data);
    self->decoded_size += block->plain.size;
}

/* ---- Walking the file ----------------------------------------------------------------------- */

static fwy_status fail_at(const decoding *file, const char *place, uint64_t bit, const char *cause)
{
    return fail_damaged("bzip2", place, file->position + bit / 8, cause);
}

static bool begins_stream(const uint8_t *data, size_t size)
{
    return size >= HEADER_SIZE && memcmp(data, "BZh", LEVEL_AT) == 0 && data[LEVEL_AT] >= '1' &&
           data[LEVEL_AT] <= '9';
}

/* Moves over the ends and headers of streams. *is_at_block says whether it has come to a block. */
static fwy_status seek_block(const decoding *file, bzip2_place *place, bool *is_at_block)
{
    for (*is_at_block = false;;) {
        if (!place->level) {
            const size_t at = place->bit / 8;
            if (!begins_stream(file->data + at, file->size - at))
                return FWY_OK;
            *place = (bzip2_place){(at + HEADER_SIZE) * 8, (char)file->data[at + LEVEL_AT]};
        }
        if (place->bit + MARK_BITS + CRC_BITS > file->size * 8)
            return FWY_OK;
        const uint64_t mark = bits_at(file->data, place->bit, MARK_BITS);
        *is_at_block = mark == BLOCK_MARK;
        if (*is_at_block)
            return FWY_OK;
        if (mark != END_MARK)
            return fail_at(file, "at", place->bit, "no block starts there");
        if (block_crc(file->data, place->bit) != place->crc)
            return fail_at(file, "at", place->bit, "the CRC of the whole stream is wrong");
        *place = (bzip2_place){round_up(place->bit + MARK_BITS + CRC_BITS, 8)};
    }
}

static bzip2_place place_after(const bzip2_block *block, const uint8_t *data)
{
    const uint32_t crc = block->start.crc;
    return (bzip2_place){block->end, block->start.level,
                         (crc << 1 | crc >> 31) ^ block_crc(data, block->start.bit)};
}

/* Lists whole blocks from self->place, which is at one. A fault ends the list, to be met again. */
static void list_blocks(bzip2_file *self, const decoding *file)
{
    const size_t most = min_u64((uint64_t)file->pool->threads * BLOCKS_PER_THREAD, MOST_BLOCKS);
    bzip2_place place = self->place;
    uint64_t from = self->searched;
    self->count = 0;
    for (bool is_at_block = true; is_at_block && self->count < most; from = 0) {
        from = max_u64(from, place.bit + MARK_BITS + CRC_BITS);
        const uint64_t end = find_mark(file->data, file->size, from, place.bit + MOST_BLOCK_BITS);
        if (end == NOT_FOUND)
            return;
        bzip2_block *const block = &self->blocks[self->count++];
        block->start = place;
        block->end = end;
        block->result = BZ_OK;
        place = place_after(block, file->data);
        if (seek_block(file, &place, &is_at_block) != FWY_OK)
            return;
    }
}

/* Appends the sound blocks at the front of the list, and moves past them. */
static fwy_status append_blocks(bzip2_file *self, decoding *file)
{
    for (bzip2_block *block = self->blocks;
         block < self->blocks + self->count && block->result == BZ_STREAM_END; block++) {
        uint8_t *plain;
        TRY(decoding_extend(file, block->plain.size, &plain));
        memcpy(plain, block->plain.data, block->plain.size);
        if (block->plain.capacity > 2 * FIRST_CAPACITY)
            bytes_free(&block->plain);
        self->place = place_after(block, file->data);
        self->searched = self->chance_marks = 0;
    }
    return FWY_OK;
}

static fwy_status decode_blocks(bzip2_file *self, decoding *file)
{
    static const char invalid[] = "its CRC is wrong, or it is invalid";
    const bzip2_block *const first = self->blocks;
    for (list_blocks(self, file); self->count > 0; list_blocks(self, file)) {
        self->file = file;
        self->decoded_size = 0;
        pool_run(file->pool, self->count, decode_block, self, NULL);
        if (first->result == BZ_STREAM_END)
            return append_blocks(self, file);
        if (first->result == BZ_MEM_ERROR)
            return fail_no_memory();
        if (first->result != BZ_UNEXPECTED_EOF || ++self->chance_marks > MOST_CHANCE_MARKS)
            return fail_at(file, "in the block at", self->place.bit, invalid);
        self->searched = first->end + 1;
    }
    if (file->size * 8 > self->place.bit + MOST_BLOCK_BITS + MARK_BITS ||
        (file->is_last && self->chance_marks > 0))
        return fail_at(file, "in the block at", self->place.bit, invalid);
    self->searched = max_u64(self->searched, file->size * 8 - MARK_BITS);
    return FWY_OK;
}

static fwy_status step(void *state, decoding *file)
{
    bzip2_file *const self = state;
    if (!self->place.level && file->size >= HEADER_SIZE && !begins_stream(file->data, file->size))
        return fail_at(file, "at", 0, "its header has an unknown block size");
    bool is_at_block;
    TRY(seek_block(file, &self->place, &is_at_block));
    if (is_at_block)
        TRY(decode_blocks(self, file));
    const uint64_t passed = self->place.bit - self->place.bit % 8;
    decoding_consume(file, passed / 8);
    self->place.bit -= passed;
    self->searched -= min_u64(self->searched, passed);
    file->has_ended = !self->place.level && passed > 0;
    return FWY_OK;
}

static void clear(void *state)
{
    bzip2_file *const self = state;
    for (size_t i = 0; i < MOST_BLOCKS; i++) {
        bytes_free(&self->blocks[i].stream);
        bytes_free(&self->blocks[i].plain);
    }
}

const decoder_class bzip2_decoder = {sizeof(bzip2_file), step, clear, .may_be_padded = true};
