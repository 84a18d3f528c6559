/*
 * Nearly all of a record is the inside of strings, so the speed is that of json_vector.c, and
 * read_string does only what that leaves. Every
 * string is decoded, wanted or not, since that checks it. The wanted one stays at the start of the
 * caller's memory, and the others overwrite one another behind it.
 */
#include "io/json_record.h"

#include <utf8proc.h>

#include "io/json_string.h"
#include "io/json_vector.h"
#include "support/text.h"
#include "support/util.h"

#define ONE_LINE "a record must be one object on one line"
#define REPLACEMENT_CHARACTER 0xfffd

typedef struct record_parser {
    const uint8_t *at;
    const uint8_t *end;
    uint8_t *text;
    const uint8_t *kept; /* the string whose decoding is at the start of `text` */
    size_t kept_size;
    uint32_t depth;
    uint32_t sightings; /* of the field */
    const char *problem;
} record_parser;

static bool refuse(record_parser *self, const uint8_t *at, const char *problem)
{
    self->at = at;
    self->problem = at < self->end ? problem : "is cut short; " ONE_LINE;
    return false;
}

static bool refuse_syntax(record_parser *self)
{
    return refuse(self, self->at, "is not valid JSON");
}

/* ---- Strings -------------------------------------------------------------------------------- */

/* Decodes one escape, unless it is malformed. */
static const uint8_t *copy_escape(const uint8_t *at, const uint8_t *end, uint8_t **target)
{
    size_t size = 0;
    const uint32_t code = json_escape_read(at, (size_t)(end - at), &size);
    if (code == JSON_NO_CHARACTER)
        return at;
    const bool is_surrogate = code >> 11 == 0xd800 >> 11;
    *target += utf8proc_encode_char(is_surrogate ? REPLACEMENT_CHARACTER : (int32_t)code, *target);
    return at + size;
}

/* The size of the UTF-8 character beyond ASCII that starts these four bytes, or 0. */
static size_t wide_character_size(uint32_t word)
{
    if ((word & 0xc0e0) == 0x80c0)
        return word & 0x1e ? 2 : 0;
    if ((word & 0xc0c0f0) == 0x8080e0) {
        const uint32_t top = word & 0x200f; /* tells the overlong and the surrogates */
        return top != 0 && top != 0x200d ? 3 : 0;
    }
    const uint32_t plane = (word & 7) << 2 | (word >> 12 & 3);
    return (word & 0xc0c0c0f8) == 0x808080f0 && plane >= 1 && plane <= 16 ? 4 : 0;
}

/* Copies a run of such characters, up to one that is malformed. */
static const uint8_t *copy_wide_characters(const uint8_t *at, const uint8_t *end, uint8_t **target)
{
    for (size_t size = 1; size > 0; at += size, *target += size) {
        uint32_t word = 0;
        if (end - at >= (ptrdiff_t)sizeof word) {
            word = load_u32(at);
            store_u32(*target, word);
        } else {
            memcpy(&word, at, (size_t)(end - at));
            memcpy(*target, at, (size_t)(end - at));
        }
        size = wide_character_size(word);
    }
    return at;
}

/* From the opening quote to past the closing one. The decoding is never longer than the string, so
 * a copy that runs ahead stays within the record's size. */
static bool read_string(record_parser *self, uint8_t *text, size_t *size)
{
    const uint8_t *const end = self->end;
    const uint8_t *at = self->at + 1;
    for (uint8_t *target = text; at < end;) {
        at = json_vector_decode_run(at, end, &target);
        if (at == end)
            break;
        const uint8_t *const stop = at;
        if (*stop == '\\') {
            at = copy_escape(stop, end, &target);
        } else if (*stop >= 0x80) {
            at = copy_wide_characters(stop, end, &target);
        } else if (*stop == '"') {
            self->at = stop + 1;
            *size = (size_t)(target - text);
            return true;
        } else if (*stop >= ' ') {
            while (at < end && (int8_t)*at >= ' ' && *at != '"' && *at != '\\')
                *target++ = *at++;
        }
        if (at == stop)
            return refuse(self, at, *stop >= 0x80 ? "is not UTF-8" : "is not valid JSON");
    }
    return refuse(self, end, NULL);
}

static bool keep_string(record_parser *self)
{
    self->kept = self->at;
    return read_string(self, self->text, &self->kept_size);
}

/* ---- Other values --------------------------------------------------------------------------- */

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* Skips white space, and returns the byte after it, or 0 at the end. */
static uint8_t peek(record_parser *self)
{
    while (self->at < self->end && is_space(*self->at))
        self->at++;
    return self->at < self->end ? *self->at : 0;
}

static bool take(record_parser *self, const char *word)
{
    const bool is_there = text_starts_with(self->at, (size_t)(self->end - self->at), word);
    self->at += is_there ? strlen(word) : 0;
    return is_there;
}

static bool take_mark(record_parser *self, const char *mark)
{
    peek(self);
    return take(self, mark);
}

static bool take_digits(record_parser *self)
{
    const uint8_t *const start = self->at;
    while (self->at < self->end && *self->at >= '0' && *self->at <= '9')
        self->at++;
    return self->at > start;
}

