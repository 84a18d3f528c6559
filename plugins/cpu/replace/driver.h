/* The replace driver, and the kernels that it needs. chunk.h gives the outline. */
#ifndef FALLWAY_CPU_REPLACE_DRIVER_H
#define FALLWAY_CPU_REPLACE_DRIVER_H

#include "common/cpu_backend.h"
#include "common/replace_job.h"
#include "cpu/replace/character_search.h"
#include "cpu/replace/chunk.h"
#include "cpu/replace/sequence.h"

typedef struct replace_kernels {
    /* Lists the occurrences of one pattern, which is no longer than the available text. Returns
     * false if the text has so many long near misses that the search would not take linear time. */
    bool (*find_literal)(const literal_pattern *literal, replace_chunk *chunk);

    /* Lists the offsets, from `first` to `size`, whose steps say that a pattern begins there. */
    void (*list_occurrences)(replace_chunk *chunk);

    const character_kernels *characters;

    /* Keeps the entries whose bits are set, lowest bit first, and returns their number. */
    uint32_t (*compact_list)(uint32_t *list, uint32_t count, const uint8_t *bitmap);

    /* Writes exactly output_size bytes. It is made from write_template.h. */
    void (*write_chunk)(const replace_chunk *chunk, uint8_t *output, chunk_write_options options);

    /* Applies a sequential list to a chunk whose occurrences are listed, and returns how many of
     * its bytes were done. It is made from sequence_template.h. */
    uint32_t (*rewrite_sequence)(const automaton *tables, const replace_chunk *chunk,
                                 sequence_scratch *scratch);

    /* Tells the processor that this thread is in a spin loop. */
    void (*spin_pause)(void);
} replace_kernels;

fwy_job_status replace_run(cpu_backend *backend, const replace_kernels *kernels, const fwy_job *job,
                           fwy_job_result *result);

#endif
