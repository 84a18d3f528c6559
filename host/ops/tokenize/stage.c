#include "ops/tokenize/stage.h"

#include "base/error.h"
#include "support/util.h"

/* NFC makes a character of ASCII from one of at most this many bytes. */
#define NFC_MOST_SHRINKAGE 3

typedef struct added_token {
    size_t start; /* with any white space that it takes */
    size_t end;
    size_t matched_end; /* the search goes on from here */
    uint32_t id;
} added_token;

static const text_stage *stage_of(const stage_run *self)
{
    return &self->vocab->rules.stages[self->stage];
}

static trie_match match_at(const stage_run *self, const uint8_t *text, size_t size, size_t at)
{
    return trie_longest_match(vocab_header(self->vocab), stage_root(self), text + at, size - at);
}

size_t stages_for_backend(const fwy_vocab *vocab, uint32_t flags, stage_run runs[STAGE_COUNT])
{
    const bool as_text = flags & FWY_TOKENIZE_SPECIAL_AS_TEXT;
    const bool is_split = fwy_tokenize_is_split(vocab_header(vocab)->variant);
    runs[STAGE_RAW] = (stage_run){vocab, STAGE_RAW, as_text, !is_split};
    runs[STAGE_NORMAL] = (stage_run){vocab, STAGE_NORMAL, as_text};
    if (!is_split)
        return vocab->needs_nfc;
    return stage_is_empty(&vocab->rules.stages[STAGE_NORMAL]) ? 1 : STAGE_COUNT;
}

static bool is_word_char(uint32_t code)
{
    return unicode_lookup(unicode_traits, code) & TRAIT_RUST_WORD;
}

static bool touches_word(text_view text, size_t start, size_t end)
{
    const size_t readable = text.size + (text.continues ? UTF8_MAX_SIZE : 0);
    return (start > 0 && is_word_char(utf8_previous(text.data, &start))) ||
           (end < readable && is_word_char(utf8_next(text.data, readable, &end)));
}

/* With none, the result is empty and lies at the end. */
static added_token next_token(const stage_run *self, text_view text, added_token previous)
{
    const text_stage *const stage = stage_of(self);
    const bool can_match =
        stage->has_plain_tokens || (stage->longest_token > 0 && !self->special_is_text);
    size_t at = can_match ? previous.matched_end : text.size;
    while ((at = find_marked_byte(stage->token_openings, text.data, text.size, at)) < text.size) {
        const trie_match match = match_at(self, text.data, text.size, at);
        added_token found = {at, at + match.size, at + match.size, FWY_TOKEN_ID(match.value)};
        at += max_u64(match.size, 1);
        const uint32_t traits = match.size > 0 ? vocab_traits(self->vocab, found.id) : 0;
        if (match.size == 0 || (self->special_is_text && match.value & FWY_TOKEN_SPECIAL) ||
            (traits & TOKEN_IS_SINGLE_WORD && touches_word(text, found.start, found.end)))
            continue;
        if (traits & TOKEN_STRIPS_LEFT)
            found.start = skip_white_space_back(text.data, previous.end, found.start);
        if (traits & TOKEN_STRIPS_RIGHT)
            found.end = found.end < previous.end
                            ? previous.end
                            : skip_white_space(text.data, text.size, found.end);
        return found;
    }
    return (added_token){text.size, text.size, text.size, FWY_NO_TOKEN};
}

static text_view segment_of(text_view text, size_t start, size_t end, bool is_last)
{
    text_view segment = view_part(text, start, end);
    segment.is_continued &= start == 0;
    segment.follows_token |= start > 0;
    segment.continues &= is_last;
    return segment;
}