static bool take_number(record_parser *self)
{
    take(self, "-");
    if (take(self, "Infinity"))
        return true;
    if (!(take(self, "0") || take_digits(self)) || (take(self, ".") && !take_digits(self)))
        return false;
    if (!take(self, "e") && !take(self, "E"))
        return true;
    if (!take(self, "+"))
        take(self, "-");
    return take_digits(self);
}

/* Where a value lies. `start` is NULL if there is none. */
typedef struct value_span {
    const uint8_t *start;
    const uint8_t *end;
} value_span;

static bool read_object(record_parser *self, const char *name, value_span *found);
static bool read_array(record_parser *self);

/* If the value is an object and `name` is not NULL, looks for that field in it. */
/* NOLINTBEGIN(misc-no-recursion): the depth is limited */
static bool read_value(record_parser *self, const char *name, value_span *found)
{
    const uint8_t first = peek(self);
    if (first == '"')
        return read_string(self, self->text + self->kept_size, &(size_t){0});
    if (first != '{' && first != '[')
        return take(self, "null") || take(self, "true") || take(self, "false") ||
               take(self, "NaN") || take_number(self) || refuse_syntax(self);
    if (++self->depth > JSON_RECORD_MAX_DEPTH)
        return refuse(self, self->at, "nests deeper than the limit of 1,000");
    self->at++;
    const bool is_sound = first == '{' ? read_object(self, name, found) : read_array(self);
    self->depth--;
    return is_sound;
}

static bool read_array(record_parser *self)
{
    if (take_mark(self, "]"))
        return true;
    do {
        if (!read_value(self, NULL, NULL))
            return false;
    } while (take_mark(self, ","));
    return take_mark(self, "]") || refuse_syntax(self);
}

/* Reads a key and its colon. If `name` starts with the key, *rest is what follows in the name. */
static bool read_key(record_parser *self, const char *name, const char **rest)
{
    uint8_t *const key = self->text + self->kept_size;
    size_t size;
    if (peek(self) != '"')
        return refuse_syntax(self);
    if (!read_string(self, key, &size))
        return false;
    *rest = name && size <= strlen(name) && memcmp(key, name, size) == 0 ? name + size : NULL;
    return take_mark(self, ":") || refuse_syntax(self);
}

static bool read_field(record_parser *self, value_span *found)
{
    const bool is_string = peek(self) == '"';
    self->sightings++;
    found->start = self->at;
    const bool is_sound = is_string ? keep_string(self) : read_value(self, NULL, NULL);
    found->end = self->at;
    return is_sound;
}

static bool read_object(record_parser *self, const char *name, value_span *found)
{
    if (take_mark(self, "}"))
        return true;
    value_span own = {0};
    value_span nested = {0};
    const char *nested_rest = NULL;
    do {
        const char *rest = NULL;
        if (!read_key(self, name, &rest))
            return false;
        value_span within = {0};
        const bool leads_in = rest && *rest == '.';
        if (!(rest && !*rest ? read_field(self, &own)
                             : read_value(self, leads_in ? rest + 1 : NULL, &within)))
            return false;
        /* A key that comes again replaces its earlier value, even with one that lacks the field. */
        if (leads_in && (within.start || rest == nested_rest)) {
            nested = within;
            nested_rest = rest;
        }
    } while (take_mark(self, ","));
    if (name)
        *found = own.start ? own : nested;
    return take_mark(self, "}") || refuse_syntax(self);
}
/* NOLINTEND(misc-no-recursion) */

/* ---- Records -------------------------------------------------------------------------------- */

static bool read_record(record_parser *self, const char *name, value_span *found)
{
    if (peek(self) != '{')
        return refuse(self, self->at,
                      peek(self) == '[' ? "is an array; " ONE_LINE : "is not an object; " ONE_LINE);
    if (!read_value(self, name, found))
        return false;
    peek(self);
    return self->at == self->end || refuse(self, self->at, "has more text after it; " ONE_LINE);
}

static const char *describe_value(uint8_t first)
{
    switch (first) {
    case 'n':
        return "null";
    case '{':
        return "an object";
    case '[':
        return "an array";
    case 't':
    case 'f':
        return "a truth value";
    default:
        return "a number";
    }
}

fwy_status json_record_read(const uint8_t *record, size_t size, const char *name, uint8_t *text,
                            json_field *field)
{
    record_parser self = {record, record + size};
    self.text = text;
    value_span found = {0};
    *field = (json_field){0};
    if (!read_record(&self, name, &found)) {
        field->error_column = min_u64((size_t)(self.at - record) + 1, size);
        return fail(FWY_BAD_INPUT, "the record %s", self.problem);
    }
    if (!found.start)
        return fail(FWY_BAD_INPUT, "there is no string field \"%s\"", name);
    if (*found.start != '"')
        return fail(FWY_BAD_INPUT, "there is no string field \"%s\": it is %s", name,
                    describe_value(*found.start));
    if (found.start != self.kept) {
        self.at = found.start;
        keep_string(&self);
    }
    *field = (json_field){(size_t)(found.start + 1 - record), (size_t)(found.end - 1 - record),
                          self.kept_size, self.sightings > 1};
    return FWY_OK;
}

bool json_record_is_blank(const uint8_t *line, size_t size)
{
    while (size > 0 && is_space(line[size - 1]))
        size--;
    return size == 0;
}
