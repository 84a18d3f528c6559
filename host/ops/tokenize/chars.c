/* Describes every character for a vocabulary. BERT's whole normaliser works a character at a time,
 * so it is folded into this table, and backends need no Unicode of their own. */
#include "ops/tokenize/draft.h"

#include <utf8proc.h>

#include "ops/tokenize/text/unicode.h"

#define MAX_DECOMPOSITION 4

/* A page whose characters are all of one kind is stored once, and shared. */
typedef struct char_page_writer {
    vocab_draft *draft;
    uint16_t uniform_pages[FWY_CHAR_CASELESS + 1]; /* by kind, counted from 1 */
} char_page_writer;

static fwy_status add_page(char_page_writer *self, const uint32_t *page, bool is_uniform)
{
    bytes *const chars = &self->draft->chars;
    const size_t page_size = FWY_CHAR_PAGE * sizeof *page;
    uint16_t number = is_uniform ? self->uniform_pages[page[0]] : 0;
    if (number == 0) {
        TRY(bytes_append(chars, page, page_size));
        number = (uint16_t)(chars->size / page_size);
        if (is_uniform)
            self->uniform_pages[page[0]] = number;
    }
    number--;
    return bytes_append(&self->draft->char_pages, &number, sizeof number);
}

/* Whether one run covers the page that starts at `first`. */
static bool is_one_run(unicode_table runs, uint32_t first)
{
    return unicode_run_end(runs, first) >= first + FWY_CHAR_PAGE;
}

fwy_status draft_describe_bpe_chars(vocab_draft *self, bool marks_are_letters)
{
    char_page_writer writer = {self};
    const uint32_t *run = unicode_split_kinds.data;
    const uint32_t *const last_run = run + unicode_split_kinds.count - 1;
    for (uint32_t first = 0; first < CODE_POINTS; first += FWY_CHAR_PAGE) {
        uint32_t page[FWY_CHAR_PAGE];
        for (uint32_t i = 0; i < FWY_CHAR_PAGE;) {
            run += run < last_run && RUN_START(run[1]) == first + i;
            const uint32_t end = run < last_run ? RUN_START(run[1]) - first : FWY_CHAR_PAGE;
            const bool is_letter = marks_are_letters && RUN_VALUE(*run) == FWY_CHAR_MARK;
            const uint32_t kind = is_letter ? FWY_CHAR_CASELESS : RUN_VALUE(*run);
            for (const uint32_t stop = end < FWY_CHAR_PAGE ? end : FWY_CHAR_PAGE; i < stop; i++)
                page[i] = kind;
        }
        TRY(add_page(&writer, page, RUN_START(*run) <= first));
    }
    return FWY_OK;
}

/* ---- BERT ----------------------------------------------------------------------------------- */

/* Returns how many characters `code` becomes. */
static size_t normalize(bert_rules rules, uint32_t code, uint32_t *result)
{
    int32_t parts[MAX_DECOMPOSITION] = {(int32_t)code};
    utf8proc_ssize_t part_count = 1;
    if (rules.strip_accents && unicode_lookup(unicode_accent_kinds, code) == ACCENT_DECOMPOSES)
        part_count = utf8proc_decompose_char((int32_t)code, parts, MAX_DECOMPOSITION,
                                             UTF8PROC_DECOMPOSE, NULL);
    size_t count = 0;
    for (utf8proc_ssize_t i = 0; i < part_count && i < MAX_DECOMPOSITION; i++) {
        const uint32_t part = (uint32_t)parts[i];
        if (rules.strip_accents && unicode_lookup(unicode_accent_kinds, part) == ACCENT_STRIPPED)
            continue;
        result[count++] = rules.lowercase ? unicode_to_lower(part) : part;
        if (rules.lowercase && part == CAPITAL_I_WITH_DOT)
            result[count++] = COMBINING_DOT_ABOVE;
    }
    return count;
}

static uint32_t bert_kind(bert_rules rules, uint32_t code)
{
    const uint32_t kind = unicode_lookup(unicode_bert_kinds, code);
    if (kind != BERT_IDEOGRAPH)
        return kind;
    return rules.isolate_ideographs ? FWY_CHAR_ALONE : FWY_CHAR_OTHER;
}

static fwy_status describe(vocab_draft *self, bert_rules rules, uint32_t code,
                           uint32_t *description)
{
    *description = bert_kind(rules, code);
    if (*description == FWY_CHAR_IGNORED || *description == FWY_CHAR_SPACE)
        return FWY_OK;
    uint32_t result[MAX_DECOMPOSITION];
    const size_t count = normalize(rules, code, result);
    if (count == 0)
        *description = FWY_CHAR_IGNORED;
    if (count == 0 || (count == 1 && result[0] == code))
        return FWY_OK;

    uint8_t text[MAX_DECOMPOSITION * UTF8_MAX_SIZE];
    uint32_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += (uint32_t)utf8proc_encode_char((int32_t)result[i], text + size);
    *description =
        bert_kind(rules, result[0]) | size << 8 | (uint32_t)self->replacements.size << 12;
    return bytes_append(&self->replacements, text, size);
}

static bool has_capitals(uint32_t first)
{
    for (size_t i = 0; i < unicode_lowercase.count; i += CASE_ROW_SIZE)
        if (unicode_lowercase.data[i] < first + FWY_CHAR_PAGE &&
            unicode_lowercase.data[i + 1] >= first)
            return true;
    return false;
}

static bool is_plain_page(uint32_t first)
{
    return is_one_run(unicode_bert_kinds, first) && is_one_run(unicode_accent_kinds, first) &&
           unicode_lookup(unicode_accent_kinds, first) == ACCENT_INERT && !has_capitals(first);
}

/* Stripping accents starts with NFD, which also sorts neighbouring marks by combining class. A
 * table of single characters cannot do that. The order matters only if the tokens hold two marks of
 * different classes that survive the stripping, since any other such mark makes its word unknown.
 */
bool bert_table_suffices(const vocab_draft *self, bert_rules rules)
{
    const bytes *const text = &self->roots[FWY_ROOT_TOKENS].text;
    uint32_t first_mark = 0;
    for (size_t at = 0; rules.strip_accents && at < text->size;) {
        const uint32_t code = utf8_next(text->data, text->size, &at);
        if (unicode_lookup(unicode_accent_kinds, code) != ACCENT_REORDERS)
            continue;
        first_mark = first_mark ? first_mark : code;
        if (utf8proc_get_property((int32_t)code)->combining_class !=
            utf8proc_get_property((int32_t)first_mark)->combining_class)
            return false;
    }
    return true;
}

fwy_status draft_describe_bert_chars(vocab_draft *self, bert_rules rules)
{
    char_page_writer writer = {self};
    for (uint32_t first = 0; first < CODE_POINTS; first += FWY_CHAR_PAGE) {
        uint32_t page[FWY_CHAR_PAGE];
        const bool is_plain = is_plain_page(first);
        const uint32_t first_kind = bert_kind(rules, first);
        for (uint32_t i = 0; i < FWY_CHAR_PAGE; i++) {
            page[i] = first_kind;
            if (!is_plain)
                TRY(describe(self, rules, first + i, &page[i]));
        }
        TRY(add_page(&writer, page, is_plain));
    }
    return FWY_OK;
}
