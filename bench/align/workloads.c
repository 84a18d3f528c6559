#include "workloads.h"

#include <stdlib.h>

#define HEADER_SIZE 10 /* '>', eight hexadecimal digits and a newline */
#define PAIRS_PER_STEP 4096

typedef struct copying {
    const fwy_sequences *sample;
    size_t first;
    size_t stride;
    size_t per_copy; /* sequences */
    size_t copy_size;
    bool mutates;
    char *text;
} copying;

/* Trimmed letters become blank lines, so that every copy has the same size. */
static void write_copy(void *context, size_t copy)
{
    const copying *const job = context;
    rng random = {copy};
    char *next = job->text + copy * job->copy_size;
    for (size_t index = 0; index < job->per_copy; index++) {
        const fwy_sequence source =
            fwy_sequences_get(job->sample, job->first + index * job->stride);
        next += sprintf(next, ">%08zx\n", copy * job->per_copy + index);
        const size_t front = job->mutates ? rng_below(&random, source.length / 20) : 0;
        const size_t back = job->mutates ? rng_below(&random, source.length / 20) : 0;
        memset(next, '\n', source.length + 1);
        for (size_t place = front; place < source.length - back; place++) {
            const bool changes = job->mutates && rng_one_in(&random, 10);
            next[place - front] =
                source.letters[changes ? rng_below(&random, source.length) : place];
        }
        next += source.length + 1;
    }
}

static collection collect(copying job, size_t copies)
{
    job.per_copy = divide_up(fwy_sequences_count(job.sample) - job.first, job.stride);
    for (size_t index = 0; index < job.per_copy; index++)
        job.copy_size +=
            HEADER_SIZE + fwy_sequences_get(job.sample, job.first + index * job.stride).length + 1;
    collection made = {.count = copies * job.per_copy, .text_size = copies * job.copy_size};
    made.text = job.text = bench_allocate(made.text_size + 1);
    bench_parallel_for(copies, write_copy, &job);
    bench_require(fwy_sequences_open_memory(made.text, made.text_size, NULL, &made.set));
    for (size_t index = 0; index < made.count; index++)
        made.letters += fwy_sequences_get(made.set, index).length;
    return made;
}

collection make_database(const fwy_sequences *sample, size_t copies)
{
    return collect((copying){sample, .stride = 1, .mutates = true}, copies);
}

collection select_from(const fwy_sequences *sample, size_t first, size_t stride)
{
    return collect((copying){sample, first, stride}, 1);
}

void collection_free(collection *self)
{
    fwy_sequences_close(self->set);
    free(self->text);
}

static pair_set allocate_pairs(size_t count, size_t letters)
{
    pair_set made = {.starts = bench_allocate((2 * count + 1) * sizeof *made.starts),
                     .count = count};
    void *data;
    bench_require(fwy_buffer_open(&made.buffer));
    bench_require(fwy_buffer_resize(made.buffer, letters, &data));
    made.letters = data;
    made.starts[0] = 0;
    return made;
}

static void write_dna_pair(rng *random, char *query, size_t length)
{
    enum {
        ODDS = 200,
        SUBSTITUTIONS = 4
    };
    rng_fill(random, query, length, "ACGT");
    for (size_t place = 0, source = 0; place < length; place++) {
        const uint64_t event = rng_below(random, ODDS);
        source += event == 0;
        if (source >= length || (event > 0 && event <= 1 + SUBSTITUTIONS))
            query[length + place] = "ACGT"[rng_below(random, 4)];
        else
            query[length + place] = query[source];
        source += event != 1;
    }
}

static void write_dna_pairs(void *context, size_t step)
{
    const pair_set *const set = context;
    rng random = {step};
    for (size_t pair = step * PAIRS_PER_STEP;
         pair < min_u64((step + 1) * PAIRS_PER_STEP, set->count); pair++)
        write_dna_pair(&random, set->letters + set->starts[2 * pair], set->starts[1]);
}

pair_set make_dna_pairs(size_t count, size_t length)
{
    pair_set made = allocate_pairs(count, 2 * count * length);
    for (size_t k = 0; k <= 2 * count; k++)
        made.starts[k] = k * length;
    bench_parallel_for(divide_up(count, PAIRS_PER_STEP), write_dna_pairs, &made);
    return made;
}

pair_set make_all_pairs(const collection *queries, const collection *targets)
{
    const pair_set made =
        allocate_pairs(queries->count * targets->count,
                       queries->letters * targets->count + targets->letters * queries->count);
    for (size_t k = 0; k < 2 * made.count; k++) {
        const fwy_sequence next = k % 2 ? fwy_sequences_get(targets->set, k / 2 % targets->count)
                                        : fwy_sequences_get(queries->set, k / 2 / targets->count);
        memcpy(made.letters + made.starts[k], next.letters, next.length);
        made.starts[k + 1] = made.starts[k] + next.length;
    }
    return made;
}

void pair_set_free(pair_set *self)
{
    fwy_buffer_close(self->buffer);
    free(self->starts);
}
