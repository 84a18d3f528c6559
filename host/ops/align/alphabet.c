#include "ops/align/alphabet.h"

#include <fallway.h>

#include "support/util.h"

#define MOST_SAMPLES 16384

const double amino_acid_frequencies[] = {.0787945, .0151600, .0535222, .0668298, .0397062,
                                         .0695071, .0229198, .0590092, .0594422, .0963728,
                                         .0237718, .0414386, .0482904, .0395639, .0540978,
                                         .0683364, .0540687, .0673417, .0114135, .0304133};

typedef struct letter_census {
    uint64_t counts[FWY_ALIGN_CODES];
    uint64_t total;
} letter_census;

/* A dot says nothing: the parser asks for a verdict in order to know what it means. */
static letter_census take_census(const uint8_t *letters, size_t count)
{
    letter_census census = {0};
    for (size_t place = 0; place < count; place += count / MOST_SAMPLES + 1) {
        census.counts[fwy_align_code(letters[place])] += letters[place] != '.';
        census.total += letters[place] != '.';
    }
    return census;
}

static uint64_t count_of(const letter_census *census, const char *letters)
{
    uint64_t sum = 0;
    for (; *letters; letters++)
        sum += census->counts[fwy_align_code((uint8_t)*letters)];
    return sum;
}

alphabet_verdict judge_alphabet(const uint8_t *letters, size_t count)
{
    const letter_census census = take_census(letters, count);
    /* In a protein about three letters in ten are plain bases, and as many are no base at all. */
    const uint64_t plain = count_of(&census, "ACGTUN");
    const uint64_t ambiguous = count_of(&census, "RYMKSWHBVDX");
    const bool could_be_bases = plain + ambiguous == census.total;
    if (census.total == 0 ||
        (plain * 10 < census.total * 9 && !(could_be_bases && plain > ambiguous)))
        return (alphabet_verdict){false, !could_be_bases};
    /* A short peptide can be spelt with the letters of DNA, and so can a linker: GGGGAGGGGA. */
    return (alphabet_verdict){true, census.total >= FEWEST_TELLING_LETTERS &&
                                        count_of(&census, "C") && count_of(&census, "G")};
}

bool look_like_nucleotides(const uint8_t *letters, size_t count)
{
    return judge_alphabet(letters, count).are_nucleotides;
}

bool judge_side_of_pairs(const uint8_t *letters, uint64_t size, const uint64_t *starts,
                         uint64_t pair_count, bool *are_nucleotides)
{
    enum {
        SAMPLED_PAIRS = 128,
        SAMPLED_LETTERS = 128 /* of each */
    };
    uint8_t sample[SAMPLED_PAIRS * SAMPLED_LETTERS];
    size_t count = 0;
    for (uint64_t pair = 0; pair < pair_count; pair += pair_count / SAMPLED_PAIRS + 1) {
        const uint64_t end = min_u64(starts[2 * pair + 1], size);
        for (uint64_t at = starts[2 * pair]; at < end;
             at += (end - starts[2 * pair]) / SAMPLED_LETTERS + 1)
            sample[count++] = letters[at];
    }
    *are_nucleotides = count > 0 && look_like_nucleotides(sample, count);
    return count > 0;
}

uint8_t bases_of_code(uint8_t code)
{
    static const char letters[] = "?TCYAWMHGKSBRDVN"; /* by their sets */
    const char *const found = strchr(letters, code == fwy_align_code('U') ? 'T' : 'A' - 1 + code);
    return found ? (uint8_t)(found - letters) : 0;
}

void fwy_reverse_complement(const char *letters, size_t length, char *other_strand)
{
    /*                                 ABCDEFGHIJKLMNOPQRSTUVWXYZ */
    static const char complements[] = "*TVGHEFCDIJMLKNOPQYSAABWXRZ";
    for (size_t place = 0; place < length; place++)
        other_strand[place] = complements[fwy_align_code((uint8_t)letters[length - 1 - place])];
}
