/*
 * One DEFLATE stream on many threads, by the method of pugz and rapidgzip.
 *
 * The input is cut evenly, and a tile runs from the first boundary after one cut to the first after
 * the next. One true cursor, the *head*, passes through the tiles in turn. While a thread waits for
 * the head, it guesses where its tile starts and decodes from there into symbols. When the head
 * comes, the thread drives it up to the guessed start. If it arrives exactly there, it jumps over
 * all that was guessed, and only the last 32 KiB of that must be resolved before the head goes on.
 * The rest, and the checksum, are done after the head has been handed over.
 *
 * So a wrong or missing guess leaves the head to decode the tile itself, at the speed of one
 * thread, and a thread that already has the head wastes nothing on guessing.
 */
#include "cpu/tiles/inflate.h"

#include <libdeflate.h>
#include <pthread.h>
#include <stdlib.h>

#include "common/inflate_job.h"
#include "cpu/tiles/inflate_guess.h"

/* Tiles are long beside the search for their start, and their symbols still fit the caches. */
#define TILE_PLAIN_SIZE (1280 * KIB)
#define LARGEST_TILE (512 * KIB)
#define SMALLEST_TILE (32 * KIB)

/* The head reports progress this often. */
#define PORTION_BITS (8 * 64 * KIB)

/* What a tile added to the output. Its first bytes belong to a member that began before it. */
typedef struct tile_summary {
    fwy_inflate_place place; /* at its end */
    uint64_t start;
    uint64_t end;
    member_part first;
    member_part last;
    bool ends_member;
    member_end trailer; /* of that first member */
    bool is_sound;      /* the head came, and the members that lie wholly in the tile are right */
} tile_summary;

typedef struct inflate_thread {
    tile_guess *guess;
    member_ends ends;
    uint64_t guessed_start; /* in the output */
    uint64_t unresolved;    /* how many symbols from there */
    uint8_t meanings[FIRST_MARKER + WINDOW_SIZE];
} inflate_thread;

typedef struct inflate_job {
    const fwy_host *host;
    const fwy_job *job;
    uint64_t tile_bits;
    uint64_t tile_count;
    tile_summary *summaries;
    inflate_thread *threads;

    pthread_mutex_t lock;
    pthread_cond_t head_has_moved;
    _Atomic uint64_t tiles_done;
    fwy_inflate_place known; /* where the head was last handed over */

    /* These belong to the thread whose tile is next. */
    fwy_job_status status;
    inflate_cursor head;
} inflate_job;

/* ---- With the head -------------------------------------------------------------------------- */

/* Returns whether it arrived. If not, the job goes no further. */
static bool drive_head(inflate_job *self, uint64_t goal_bit)
{
    inflate_cursor *const head = &self->head;
    cursor_outcome outcome = CURSOR_GOES_ON;
    while (outcome == CURSOR_GOES_ON && self->status == FWY_JOB_OK) {
        outcome = cursor_advance(head, goal_bit, head->place.bit + PORTION_BITS);
        if (!job_continues(self->host, self->job, head->produced, head->room))
            self->status = FWY_JOB_CANCELLED;
    }
    if (outcome == CURSOR_LACKS_MEMORY)
        self->status = FWY_JOB_NO_MEMORY;
    return outcome == CURSOR_HAS_ARRIVED && self->status == FWY_JOB_OK;
}

static void learn_meanings(const inflate_cursor *head, uint8_t *meanings)
{
    for (unsigned byte = 0; byte < FIRST_MARKER; byte++)
        meanings[byte] = (uint8_t)byte;
    const uint64_t size =
        min_u64((uint64_t)((int64_t)head->produced - head->member_start), WINDOW_SIZE);
    const uint64_t in_output = min_u64(size, head->produced);
    const uint64_t before = size - in_output;
    uint8_t *const end = meanings + FIRST_MARKER + WINDOW_SIZE;
    memcpy(end - size, head->window_end - before, before);
    memcpy(end - in_output, (const uint8_t *)head->output + head->produced - in_output, in_output);
}

