#include "cpu/align/context.h"

#include <stdlib.h>

#define CACHE_LINE 64

bool crew_open(crew *self, const fwy_host *host, const fwy_job *job)
{
    *self = (crew){host, job, job_cells(job),
                   .hands = aligned_alloc(CACHE_LINE, host->threads * sizeof(hand))};
    for (uint32_t lane = 0; self->hands && lane < host->threads; lane++)
        self->hands[lane] = (hand){.crew = self};
    return self->hands;
}

void crew_close(crew *self)
{
    for (uint32_t lane = 0; lane < self->host->threads; lane++)
        for (size_t which = 0; which < ROOM_COUNT; which++)
            free(self->hands[lane].rooms[which]);
    free(self->hands);
}

void *hand_room(hand *self, room which, size_t size)
{
    if (size > self->room_sizes[which] || !self->rooms[which]) {
        free(self->rooms[which]);
        self->room_sizes[which] = round_up(size + size / 8 + 1, CACHE_LINE);
        self->rooms[which] = aligned_alloc(CACHE_LINE, self->room_sizes[which]);
        if (!self->rooms[which])
            self->crew->status = FWY_JOB_NO_MEMORY;
    }
    return self->rooms[which];
}

void hand_report(hand *self)
{
    crew *const all = self->crew;
    const uint64_t done = atomic_fetch_add(&all->done, self->unreported) + self->unreported;
    self->unreported = 0;
    if (!job_continues(all->host, all->job, min_u64(done, all->total), all->total))
        all->status = FWY_JOB_CANCELLED;
}
