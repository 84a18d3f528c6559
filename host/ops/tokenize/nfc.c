#include "ops/tokenize/nfc.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "ops/tokenize/unicode.h"
#include "support/util.h"

/* No character below U+0300, whose UTF-8 starts with this byte, is active. */
#define FIRST_ACTIVE_LEAD 0xcc
#define HIGH_BITS UINT64_C(0x8080808080808080)
#define MAX_DECOMPOSITION 4
#define SEARCH_STEP MIB

static bool is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Returns whether the character at *at is active, and moves past it. */
static bool takes_active(const uint8_t *text, size_t size, size_t *at)
{
    const uint32_t code = utf8_next(text, size, at);
    return code != NOT_A_CHAR && unicode_lookup(unicode_nfc_active, code);
}

size_t nfc_find_active(const uint8_t *text, size_t size, size_t at)
{
    /* A script's letters lie together in Unicode, so remembering the last inert range saves most
     * lookups. */
    uint32_t inert_first = 0;
    uint32_t inert_end = 0;
    while (at < size) {
        if (size - at >= sizeof(uint64_t) && !(load_u64(text + at) & HIGH_BITS)) {
            at += sizeof(uint64_t);
        } else if (text[at] < FIRST_ACTIVE_LEAD) {
            at++;
        } else {
            const size_t start = at;
            const uint32_t code = utf8_next(text, size, &at);
            if (code == NOT_A_CHAR || (code >= inert_first && code < inert_end))
                continue;
            if (unicode_lookup(unicode_nfc_active, code))
                return start;
            inert_first = code;
            inert_end = unicode_run_end(unicode_nfc_active, code);
        }
    }
    return size;
}

typedef struct nfc_search {
    const uint8_t *text;
    size_t size;
    atomic_bool has_found;
} nfc_search;

static void search_part(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    nfc_search *const self = context;
    const size_t end = min_u64(self->size, (index + 1) * SEARCH_STEP + UTF8_MAX_SIZE);
    if (!self->has_found && nfc_find_active(self->text, end, index * SEARCH_STEP) < end)
        self->has_found = true;
}

bool nfc_is_inert(const call *call, const uint8_t *text, size_t size)
{
    nfc_search self = {text, size};
    call_parallel_for(call, divide_up(size, SEARCH_STEP), search_part, &self);
    return !self.has_found;
}

/* ---- Normalising ---------------------------------------------------------------------------- */

typedef struct nfc_normalizer {
    call *call;
    bytes *result;
    bytes codes; /* int32_t */
    bytes keys;  /* uint64_t: a class, a place and a code */
} nfc_normalizer;

#define CODE_BITS 21
#define CLASS_SHIFT 56

static int compare_keys(const void *left, const void *right)
{
    return (load_u64(left) > load_u64(right)) - (load_u64(left) < load_u64(right));
}

/* Sorts each run of marks by class. utf8proc's own sort takes quadratic time on a long run. */
static fwy_status order_marks(nfc_normalizer *self, int32_t *codes, size_t count)
{
    TRY(bytes_reserve(&self->keys, count * sizeof(uint64_t)));
    uint64_t *const keys = (uint64_t *)self->keys.data;
    for (size_t start = 0, end = 0; start < count; start = ++end) {
        for (; end < count; end++) {
            const uint64_t class = (uint64_t)utf8proc_get_property(codes[end])->combining_class;
            if (class == 0)
                break;
            keys[end] = class << CLASS_SHIFT | (uint64_t)end << CODE_BITS | (uint32_t)codes[end];
        }
        if (end - start < 2)
            continue;
        qsort(keys + start, end - start, sizeof *keys, compare_keys);
        for (size_t i = start; i < end; i++)
            codes[i] = (int32_t)(keys[i] & ((1U << CODE_BITS) - 1));
    }
    return FWY_OK;
}

