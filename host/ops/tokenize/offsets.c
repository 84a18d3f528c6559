#include "ops/tokenize/offsets.h"

#include "base/error.h"
#include "support/util.h"

typedef struct offset_walk {
    const offset_rules *rules;
    const fwy_vocab *vocab;
    const fwy_vocab_header *header;
    text_view original;
    text_view text; /* as the model saw it */
    const uint32_t *char_numbers;
    const uint32_t *ids;
    text_origin *spans;
    size_t count;
    size_t first_kept;
    size_t done;
} offset_walk;

static bool has_byte_units(const fwy_vocab_header *header)
{
    return header->variant == FWY_TOKENIZE_BPE || header->flags & FWY_VOCAB_BYTE_UNITS;
}

/* The text that a token stands for. */
static text_view token_text(const fwy_vocab *vocab, uint32_t id)
{
    const fwy_vocab_header *const header = vocab_header(vocab);
    const bool is_listed = header->token_starts.count > 0;
    const decode_table *const spelled = &vocab->decode_table;
    const uint32_t *const starts = is_listed ? fwy_vocab_data(header, header->token_starts)
                                             : (const void *)spelled->starts.data;
    const uint8_t *const text =
        is_listed ? fwy_vocab_data(header, header->token_bytes) : spelled->text.data;
    if (id + 1 >= (is_listed ? header->token_starts.count : spelled->starts.size / sizeof *starts))
        return (text_view){text};
    return (text_view){text + starts[id], starts[id + 1] - starts[id]};
}

fwy_status offset_rules_init(offset_rules *self, const fwy_vocab *vocab, bool special_is_text,
                             bool counts_chars)
{
    TRY(vocab_compile_rules(vocab));
    TRY(vocab_decode_table(vocab, &(const decode_table *){NULL}));
    *self = (offset_rules){vocab, special_is_text, counts_chars};
    for (uint32_t id = 0; id < vocab->id_count; id++)
        if (token_text(vocab, id).size == 1)
            self->byte_has_token[*token_text(vocab, id).data] = true;
    return FWY_OK;
}

void offset_space_free(offset_space *self)
{
    bytes_free(&self->origins);
    bytes_free(&self->char_numbers);
    bytes_free(&self->spans);
    for (size_t i = 0; i < STAGE_COUNT; i++)
        text_store_free(&self->stores[i]);
    step_scratch_free(&self->scratch);
}

/* ---- Spans ---------------------------------------------------------------------------------- */

static uint32_t count_chars(text_view text, size_t start, size_t end)
{
    uint32_t count = 0;
    for (; start < end; count++)
        utf8_next(text.data, end, &start);
    return count;
}

/* `spaces` counts those at each end of the token. */
static text_origin trim(const offset_walk *self, text_origin span, text_origin spaces)
{
    const bool is_first = self->done == self->first_kept || span.start == 0;
    if (is_first && self->vocab->input.keeps_first_space && spaces.start == 1)
        spaces.start = 0;
    span.start = (uint32_t)min_u64(span.start + spaces.start, span.end);
    if (span.end >= spaces.end)
        span.end = (uint32_t)max_u64(span.end - spaces.end, span.start);
    return span;
}

static text_origin count_spaces(const offset_walk *self, size_t start, size_t end, text_origin span)
{
    const uint8_t *const text = self->text.data;
    text_origin spaces = {0};
    if (text[start] == FWY_MARKER) {
        const text_view matched = view_part(self->original, span.start, span.end);
        spaces.start = count_chars(matched, 0, skip_white_space(matched.data, matched.size, 0));
        spaces.end = count_chars(matched, skip_white_space_back(matched.data, 0, matched.size),
                                 matched.size);
    } else if (!self->vocab->rules.splitters.swaps_metaspace) {
        while (start + spaces.start < end && text[start + spaces.start] == ' ')
            spaces.start++;
        while (start + spaces.end < end && text[end - 1 - spaces.end] == ' ')
            spaces.end++;
    }
    return spaces;
}

/* The next id stands for the text from `start` up to `end`, which is not empty. */
static void add_span(offset_walk *self, size_t start, size_t end)
{
    const input_rules *const input = &self->vocab->input;
    const text_origin *const origins = self->text.origins;
    text_origin span = {origins[start].start, origins[end - 1].end};
    if (input->offsets_touch && end < self->text.size)
        span.end = origins[end].start;
    span.end = (uint32_t)max_u64(span.start, span.end);
    const text_origin spaces =
        input->trims_offsets ? count_spaces(self, start, end, span) : (text_origin){0};
    if (self->rules->counts_chars)
        span = (text_origin){self->char_numbers[span.start], self->char_numbers[span.end]};
    self->spans[self->done] = trim(self, span, spaces);
    self->done++;
}

