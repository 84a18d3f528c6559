/* Random rule lists, with texts that are hard for them. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_REPLACE_SAMPLES_H
#define FALLWAY_PROGRAMS_CONFORMANCE_REPLACE_SAMPLES_H

#include <fallway.h>

#include "programs/conformance/random.h"

typedef struct sample_shape {
    size_t fewest_rules;
    size_t most_rules;
    size_t shortest_pattern;
    size_t longest_pattern;
    size_t longest_replacement;
    size_t text_size;
} sample_shape;

typedef struct replace_sample {
    fwy_rule *rules;
    size_t rule_count;
    uint8_t *strings;
    uint8_t *text;
    size_t text_size;
} replace_sample;

/* False if memory runs out. Free the sample either way. */
bool replace_sample_make(rng *random, const sample_shape *shape, replace_sample *sample);
void replace_sample_free(replace_sample *sample);

/* Suits a sample to a long sequential list: few rules grow, or the text would explode, and bytes
 * that are probably in no pattern cut the text into stretches. */
void replace_sample_tame(rng *random, replace_sample *sample);

/* Suits a sample to the matching options: each of its byte values becomes a character, in one case
 * or another, so that it grows up to fourfold. False if memory runs out. */
bool replace_sample_translate(rng *random, replace_sample *sample);

/* One or more of the matching options. */
uint64_t replace_sample_matching(rng *random);

#endif
