/* The steps that trim spaces, and that mark where words start. */
#include "base/error.h"
#include "ops/tokenize/text/steps.h"
#include "support/text.h"
#include "support/util.h"

/* A space is too common to stop at. It is never an anchor, with or without this. */
static fwy_status compile(text_step *self)
{
    for (uint32_t code = 0; code <= LAST_WHITE_SPACE; code++)
        if (code != ' ' && unicode_is_white_space(code))
            char_filter_add(&self->filter, code);
    char_filter_add(&self->filter, METASPACE_CODE);
    char_filter_add_text(&self->filter, self->sought.data, self->sought.size);
    return FWY_OK;
}

static void apply_strip(const text_step *self, text_editor *editor)
{
    const text_view text = editor->source;
    size_t start = 0;
    size_t end = text.size;
    if (self->flags & STRIP_START)
        start = skip_white_space(text.data, text.size, 0);
    if (self->flags & STRIP_END && !text.continues)
        end = skip_white_space_back(text.data, start, text.size);
    if (start > 0)
        editor_drop(editor, 0, start);
    if (end < text.size)
        editor_drop(editor, end, text.size);
}

const step_class step_strip = {compile, apply_strip};

/* The start of the first two spaces in a row from `at` on, or `size`. */
static size_t find_two_spaces(const uint8_t *text, size_t size, size_t at)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    for (; size - at > sizeof ones; at += sizeof ones) {
        const uint64_t others =
            (load_u64(text + at) ^ ones * ' ') | (load_u64(text + at + 1) ^ ones * ' ');
        const uint64_t zeros = (others - ones) & ~others & ones << 7;
        if (zeros)
            return at + (size_t)__builtin_ctzll(zeros) / 8;
    }
    for (; at + 1 < size; at++)
        if (text[at] == ' ' && text[at + 1] == ' ')
            return at;
    return size;
}

static size_t skip_spaces(const uint8_t *text, size_t size, size_t at)
{
    while (at < size && text[at] == ' ')
        at++;
    return at;
}

static void apply_collapse_spaces(const text_step *self, text_editor *editor)
{
    const text_view text = editor->source;
    size_t end = text.size;
    for (size_t before = end; !text.continues && end > 0; end = before) {
        const uint32_t code = utf8_previous(text.data, &before);
        if (code != ' ' && code != METASPACE_CODE)
            break;
    }
    size_t at = skip_spaces(text.data, end, 0);
    editor_drop(editor, 0, at);
    if (self->flags & PREFIX_ALWAYS && !text.is_continued && (at < end || text.continues))
        editor_put(editor, " ", 1, at);

    /* The prefix starts after the spaces that the original text starts with. */
    text_origin *const prefix = editor_latest_origins(editor, 1);
    if (prefix)
        prefix->start = 0;
    for (size_t i = 0; prefix && i < at && text.origins[i].start <= prefix->start &&
                       text.origins[i + 1].start >= text.origins[i].end;
         i++)
        prefix->start = text.origins[i].end;
    for (size_t start; (start = find_two_spaces(text.data, end, at)) < end;)
        editor_drop(editor, start + 1, at = skip_spaces(text.data, end, start));
    editor_drop(editor, end, text.size);
}

const step_class step_collapse_spaces = {compile, apply_collapse_spaces};

/* ---- Marking words -------------------------------------------------------------------------- */

static bool starts_with(const uint8_t *text, size_t size, bytes start)
{
    return size >= start.size && memcmp(text, start.data, start.size) == 0;
}

