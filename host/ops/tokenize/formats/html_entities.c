#include "ops/tokenize/formats/html_entities.h"

#include <stdlib.h>

#include "support/text.h"
#include "support/util.h"

/* ftfy looks no further for a semicolon. */
#define LONGEST_FTFY_NAME 25

/* A name with no semicolon is no longer. */
#define LONGEST_BARE_NAME 6

/* What follows an ampersand. */
typedef struct reference {
    size_t size; /* 0 if it is not one */
    char text[sizeof html_entities->text];
} reference;

static bool is_between(uint32_t code, uint32_t first, uint32_t last)
{
    return code >= first && code <= last;
}

/* Returns 36 for what is no digit in any base. */
static uint32_t digit_value(uint8_t byte)
{
    const uint32_t small = byte | ('a' - 'A');
    if (is_between(byte, '0', '9'))
        return byte - (uint32_t)'0';
    return is_between(small, 'a', 'z') ? small - 'a' + 10 : 36;
}

static reference read_number(const uint8_t *text, size_t size)
{
    const uint32_t base = size > 1 && (text[1] == 'x' || text[1] == 'X') ? 16 : 10;
    const size_t first = base == 16 ? 2 : 1;
    size_t at = first;
    uint32_t code = 0;
    for (; at < size && digit_value(text[at]) < base; at++)
        code = (uint32_t)min_u64(code * base + digit_value(text[at]), CODE_POINTS);
    if (at == first)
        return (reference){0};
    reference found = {at + (at < size && text[at] == ';')};
    if (code == 0 || code == CODE_POINTS || is_between(code, 0xd800, 0xdfff))
        code = REPLACEMENT_CODE;
    if (is_between(code, 0x80, 0x9f))
        code = html_c1_characters[code - 0x80];
    const bool is_control =
        code < '\t' || code == '\v' || is_between(code, 0x0e, 0x1f) || code == 0x7f;
    if (!is_control && !is_between(code, 0xfdd0, 0xfdef) && (code & 0xfffe) != 0xfffe)
        utf8_write(code, (uint8_t *)found.text);
    return found;
}

static int compare_name(const void *name, const void *entity)
{
    return strcmp(name, ((const html_entity *)entity)->name);
}

static reference find_name(const char *name)
{
    const html_entity *const entity =
        bsearch(name, html_entities, html_entity_count, sizeof *entity, compare_name);
    reference found = {entity ? strlen(name) : 0};
    if (entity)
        memcpy(found.text, entity->text, sizeof found.text);
    return found;
}

/* Capitals stand for the capital of what the name gives, but CLIP lowers that again. */
static reference find_in_capitals(char *name)
{
    for (char *next = name; *next; next++) {
        if (is_between((uint8_t)*next, 'a', 'z'))
            return (reference){0};
        *next |= is_between((uint8_t)*next, 'A', 'Z') ? 'a' - 'A' : 0;
    }
    return strcmp(name, "szlig;") == 0 ? (reference){strlen(name), "SS"} : find_name(name);
}

static reference read_name(const uint8_t *text, size_t size, bool as_ftfy)
{
    char name[LONGEST_ENTITY_NAME + 1] = {0};
    size_t length = 0;
    while (length < min_u64(size, LONGEST_ENTITY_NAME - 1) && digit_value(text[length]) < 36)
        length++;
    const bool is_closed = length < size && text[length] == ';';
    memcpy(name, text, length + is_closed);
    const reference whole = is_closed ? find_name(name) : (reference){0};
    if (whole.size > 0)
        return whole;
    char bare[LONGEST_BARE_NAME + 1] = {0};
    memcpy(bare, name, min_u64(length, LONGEST_BARE_NAME));
    for (size_t kept = strlen(bare); kept > 0; bare[--kept] = '\0') {
        const reference start = find_name(bare);
        if (start.size > 0)
            return start;
    }
    return as_ftfy && is_closed ? find_in_capitals(name) : (reference){0};
}

static reference read_reference(const uint8_t *text, size_t size, bool as_ftfy)
{
    const reference found =
        size > 0 && text[0] == '#' ? read_number(text, size) : read_name(text, size, as_ftfy);
    const bool suits_ftfy = found.size > 0 && text[found.size - 1] == ';' &&
                            found.size <= LONGEST_FTFY_NAME + (size_t)(text[0] == '#');
    return !as_ftfy || suits_ftfy ? found : (reference){0};
}

static fwy_status compile(text_step *self)
{
    for (uint32_t code = 0; code < ASCII_CHARS; code++)
        if (digit_value((uint8_t)code) < 36 || code == '&' || code == '#' || code == ';')
            char_filter_add(&self->filter, code);
    return FWY_OK;
}

static void apply(const text_step *self, text_editor *editor)
{
    const bool as_ftfy = self->flags & ENTITIES_AS_FTFY;
    const uint8_t *const text = editor->source.data;
    const size_t size = editor->source.size;
    for (const uint8_t *at = text; (at = memchr(at, '&', size - (size_t)(at - text)));) {
        const size_t start = (size_t)(at - text);
        reference found = {1, "&"};
        do {
            reference next = read_reference(at + found.size, size - start - found.size, as_ftfy);
            if (next.size == 0)
                break;
            next.size += found.size;
            found = next;
        } while (as_ftfy && strcmp(found.text, "&") == 0);
        if (found.size > 1) {
            editor_drop(editor, start, start + found.size);
            editor_put(editor, found.text, strlen(found.text), start);
        }
        at += found.size;
    }
}

const step_class step_html_entities = {compile, apply};
