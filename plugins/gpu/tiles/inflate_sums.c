#include "gpu/tiles/inflate_sums.h"

#include <stdlib.h>

#include "gpu/tiles/inflate.h"

/* A power of two, which zlib joins fastest. */
#define PIECE_SIZE (128 * KIB)
#define GROUPS_PER_UNIT 8

void member_sums_open(member_sums *self, gpu_job *gpu, const wave_plan *plan, uint64_t wave_room)
{
    const uint64_t most = wave_room / PIECE_SIZE + plan->most.trailers + 1;
    *self = (member_sums){.member = {plan->cursor.place.member_size, plan->cursor.place.checksum},
                          .pieces = malloc(most * sizeof *self->pieces),
                          .sums = malloc(most * sizeof *self->sums),
                          .device_pieces = gpu_scratch(gpu, most * sizeof *self->pieces),
                          .device_sums = gpu_scratch(gpu, most * sizeof *self->sums)};
    if (!self->pieces || !self->sums)
        gpu_fail(gpu, FWY_JOB_NO_MEMORY, "out of memory");
}

void member_sums_close(member_sums *self)
{
    free(self->pieces);
    free(self->sums);
}

/* Where the wave's part of a member ends. The last part has no trailer. */
static uint64_t part_end(const wave_plan *plan, uint32_t part)
{
    return part < plan->count.trailers ? plan->trailers[part].end.produced : plan->cursor.produced;
}

static uint32_t cut_pieces(member_sums *self, const wave_plan *plan)
{
    uint32_t count = 0;
    uint64_t start = plan->plain_start;
    for (uint32_t part = 0; part <= plan->count.trailers; part++) {
        for (const uint64_t end = part_end(plan, part); start < end; count++) {
            const uint64_t size = min_u64(end - start, PIECE_SIZE);
            self->pieces[count] = (summed_piece){(uint32_t)start, (uint32_t)size};
            start += size;
        }
    }
    return count;
}

static bool sum_pieces(member_sums *self, gpu_job *gpu, fwy_inflate_wrapper wrapper, gpu_ref plain,
                       uint32_t count)
{
    gpu_kernel *const kernel =
        gpu_find_kernel(gpu, &(gpu_program){&gpu_source_inflate_finish},
                        wrapper == FWY_INFLATE_GZIP ? "sum_crcs" : "sum_adlers");
    const uint64_t groups = min_u64(count, gpu_device_traits(gpu)->compute_units * GROUPS_PER_UNIT);
    gpu_write(gpu, self->device_pieces, self->pieces, count * sizeof *self->pieces);
    GPU_LAUNCH(gpu, kernel, ((gpu_grid){groups, FINISH_THREADS}), GPU_SPAN(plain),
               GPU_BUFFER(self->device_pieces), GPU_U32(count), GPU_BUFFER(self->device_sums));
    return gpu_read(gpu, self->sums, self->device_sums, count * sizeof *self->sums);
}

const passed_trailer *member_sums_add_wave(member_sums *self, gpu_job *gpu, const wave_plan *plan,
                                           gpu_ref plain)
{
    const fwy_inflate_wrapper wrapper = plan->cursor.wrapper;
    if (wrapper == FWY_INFLATE_BARE) {
        self->member.size += plan->cursor.produced - plan->plain_start;
        return NULL;
    }
    const uint32_t count = cut_pieces(self, plan);
    if (!sum_pieces(self, gpu, wrapper, plain, count))
        return NULL;

    uint32_t index = 0;
    for (uint32_t part = 0;; part++) {
        for (; index < count && self->pieces[index].start < part_end(plan, part); index++)
            self->member = join_parts(wrapper, self->member,
                                      (member_part){self->pieces[index].size, self->sums[index]});
        if (part == plan->count.trailers)
            return NULL;
        const passed_trailer *const trailer = &plan->trailers[part];
        if (!agrees_with_trailer(wrapper, self->member, trailer->end.checksum, trailer->end.size))
            return trailer;
        if (trailer->member != plan->cursor.place.member)
            self->member = (member_part){0, empty_checksum(wrapper)};
    }
}