static fwy_status edit_segment(const stage_run *self, text_view segment, size_t offset,
                               text_editor *editor, step_scratch *scratch)
{
    const text_stage *const stage = stage_of(self);
    text_view result = segment;
    TRY(stage_run_steps(stage, self->keeps_tokens ? 1 : stage->step_count, &result, scratch));
    if (result.data == segment.data)
        return FWY_OK;
    if (self->keeps_tokens && next_token(self, result, (added_token){0}).id != FWY_NO_TOKEN)
        return fail(FWY_BAD_INPUT, "text that only NFC turns into an added token is not "
                                   "supported; normalise it first");
    editor_drop(editor, offset, offset + segment.size);
    editor_put_view(editor, result);
    return FWY_OK;
}

static void mark_token(added_token token, size_t start, size_t offset, text_editor *editor)
{
    uint8_t marker[FWY_MARKER_SIZE];
    marker_write(marker, token.id);
    editor_drop(editor, offset + start, offset + max_u64(start, token.end));
    editor_put(editor, marker, 1, offset + token.start);
    editor_put(editor, marker + 1, sizeof marker - 1, offset + token.end - 1);
}

static fwy_status edit_between_markers(const stage_run *self, text_view text, size_t offset,
                                       text_editor *editor, step_scratch *scratch)
{
    for (added_token token = {0}; token.id != FWY_NO_TOKEN;) {
        /* A token may lie within the white space that the one before has taken. */
        const size_t start = token.end;
        token = next_token(self, text, token);
        const size_t end = max_u64(start, token.start);
        const bool is_last = token.id == FWY_NO_TOKEN;
        TRY(edit_segment(self, segment_of(text, start, end, is_last), offset + start, editor,
                         scratch));
        if (!is_last && !self->keeps_tokens)
            mark_token(token, end, offset, editor);
        token.end = max_u64(end, token.end);
    }
    return FWY_OK;
}

fwy_status stage_apply(const stage_run *self, text_view text, size_t offset, text_editor *editor,
                       step_scratch *scratch)
{
    if (self->keeps_tokens &&
        char_filter_find(&stage_of(self)->steps[0]->filter, text.data, text.size, 0) == text.size)
        return FWY_OK;
    for (size_t start = 0;;) {
        const uint8_t *const marker = self->stage == STAGE_NORMAL
                                          ? memchr(text.data + start, FWY_MARKER, text.size - start)
                                          : NULL;
        const size_t end = marker ? (size_t)(marker - text.data) : text.size;
        TRY(edit_between_markers(self, segment_of(text, start, end, !marker), offset + start,
                                 editor, scratch));
        if (!marker)
            return FWY_OK;
        start = end + FWY_MARKER_SIZE;
    }
}

/* ---- Cuts ----------------------------------------------------------------------------------- */

static bool is_covered(const stage_run *self, const uint8_t *text, size_t size, size_t at)
{
    for (size_t back = 0; back < stage_of(self)->longest_token && back <= at; back++)
        if (match_at(self, text, size, at - back).size > back)
            return true;
    return false;
}

/* NFC turns these into ASCII. They may make an added token, which is refused only if it lies in one
 * part. */
bool stage_needs_wider_view(const stage_run *self, text_view text)
{
    static const char *const lookalikes[] = {"\u037e", "\u1fef", "\u212a"};
    for (size_t i = 0; self->keeps_tokens && i < COUNT_OF(lookalikes); i++)
        if (memmem(text.data, text.size, lookalikes[i], strlen(lookalikes[i])))
            return true;
    return false;
}

size_t stage_find_cut(const stage_run *self, const uint8_t *text, size_t size, size_t least,
                      size_t most)
{
    const text_stage *const stage = stage_of(self);
    const size_t reach = NFC_MOST_SHRINKAGE * (size_t)stage->longest_token + LONGEST_RULE;
    for (size_t at = min_u64(most, size - min_u64(size, reach)); at > least; at--)
        if (stage_steps_allow_cut(stage, text, size, at) && !is_covered(self, text, size, at) &&
            !stage_needs_wider_view(
                self, view_part((text_view){text, size}, at - min_u64(at, reach), at + reach)))
            return at;
    return 0;
}