/* ---- The sizes of tokens -------------------------------------------------------------------- */

static bool starts_with_token(const offset_walk *self, text_view rest, uint32_t id)
{
    const text_view token = token_text(self->vocab, id);
    return token.size > 0 && token.size <= rest.size &&
           memcmp(rest.data, token.data, token.size) == 0;
}

static size_t unit_size(const offset_walk *self, text_view rest)
{
    size_t size = 0;
    utf8_next(rest.data, rest.size, &size);
    return has_byte_units(self->header) ? 1 : size;
}

static bool is_unknown_unit(const offset_walk *self, text_view rest)
{
    const size_t size = unit_size(self, rest);
    if (has_byte_units(self->header))
        return !self->rules->byte_has_token[*rest.data];
    const bool is_marked = self->header->flags & FWY_VOCAB_MARKS_LAST && size == rest.size;
    if (trie_longest_match(self->header, is_marked ? FWY_ROOT_SUFFIXES : FWY_ROOT_TOKENS, rest.data,
                           size)
            .size == size)
        return false;
    const fwy_vocab_table table = ((const fwy_split_header *)self->header)->byte_ids;
    const uint32_t *const byte_ids = fwy_vocab_data(self->header, table);
    for (size_t i = 0; i < size; i++)
        if (table.count == 0 || byte_ids[rest.data[i]] == FWY_NO_TOKEN)
            return true;
    return false;
}

/* A Unigram token may start with a character that is not a token itself. */
static size_t unknown_size(const offset_walk *self, text_view piece)
{
    const bool is_unigram = self->header->variant == FWY_TOKENIZE_UNIGRAM;
    const bool fuses = is_unigram || self->header->flags & FWY_VOCAB_FUSES_UNKNOWN;
    const uint32_t next =
        self->done + 1 < self->count ? self->ids[self->done + 1] : FWY_NO_TOKEN - 1;
    size_t size = 0;
    for (text_view rest = piece; rest.size > 0 && (fuses || size == 0);
         rest = view_part(piece, size, piece.size)) {
        if (is_unigram && starts_with_token(self, rest, self->header->unknown_id))
            size += token_text(self->vocab, self->header->unknown_id).size;
        else if (size == 0 || (is_unknown_unit(self, rest) &&
                               !(is_unigram && starts_with_token(self, rest, next))))
            size += unit_size(self, rest);
        else
            break;
    }
    return size;
}

static size_t size_of_next(const offset_walk *self, text_view rest, bool is_first)
{
    const uint32_t id = self->ids[self->done];
    const size_t size = token_text(self->vocab, id).size;
    const bool is_unknown = id == self->header->unknown_id;
    switch (self->header->variant) {
    case FWY_TOKENIZE_WORDPIECE:
    case FWY_TOKENIZE_SPLIT_WORDPIECE:
        if (is_first)
            return is_unknown ? rest.size : size;
        return size - self->vocab->prefix_size;
    case FWY_TOKENIZE_BPE:
        return size;
    case FWY_TOKENIZE_SPLIT_BPE:
        return is_unknown && is_unknown_unit(self, rest) ? unknown_size(self, rest) : size;
    case FWY_TOKENIZE_UNIGRAM:
        if (is_unknown)
            return unknown_size(self, rest);
        /* fall through */
    default:
        return starts_with_token(self, rest, id) ? size : 1;
    }
}

/* BPE leaves out what has no token. tokenizers counts as if that stood at the piece's end. */
static size_t kept_size(const offset_walk *self, text_view piece)
{
    const bool drops = self->header->variant == FWY_TOKENIZE_BPE ||
                       (self->header->variant == FWY_TOKENIZE_SPLIT_BPE &&
                        self->header->unknown_id == FWY_NO_TOKEN);
    size_t kept = piece.size;
    for (size_t at = 0, size; drops && at < piece.size; at += size) {
        const text_view rest = view_part(piece, at, piece.size);
        size = has_byte_units(self->header) ? 1 : unit_size(self, rest);
        kept -= is_unknown_unit(self, rest) ? size : 0;
    }
    return kept;
}