/* Normalises a run of active characters, which may have one inert character in front. */
static fwy_status append_cluster(nfc_normalizer *self, const uint8_t *text, size_t size)
{
    self->codes.size = 0;
    TRY(bytes_reserve(&self->codes, size * sizeof(int32_t)));
    for (size_t at = 0; at < size;) {
        int32_t parts[MAX_DECOMPOSITION];
        const utf8proc_ssize_t count =
            utf8proc_decompose_char((int32_t)utf8_next(text, size, &at), parts, MAX_DECOMPOSITION,
                                    UTF8PROC_DECOMPOSE, NULL);
        TRY(bytes_append(&self->codes, parts, (size_t)count * sizeof *parts));
    }
    int32_t *const codes = (int32_t *)self->codes.data;
    const size_t count = self->codes.size / sizeof *codes;
    TRY(order_marks(self, codes, count));
    const size_t composed = (size_t)utf8proc_normalize_utf32(codes, (utf8proc_ssize_t)count,
                                                             UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    TRY(bytes_reserve(self->result, composed * UTF8_MAX_SIZE));
    for (size_t i = 0; i < composed; i++)
        self->result->size +=
            (size_t)utf8proc_encode_char(codes[i], self->result->data + self->result->size);
    return call_advance(self->call, 0);
}

/* Returns the start of the character before `at` if Hugging Face may join marks to it, and
 * otherwise `at`. */
static size_t cluster_start(const uint8_t *text, size_t least, size_t at)
{
    size_t start = at;
    while (start > least && at - start < UTF8_MAX_SIZE && is_continuation(text[--start]))
        continue;
    size_t end = start;
    const uint32_t code = start < at ? utf8_next(text, at, &end) : NOT_A_CHAR;
    if (code == NOT_A_CHAR || end != at)
        return at;
    /* utf8proc knows a newer Unicode than Hugging Face, which leaves alone the marks and
     * decompositions that were added since. */
    int32_t parts[MAX_DECOMPOSITION];
    utf8proc_decompose_char((int32_t)code, parts, MAX_DECOMPOSITION, UTF8PROC_DECOMPOSE, NULL);
    const bool is_newer =
        utf8proc_get_property((int32_t)code)->combining_class != 0 ||
        ((uint32_t)parts[0] != code && unicode_lookup(unicode_accent_kinds, code) == ACCENT_INERT);
    return is_newer ? at : start;
}

static fwy_status append_stretch(nfc_normalizer *self, const uint8_t *text, size_t size)
{
    size_t done = 0;
    for (size_t end; (end = nfc_find_active(text, size, done)) < size; done = end) {
        const size_t start = cluster_start(text, done, end);
        for (size_t next = end; next < size && takes_active(text, size, &next);)
            end = next;
        TRY(bytes_append(self->result, text + done, start - done));
        TRY(append_cluster(self, text + start, end - start));
    }
    return bytes_append(self->result, text + done, size - done);
}

/* ---- Added tokens --------------------------------------------------------------------------- */

typedef struct added_token {
    size_t start;
    size_t end;
} added_token;

/* Finds the next token under FWY_ROOT_ADDED that starts before `limit`, skipping any that has a
 * mark in `as_text`. If there is none, the result is an empty range where the search stopped. */
static added_token next_added(const fwy_vocab_header *vocab, uint32_t as_text, const uint8_t *text,
                              size_t size, size_t at, size_t limit)
{
    if (vocab->roots[FWY_ROOT_ADDED] == FWY_NO_TOKEN)
        at = max_u64(at, limit);
    while (at < limit) {
        const trie_match match = trie_longest_match(vocab, FWY_ROOT_ADDED, text + at, size - at);
        if (match.size > 0 && !(match.value & as_text))
            return (added_token){at, at + match.size};
        at += max_u64(match.size, 1);
    }
    return (added_token){at, at};
}

static fwy_status append_text(nfc_normalizer *self, const fwy_vocab_header *vocab, uint32_t as_text,
                              const uint8_t *text, size_t size)
{
    bytes *const result = self->result;
    for (size_t at = 0; at < size;) {
        const added_token token = next_added(vocab, as_text, text, size, at, size);
        const size_t start = result->size;
        TRY(append_stretch(self, text + at, token.start - at));
        /* Backends look for added tokens in the normalised text, where there must be no new one. */
        if (next_added(vocab, as_text, result->data, result->size, start, result->size).start <
            result->size)
            return fail(FWY_BAD_INPUT, "text that only NFC turns into an added token is not "
                                       "supported; normalise it first");
        TRY(bytes_append(result, text + token.start, token.end - token.start));
        at = token.end;
    }
    return FWY_OK;
}

fwy_status nfc_append(call *call, const fwy_vocab *vocab, uint32_t flags, const uint8_t *text,
                      size_t size, bytes *result)
{
    if (nfc_find_active(text, size, 0) == size)
        return bytes_append(result, text, size);
    nfc_normalizer self = {call, result};
    const uint32_t as_text = flags & FWY_TOKENIZE_SPECIAL_AS_TEXT ? FWY_TOKEN_SPECIAL : 0;
    const fwy_status status = append_text(&self, vocab_header(vocab), as_text, text, size);
    bytes_free(&self.codes);
    bytes_free(&self.keys);
    return status;
}

static bool starts_inert(const uint8_t *text, size_t size, size_t at)
{
    return !is_continuation(text[at]) && !takes_active(text, size, &at);
}

/* A safe prefix ends before an inert character, and not inside an added token. Even the end of an
 * added token needs an inert character after it: if the token is taken as text, a mark may join its
 * last character. */
size_t nfc_safe_prefix_size(const fwy_vocab *vocab, const uint8_t *text, size_t size)
{
    const fwy_vocab_header *const header = vocab_header(vocab);
    const size_t limit = size - min_u64(size, header->longest + UTF8_MAX_SIZE);
    size_t after_added = 0;
    size_t safe = 0;
    for (added_token token;
         (token = next_added(header, 0, text, size, after_added, limit)).start < limit;) {
        after_added = token.end;
        if (starts_inert(text, size, token.end))
            safe = token.end;
        else if (starts_inert(text, size, token.start))
            safe = token.start;
    }
    for (size_t at = limit; at > after_added; at--)
        if (starts_inert(text, size, at))
            return at;
    return safe;
}