static void mark_word(const text_step *self, text_editor *editor, size_t start, size_t end)
{
    const text_view text = editor->source;
    const bool is_first = start == 0 && !text.follows_token;
    const bool wants_prefix =
        self->flags & PREFIX_ALWAYS || (self->flags & PREFIX_FIRST && is_first);
    if (wants_prefix && (start > 0 || !text.is_continued) &&
        !(start < end && text.data[start] == ' ') &&
        !starts_with(text.data + start, end - start, self->sought)) {
        editor_drop(editor, start, start);
        editor_put(editor, self->content.data, self->content.size, start);
    }

    /* One of the two is `content` already. */
    const bytes space = {(uint8_t *)" ", 1};
    const bytes other = self->content.data[0] == ' ' ? self->sought : space;
    for (size_t at = start; self->flags & MARKS_SPACES && at < end; at++) {
        const uint8_t *const found = memchr(text.data + at, other.data[0], end - at);
        at = found ? (size_t)(found - text.data) : end;
        if (starts_with(text.data + at, end - at, other)) {
            editor_drop(editor, at, at + other.size);
            editor_put(editor, self->content.data, self->content.size, at);
        }
    }
}

typedef struct piece_marker {
    const text_step *step;
    text_editor *editor;
    size_t end; /* of the latest piece */
} piece_marker;

static bool mark_piece(void *context, const uint8_t *piece, size_t size)
{
    piece_marker *const self = context;
    const size_t start = (size_t)(piece - self->editor->source.data);
    uint8_t marker[FWY_MARKER_SIZE];
    marker_write(marker, FWY_MARKER_NO_ID);
    editor_drop(self->editor, self->end, start);
    editor_put(self->editor, marker, sizeof marker, start);
    self->end = start + size;
    mark_word(self->step, self->editor, start, self->end);
    return true;
}

static fwy_status compile_mark_words(text_step *self)
{
    TRY(compile(self));
    if (self->splitters.count == 0)
        return FWY_OK;
    TRY(split_rules_compile(&self->splitters));
    TRY(bytes_reserve(&self->verdicts, (size_t)FWY_COLUMNS * FWY_COLUMNS));
    self->verdicts.size = (size_t)FWY_COLUMNS * FWY_COLUMNS;
    split_rules_judge(&self->splitters, (uint8_t(*)[FWY_COLUMNS])self->verdicts.data);
    return FWY_OK;
}

static void apply_mark_words(const text_step *self, text_editor *editor)
{
    text_view *const text = &editor->source;
    if (self->splitters.count == 0) {
        if (text->size > 0 || text->continues)
            mark_word(self, editor, 0, text->size);
        return;
    }
    /* Such a text is cut only where a piece ends. */
    text->follows_token |= text->is_continued;
    text->is_continued = false;
    const split_tables tables = split_rules_tables(&self->splitters);
    piece_marker marker = {self, editor};
    split_visit(&tables, 0, text->data, text->size, mark_piece, &marker);
    editor_drop(editor, marker.end, text->size);
}

const step_class step_mark_words = {compile_mark_words, apply_mark_words};

/* Replaces the white space at `start`, of which there may be none, by the mark of the word after
 * it. Returns the place after that. */
static size_t mark_after_spaces(text_editor *editor, size_t start)
{
    const text_view text = editor->source;
    const size_t word = skip_white_space(text.data, text.size, start);
    const bool has_mark = text_starts_with(text.data + word, text.size - word, METASPACE);
    const size_t end = has_mark ? word + strlen(METASPACE) : word;
    editor_drop(editor, start, end);
    if (word < text.size || text.continues)
        editor_put(editor, " ", 1, word);
    return end;
}

/* A lone space is the mark already, unless its origin is wanted. */
static void apply_mark_spaced_words(const text_step *self, text_editor *editor)
{
    const text_view text = editor->source;
    size_t at = text.is_continued ? 0 : mark_after_spaces(editor, 0);
    for (size_t spaces = 0, other = 0; at < text.size;) {
        if (text.origins) {
            const uint8_t *const found = memchr(text.data + at, ' ', text.size - at);
            spaces = found ? (size_t)(found - text.data) : text.size;
        } else if (spaces <= at) {
            spaces = find_two_spaces(text.data, text.size, at);
        }
        if (other <= at)
            other = char_filter_find(&self->filter, text.data, text.size, at);
        size_t start = min_u64(spaces, other);
        start -= start > at && text.data[start - 1] == ' ';
        at = start < text.size ? mark_after_spaces(editor, start) : start;
    }
}

const step_class step_mark_spaced_words = {compile, apply_mark_spaced_words};
