#include "backend/holdings.h"

#include "support/util.h"

static segment **segments(const holdings *self)
{
    return (segment **)self->segments.data;
}

static size_t segment_count(const holdings *self)
{
    return self->segments.size / sizeof(segment *);
}

fwy_status holdings_reserve(holdings *self)
{
    return bytes_reserve(&self->segments, sizeof(segment *[2][REQUEST_MAX_SPANS]));
}

bool holdings_add(holdings *self, segment *seen)
{
    for (size_t i = segment_count(self); i-- > 0;)
        if (segments(self)[i] == seen)
            return false;
    segment_watch(seen);
    bytes_append(&self->segments, &seen, sizeof(segment *));
    return true;
}

void holdings_discard(holdings *self, uint64_t resident)
{
    bytes_append(&self->unwanted, &resident, sizeof resident);
}

bool holdings_have_drops(const holdings *self)
{
    for (size_t i = 0; i < segment_count(self); i++)
        if (segment_is_abandoned(segments(self)[i]))
            return true;
    return self->unwanted.size > 0;
}

void holdings_take_drops(holdings *self, bool may_free_residents, request *asked,
                         segment *forgotten[REQUEST_MAX_DROPS])
{
    uint32_t count = 0;
    for (; may_free_residents && self->unwanted.size > 0 && count < REQUEST_MAX_DROPS; count++) {
        self->unwanted.size -= sizeof(uint64_t);
        asked->drops[count] =
            (drop){.resident = load_u64(self->unwanted.data + self->unwanted.size)};
        forgotten[count] = NULL;
    }

    const uint64_t abandon_count = segment_abandon_count();
    if (abandon_count != self->abandon_count) {
        for (size_t i = segment_count(self); i-- > 0 && count < REQUEST_MAX_DROPS;) {
            segment *const seen = segments(self)[i];
            if (!segment_is_abandoned(seen))
                continue;
            asked->drops[count] = (drop){.identity = seen->identity};
            forgotten[count++] = seen;
            self->segments.size -= sizeof(segment *);
            segments(self)[i] = segments(self)[segment_count(self)];
        }
        if (count < REQUEST_MAX_DROPS)
            self->abandon_count = abandon_count;
    }
    asked->drop_count = count;
}

void holdings_free(holdings *self)
{
    for (size_t i = 0; i < segment_count(self); i++)
        segment_unwatch(segments(self)[i]);
    bytes_free(&self->segments);
    bytes_free(&self->unwanted);
}
