#include "cpu/tokenize/classes.h"

#include "support/splitters.h"

#define LAST_CLASSED 0xff20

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
    if (is_between(code, 0x2500, 0x257f) || is_between(code, 0x3001, 0x3002) ||
        is_between(code, 0x3008, 0x3011) || is_between(code, 0xff01, 0xff0f) ||
        is_between(code, 0xff1a, LAST_CLASSED))
        return ONLY(CLASS_WIDE_SYMBOL);
    return (is_between(code, '!', '~') && code != '\'' ? ONLY(CLASS_SYMBOL) : 0) |
           (is_between(code, 0x400, 0x47f) ? ONLY(CLASS_CYRILLIC) : 0) |
           (is_between(code, 0xc0, 0x7ff) ? ONLY(CLASS_TWO_BYTES) : 0) |
           (is_between(code, 0x4e00, 0x9f7f) ? ONLY(CLASS_HAN) : 0) |
           (is_between(code, 0x4000, 0xcfff) ? ONLY(CLASS_IDEOGRAPH) : 0);
}

static bool has_pair(const u8 *table, u32 pair)
{
    return table[pair / 8] >> pair % 8 & 1;
}

void cut_classes_build(cut_classes *self, const fwy_split_header *header)
{
    const split_tables tables = split_tables_of(header);
    const u8 *const cuts = fwy_vocab_data(&header->vocab, header->cuts);
    const u8 *const space_cuts = fwy_vocab_data(&header->vocab, header->space_cuts);
    u32 classes[COLUMNS] = {0};
    for (u32 code = 0; code <= LAST_CLASSED; code++)
        classes[split_column(&tables, code)] |= classes_of(code);
    memset(self, UINT8_MAX, sizeof *self);
    for (u32 pair = 0; pair < COLUMNS * COLUMNS; pair++) {
        const u32 befores = classes[pair / COLUMNS];
        for (u32 afters = classes[pair % COLUMNS] & (ONLY(CLASSES_AFTER_CUTS) - 1); afters != 0;
             afters &= afters - 1) {
            const u32 after = trailing_zeros(afters);
            if (befores & (ONLY(CLASS_SPACE) | ONLY(CLASS_NEWLINE)) && !has_pair(space_cuts, pair))
                self->is_space_cut[after] = 0;
            for (u32 left = befores; left != 0 && !has_pair(cuts, pair); left &= left - 1)
                self->is_cut[after][trailing_zeros(left)] = 0;
        }
    }
}
