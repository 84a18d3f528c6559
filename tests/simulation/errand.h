/* Random work for the library, of every operation, with its right answer. */
#ifndef FALLWAY_TESTS_SIMULATION_ERRAND_H
#define FALLWAY_TESTS_SIMULATION_ERRAND_H

#include "base/bytes.h"
#include "machine/machine.h"

/* Of rules, documents, tiles or sequences. */
#define MOST_ITEMS 128
#define LONGEST_PATTERN 8

typedef enum errand_kind {
    ERRAND_REPLACE,
    ERRAND_FIND,
    ERRAND_TOKENIZE,
    ERRAND_COUNT,
    ERRAND_BATCH,
    ERRAND_DECOMPRESS,
    ERRAND_TILES,
    ERRAND_PAIRS,
    ERRAND_SEARCH,
    ERRAND_KIND_COUNT
} errand_kind;

/* All that a call gives beside its output. */
typedef struct side_results {
    fwy_matches matches;
    uint64_t numbers[MOST_ITEMS + 1];
    fwy_tile_status statuses[MOST_ITEMS];
} side_results;

typedef struct errand {
    errand_kind kind;
    bytes input;
    size_t count; /* of items */
    uint64_t offsets[MOST_ITEMS + 1];
    fwy_rule rules[MOST_ITEMS];
    char rule_texts[MOST_ITEMS][2][LONGEST_PATTERN];
    bool is_simultaneous;
    const fwy_vocab *vocab;
    fwy_tile tiles[MOST_ITEMS];
    bool wants_each; /* rule's count, or tile's status */
    fwy_align_options align;

    fwy_status right_status;
    bytes right_output;
    side_results right_sides;
} errand;

/* One performance of an errand. Its prepared things are its own, so that backends must forget them.
 */
typedef struct errand_props {
    fwy_rules *rules;
    fwy_sequences *queries;
    fwy_sequences *targets;
    side_results sides;
} errand_props;

/* Makes the vocabularies that all errands share. */
void errands_start(void);
void errands_finish(void);

/* Draws one with about `size` bytes of input at most, and has `reference` answer it. */
void errand_draw(errand *self, uint64_t size, fwy_engine *reference);
void errand_free(errand *self);

const char *errand_name(const errand *self);
bool errand_has_output(const errand *self);
bool errand_can_stream(const errand *self);

/* Close them whatever the outcome. */
fwy_status errand_open_props(const errand *self, errand_props *props);
void errand_close_props(errand_props *props);

fwy_status errand_call(const errand *self, errand_props *props, fwy_engine *engine, fwy_input input,
                       fwy_buffer *output, const fwy_call *call);
fwy_status errand_open_stream(const errand *self, errand_props *props, fwy_engine *engine,
                              fwy_stream **stream);

#endif
