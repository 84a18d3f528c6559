/*
 * A piece falls into parts at places that no token crosses, and all that passes from one part to
 * the next is the sum of the scores so far. That matters only to the rounding, but the rounding
 * decides between paths that would otherwise tie.
 *
 * Between two powers of 2, all sums are multiples of one unit, and a score is rounded to the same
 * multiple whichever sum it is added to. So a part gives the same ids from any sum in that range,
 * and adds the same amount. The threads therefore take a wave of parts all from the sum before the
 * first, for as long as no sum can leave the range.
 *
 * The exception is a score that lies half way between two multiples, and rounds to make the sum
 * even. If there is one, a wave ends before a part whose true sum is an odd number of units away.
 */
#include "algorithms/tokenize/shared_unigram.h"

#include <float.h>

#include "algorithms/tokenize/unigram.h"

/* Parts grow with the sum, so that many of them fit its range. */
#define SMALLEST_PART KIB
#define LARGEST_PART (32 * KIB)
#define PARTS_PER_RANGE 64

#define SEARCHED_BYTES 256
#define PARTS_PER_THREAD 4
#define MOST_PARTS 256

typedef struct unigram_part {
    u32 start;
    u32 end;
    u32 count; /* of its ids, which lie at its own place */
    double sum;
} unigram_part;

typedef struct unigram_wave {
    const model *model;
    const u8 *text;
    u32 size;
    u32 *ids;
    const double *scores;
    u32 score_count;
    double unknown_score;
    double largest_score; /* in size */

    u32 done;
    u32 id_count;
    double sum;
    double unit; /* of sums such as `sum` */
    bool has_half_unit;
    unigram_part parts[MOST_PARTS];
} unigram_wave;

/* Returns a place shortly after `least` that no token crosses, or else 0. */
static u32 find_gap(const unigram_wave *self, u32 least)
{
    const model *const m = self->model;
    const u32 last = (u32)min_u64(least + SEARCHED_BYTES, self->size);
    u32 reach = least;
    for (u32 at = least - (u32)min_u64(m->layout.longest, STEP_SIZE_MASK); at < last; at++) {
        if (at >= reach && !is_continuation(self->text[at]))
            return at;
        reach = (u32)max_u64(
            reach, longest_match(m, m->layout.token_root, self->text, at, self->size).end);
    }
    return 0;
}

static u32 part_end(const unigram_wave *self, u32 start, u32 wanted)
{
    for (u32 step = wanted; step < self->size - start; step += step / 2) {
        const u32 gap = find_gap(self, start + step);
        if (gap != 0)
            return gap;
    }
    return self->size;
}

static bool is_half_way(double score, double unit)
{
    return fabs(score / unit - nearbyint(score / unit)) == 0.5;
}

/* Whether a part, if it starts from `sum`, keeps all its sums in the range of the wave's own. */
static bool stays_in_range(const unigram_wave *self, const unigram_part *part, double sum)
{
    const double swing = (self->largest_score + self->unit) * (part->end - part->start);
    const double top = ldexp(self->unit, DBL_MANT_DIG);
    return (sum < 0) == (self->sum < 0) && fabs(sum) - swing > top / 2 && fabs(sum) + swing < top;
}

static void study_sum(unigram_wave *self)
{
    int exponent;
    frexp(self->sum, &exponent);
    const double unit = ldexp(1, exponent - DBL_MANT_DIG);
    if (unit == self->unit)
        return;
    self->unit = unit;
    self->has_half_unit = is_half_way(self->unknown_score, unit);
    for (u32 id = 0; id < self->score_count; id++)
        self->has_half_unit |= is_half_way(self->scores[id], unit);
}

static bool marks_close_calls(const unigram_wave *self)
{
    return self->model->layout.flags & FLAG_MARKS_CLOSE_CALLS;
}

static u32 part_size(const unigram_wave *self)
{
    const double fitting = fabs(self->sum) / self->largest_score / PARTS_PER_RANGE;
    return marks_close_calls(self) ? LARGEST_PART
                                   : (u32)fmin(fmax(fitting, SMALLEST_PART), LARGEST_PART);
}

/* It leaves out the parts that would be wasted if the sum went on growing as it has. */
static u32 plan_wave(unigram_wave *self, u32 most)
{
    study_sum(self);
    u32 count = 0;
    for (u32 at = self->done; at < self->size && count < most; at = self->parts[count++].end) {
        unigram_part *const part = &self->parts[count];
        *part = (unigram_part){at, part_end(self, at, part_size(self)), 0, self->sum};
        const bool is_promising = self->done > 0 && stays_in_range(self, part, self->sum) &&
                                  stays_in_range(self, part, self->sum / self->done * at);
        if (count > 0 && !marks_close_calls(self) && !is_promising)
            break;
    }
    return count;
}

static void encode_part(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    unigram_wave *const self = context;
    unigram_part part = self->parts[index];
    part.count = continue_unigram(self->model, self->text + part.start, part.end - part.start,
                                  self->ids + part.start, &part.sum);
    self->parts[index] = part;
}

static void take_ids(unigram_wave *self, const unigram_part *part)
{
    const u32 unknown = self->model->layout.unknown_id;
    const bool fuses = !marks_close_calls(self) && self->id_count > 0 &&
                       self->ids[self->id_count - 1] == unknown &&
                       self->ids[part->start] == unknown;
    memmove(self->ids + self->id_count, self->ids + part->start + fuses,
            (part->count - fuses) * sizeof *self->ids);
    self->id_count += part->count - fuses;
    self->done = part->end;
}

/* Where close calls are marked, each span starts from 0, so all parts stand. */
static void keep_parts(unigram_wave *self, u32 count)
{
    double sum = self->parts[0].sum;
    take_ids(self, &self->parts[0]);
    for (const unigram_part *part = self->parts + 1; part < self->parts + count; part++) {
        if (!marks_close_calls(self) &&
            (!stays_in_range(self, part, sum) ||
             (self->has_half_unit && is_half_way(sum - self->sum, 2 * self->unit))))
            break;
        take_ids(self, part);
        sum += part->sum - self->sum;
    }
    self->sum = sum;
}

u32 encode_shared_unigram(const fwy_host *host, const fwy_vocab_header *vocab, const model *m,
                          const u8 *text, u32 size, u32 *ids, build_progress *progress)
{
    const fwy_split_header *const split = (const fwy_split_header *)vocab;
    unigram_wave self = {m,
                         text,
                         size,
                         NULL,
                         fwy_vocab_data(vocab, split->scores),
                         split->scores.count,
                         split->unknown_score,
                         fabs(split->unknown_score)};
    self.ids = ids;
    for (u32 id = 0; id < self.score_count; id++)
        if (fabs(self.scores[id]) > self.largest_score)
            self.largest_score = fabs(self.scores[id]);
    const u32 most =
        host->threads > 1 ? (u32)min_u64((u64)host->threads * PARTS_PER_THREAD, MOST_PARTS) : 1;
    for (u32 before = 0; self.done < size && build_continues(progress, self.done - before);) {
        before = self.done;
        const u32 count = plan_wave(&self, most);
        host->parallel_for(host, count, encode_part, &self);
        keep_parts(&self, count);
    }
    return self.id_count;
}
