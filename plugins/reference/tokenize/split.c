/* The split rules as the regular expressions of plugin/tokenize.h, matched by backtracking. */
#include "reference/tokenize/tokenizer.h"

#define NO_MATCH SIZE_MAX
#define LONG_S 0x17f
#define MAX_ALTERNATIVES 8

/* An expression is a string of the header's class letters, each with an optional ?, * or +. Besides
 * them, S is [R/], and ! is (?![^W]). */
static const char *const rules[][MAX_ALTERNATIVES + 1] = {
    [FWY_SPLIT_R50K] = {"c", "_?L+", "_?N+", "_?O+", "W+!", "W+"},
    [FWY_SPLIT_CL100K] = {"C", "P?L+", "NN?N?", "_?O+R*", "W+$", "W*R", "W+!", "W+"},
    [FWY_SPLIT_LLAMA3] = {"C", "P?L+", "NN?N?", "_?O+R*", "W*R", "W+!", "W+"},
    [FWY_SPLIT_QWEN] = {"C", "P?L+", "N", "_?O+R*", "W*R", "W+!", "W+"},
    [FWY_SPLIT_O200K] = {"P?U*D+C?", "P?U+D*C?", "NN?N?", "_?O+S*", "W*R", "W+!", "W+"},
};

static bool is_in_class(char class, unicode_char c)
{
    const fwy_char_kind kind = kind_of(c);
    const bool is_either_case = kind == FWY_CHAR_CASELESS || kind == FWY_CHAR_MARK;
    switch (class) {
    case 'L':
        return is_letter(c);
    case 'U':
        return kind == FWY_CHAR_UPPER || is_either_case;
    case 'D':
        return kind == FWY_CHAR_LOWER || is_either_case;
    case 'N':
        return kind == FWY_CHAR_NUMBER;
    case 'R':
        return kind == FWY_CHAR_NEWLINE;
    case 'S':
        return kind == FWY_CHAR_NEWLINE || c.code == '/';
    case 'W':
        return is_white_space(c);
    case 'O':
        return !is_white_space(c) && !is_letter(c) && kind != FWY_CHAR_NUMBER;
    case 'P':
        return kind != FWY_CHAR_NEWLINE && !is_letter(c) && kind != FWY_CHAR_NUMBER;
    default:
        return c.code == ' ';
    }
}

static uint32_t fold_case(uint32_t code)
{
    if (code == LONG_S)
        return 's';
    return code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code;
}

static size_t match_contraction(const unicode_char *chars, size_t count, bool any_case)
{
    static const char *const contractions[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
    for (size_t i = 0; i < COUNT_OF(contractions); i++) {
        size_t size = 0;
        while (size < count && contractions[i][size] &&
               (any_case ? fold_case(chars[size].code) : chars[size].code) ==
                   (uint32_t)contractions[i][size])
            size++;
        if (!contractions[i][size])
            return size;
    }
    return NO_MATCH;
}

/* Returns how many characters the expression matches, or NO_MATCH. */
/* The recursion is no deeper than the expression is long. NOLINTNEXTLINE(misc-no-recursion) */
static size_t match(const char *expression, const unicode_char *chars, size_t count)
{
    const char class = *expression++;
    if (class == '\0')
        return 0;
    if (class == '$' || class == '!')
        return count == 0 || (class == '!' && is_white_space(chars[0])) ? 0 : NO_MATCH;
    const char repeat = *expression && strchr("?*+", *expression) ? *expression++ : '1';
    if (class == 'c' || class == 'C') {
        const size_t size = match_contraction(chars, count, class == 'C');
        return size == NO_MATCH && repeat == '?' ? 0 : size;
    }

    const size_t least = repeat == '1' || repeat == '+';
    const size_t most = repeat == '*' || repeat == '+' ? count : min_u64(count, 1);
    size_t taken = 0;
    while (taken < most && is_in_class(class, chars[taken]))
        taken++;
    for (taken++; taken-- > least;) {
        const size_t rest = match(expression, chars + taken, count - taken);
        if (rest != NO_MATCH)
            return taken + rest;
    }
    return NO_MATCH;
}

size_t first_piece(fwy_bpe_split split, const unicode_char *chars, size_t count)
{
    for (const char *const *expression = rules[split]; *expression; expression++) {
        const size_t size = match(*expression, chars, count);
        if (size != NO_MATCH)
            return size;
    }
    return 1;
}
