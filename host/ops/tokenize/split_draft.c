/* The tables of the split variants. */
#include "ops/tokenize/draft.h"

#include <stdlib.h>

#define BYTE_COUNT (UINT8_MAX + 1)

typedef struct cut_finder {
    uint8_t verdicts[FWY_COLUMNS][FWY_COLUMNS];
    bool is_joined[FWY_COLUMNS][FWY_COLUMNS]; /* some token has such characters side by side */
    bool is_token[FWY_COLUMNS];
} cut_finder;

fwy_status draft_add_splitter(vocab_draft *self, const char *pattern, pattern_syntax syntax,
                              uint32_t flags)
{
    return split_rules_add(&self->vocab->rules.splitters, pattern, strlen(pattern), syntax, flags);
}

fwy_status draft_add_step(vocab_draft *self, uint32_t stage, const step_class *class,
                          uint32_t flags)
{
    return stage_add_step(&self->vocab->rules.stages[stage], class, flags, NULL);
}

fwy_status draft_add_replacement(vocab_draft *self, const char *sought, const char *content)
{
    text_step *step;
    TRY(stage_add_step(&self->vocab->rules.stages[STAGE_RAW],
                       sought ? &step_replace : &step_prepend, 0, &step));
    TRY(bytes_append(&step->sought, sought, sought ? strlen(sought) : 0));
    return bytes_append(&step->content, content, strlen(content));
}

fwy_status draft_match_form(const vocab_draft *self, const char *text, size_t size, bytes *result)
{
    result->size = 0;
    TRY(bytes_reserve(result, size * strlen(METASPACE)));
    const bool swaps = self->vocab->rules.splitters.swaps_metaspace;
    for (size_t at = 0; at < size;) {
        const size_t start = at;
        const uint32_t code = utf8_next((const uint8_t *)text, size, &at);
        uint8_t *const end = result->data + result->size;
        if (self->is_byte_level && byte_level_byte(code) < 0) {
            result->size = 0;
            break;
        }
        if (self->is_byte_level) {
            result->data[result->size++] = (uint8_t)byte_level_byte(code);
        } else if (swaps && (code == ' ' || code == METASPACE_CODE)) {
            result->size += utf8_write(code ^ ' ' ^ METASPACE_CODE, end);
        } else {
            memcpy(end, text + start, at - start);
            result->size += at - start;
        }
    }
    return FWY_OK;
}

fwy_status draft_add_model_token(vocab_draft *self, const void *text, size_t size, int64_t id,
                                 fwy_vocab_root root)
{
    TRY(token_list_add(&self->model_tokens, text, size, id, 0));
    if (size == 0)
        return FWY_OK;
    size_t unit_size = 0;
    if (self->header.flags & FWY_VOCAB_BYTE_UNITS)
        unit_size = 1;
    else
        utf8_next(text, size, &unit_size);
    const bool is_unigram = self->header.variant == FWY_TOKENIZE_UNIGRAM;
    if (is_unigram && size > FWY_UNIGRAM_MAX_TOKEN_SIZE)
        return unsupported("a Unigram token of over %d bytes", FWY_UNIGRAM_MAX_TOKEN_SIZE);
    if (is_unigram || (self->header.variant == FWY_TOKENIZE_SPLIT_BPE && size == unit_size))
        TRY(token_list_add(&self->roots[root], text, size, id, 0));
    return FWY_OK;
}

int spelled_byte(const void *token, size_t size)
{
    static const char digits[] = "0123456789ABCDEF";
    const char *const text = token;
    if (size != strlen("<0x00>") || !text_starts_with(text, size, "<0x") || text[size - 1] != '>')
        return -1;
    const char *const high = memchr(digits, text[3], sizeof digits - 1);
    const char *const low = memchr(digits, text[4], sizeof digits - 1);
    return high && low ? (int)((high - digits) << 4 | (low - digits)) : -1;
}

