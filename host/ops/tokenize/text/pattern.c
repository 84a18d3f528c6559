/* A recursive-descent parser. Jumps are relative, so that a part of the program can be moved or
 * copied when a "|" or a count turns up after it. */
#include "ops/tokenize/text/pattern.h"

#include <ctype.h>

#include "base/error.h"
#include "support/text.h"
#include "support/util.h"

#define MAX_DEPTH 32
#define NO_LIMIT UINT32_MAX

typedef struct pattern_parser {
    pattern_list *list;
    pattern_syntax syntax;
    const uint8_t *text;
    size_t size;
    size_t at;
    unsigned depth;
    bool ignores_case;
} pattern_parser;

#define refuse(what) fail(FWY_BAD_INPUT, "%s is not supported", what)

static bool accept(pattern_parser *self, const char *word)
{
    const bool is_next = text_starts_with(self->text + self->at, self->size - self->at, word);
    self->at += is_next ? strlen(word) : 0;
    return is_next;
}

static bool is_at(const pattern_parser *self, const char *choices)
{
    return self->at < self->size && self->text[self->at] && strchr(choices, self->text[self->at]);
}

static fwy_status expect(pattern_parser *self, const char *word)
{
    return accept(self, word) ? FWY_OK : fail(FWY_BAD_INPUT, "a \"%s\" is missing", word);
}

