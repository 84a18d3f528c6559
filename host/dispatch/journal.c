#include "dispatch/journal.h"

#include <stdlib.h>

fwy_status journal_extend(journal *previous, journal_origin origin, const task *done,
                          journal **extended)
{
    journal *const self = malloc(sizeof *self);
    task *const step = self ? done->class->keep(done) : NULL;
    if (!step) {
        free(self);
        return fail_no_memory();
    }
    *self = (journal){.references = 1, .depth = 1, .step = step, .previous = previous};
    if (previous) {
        previous->references++;
        self->depth += previous->depth;
    } else if (origin.size > 0) {
        self->origin = (journal_origin){segment_retain(origin.memory), block_retain(origin.shared),
                                        origin.size};
    }
    *extended = self;
    return FWY_OK;
}

void journal_release(journal *self)
{
    while (self && --self->references == 0) {
        journal *const previous = self->previous;
        self->step->class->release(self->step);
        segment_release(self->origin.memory);
        block_release(self->origin.shared);
        free(self);
        self = previous;
    }
}