fwy_status draft_add_byte_token(vocab_draft *self, uint8_t byte, uint32_t id)
{
    if (self->byte_ids.size == 0) {
        TRY(bytes_reserve(&self->byte_ids, BYTE_COUNT * sizeof id));
        self->byte_ids.size = BYTE_COUNT * sizeof id;
        memset(self->byte_ids.data, (uint8_t)FWY_NO_TOKEN, self->byte_ids.size);
    }
    store_u32(self->byte_ids.data + byte * sizeof id, id);
    return FWY_OK;
}

bool draft_covers_all_bytes(const vocab_draft *self)
{
    for (size_t at = 0; at < self->byte_ids.size; at += sizeof(uint32_t))
        if (load_u32(self->byte_ids.data + at) == FWY_NO_TOKEN)
            return false;
    return self->byte_ids.size > 0;
}

/* ---- Finishing ------------------------------------------------------------------------------ */

static uint32_t find_unit(const vocab_draft *self, uint8_t byte)
{
    const token_list *const units = &self->roots[FWY_ROOT_TOKENS];
    for (const token_entry *unit = token_list_entries(units);
         unit < token_list_entries(units) + token_list_count(units); unit++)
        if (unit->size == 1 && units->text.data[unit->offset] == byte)
            return unit->value;
    return FWY_NO_TOKEN;
}

/* The text must not hold a FWY_MARKER of its own. It is no part of UTF-8, so it becomes the token
 * of that byte if there is one, and otherwise U+FFFD. */
static fwy_status escape_markers(vocab_draft *self)
{
    static const char marker[] = {(char)FWY_MARKER, '\0'};
    uint32_t id = self->is_byte_level ? find_unit(self, FWY_MARKER) : FWY_NO_TOKEN;
    if (self->byte_ids.size > 0)
        id = load_u32(self->byte_ids.data + FWY_MARKER * sizeof id);
    if (self->header.variant == FWY_TOKENIZE_BPE)
        return draft_add_replacement(self, marker, "\xfe");
    char content[FWY_MARKER_SIZE + 1] = "\ufffd";
    if (id != FWY_NO_TOKEN)
        marker_write((uint8_t *)content, id);
    return draft_add_replacement(self, marker, content);
}

/* One pass over the text does for both stages, unless the second must see the first one's result.
 */
static void join_stages(text_rules *rules)
{
    text_stage *const first = &rules->stages[STAGE_RAW];
    text_stage *const second = &rules->stages[STAGE_NORMAL];
    if (second->longest_token == 0 && second->step_count == 1 && first->step_count < MAX_STEPS &&
        second->steps[0]->splitters.count == 0)
        first->steps[first->step_count++] = second->steps[--second->step_count];
}

static void survey_tokens(const vocab_draft *self, cut_finder *finder)
{
    const split_tables tables = split_rules_tables(&self->vocab->rules.splitters);
    const token_list *const list = &self->model_tokens;
    for (uint32_t i = 0; i < token_list_count(list); i++) {
        const token_entry token = token_list_entries(list)[i];
        uint32_t before = FWY_COLUMN_END;
        for (size_t at = 0; at < token.size;) {
            const uint32_t column =
                split_column(&tables, utf8_next(list->text.data + token.offset, token.size, &at));
            finder->is_joined[before][column] = true;
            finder->is_token[column] |= token.size == 1;
            before = column;
        }
    }
}

/* Whether a piece can be divided between two characters with no change to its ids. */
static bool divides_freely(const vocab_draft *self, const cut_finder *finder, uint32_t a,
                           uint32_t b)
{
    const uint32_t flags = self->header.flags;
    if (finder->is_joined[a][b] || flags & (FWY_VOCAB_WHOLE_PIECES | FWY_VOCAB_MARKS_LAST))
        return false;
    if (self->header.variant != FWY_TOKENIZE_SPLIT_BPE)
        return flags & FWY_VOCAB_MARKS_CLOSE_CALLS;
    if (flags & FWY_VOCAB_BYTE_UNITS && (a | b) >= ASCII_CHARS)
        return false;
    if (draft_covers_all_bytes(self))
        return true;

    /* A unit with no token may fuse with its neighbour, or vanish and let two others meet. */
    const bool has_first = a < ASCII_CHARS && finder->is_token[a];
    const bool has_second = b < ASCII_CHARS && finder->is_token[b];
    return self->header.unknown_id == FWY_NO_TOKEN ? has_first && has_second
                                                   : has_first || has_second;
}

