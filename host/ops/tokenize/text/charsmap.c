/*
 * SentencePiece's compiled rules of normalisation: the size of a trie, the trie in the layout of
 * Darts-clone, and the replacements, each ending with a NUL.
 *
 * Most rules are for one character. The others join a letter and its marks, so the filter stops at
 * a rule's second character, not at every letter, and the step then looks one character back.
 */
#include <stdlib.h>
#include <utf8proc.h>

#include "base/error.h"
#include "ops/tokenize/text/steps.h"
#include "support/util.h"

#define UNIT_SIZE sizeof(uint32_t)
#define UNIT_IS_VALUE (UINT32_C(1) << 31)
#define UNIT_ENDS_RULE (UINT32_C(1) << 8)
#define NO_NODE UINT32_MAX

/* The published maps have under 100,000 nodes within two characters of the root. */
#define MAX_VISITS (4 * MIB)

/* tokenizers looks up a grapheme as a whole if it is shorter than this. */
#define LONG_GRAPHEME 6

typedef struct charsmap {
    const uint8_t *units;
    uint32_t unit_count;
    const char *replacements;
    size_t replacements_size;
} charsmap;

typedef struct charsmap_rule {
    size_t size; /* 0 if none matches */
    const char *replacement;
} charsmap_rule;

static charsmap charsmap_of(const text_step *self)
{
    if (self->sought.size == 0)
        return (charsmap){0};
    const uint32_t size = load_u32(self->sought.data);
    const uint8_t *const units = self->sought.data + sizeof size;
    return (charsmap){units, size / UNIT_SIZE, (const char *)units + size,
                      self->sought.size - sizeof size - size};
}

static uint32_t unit_at(const charsmap *map, uint32_t node)
{
    return node < map->unit_count ? load_u32(map->units + node * UNIT_SIZE) : UNIT_IS_VALUE;
}

static uint32_t children_of(const charsmap *map, uint32_t node)
{
    const uint32_t unit = unit_at(map, node);
    return node ^ unit >> 10 << (unit >> 6 & 8);
}

static uint32_t child_of(const charsmap *map, uint32_t node, uint8_t byte)
{
    const uint32_t child = children_of(map, node) ^ byte;
    return byte != 0 && (unit_at(map, child) & (UNIT_IS_VALUE | UINT8_MAX)) == byte ? child
                                                                                    : NO_NODE;
}

static charsmap_rule find_rule(const charsmap *map, const uint8_t *text, size_t size,
                               bool wants_shortest)
{
    charsmap_rule found = {0};
    uint32_t node = 0;
    for (size_t at = 0; at < size && (node = child_of(map, node, text[at])) != NO_NODE; at++) {
        if (!(unit_at(map, node) & UNIT_ENDS_RULE))
            continue;
        const uint32_t offset = unit_at(map, children_of(map, node)) & ~UNIT_IS_VALUE;
        if (offset < map->replacements_size)
            found = (charsmap_rule){at + 1, map->replacements + offset};
        if (wants_shortest)
            break;
    }
    return found;
}

size_t charsmap_longest_match(const text_step *self, const uint8_t *text, size_t size)
{
    const charsmap map = charsmap_of(self);
    return find_rule(&map, text, size, false).size;
}

/* ---- The filter ----------------------------------------------------------------------------- */

typedef struct rule_survey {
    charsmap map;
    char_filter *filter;
    uint8_t text[2 * UTF8_MAX_SIZE];
    size_t visits;
} rule_survey;

/* The latest character of the path to `node` runs from `start` to `size`, and may be incomplete. */
/* It goes two characters deep. NOLINTNEXTLINE(misc-no-recursion) */
static void survey(rule_survey *self, uint32_t node, size_t start, size_t size)
{
    size_t end = start;
    const uint32_t code = size > start ? utf8_next(self->text, size, &end) : NOT_A_CHAR;
    const bool is_whole = code != NOT_A_CHAR;
    if (is_whole && (start > 0 || unit_at(&self->map, node) & UNIT_ENDS_RULE))
        char_filter_add(self->filter, code);
    if (++self->visits > MAX_VISITS || (is_whole ? start > 0 : size - start == UTF8_MAX_SIZE))
        return;
    for (unsigned byte = 1; byte <= UINT8_MAX; byte++) {
        const uint32_t child = child_of(&self->map, node, self->text[size] = (uint8_t)byte);
        if (child != NO_NODE)
            survey(self, child, is_whole ? size : start, size + 1);
    }
}

static fwy_status compile_precompiled(text_step *self)
{
    const bytes *const data = &self->sought;
    if (data->size == 0)
        return FWY_OK;
    const bool is_whole = data->size > UNIT_SIZE && load_u32(data->data) < data->size - UNIT_SIZE &&
                          data->data[data->size - 1] == '\0';
    rule_survey work = {is_whole ? charsmap_of(self) : (charsmap){0}, &self->filter};
    survey(&work, 0, 0, 0);
    if (!is_whole || work.visits > MAX_VISITS)
        return fail(FWY_BAD_INPUT, "the precompiled rules of normalisation are damaged");
    return FWY_OK;
}