/* Takes the head over all that was guessed. Returns whether there was memory for that. */
static bool adopt_guess(inflate_cursor *head, inflate_thread *thread)
{
    const tile_guess *const guess = thread->guess;
    const uint64_t start = head->produced;
    for (size_t index = 0; index < guess->ends.count; index++) {
        member_end end = guess->ends.list[index];
        end.produced += start;
        if (!member_ends_add(head->ends, end))
            return false;
    }

    const uint64_t size = guess->cursor.produced;
    thread->guessed_start = start;
    thread->unresolved = size - min_u64(size, WINDOW_SIZE);
    learn_meanings(head, thread->meanings);
    head->kernels->resolve((uint8_t *)head->output + start + thread->unresolved,
                           guess->symbols + thread->unresolved, size - thread->unresolved,
                           thread->meanings);

    fwy_inflate_place place = guess->cursor.place;
    if (place.member > 0)
        head->member_start = (int64_t)start + guess->cursor.member_start;
    else
        place.member_offset = head->place.member_offset;
    place.member += head->place.member;
    cursor_jump(head, &place);
    head->produced += size;
    return true;
}

/* Returns whether the job goes on after this tile. */
static bool pass_tile(inflate_job *self, inflate_thread *thread, bool has_guess, uint64_t end_bit)
{
    inflate_cursor *const head = &self->head;
    const tile_guess *const guess = thread->guess;
    head->ends = &thread->ends;
    if (has_guess && !drive_head(self, guess->start.bit))
        return false;
    const uint64_t member_size = (uint64_t)((int64_t)head->produced - head->member_start);
    if (has_guess && guess_holds(guess, &head->place, member_size)) {
        /* Rather than decode it again to fill the room, leave it to the next job. */
        if (guess->cursor.produced > head->room - head->produced)
            return head->produced < head->room / 2 && drive_head(self, end_bit);
        if (!adopt_guess(head, thread))
            self->status = FWY_JOB_NO_MEMORY;
    }
    return drive_head(self, end_bit);
}

/* ---- Without it ----------------------------------------------------------------------------- */

static member_part sum_part(const inflate_job *self, uint64_t start, uint64_t end)
{
    const uint8_t *const bytes = (const uint8_t *)self->head.output + start;
    member_part part = {.size = end - start};
    if (self->head.wrapper == FWY_INFLATE_GZIP)
        part.checksum = libdeflate_crc32(0, bytes, part.size);
    if (self->head.wrapper == FWY_INFLATE_ZLIB)
        part.checksum = libdeflate_adler32(1, bytes, part.size);
    return part;
}

static void finish_tile(const inflate_job *self, const inflate_thread *thread, tile_summary *tile)
{
    if (thread->unresolved > 0)
        self->head.kernels->resolve((uint8_t *)self->head.output + thread->guessed_start,
                                    thread->guess->symbols, thread->unresolved, thread->meanings);
    const member_end *const ends = thread->ends.list;
    const size_t count = thread->ends.count;
    tile->first = sum_part(self, tile->start, count > 0 ? ends[0].produced : tile->end);
    tile->is_sound = true;
    tile->ends_member = count > 0;
    if (count == 0)
        return;
    tile->trailer = ends[0];
    tile->last = sum_part(self, ends[count - 1].produced, tile->end);
    for (size_t index = 1; index < count; index++) {
        const member_part whole = sum_part(self, ends[index - 1].produced, ends[index].produced);
        tile->is_sound &=
            agrees_with_trailer(self->head.wrapper, whole, ends[index].checksum, ends[index].size);
        if (tile->place.phase == FWY_INFLATE_BETWEEN)
            tile->last = whole;
    }
}

/* Without memory for a guess, the tile is only slower. */
static bool try_guess(inflate_job *self, inflate_thread *thread, guess_request request)
{
    if (self->tiles_done >= request.tile)
        return false;
    if (!thread->guess)
        thread->guess = guess_open(&self->head);
    pthread_mutex_lock(&self->lock);
    const fwy_inflate_place known = self->known;
    pthread_mutex_unlock(&self->lock);
    request.known = &known;
    return thread->guess && guess_tile(thread->guess, &request);
}

/* Returns false if the head has stopped before this tile. */
static bool await_head(inflate_job *self, uint64_t tile)
{
    pthread_mutex_lock(&self->lock);
    while (self->tiles_done < tile)
        pthread_cond_wait(&self->head_has_moved, &self->lock);
    const bool has_come = self->tiles_done == tile;
    pthread_mutex_unlock(&self->lock);
    return has_come;
}

static void hand_head_over(inflate_job *self, uint64_t tiles_done)
{
    pthread_mutex_lock(&self->lock);
    self->known = self->head.place;
    self->tiles_done = tiles_done;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->head_has_moved);
}