/* Reads at most `most` digits. Returns whether there was one. */
static bool read_number(pattern_parser *self, uint32_t radix, size_t most, uint32_t *number)
{
    const size_t start = self->at;
    for (*number = 0; self->at - start < most &&
                      is_at(self, radix == 10 ? "0123456789" : "0123456789abcdefABCDEF");) {
        const int digit = tolower(self->text[self->at++]);
        *number = *number * radix + (uint32_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return self->at > start;
}

/* ---- Sets ----------------------------------------------------------------------------------- */

static fwy_status add_property(char_set *set, const char *name, size_t size, bool is_inverted)
{
    SCOPED(char_set_free) char_set *named = NULL;
    TRY(char_set_new(&named));
    if (!char_set_add_property(named, name, size))
        return fail(FWY_BAD_INPUT, "the property \\p{%.*s} is not supported", (int)size, name);
    if (is_inverted)
        char_set_invert(named);
    char_set_unite(set, named);
    return FWY_OK;
}

/* Reads the rest of an escape such as \s or \p{L}. */
static fwy_status read_class_escape(pattern_parser *self, char_set *set)
{
    const int letter = self->text[self->at++];
    const char *name = self->syntax == SYNTAX_RUST ? PROPERTY_RUST_WORD : PROPERTY_ONIGURUMA_WORD;
    if (tolower(letter) != 'p') {
        if (tolower(letter) != 'w')
            name = tolower(letter) == 's' ? "White_Space" : "Nd";
        return add_property(set, name, strlen(name), isupper(letter));
    }
    TRY(expect(self, "{"));
    const bool is_inverted = accept(self, "^") != (letter == 'P');
    const size_t start = self->at;
    while (self->at < self->size && !is_at(self, "}"))
        self->at++;
    TRY(expect(self, "}"));
    return add_property(set, (const char *)self->text + start, self->at - 1 - start, is_inverted);
}

static fwy_status read_char_escape(pattern_parser *self, uint32_t *code)
{
    static const char letters[] = "tnvfrae";
    static const char meanings[] = "\t\n\v\f\r\a\x1b";
    *code = utf8_next(self->text, self->size, &self->at);
    if (*code >= ASCII_CHARS || !isalnum((int)*code))
        return FWY_OK;
    if (strchr(letters, (int)*code)) {
        *code = (uint32_t)meanings[strchr(letters, (int)*code) - letters];
        return FWY_OK;
    }
    if (*code != 'x' && *code != 'u')
        return fail(FWY_BAD_INPUT, "the escape \\%c is not supported", (char)*code);
    const bool is_braced = accept(self, "{");
    const size_t digits = *code == 'x' ? 2 : 4;
    if (!read_number(self, 16, is_braced ? 6 : digits, code) || *code >= CODE_POINTS)
        return fail(FWY_BAD_INPUT, "an escape names no character");
    return is_braced ? expect(self, "}") : FWY_OK;
}

/* Reads a character into *code; or else a class into `set`, which makes *code NOT_A_CHAR. */
static fwy_status read_member(pattern_parser *self, char_set *set, uint32_t *code)
{
    const bool is_escaped = accept(self, "\\");
    *code = NOT_A_CHAR;
    if (self->at == self->size)
        return fail(FWY_BAD_INPUT, "it is cut short");
    if (is_escaped)
        return is_at(self, "sSdDwWpP") ? read_class_escape(self, set)
                                       : read_char_escape(self, code);
    *code = utf8_next(self->text, self->size, &self->at);
    return FWY_OK;
}

static fwy_status read_range(pattern_parser *self, char_set *set)
{
    uint32_t first;
    TRY(read_member(self, set, &first));
    if (first == NOT_A_CHAR)
        return FWY_OK;
    uint32_t last = first;
    if (!text_starts_with(self->text + self->at, self->size - self->at, "-]") && accept(self, "-"))
        TRY(read_member(self, set, &last));
    if (last < first || last == NOT_A_CHAR)
        return fail(FWY_BAD_INPUT, "a range of characters is out of order");
    char_set_add_range(set, first, last);
    return FWY_OK;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */

static fwy_status read_brackets(pattern_parser *self, char_set *result);

/* Reads up to and including the "]". */
static fwy_status read_members(pattern_parser *self, char_set *set)
{
    if (++self->depth > MAX_DEPTH)
        return refuse("such deep nesting");
    do {
        if (accept(self, "[:"))
            return refuse("a POSIX class");
        TRY(accept(self, "[") ? read_brackets(self, set) : read_range(self, set));
        if (accept(self, "&&")) {
            SCOPED(char_set_free) char_set *rest = NULL;
            TRY(char_set_new(&rest));
            TRY(read_members(self, rest));
            char_set_intersect(set, rest);
            break;
        }
    } while (!accept(self, "]"));
    self->depth--;
    return FWY_OK;
}

/* Adds a class to `result`. Its "[" has been read. */
static fwy_status read_brackets(pattern_parser *self, char_set *result)
{
    SCOPED(char_set_free) char_set *set = NULL;
    TRY(char_set_new(&set));
    const bool is_inverted = accept(self, "^");
    TRY(read_members(self, set));
    if (self->ignores_case)
        char_set_add_other_cases(set);
    if (is_inverted)
        char_set_invert(set);
    char_set_unite(result, set);
    return FWY_OK;
}

/* ---- Programs ------------------------------------------------------------------------------- */

static int32_t step_count(const pattern_parser *self)
{
    return (int32_t)(self->list->steps.size / sizeof(pattern_step));
}

static pattern_step *step_at(const pattern_parser *self, int32_t index)
{
    return (pattern_step *)self->list->steps.data + index;
}

static fwy_status append_steps(pattern_parser *self, const void *steps, int32_t count)
{
    if (step_count(self) + count > PATTERN_MAX_STEPS)
        return refuse("so long a pattern");
    return bytes_append(&self->list->steps, steps, (size_t)count * sizeof(pattern_step));
}

static fwy_status append_step(pattern_parser *self, pattern_step step)
{
    return append_steps(self, &step, 1);
}

static fwy_status append_set(pattern_parser *self, pattern_action action, const char_set *set)
{
    bytes *const sets = &self->list->sets;
    size_t at = 0;
    while (at < sets->size && memcmp(sets->data + at, set, sizeof *set) != 0)
        at += sizeof *set;
    if (at == PATTERN_MAX_SETS * sizeof *set)
        return refuse("a pattern with so many different characters");
    if (at == sets->size)
        TRY(bytes_append(sets, set, sizeof *set));
    return append_step(self, (pattern_step){action, (int32_t)(at / sizeof *set)});
}

/* Outside brackets, Oniguruma takes the superscripts and fractions of Latin-1 for word characters.
 */
static fwy_status read_bare_word_class(pattern_parser *self, char_set *set)
{
    const bool is_inverted = self->text[self->at - 1] == 'W';
    TRY(add_property(set, PROPERTY_ONIGURUMA_WORD, strlen(PROPERTY_ONIGURUMA_WORD), false));
    char_set_add_range(set, 0xb2, 0xb3);
    char_set_add_range(set, 0xb9, 0xb9);
    char_set_add_range(set, 0xbc, 0xbe);
    if (is_inverted)
        char_set_invert(set);
    return FWY_OK;
}

static fwy_status read_one_char(pattern_parser *self)
{
    SCOPED(char_set_free) char_set *set = NULL;
    TRY(char_set_new(&set));
    uint32_t code = NOT_A_CHAR;
    pattern_action action = PATTERN_TAKE;
    if (self->syntax == SYNTAX_LITERAL) {
        code = utf8_next(self->text, self->size, &self->at);
    } else if (accept(self, "[")) {
        TRY(read_brackets(self, set));
    } else if (self->syntax == SYNTAX_ONIGURUMA && (accept(self, "\\w") || accept(self, "\\W"))) {
        TRY(read_bare_word_class(self, set));
    } else if (is_at(self, ".$")) {
        action = self->text[self->at++] == '.' ? PATTERN_TAKE : PATTERN_NOT_BEFORE;
        if (action == PATTERN_TAKE || self->syntax == SYNTAX_ONIGURUMA)
            char_set_add_range(set, '\n', '\n');
        char_set_invert(set);
    } else if (is_at(self, "^*+?")) {
        return refuse(is_at(self, "^") ? "the anchor ^" : "a count with nothing before it");
    } else {
        TRY(read_member(self, set, &code));
    }
    if (code != NOT_A_CHAR)
        char_set_add_range(set, code, code);
    if (code != NOT_A_CHAR && self->ignores_case)
        char_set_add_other_cases(set);
    return append_set(self, action, set);
}

static fwy_status read_choices(pattern_parser *self);

static bool is_one_char(const pattern_parser *self, int32_t start)
{
    return step_count(self) == start + 1 && step_at(self, start)->action == PATTERN_TAKE;
}

/* Its "(" has been read. */
static fwy_status read_group(pattern_parser *self)
{
    const bool ignored_case = self->ignores_case;
    const int32_t start = step_count(self);
    const bool looks_for = accept(self, "?=");
    const bool looks_ahead = looks_for || accept(self, "?!");
    const bool is_switch = accept(self, "?i)");
    if (is_switch || accept(self, "?i:"))
        self->ignores_case = true;
    else if (!accept(self, "?:") && accept(self, "?"))
        return refuse(is_at(self, "<") ? "looking behind, or a named group,"
                                       : "this kind of group");
    if (is_switch && self->at != strlen("(?i)"))
        return refuse("(?i) after the start");
    TRY(read_choices(self));
    self->ignores_case = ignored_case;
    if (looks_ahead && !is_one_char(self, start))
        return refuse("looking ahead by more than one character");
    if (looks_ahead)
        step_at(self, start)->action = looks_for ? PATTERN_BEFORE : PATTERN_NOT_BEFORE;
    return is_switch ? FWY_OK : expect(self, ")");
}

typedef struct repetition {
    uint32_t least;
    uint32_t most;
    bool is_lazy;
    bool is_possessive;
} repetition;

/* A "{" that starts no count is an ordinary character. */
static bool read_repetition(pattern_parser *self, repetition *count)
{
    const size_t start = self->at;
    *count = (repetition){is_at(self, "+"), is_at(self, "?") ? 1 : NO_LIMIT};
    const bool is_braced = accept(self, "{");
    if (is_braced) {
        bool has_number = read_number(self, 10, 5, &count->least);
        count->most = count->least;
        if (accept(self, ",")) {
            const bool has_most = read_number(self, 10, 5, &count->most);
            count->most = has_most ? count->most : NO_LIMIT;
            has_number |= has_most;
        }
        if (!has_number || !accept(self, "}")) {
            self->at = start;
            return false;
        }
    } else if (!accept(self, "?") && !accept(self, "*") && !accept(self, "+")) {
        return false;
    }
    const bool is_oniguruma = self->syntax == SYNTAX_ONIGURUMA;
    count->is_lazy = !(is_oniguruma && count->least == count->most) && accept(self, "?");
    count->is_possessive = !count->is_lazy && !(is_oniguruma && is_braced) && accept(self, "+");
    return true;
}

/* Replaces the steps from `start` on by copies of them. A possessive count leaves only where its
 * character cannot be taken. */
static fwy_status repeat(pattern_parser *self, int32_t start, repetition count)
{
    if (count.most < count.least || (count.is_possessive && !is_one_char(self, start)))
        return refuse(count.is_possessive ? "a possessive count after a group" : "a falling count");
    const int32_t size = step_count(self) - start;
    SCOPED(bytes_free) bytes body = {0};
    TRY(bytes_append(&body, step_at(self, start), (size_t)size * sizeof(pattern_step)));
    self->list->steps.size -= body.size;
    for (uint32_t i = 0; i < count.least; i++)
        TRY(append_steps(self, body.data, size));
    const bool loops = count.most == NO_LIMIT;
    const int32_t optional = loops ? 1 : (int32_t)(count.most - count.least);
    for (int32_t left = optional; left > 0; left--) {
        const int32_t exit = left * (size + 1) + (loops || count.is_possessive);
        TRY(append_step(self, count.is_lazy ? (pattern_step){PATTERN_FORK, exit, 1}
                                            : (pattern_step){PATTERN_FORK, 1, exit}));
        TRY(append_steps(self, body.data, size));
    }
    const int32_t jump = loops ? -size - 1 : 2;
    if (loops || count.is_possessive)
        TRY(append_step(self, (pattern_step){PATTERN_FORK, jump, jump}));
    if (!count.is_possessive)
        return FWY_OK;
    return append_step(self,
                       (pattern_step){PATTERN_NOT_BEFORE, ((pattern_step *)body.data)->first});
}

static fwy_status read_sequence(pattern_parser *self)
{
    while (self->at < self->size && !is_at(self, "|)")) {
        const int32_t start = step_count(self);
        TRY(accept(self, "(") ? read_group(self) : read_one_char(self));
        for (repetition count; step_count(self) > start && read_repetition(self, &count);)
            TRY(repeat(self, start, count));
    }
    return FWY_OK;
}

/* Each choice but the last gets a fork in front and a jump behind. Until the end is known, each
 * jump holds the place of the one before. */
static fwy_status read_choices(pattern_parser *self)
{
    if (++self->depth > MAX_DEPTH)
        return refuse("such deep nesting");
    int32_t jump = -1;
    for (;;) {
        const int32_t start = step_count(self);
        TRY(read_sequence(self));
        if (!accept(self, "|"))
            break;
        const int32_t size = step_count(self) - start;
        TRY(append_step(self, (pattern_step){0}));
        TRY(append_step(self, (pattern_step){PATTERN_FORK, jump}));
        memmove(step_at(self, start + 1), step_at(self, start),
                (size_t)size * sizeof(pattern_step));
        *step_at(self, start) = (pattern_step){PATTERN_FORK, 1, size + 2};
        jump = start + size + 1;
    }
    while (jump >= 0) {
        pattern_step *const step = step_at(self, jump);
        const int32_t distance = step_count(self) - jump;
        jump = step->first;
        step->first = step->second = distance;
    }
    self->depth--;
    return FWY_OK;
}

/* NOLINTEND(misc-no-recursion) */

fwy_status pattern_list_add(pattern_list *self, const char *text, size_t size,
                            pattern_syntax syntax)
{
    pattern_parser parser = {self, syntax, (const uint8_t *)text, size};
    while (syntax == SYNTAX_LITERAL && parser.at < size)
        TRY(read_one_char(&parser));
    TRY(read_choices(&parser));
    if (parser.at < size)
        return fail(FWY_BAD_INPUT, "a \"(\" is missing");
    return append_step(&parser, (pattern_step){PATTERN_MATCH});
}

void pattern_list_free(pattern_list *self)
{
    bytes_free(&self->steps);
    bytes_free(&self->sets);
}
