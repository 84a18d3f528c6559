/*
 * Finds any number of patterns by running their automaton backwards over a chunk.
 *
 * Each step is a table look-up that depends on the step before, so a single walk would spend its
 * time waiting for loads. The chunk is therefore divided among several walks that take their
 * steps in turn, and their loads overlap. Each walk starts one pattern's length beyond its part,
 * which is enough to bring it into the right state.
 */
#include "cpu/replace/job.h"

#define WALKS 8
/* This keeps the walks from lying a power of two apart, where they would share cache sets. */
#define STAGGER 24

/* What the automaton reads: the text's own bytes, or symbols that stand for them. */
typedef struct walk_input {
    bool is_symbols; /* A constant, so that each kind gets its own loops. */
    const void *data;
    size_t count;
} walk_input;

#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED uint32_t symbol_at(walk_input input, size_t at)
{
    return input.is_symbols ? ((const uint16_t *)input.data)[at]
                            : ((const uint8_t *)input.data)[at];
}

static inline uint32_t next_step(const automaton *tables, const uint32_t *rows, size_t class_count,
                                 uint32_t first_sparse, uint32_t step, uint32_t symbol)
{
    if (__builtin_expect(step >= first_sparse, 0))
        return automaton_step(tables, STEP_STATE(step), tables->classes[symbol]);
    return rows[STEP_STATE(step) * class_count + tables->classes[symbol]];
}

/* Returns the step at `offset`, by walking back to it from far enough ahead. It stores the steps
 * that lie before `kept_end`. */
SPECIALISED uint32_t walk_to(const automaton *tables, const replace_chunk *self, walk_input input,
                             size_t offset, size_t kept_end)
{
    uint32_t step = 0;
    for (size_t at = min_u64(kept_end + self->table->longest_pattern - 1, input.count);
         at-- > offset;) {
        step = next_step(tables, tables->rows, tables->class_count, STEP_TO(tables->dense_count, 0),
                         step, symbol_at(input, at));
        if (at < kept_end)
            self->steps[at] = step;
    }
    return step;
}

SPECIALISED void walk_interleaved(const automaton *tables, const replace_chunk *self,
                                  walk_input input, size_t length, const uint32_t *starts)
{
    const uint32_t *const rows = tables->rows;
    const size_t class_count = tables->class_count;
    const uint32_t first_sparse = STEP_TO(tables->dense_count, 0);
    input.data = (const uint8_t *)input.data + (self->first << input.is_symbols);
    uint32_t *const steps = self->steps + self->first;
    uint32_t current[WALKS];
    memcpy(current, starts, sizeof current);
    for (size_t back = length; back-- > 0;) {
#pragma GCC unroll 8
        for (size_t i = 0; i < WALKS; i++) {
            const size_t at = i * length + back;
            current[i] = next_step(tables, rows, class_count, first_sparse, current[i],
                                   symbol_at(input, at));
            steps[at] = current[i];
        }
    }
}

SPECIALISED void walk_chunk(const automaton *tables, const replace_chunk *self, walk_input input)
{
    const size_t share = (self->size - self->first) / WALKS;
    const size_t length = share > self->table->longest_pattern + STAGGER ? share - STAGGER : 0;
    uint32_t starts[WALKS];
    starts[WALKS - 1] = walk_to(tables, self, input, self->first + WALKS * length, self->size);
    if (length > 0) {
        for (size_t i = 1; i < WALKS; i++)
            starts[i - 1] =
                walk_to(tables, self, input, self->first + i * length, self->first + i * length);
        walk_interleaved(tables, self, input, length, starts);
    }
}

void chunk_find_with_automaton(const replace_kernels *kernels, const automaton *tables,
                               replace_chunk *self)
{
    walk_chunk(tables, self, (walk_input){false, self->text, self->available});
    kernels->list_occurrences(self);
}

void chunk_find_symbols(const replace_kernels *kernels, const automaton *tables,
                        replace_chunk *self, const uint16_t *symbols, size_t count)
{
    walk_chunk(tables, self, (walk_input){true, symbols, count});
    kernels->list_occurrences(self);
}
