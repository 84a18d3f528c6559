/* Markers, splitters and cuts, word for word as plugin/tokenize_split.h has them. */
#ifndef FALLWAY_SUPPORT_SPLITTERS_H
#define FALLWAY_SUPPORT_SPLITTERS_H

#include <fallway/plugin/tokenize_split.h>

#include "support/characters.h"

static inline void marker_write(uint8_t marker[FWY_MARKER_SIZE], uint32_t id)
{
    marker[0] = FWY_MARKER;
    for (size_t i = FWY_MARKER_SIZE - 1; i > 0; i--, id >>= 6)
        marker[i] = 0x80 | (id & 0x3f);
}

static inline uint32_t marker_id(const uint8_t marker[FWY_MARKER_SIZE])
{
    uint32_t id = 0;
    for (size_t i = 1; i < FWY_MARKER_SIZE; i++)
        id = id << 6 | (marker[i] & 0x3f);
    return id;
}

/* The tables of a fwy_split_header, wherever they lie. */
typedef struct split_tables {
    const uint16_t *char_pages;
    const uint32_t *chars;
    const uint16_t *transitions;
    const fwy_splitter *splitters;
    uint32_t splitter_count;
} split_tables;

static inline split_tables split_tables_of(const fwy_split_header *header)
{
    const fwy_vocab_header *const vocab = &header->vocab;
    return (split_tables){
        fwy_vocab_data(vocab, vocab->char_pages), fwy_vocab_data(vocab, vocab->chars),
        fwy_vocab_data(vocab, header->transitions), header->splitters, header->splitter_count};
}

static inline uint32_t split_column(const split_tables *self, uint32_t code)
{
    code = code == NOT_A_CHAR ? REPLACEMENT_CODE : code;
    return self
        ->chars[self->char_pages[code / FWY_CHAR_PAGE] * FWY_CHAR_PAGE + code % FWY_CHAR_PAGE];
}

/* Whether `at` is always a cut, in a document that starts before it and has at least `size`
 * bytes. */
static inline bool split_is_cut(const fwy_split_header *header, const uint8_t *text, size_t size,
                                size_t at)
{
    if (size - at < FWY_MARKER_SIZE || utf8_continues(text[at]))
        return false;
    const split_tables tables = split_tables_of(header);
    const uint8_t *const cuts = fwy_vocab_data(&header->vocab, header->cuts);
    const uint32_t before = split_column(&tables, utf8_previous(text, &(size_t){at}));
    const uint32_t after = split_column(&tables, utf8_next(text, size, &(size_t){at}));
    return text[at] == FWY_MARKER || cuts[(before * FWY_COLUMNS + after) / 8] >> after % 8 & 1;
}

/* Returns the column at *at, and moves past it. */
static inline uint32_t splitter_read(const split_tables *self, fwy_splitter splitter,
                                     const uint8_t *text, size_t size, size_t *at)
{
    if (*at == size)
        return FWY_COLUMN_END;
    if (splitter.flags & FWY_SPLITTER_READS_BYTES)
        return text[(*at)++];
    return split_column(self, utf8_next(text, size, at));
}

/* The end of the match that starts at `at`; or `at`, if none does. */
static inline size_t splitter_match(const split_tables *self, fwy_splitter splitter,
                                    const uint8_t *text, size_t size, size_t at)
{
    size_t end = at;
    for (uint32_t row = splitter.first_row; row != 0;) {
        const size_t before = at;
        const uint32_t column = splitter_read(self, splitter, text, size, &at);
        const uint32_t entry = self->transitions[row * FWY_COLUMNS + column];
        end = entry & 1 ? before : end;
        row = entry / 2;
    }
    return end;
}

/* The start of the first match from `at` on, or `size`. */
static inline size_t splitter_find(const split_tables *self, fwy_splitter splitter,
                                   const uint8_t *text, size_t size, size_t at)
{
    while (at < size && splitter_match(self, splitter, text, size, at) == at)
        splitter_read(self, splitter, text, size, &at);
    return at;
}

/* Returns false to get no more pieces. */
typedef bool piece_visitor(void *context, const uint8_t *piece, size_t size);

/* Splits a piece with the splitters from number `first` on, and visits each result in order. */
/* It goes no deeper than there are splitters. NOLINTNEXTLINE(misc-no-recursion) */
static inline bool split_visit(const split_tables *self, uint32_t first, const uint8_t *text,
                               size_t size, piece_visitor *visit, void *context)
{
    if (first == self->splitter_count)
        return size == 0 || visit(context, text, size);
    const fwy_splitter splitter = self->splitters[first];
    for (size_t at = 0, end; at < size; at = end) {
        end = splitter_match(self, splitter, text, size, at);
        const bool is_match = end > at;
        if (!is_match || splitter.flags & FWY_SPLITTER_JOINS_GAP_AFTER)
            end = splitter_find(self, splitter, text, size, end);
        if (!is_match && splitter.flags & FWY_SPLITTER_JOINS_GAP_BEFORE)
            end = splitter_match(self, splitter, text, size, end);
        for (size_t last = at;
             is_match && splitter.flags & FWY_SPLITTER_JOINS_MATCHES && last < end;)
            end = splitter_match(self, splitter, text, size, last = end);
        const uint32_t drops = is_match ? FWY_SPLITTER_DROPS_MATCHES : FWY_SPLITTER_DROPS_GAPS;
        if (!(splitter.flags & drops) &&
            !split_visit(self, first + 1, text + at, end - at, visit, context))
            return false;
    }
    return true;
}

#endif
