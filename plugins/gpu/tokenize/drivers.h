/* What the parts of the GPU's tokenize share. */
#ifndef FALLWAY_GPU_TOKENIZE_DRIVERS_H
#define FALLWAY_GPU_TOKENIZE_DRIVERS_H

#include "algorithms/tokenize/tables.h"
#include "gpu/gpu.h"

#include "algorithms/tokenize/bpe.h"
#include "gpu/tokenize/round.h"

/* Device memory for rounds of up to `capacity` bytes. */
typedef struct round_buffers {
    u64 capacity;
    gpu_ref cuts;
    gpu_ref slots;
    gpu_ref marks;
    gpu_ref word_firsts;
    gpu_ref tile_firsts;
    gpu_ref summary;
    gpu_ref is_uncut;
    gpu_ref exits;
    gpu_ref short_pieces;
    gpu_ref sorted_pieces;
    gpu_ref long_pieces;
    gpu_ref huge_pieces;
    gpu_ref stretches;
    gpu_ref aligned_ids;
} round_buffers;

/* Scratch memory that few jobs need, and whose size shows only then. */
typedef struct spare_memory {
    gpu_ref memory;
    u64 size;
} spare_memory;

typedef struct tokenize_driver {
    gpu_job *gpu;
    const fwy_job *job;
    const fwy_tokenize_params *params;
    const gpu_program *program;
    u32 cell_group;
    gpu_ref tables;
    u64 tables_size;
    model_layout layout;
    gpu_bulk_span *text;
    gpu_bulk_span *ids; /* NULL if they are only counted */
    gpu_ref ends;
    gpu_ref id_ends;
    round_buffers buffers;
    spare_memory spare;

    round_text round;
    u64 consumed;
    u64 id_count;
    u64 ends_done;
} tokenize_driver;

#define ROUND_ENDS(self) \
    GPU_SPAN(gpu_at((self)->ends, (self)->ends_done * sizeof(u64))), GPU_STRUCT((self)->round)

/* For TEXT_PARAMETERS and SINK_PARAMETERS. */
#define TEXT_ARGUMENTS(self)                                \
    GPU_BUFFER((self)->tables), GPU_STRUCT((self)->layout), \
        GPU_SPAN(gpu_at((self)->text->memory, (self)->consumed)), ROUND_ENDS(self)
#define SINK_ARGUMENTS(self)                                                               \
    GPU_BUFFER((self)->buffers.slots), GPU_BUFFER((self)->buffers.marks),                  \
        GPU_BUFFER((self)->buffers.short_pieces), GPU_BUFFER((self)->buffers.long_pieces), \
        GPU_BUFFER((self)->buffers.huge_pieces), GPU_BUFFER((self)->buffers.summary)

static inline gpu_kernel *kernel(const tokenize_driver *self, const char *name)
{
    return gpu_find_kernel(self->gpu, self->program, name);
}

static inline bool is_bpe(const tokenize_driver *self)
{
    return self->job->variant == VARIANT_BPE || self->job->variant == VARIANT_SPLIT_BPE;
}

static inline gpu_grid threads(u64 count, u32 group_size)
{
    return (gpu_grid){divide_up(count, group_size), group_size};
}

/* What it held before is lost. */
static inline gpu_ref take_spare(tokenize_driver *self, u64 size)
{
    if (size > self->spare.size) {
        self->spare.size = max_u64(size, 2 * self->spare.size);
        self->spare.memory = gpu_scratch(self->gpu, self->spare.size);
    }
    return self->spare.memory;
}

/* stretches.c: the host takes the round's `count` long stretches. In BPE that puts off more pieces.
 */
void take_stretches(tokenize_driver *self, u32 count);

/* The host merges these BPE pieces, whatever the windows have done to them. */
void merge_on_host(tokenize_driver *self, host_stretch *pieces, u32 count);

/* windows.c: merges the round's `count` huge pieces. */
void merge_huge_pieces(tokenize_driver *self, u32 count);

/* islands.c: runs a job of plugin/tokenize_islands.h. */
void drive_islands(gpu_job *gpu, const gpu_program *program, const fwy_job *job,
                   fwy_job_result *result);

#endif
