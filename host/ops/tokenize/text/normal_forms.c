/* NFC, NFD, NFKC and NFKD. utf8proc knows a newer Unicode than tokenizers does, so it is asked only
 * about the characters that tokenizers would treat as it does. */
#include <stdlib.h>
#include <utf8proc.h>

#include "ops/tokenize/text/steps.h"

#define MAX_DECOMPOSITION 18

typedef struct cluster_char {
    uint32_t code;
    uint32_t combining_class;
    uint32_t taken; /* how many characters of the source it stands for */
    uint32_t order;
} cluster_char;

static uint32_t traits_of(const text_step *self, uint32_t code)
{
    const uint32_t traits = unicode_lookup(unicode_traits, code);
    if (!(self->flags & FORM_IS_CURRENT))
        return traits;
    return traits | (utf8proc_get_property((int32_t)code)->combining_class ? TRAIT_REORDERS : 0);
}

static size_t decompose(const text_step *self, uint32_t code, int32_t *parts)
{
    const bool is_loose = self->flags & FORM_IS_LOOSE;
    parts[0] = (int32_t)code;
    if (!(traits_of(self, code) & (is_loose ? TRAIT_DECOMPOSES_LOOSELY : TRAIT_DECOMPOSES)))
        return 1;
    return (size_t)utf8proc_decompose_char((int32_t)code, parts, MAX_DECOMPOSITION,
                                           UTF8PROC_DECOMPOSE | (is_loose ? UTF8PROC_COMPAT : 0),
                                           NULL);
}

/* Returns 0 if the two make no character. */
static uint32_t compose(const text_step *self, uint32_t first, uint32_t second)
{
    int32_t pair[] = {(int32_t)first, (int32_t)second};
    const bool composes =
        traits_of(self, second) & TRAIT_COMPOSES_BACK &&
        utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) == 1 &&
        traits_of(self, (uint32_t)pair[0]) & TRAIT_DECOMPOSES;
    return composes ? (uint32_t)pair[0] : 0;
}

/* Whether it may move before the character in front of it, or join it. */
static bool leans_back(const text_step *self, uint32_t code)
{
    int32_t parts[MAX_DECOMPOSITION];
    decompose(self, code, parts);
    return traits_of(self, (uint32_t)parts[0]) &
           (TRAIT_REORDERS | (self->flags & FORM_COMPOSES ? TRAIT_COMPOSES_BACK : 0));
}

bool any_form_leans_back(uint32_t code)
{
    static const text_step widest = {.flags = FORM_COMPOSES | FORM_IS_LOOSE | FORM_IS_CURRENT};
    return leans_back(&widest, code);
}

static bool changes_alone(const text_step *self, uint32_t code)
{
    int32_t parts[MAX_DECOMPOSITION];
    const size_t count = decompose(self, code, parts);
    if (count > 1 && !(self->flags & FORM_COMPOSES))
        return true;
    return utf8proc_normalize_utf32(parts, (utf8proc_ssize_t)count,
                                    UTF8PROC_COMPOSE | UTF8PROC_STABLE) != 1 ||
           (uint32_t)parts[0] != code;
}

static fwy_status compile(text_step *self)
{
    const uint32_t suspect =
        TRAIT_DECOMPOSES | TRAIT_DECOMPOSES_LOOSELY | TRAIT_REORDERS | TRAIT_COMPOSES_BACK;
    for (uint32_t code = ASCII_CHARS; code < FILTERED_CODES; code++)
        if (traits_of(self, code) & suspect &&
            (leans_back(self, code) || changes_alone(self, code)))
            char_filter_add(&self->filter, code);
    char_filter_add(&self->filter, FILTERED_CODES);
    return FWY_OK;
}

static int compare_marks(const void *left, const void *right)
{
    const cluster_char *const a = left;
    const cluster_char *const b = right;
    if (a->combining_class != b->combining_class)
        return (int)a->combining_class - (int)b->combining_class;
    return (a->order > b->order) - (a->order < b->order);
}

