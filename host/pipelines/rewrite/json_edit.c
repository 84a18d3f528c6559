/*
 * Writers differ in what they escape: all beyond ASCII, or "/", or "<". Backends do not say where
 * the matches were, so the text before the first change and after the last is copied as it was
 * written, and between them each character is spelt as this string spelt it.
 */
#include "pipelines/rewrite/json_edit.h"

#include "base/error.h"
#include "io/json_string.h"
#include "support/spelling.h"
#include "support/util.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define ENCODED_AT_ONCE (16 * KIB)
#define MOST_GROWTH 6 /* of a byte, as \u0000 */

typedef struct string_style {
    text_span written;
    /* By slot_of: one more than the offset of an escape, or 0. */
    uint32_t escapes[2 * FIRST_WIDE_CODE];
    bool escapes_all_wide;
    bool has_capital_digits;
} string_style;

static size_t slot_of(uint32_t code)
{
    return code < FIRST_WIDE_CODE ? code : FIRST_WIDE_CODE + code % FIRST_WIDE_CODE;
}

/* A place in a string, both as it is written and as it is decoded. */
typedef struct string_place {
    size_t written;
    size_t decoded;
} string_place;

/* Moves over what stands for itself, as far as an escape or the decoded offset `stop`. Returns
 * whether it is at an escape before that. */
static bool seek_escape(text_span written, string_place *place, size_t stop)
{
    const uint8_t *const start = written.data + place->written;
    const size_t most = stop - place->decoded;
    const uint8_t *const escape = most > 0 && *start == '\\' ? start : memchr(start, '\\', most);
    const size_t plain = escape ? (size_t)(escape - start) : most;
    place->written += plain;
    place->decoded += plain;
    return escape;
}

/* Whether it has the last two bytes of U+FFFD. With no early exit, the compiler uses vectors. */
static bool may_have_replacement(const uint8_t *text, size_t size)
{
    uint8_t found = 0;
    for (size_t i = 1; i < size; i++)
        found |= (text[i - 1] == 0xbf) & (text[i] == 0xbd);
    return found;
}

void json_restore_surrogates(text_span written, uint8_t *text, size_t size)
{
    if (size == written.size || !may_have_replacement(text, size))
        return;
    for (string_place place = {0}; seek_escape(written, &place, size);)
        place.decoded += character_write(
            json_escape_read(written.data, written.size, &place.written), text + place.decoded);
}

/* Moves to the decoded offset `stop`, noting the escapes on the way. */
static void learn_until(string_style *self, string_place *place, size_t stop)
{
    while (seek_escape(self->written, place, stop)) {
        const size_t start = place->written;
        const uint32_t code =
            json_escape_read(self->written.data, self->written.size, &place->written);
        self->escapes[slot_of(code)] = start + 1;
        self->escapes_all_wide |= code >= FIRST_WIDE_CODE;
        /* Of hexadecimal digits, only capitals have this bit without the next lower one. */
        const uint32_t digits =
            place->written - start > 2 ? load_u32(self->written.data + start + 2) : 0;
        self->has_capital_digits |= (digits & ~(digits << 1) & 0x40404040) != 0;
        place->decoded += character_write(code, (uint8_t[FWY_REPLACE_CONTEXT]){0});
    }
}

static bool is_ascii(text_span text)
{
    uint8_t all = 0;
    for (size_t i = 0; i < text.size; i++)
        all |= text.data[i];
    return all < FIRST_WIDE_CODE;
}

static size_t write_escape(const string_style *self, uint32_t code, uint8_t *out)
{
    const size_t size = json_escape_write(code, out);
    for (size_t i = 2; self->has_capital_digits && i < size; i++)
        out[i] = out[i] >= 'a' && out[i] <= 'f' ? out[i] - 'a' + 'A' : out[i];
    return size;
}

static size_t spell_character(const string_style *self, uint32_t code, uint8_t *out)
{
    const bool is_wide = code >= FIRST_WIDE_CODE;
    if (is_wide && self->escapes_all_wide)
        return write_escape(self, code, out);
    const size_t seen = self->escapes[slot_of(code)];
    size_t end = seen - 1;
    if (seen && json_escape_read(self->written.data, self->written.size, &end) == code) {
        memcpy(out, self->written.data + seen - 1, end - (seen - 1));
        return end - (seen - 1);
    }
    return json_needs_escape(code) || IS_SURROGATE(code) ? write_escape(self, code, out)
                                                         : character_write(code, out);
}

static uint32_t read_edited(text_span text, size_t *at)
{
    const uint8_t *const bytes = text.data + *at;
    const uint32_t code = character_read(text.data, text.size, at);
    if (!IS_SURROGATE(code))
        return code;
    if (bytes[0] != 0xed || text.size - *at < 2 || !IS_CONTINUATION(bytes[1]) ||
        !IS_CONTINUATION(bytes[2]))
        return REPLACEMENT_CHARACTER;
    *at += 2;
    return 0xd000 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU);
}

static fwy_status encode(const string_style *self, text_span text, bytes *out)
{
    for (size_t at = 0; at < text.size;) {
        const size_t stop = min_u64(at + ENCODED_AT_ONCE, text.size);
        TRY(bytes_reserve(out, MOST_GROWTH * (stop - at) + JSON_LONGEST_ESCAPE));
        uint8_t *next = out->data + out->size;
        while (at < stop) {
            const uint8_t byte = text.data[at];
            if (byte < FIRST_WIDE_CODE && !self->escapes[byte] && !json_needs_escape(byte)) {
                *next++ = byte;
                at++;
            } else {
                next += spell_character(self, read_edited(text, &at), next);
            }
        }
        out->size = next - out->data;
    }
    return FWY_OK;
}

/* The sizes that the two texts share at each end, in whole characters of the first. */
static void find_shared_ends(text_span text, text_span edited, size_t *head, size_t *tail)
{
    const size_t most = min_u64(text.size, edited.size);
    size_t first = 0;
    while (first + 8 <= most && load_u64(text.data + first) == load_u64(edited.data + first))
        first += 8;
    while (first < most && text.data[first] == edited.data[first])
        first++;
    while (first < text.size && IS_CONTINUATION(text.data[first]))
        first--;
    const uint8_t *const end = text.data + text.size;
    const uint8_t *const edited_end = edited.data + edited.size;
    size_t last = 0;
    while (first + last + 8 <= most && load_u64(end - last - 8) == load_u64(edited_end - last - 8))
        last += 8;
    while (first + last < most && *(end - last - 1) == *(edited_end - last - 1))
        last++;
    while (last > 0 && IS_CONTINUATION(*(end - last)))
        last--;
    *head = first;
    *tail = last;
}

fwy_status json_edit(text_span written, text_span text, text_span edited, bytes *out)
{
    size_t head;
    size_t tail;
    find_shared_ends(text, edited, &head, &tail);
    string_style style = {written};
    string_place place = {0};
    learn_until(&style, &place, head);
    TRY(bytes_append(out, written.data, place.written));
    learn_until(&style, &place, text.size - tail);
    const size_t rest = place.written;
    learn_until(&style, &place, text.size);
    style.escapes_all_wide = style.escapes_all_wide && is_ascii(written);
    TRY(encode(&style, (text_span){edited.data + head, edited.size - head - tail}, out));
    return bytes_append(out, written.data + rest, written.size - rest);
}