static fwy_status find_cuts(vocab_draft *self)
{
    const size_t size = FWY_COLUMNS * FWY_COLUMNS / 8;
    TRY(bytes_reserve(&self->cuts, size));
    TRY(bytes_reserve(&self->space_cuts, size));
    cut_finder *const finder = calloc(1, sizeof *finder);
    if (!finder)
        return fail_no_memory();
    split_rules_judge(&self->vocab->rules.splitters, finder->verdicts);
    survey_tokens(self, finder);
    uint8_t *const cuts = memset(self->cuts.data, 0, self->cuts.size = size);
    for (uint32_t pair = 0; pair < FWY_COLUMNS * FWY_COLUMNS; pair++) {
        const uint32_t a = pair / FWY_COLUMNS;
        const uint32_t b = pair % FWY_COLUMNS;
        const bool is_cut =
            finder->verdicts[a][b] == SPLIT_ALWAYS ||
            (finder->verdicts[a][b] == SPLIT_HARMLESS && divides_freely(self, finder, a, b));
        cuts[pair / 8] |= (uint8_t)(is_cut << pair % 8);
    }
    split_rules_judge_spaces(&self->vocab->rules.splitters, finder->verdicts);
    uint8_t *const space_cuts = memset(self->space_cuts.data, 0, self->space_cuts.size = size);
    for (uint32_t pair = 0; pair < FWY_COLUMNS * FWY_COLUMNS; pair++)
        if (finder->verdicts[pair / FWY_COLUMNS][pair % FWY_COLUMNS] == SPLIT_ALWAYS)
            space_cuts[pair / 8] |= (uint8_t)(1U << pair % 8);
    free(finder);
    return FWY_OK;
}

/* Backends find their way along a piece, and its cuts, by the text of its tokens. */
static fwy_status check_merges(const vocab_draft *self)
{
    const uint32_t *const starts = (const uint32_t *)self->token_table.starts.data;
    const fwy_bpe_merge *const merges = (const fwy_bpe_merge *)self->merges.data;
    for (const fwy_bpe_merge *merge = merges; merge < merges + self->merges.size / sizeof *merge;
         merge++) {
        const uint32_t left = starts[merge->left + 1] - starts[merge->left];
        const uint32_t right = starts[merge->right + 1] - starts[merge->right];
        const bool has_unknown =
            self->header.variant == FWY_TOKENIZE_SPLIT_BPE &&
            (merge->left == self->header.unknown_id || merge->right == self->header.unknown_id);
        if (has_unknown || !left || !right ||
            left + right != starts[merge->joined + 1] - starts[merge->joined])
            return unsupported("merge %u, of a token that stands for no text of its own,",
                               merge->rank);
    }
    return FWY_OK;
}

fwy_status draft_finish_rules(vocab_draft *self)
{
    text_rules *const rules = &self->vocab->rules;
    if (self->header.variant == FWY_TOKENIZE_GREEDY)
        return FWY_OK;
    if (self->model_tokens.id_count > 0)
        TRY(decode_table_build(&self->token_table, &self->model_tokens, true));
    TRY(check_merges(self));
    TRY(escape_markers(self));
    join_stages(rules);
    if (!fwy_tokenize_is_split(self->header.variant))
        return self->vocab->needs_nfc ? stage_compile(&rules->stages[STAGE_RAW]) : FWY_OK;
    TRY(vocab_compile_rules(self->vocab));
    return find_cuts(self);
}