static void decode_tile(void *context, uint64_t index, uint32_t lane)
{
    inflate_job *const self = context;
    inflate_thread *const thread = &self->threads[lane];
    const uint64_t start_bit = self->head.first_bit + index * self->tile_bits;
    const uint64_t end_bit =
        index + 1 < self->tile_count ? start_bit + self->tile_bits : UINT64_MAX;
    const bool has_guess = try_guess(
        self, thread,
        (guess_request){start_bit, end_bit, .tile = index, .tiles_done = &self->tiles_done});
    if (!await_head(self, index))
        return;

    tile_summary *const tile = &self->summaries[index];
    thread->ends.count = thread->unresolved = 0;
    tile->start = self->head.produced;
    const bool goes_on = pass_tile(self, thread, has_guess, end_bit);
    tile->end = self->head.produced;
    tile->place = self->head.place;
    const bool has_failed = self->status != FWY_JOB_OK;
    hand_head_over(self, goes_on ? index + 1 : self->tile_count);
    if (!has_failed)
        finish_tile(self, thread, tile);
}

/* ---- The job -------------------------------------------------------------------------------- */

/* Joins the tiles' checksums, and reports the end of the last tile before any wrong one. */
static fwy_job_status report(const inflate_job *self, fwy_job_result *result)
{
    const fwy_inflate_wrapper wrapper = self->head.wrapper;
    fwy_inflate_place place =
        *(const fwy_inflate_place *)fwy_span_data(&self->job->inputs[FWY_INFLATE_IN_PLACE]);
    uint64_t produced = 0;
    for (const tile_summary *tile = self->summaries;
         tile < self->summaries + self->tile_count && tile->is_sound; tile++) {
        member_part member =
            join_parts(wrapper, (member_part){place.member_size, place.checksum}, tile->first);
        if (tile->ends_member &&
            !agrees_with_trailer(wrapper, member, tile->trailer.checksum, tile->trailer.size))
            break;
        if (tile->place.member != place.member)
            member = tile->last;
        place = tile->place;
        place.member_size = member.size;
        place.checksum = member.checksum;
        produced = tile->end;
    }
    return report_inflate_place(self->job, &place, produced, result);
}

/* The host gives room in proportion to what it expects. Each thread gets as many tiles. */
static uint64_t choose_tile_size(uint64_t input_size, uint64_t room, uint32_t threads)
{
    const uint64_t best = min_u64(input_size * TILE_PLAIN_SIZE / room + 1, LARGEST_TILE);
    const uint64_t count = round_up(divide_up(input_size + 1, best), threads);
    return max_u64(divide_up(input_size, count), SMALLEST_TILE);
}

static void begin(inflate_job *self, const inflate_kernels *kernels)
{
    const fwy_job *const job = self->job;
    inflate_cursor *const head = &self->head;
    cursor_begin(head, job, (packed_bits){fwy_span_data(&job->inputs[0]), job->inputs[0].length});
    head->kernels = kernels;
    head->output = fwy_span_data(&job->outputs[0]);
    self->known = head->place;

    const uint64_t tile_size = choose_tile_size(head->packed.size, head->room, self->host->threads);
    self->tile_bits = 8 * tile_size;
    self->tile_count = max_u64(divide_up(head->packed.size, tile_size), 1);
}

fwy_job_status inflate_run(const fwy_host *host, const inflate_kernels *kernels, const fwy_job *job,
                           fwy_job_result *result)
{
    inflate_job self = {.host = host,
                        .job = job,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .head_has_moved = PTHREAD_COND_INITIALIZER};
    begin(&self, kernels);
    self.summaries = calloc(self.tile_count, sizeof *self.summaries);
    self.threads = malloc(host->threads * sizeof *self.threads);
    if (self.summaries && self.threads) {
        for (uint32_t lane = 0; lane < host->threads; lane++)
            memset(&self.threads[lane], 0, offsetof(inflate_thread, meanings));
        host->parallel_for(host, self.tile_count, decode_tile, &self);
        for (uint32_t lane = 0; lane < host->threads; lane++) {
            guess_close(self.threads[lane].guess);
            free(self.threads[lane].ends.list);
        }
    } else {
        self.status = FWY_JOB_NO_MEMORY;
    }
    if (self.status == FWY_JOB_NO_MEMORY)
        job_fail(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");
    if (self.status == FWY_JOB_OK)
        self.status = report(&self, result);
    free(self.summaries);
    free(self.threads);
    return self.status;
}
