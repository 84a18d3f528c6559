#include "ops/align/translation.h"

#include "ops/align/alphabet.h"

static char amino_acid_of_sets(const char *code, uint32_t first, uint32_t second, uint32_t third)
{
    char found = '\0';
    for (uint32_t codon = 0; codon < 64; codon++) {
        if (!(first >> codon / 16 & second >> codon / 4 % 4 & third >> codon % 4 & 1))
            continue;
        if (found && found != code[codon])
            return 'X';
        found = code[codon];
    }
    return (char)(found ? found : 'X');
}

void codon_table_fill(codon_table *self, const char *code)
{
    for (uint32_t letter = 0; letter <= UINT8_MAX; letter++) {
        const uint8_t bases = bases_of_code(fwy_align_code((uint8_t)letter));
        self->bases[0][letter] = bases;
        self->bases[1][letter] = (bases >> 2 | bases << 2) % 16; /* T and C change with A and G */
    }
    for (uint32_t sets = 0; sets < 16 * 16 * 16; sets++)
        self->amino_acids[sets / 256][sets / 16 % 16][sets % 16] =
            amino_acid_of_sets(code, sets / 256, sets / 16 % 16, sets % 16);
}

void translate(const codon_table *self, text bases, uint32_t frame, uint32_t first, uint32_t count,
               char *amino_acids)
{
    const bool is_reverse = frame >= CODON_SIZE;
    const uint8_t *const sets = self->bases[is_reverse];
    const uint8_t *const letters = (const uint8_t *)bases.data;
    const int64_t step = is_reverse ? -1 : 1;
    const int64_t skipped = frame % CODON_SIZE + (int64_t)first * CODON_SIZE;
    int64_t at = is_reverse ? (int64_t)bases.size - 1 - skipped : skipped;
    for (uint32_t k = 0; k < count; k++, at += CODON_SIZE * step)
        amino_acids[k] = self->amino_acids[sets[letters[at]]][sets[letters[at + step]]]
                                          [sets[letters[at + 2 * step]]];
}