static size_t spelled_size(uint8_t byte)
{
    return byte_level_char(byte) < ASCII_CHARS ? 1 : 2;
}

/* With ByteLevel it counts the UTF-8 of the characters that spell the bytes. */
static void walk_spelled_bytes(offset_walk *self, size_t at, size_t end, size_t kept)
{
    for (size_t covered = 0; kept > 0 && at < end && self->done < self->count;) {
        const text_view token = token_text(self->vocab, self->ids[self->done]);
        const size_t start = at;
        for (size_t i = 0; i < token.size; i++)
            covered += spelled_size(token.data[i]);
        while (at < end && covered >= spelled_size(self->text.data[at]))
            covered -= spelled_size(self->text.data[at++]);
        add_span(self, start, min_u64(max_u64(at + (covered > 0), start + 1), end));
        kept -= min_u64(kept, token.size);
    }
}

static bool walk_piece(void *context, const uint8_t *piece, size_t size)
{
    offset_walk *const self = context;
    const size_t start = (size_t)(piece - self->text.data);
    const size_t end = start + kept_size(self, (text_view){piece, size});
    if (end < start + size && has_byte_units(self->header)) {
        walk_spelled_bytes(self, start, start + size, end - start);
        return self->done < self->count;
    }
    for (size_t at = start; at < end && self->done < self->count;) {
        const size_t step = size_of_next(self, view_part(self->text, at, end), at == start);
        const size_t next = at + min_u64(max_u64(step, 1), end - at);
        add_span(self, at, next);
        at = next;
    }
    return self->done < self->count;
}

static void walk_text(offset_walk *self)
{
    const split_tables tables = split_rules_tables(&self->vocab->rules.splitters);
    const text_view text = self->text;
    const bool has_markers = self->header->variant != FWY_TOKENIZE_GREEDY;
    for (size_t at = 0; at < text.size && self->done < self->count;) {
        const uint8_t *const marker =
            has_markers ? memchr(text.data + at, FWY_MARKER, text.size - at) : NULL;
        const size_t end = marker ? (size_t)(marker - text.data) : text.size;
        if (split_visit(&tables, 0, text.data + at, end - at, walk_piece, self) && marker &&
            marker_id(marker) != FWY_MARKER_NO_ID)
            add_span(self, end, end + FWY_MARKER_SIZE);
        at = end + FWY_MARKER_SIZE;
    }
}

/* Each byte starts with the span of its character. */
static fwy_status number_chars(text_view *text, offset_space *space)
{
    TRY(bytes_reserve(&space->origins, (text->size + 1) * sizeof(text_origin)));
    TRY(bytes_reserve(&space->char_numbers, (text->size + 1) * sizeof(uint32_t)));
    text_origin *const origins = (text_origin *)space->origins.data;
    uint32_t *const numbers = (uint32_t *)space->char_numbers.data;
    uint32_t count = 0;
    for (size_t at = 0, end = 0; at < text->size; count++) {
        utf8_next(text->data, text->size, &end);
        for (const text_origin span = {(uint32_t)at, (uint32_t)end}; at < end; at++) {
            origins[at] = span;
            numbers[at] = count;
        }
    }
    numbers[text->size] = count;
    text->origins = origins;
    return FWY_OK;
}

fwy_status find_offsets(const offset_rules *rules, text_view text, const uint32_t *ids,
                        size_t count, size_t first_kept, offset_space *space)
{
    const fwy_vocab *const vocab = rules->vocab;
    TRY(bytes_reserve(&space->spans, count * sizeof(text_origin)));
    TRY(number_chars(&text, space));
    offset_walk walk = {rules,
                        vocab,
                        vocab_header(vocab),
                        text,
                        text,
                        (const uint32_t *)space->char_numbers.data,
                        ids,
                        (text_origin *)space->spans.data,
                        count,
                        first_kept};
    for (uint32_t i = 0; i < STAGE_COUNT; i++) {
        if (stage_is_empty(&vocab->rules.stages[i]))
            continue;
        text_editor editor = editor_begin(walk.text, &space->stores[i]);
        TRY(stage_apply(&(stage_run){vocab, i, rules->special_is_text}, walk.text, 0, &editor,
                        &space->scratch));
        TRY(editor_end(&editor, &walk.text));
    }
    walk_text(&walk);
    if (walk.done < count)
        return fail(FWY_NO_BACKEND, "a backend gave more ids than the text has room for");
    return FWY_OK;
}
