#include "cpu/tokenize/classes.h"

#define LAST_CLASSED 0xcfff

static bool is_between(u32 code, u32 first, u32 last)
{
    return code >= first && code <= last;
}

/* A bit for each class that has the character. */
static u32 classes_of(u32 code)
{
    if (code == ' ' || code == '\n')
        return ONLY(code == ' ' ? CLASS_SPACE : CLASS_NEWLINE);
    if (is_between(code, 'a', 'z') || is_between(code, 'A', 'Z'))
        return ONLY(CLASS_LETTER);
    if (is_between(code, '0', '9'))
        return ONLY(CLASS_DIGIT);
    return (is_between(code, '!', '~') && code != '\'' ? ONLY(CLASS_SYMBOL) : 0) |
           (is_between(code, 0x400, 0x47f) ? ONLY(CLASS_CYRILLIC) : 0) |
           (is_between(code, 0xc0, 0x7ff) ? ONLY(CLASS_TWO_BYTES) : 0) |
           (is_between(code, 0x4000, LAST_CLASSED) ? ONLY(CLASS_IDEOGRAPH) : 0);
}

void cut_classes_build(cut_classes *self, const model *m)
{
    u32 classes[COLUMNS] = {0};
    for (u32 code = 0; code <= LAST_CLASSED; code++)
        classes[describe_char(m, code, 0).description] |= classes_of(code);
    memset(self, UINT8_MAX, sizeof *self);
    for (u32 pair = 0; pair < COLUMNS * COLUMNS; pair++) {
        const u32 after = classes[pair % COLUMNS] & (ONLY(ASCII_CLASSES) - 1);
        if (after == 0 || TABLE(m, u8, cuts)[pair / 8] >> pair % 8 & 1)
            continue;
        for (u32 before = classes[pair / COLUMNS]; before != 0; before &= before - 1)
            self->is_cut[trailing_zeros(after)][trailing_zeros(before)] = 0;
    }
}