static void order_marks(cluster_char *chars, size_t count)
{
    for (size_t start = 0, end = 0; start < count; start = ++end) {
        while (end < count && chars[end].combining_class != 0)
            end++;
        if (end - start > 1)
            qsort(chars + start, end - start, sizeof *chars, compare_marks);
    }
}

/* Returns how many characters are left. */
static size_t compose_all(const text_step *self, cluster_char *chars, size_t count)
{
    cluster_char *starter = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const bool can_reach =
            starter && (starter == &chars[kept - 1] ||
                        chars[kept - 1].combining_class < chars[i].combining_class);
        const uint32_t composed = can_reach ? compose(self, starter->code, chars[i].code) : 0;
        if (composed) {
            starter->code = composed;
            starter->taken += chars[i].taken;
            continue;
        }
        starter = chars[i].combining_class == 0 ? &chars[kept] : starter;
        chars[kept++] = chars[i];
    }
    return kept;
}

static bool decompose_all(const text_step *self, text_view cluster, bytes *chars)
{
    chars->size = 0;
    for (size_t at = 0; at < cluster.size;) {
        int32_t parts[MAX_DECOMPOSITION];
        const size_t count = decompose(self, utf8_next(cluster.data, cluster.size, &at), parts);
        for (size_t i = 0; i < count; i++) {
            cluster_char next = {(uint32_t)parts[i], 0, i == 0, (uint32_t)chars->size};
            if (traits_of(self, next.code) & TRAIT_REORDERS)
                next.combining_class = (uint32_t)utf8proc_get_property(parts[i])->combining_class;
            if (bytes_append(chars, &next, sizeof next) != FWY_OK)
                return false;
        }
    }
    return true;
}

static bool spells(const cluster_char *chars, size_t count, text_view cluster)
{
    size_t at = 0;
    for (size_t i = 0; i < count; i++)
        if (at == cluster.size || utf8_next(cluster.data, cluster.size, &at) != chars[i].code)
            return false;
    return at == cluster.size;
}

/* A character has the origin of the first that it takes from the source, or else of the latest. */
static void normalize_cluster(const text_step *self, text_editor *editor, size_t start, size_t end,
                              bytes *scratch)
{
    const text_view cluster = view_part(editor->source, start, end);
    editor->lacks_memory |= !decompose_all(self, cluster, scratch);
    cluster_char *const chars = (cluster_char *)scratch->data;
    size_t count = scratch->size / sizeof *chars;
    order_marks(chars, count);
    if (self->flags & FORM_COMPOSES)
        count = compose_all(self, chars, count);
    if (!cluster.origins && spells(chars, count, cluster))
        return;
    editor_drop(editor, start, end);
    for (size_t i = 0, at = start; i < count; i++) {
        uint8_t text[UTF8_MAX_SIZE];
        editor_put(editor, text, utf8_write(chars[i].code, text),
                   chars[i].taken > 0 || at == 0 ? at : at - 1);
        for (size_t j = 0; j < chars[i].taken; j++)
            utf8_next(editor->source.data, end, &at);
    }
}

static void apply(const text_step *self, text_editor *editor)
{
    const uint8_t *const text = editor->source.data;
    const size_t size = editor->source.size;
    SCOPED(bytes_free) bytes scratch = {0};
    for (size_t done = 0, start;
         (start = char_filter_find(&self->filter, text, size, done)) < size;) {
        size_t end = start;
        size_t before = start;
        if (leans_back(self, utf8_next(text, size, &end)) && start > done &&
            utf8_previous(text, &before) != NOT_A_CHAR)
            start = before;
        for (size_t next = end; next < size; end = next) {
            const uint32_t code = utf8_next(text, size, &next);
            if (!char_filter_has(&self->filter, code) || !leans_back(self, code))
                break;
        }
        normalize_cluster(self, editor, start, end, &scratch);
        done = end;
    }
}

const step_class step_normal_form = {compile, apply};