typedef struct tail_finder {
    charsmap map;
    char_filter *filter;
    uint32_t *queue; /* nodes at which a character ends */
    size_t count;
    bool *is_queued;
    size_t visits;
} tail_finder;

/* Follows each way to finish a character that starts with the `size` bytes of `text`. */
/* It goes one character deep. NOLINTNEXTLINE(misc-no-recursion) */
static void follow_char(tail_finder *self, uint32_t node, uint8_t *text, size_t size)
{
    const uint32_t code = size > 0 ? utf8_next(text, size, &(size_t){0}) : NOT_A_CHAR;
    if (code != NOT_A_CHAR && self->filter)
        char_filter_add(self->filter, code);
    if (code != NOT_A_CHAR && !self->is_queued[node]) {
        self->is_queued[node] = true;
        self->queue[self->count++] = node;
    }
    if (code != NOT_A_CHAR || size == UTF8_MAX_SIZE || ++self->visits > MAX_VISITS)
        return;
    for (unsigned byte = size > 0 ? 0x80 : 1; byte <= (size > 0 ? 0xbf : UINT8_MAX); byte++) {
        const uint32_t child = child_of(&self->map, node, text[size] = (uint8_t)byte);
        if (child != NO_NODE)
            follow_char(self, child, text, size + 1);
    }
}

/* Rules share their endings, so each node is followed only once. */
fwy_status charsmap_add_tails(const text_step *self, char_filter *filter)
{
    tail_finder work = {charsmap_of(self)};
    work.queue = malloc((work.map.unit_count + 1) * sizeof *work.queue);
    work.is_queued = calloc(work.map.unit_count + 1, sizeof *work.is_queued);
    const bool has_memory = work.queue && work.is_queued;
    uint8_t text[UTF8_MAX_SIZE];
    if (has_memory)
        follow_char(&work, 0, text, 0);
    work.filter = filter;
    for (size_t i = 0; i < work.count; i++)
        follow_char(&work, work.queue[i], text, 0);
    if (work.visits > MAX_VISITS)
        memset(filter->codes, UINT8_MAX, sizeof filter->codes);
    free(work.queue);
    free(work.is_queued);
    return has_memory ? FWY_OK : fail_no_memory();
}

/* ---- As tokenizers applies them ---------------------------------------------------------------
 */

typedef struct grapheme_editor {
    charsmap map;
    text_editor *editor;
    size_t latest_end; /* of the latest replacement */
    size_t surplus;    /* the size of its last character, if it has more than it replaced */
} grapheme_editor;

/* Each new character has the origin of the old one in its place, or else of the last; but a surplus
 * one takes the place of a character that is dropped right after it. */
static void replace_chars(grapheme_editor *self, size_t start, size_t end, const char *replacement)
{
    text_editor *const editor = self->editor;
    const uint8_t *const text = (const uint8_t *)replacement;
    const size_t size = strlen(replacement);
    editor_drop(editor, start, end);
    text_origin *const latest = editor_latest_origins(editor, self->surplus);
    for (size_t i = 0; latest && size == 0 && start == self->latest_end && i < self->surplus; i++)
        latest[i] = editor->source.origins[start];
    self->latest_end = end;
    self->surplus = 0;
    for (size_t at = 0, like = start; at < size;) {
        const size_t first = at;
        utf8_next(text, size, &at);
        editor_put(editor, text + first, at - first, min_u64(like, end - 1));
        if (like < end)
            utf8_next(editor->source.data, end, &like);
        else
            self->surplus = at - first;
    }
}

static bool is_grapheme_break(uint32_t before, uint32_t after, int32_t *state)
{
    if ((before | after) < ASCII_CHARS)
        return before != '\r' || after != '\n';
    return before == NOT_A_CHAR || after == NOT_A_CHAR ||
           utf8proc_grapheme_break_stateful((int32_t)before, (int32_t)after, state);
}

static size_t grapheme_start(const uint8_t *text, size_t size, size_t least, size_t at)
{
    for (uint32_t after = utf8_next(text, size, &(size_t){at}); at > least;) {
        size_t start = at;
        const uint32_t before = utf8_previous(text, &start);
        if (is_grapheme_break(before, after, NULL))
            break;
        at = start;
        after = before;
    }
    return at;
}

static size_t grapheme_end(const uint8_t *text, size_t size, size_t at)
{
    int32_t state = 0;
    uint32_t before = utf8_next(text, size, &at);
    for (size_t next = at; next < size; at = next) {
        const uint32_t after = utf8_next(text, size, &next);
        if (is_grapheme_break(before, after, &state))
            break;
        before = after;
    }
    return at;
}

static bool replace_if_short(grapheme_editor *self, size_t start, size_t end)
{
    if (end - start >= LONG_GRAPHEME)
        return false;
    const charsmap_rule rule =
        find_rule(&self->map, self->editor->source.data + start, end - start, true);
    if (rule.size > 0)
        replace_chars(self, start, end, rule.replacement);
    return rule.size > 0;
}

