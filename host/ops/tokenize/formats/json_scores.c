#include "ops/tokenize/formats/json_scores.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define NEARLY 1e-14
#define MAX_EXPONENT 1000

static bool takes(json_text *text, char wanted)
{
    const bool is_next = text->next < text->end && *text->next == wanted;
    text->next += is_next;
    return is_next;
}

static bool is_at_digit(const json_text *text)
{
    return text->next < text->end && *text->next >= '0' && *text->next <= '9';
}

/* Digits that do not fit are dropped. Returns how many were. */
static int take_digits(json_text *text, uint64_t *value, int *count)
{
    int dropped = 0;
    for (*count = 0; is_at_digit(text); text->next++) {
        const uint64_t digit = (uint64_t)(*text->next - '0');
        const bool fits = dropped == 0 && *value <= (UINT64_MAX - digit) / 10;
        *value = fits ? *value * 10 + digit : *value;
        *count += fits;
        dropped += !fits;
    }
    return dropped;
}

static double take_magnitude(json_text *text)
{
    uint64_t digits = 0;
    int count;
    int exponent = take_digits(text, &digits, &count);
    if (takes(text, '.')) {
        take_digits(text, &digits, &count);
        exponent -= count;
    }
    if (takes(text, 'e') || takes(text, 'E')) {
        const int sign = !takes(text, '+') && takes(text, '-') ? -1 : 1;
        uint64_t given = 0;
        take_digits(text, &given, &count);
        exponent += sign * (int)(given < MAX_EXPONENT ? given : MAX_EXPONENT);
    }
    return exponent < 0 ? (double)digits / pow(10, -exponent) : (double)digits * pow(10, exponent);
}

double reread_score(json_text *text, double score)
{
    while (text->next < text->end) {
        if (is_at_digit(text)) {
            const double found = copysign(take_magnitude(text), score);
            if (fabs(found - score) <= fabs(score) * NEARLY)
                return found;
        } else if (*text->next++ == '"') {
            while (text->next < text->end && !takes(text, '"'))
                text->next += *text->next == '\\' ? 2 : 1;
        }
    }
    return score;
}