static void replace_graphemes(const text_step *self, text_editor *editor)
{
    grapheme_editor work = {charsmap_of(self), editor};
    const uint8_t *const text = editor->source.data;
    const size_t size = editor->source.size;
    for (size_t done = 0, at; (at = char_filter_find(&self->filter, text, size, done)) < size;) {
        at = grapheme_start(text, size, done, at);
        done = grapheme_end(text, size, at);
        if (replace_if_short(&work, at, done))
            continue;
        for (size_t start = at; start < done; start = at) {
            utf8_next(text, done, &at);
            replace_if_short(&work, start, at);
        }
    }
}

/* tokenizers loses count of what it drops from the very start of a text, so all that follows gets
 * the origin of a character that much earlier. */
static void apply_precompiled(const text_step *self, text_editor *editor)
{
    const charsmap map = charsmap_of(self);
    const text_view text = editor->source;
    size_t kept = 0;
    for (size_t next = 0; text.origins && next < text.size; kept = next) {
        utf8_next(text.data, text.size, &next);
        const charsmap_rule rule = find_rule(&map, text.data + kept, next - kept, true);
        if (rule.size == 0 || *rule.replacement)
            break;
    }
    if (kept == 0) {
        replace_graphemes(self, editor);
        return;
    }
    text_origin *const shifted = calloc(text.size, sizeof *shifted);
    for (size_t at = kept, end = kept, earlier = 0; shifted && at < text.size;) {
        for (utf8_next(text.data, text.size, &end); at < end; at++)
            shifted[at] = text.origins[earlier];
        utf8_next(text.data, text.size, &earlier);
    }
    editor->lacks_memory |= !shifted;
    editor->source.origins = shifted ? shifted : text.origins;
    replace_graphemes(self, editor);
    editor_drop(editor, text.size, text.size);
    editor->source.origins = text.origins;
    free(shifted);
}

const step_class step_precompiled = {compile_precompiled, apply_precompiled};

/* ---- As sentencepiece applies them ------------------------------------------------------------
 */

/* Only the kept tokens that a rule could change need looking for. */
static fwy_status compile_sentencepiece(text_step *self)
{
    TRY(compile_precompiled(self));
    token_entry *const tokens = (token_entry *)self->kept.entries.data;
    size_t count = 0;
    for (size_t i = 0; i < token_list_count(&self->kept); i++)
        if (char_filter_find(&self->filter, self->kept.text.data + tokens[i].offset, tokens[i].size,
                             0) < tokens[i].size)
            tokens[count++] = tokens[i];
    self->kept.entries.size = count * sizeof *tokens;
    for (size_t i = 0; i < count; i++)
        char_filter_add_text(&self->filter, self->kept.text.data + tokens[i].offset,
                             tokens[i].size);
    char_filter_add_bad_bytes(&self->filter);
    return FWY_OK;
}

static size_t longest_kept(const token_list *kept, const uint8_t *text, size_t size)
{
    size_t longest = 0;
    for (size_t i = 0; i < token_list_count(kept); i++) {
        const token_entry token = token_list_entries(kept)[i];
        if (token.size > longest && token.size <= size &&
            memcmp(kept->text.data + token.offset, text, token.size) == 0)
            longest = token.size;
    }
    return longest;
}

/* Returns the end of what it has dealt with. */
static size_t apply_longest(const text_step *self, const charsmap *map, text_editor *editor,
                            size_t start)
{
    const uint8_t *const text = editor->source.data + start;
    const size_t size = editor->source.size - start;
    size_t taken = longest_kept(&self->kept, text, size);
    if (taken > 0)
        return start + taken;
    charsmap_rule rule = find_rule(map, text, size, false);
    if (rule.size == 0 && utf8_next(text, size, &taken) != NOT_A_CHAR)
        return start + taken;
    rule = rule.size > 0 ? rule : (charsmap_rule){1, "\ufffd"};
    editor_drop(editor, start, start + rule.size);
    editor_put(editor, rule.replacement, strlen(rule.replacement), start);
    /* What is dropped from the end of a text belongs to its last token. */
    text_origin *const latest = editor_latest_origins(editor, 1);
    if (latest && editor->target->text.data[editor->target->text.size - 1] != ' ')
        latest->end = editor->source.origins[start + rule.size - 1].end;
    return start + rule.size;
}

static void apply_sentencepiece(const text_step *self, text_editor *editor)
{
    const charsmap map = charsmap_of(self);
    const uint8_t *const text = editor->source.data;
    const size_t size = editor->source.size;
    for (size_t done = 0, found;
         (found = char_filter_find(&self->filter, text, size, done)) < size;) {
        size_t at = found;
        if (at > done)
            utf8_previous(text, &at);
        while (at <= found)
            at = apply_longest(self, &map, editor, at);
        done = at;
    }
}

const step_class step_sentencepiece = {compile_sentencepiece, apply_sentencepiece};
