#include "programs/cli/write_behind.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "support/util.h"

/* Enough to keep writing while the library makes its largest piece. */
#define RING_SIZE (32 * MIB)
#define STEP_SIZE MIB
#define HUGE_PAGE_SIZE (2 * MIB)
/* Pieces smaller than this come from a small job, or from too few threads to be worth overlapping.
 */
#define SMALLEST_PIECE (3 * MIB)

/* How much of `size` bytes at this position can be moved in one step. */
static size_t step_at(uint64_t position, uint64_t size)
{
    return min_u64(size, STEP_SIZE - position % STEP_SIZE);
}

/* Returns 0 or errno. A file is quicker to write if its blocks are first reserved, many at a time.
 */
static int write_step(const write_behind *self, size_t size, uint64_t to_reserve)
{
    FILE *const file = self->output->file;
    if (to_reserve > 0)
        fallocate(fileno(file), FALLOC_FL_KEEP_SIZE, ftello(file), (off_t)to_reserve);
    const uint8_t *const data = self->ring + self->written % RING_SIZE;
    return fwrite(data, 1, size, file) == size && fflush(file) == 0 ? 0 : errno;
}

static void *write_ring(void *context)
{
    write_behind *const self = context;
    uint64_t reserved = 0;
    pthread_mutex_lock(&self->lock);
    while (self->error == 0 && (self->written < self->given || !self->is_closing)) {
        const size_t size = step_at(self->written, self->given - self->written);
        if (size == 0) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        const uint64_t to_reserve = self->written < reserved ? 0 : self->promised - self->written;
        reserved = max_u64(reserved, self->written + to_reserve);
        pthread_mutex_unlock(&self->lock);
        const int error = write_step(self, size, to_reserve);
        pthread_mutex_lock(&self->lock);
        self->error = error;
        self->written += size;
        pthread_cond_signal(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* Without the memory or the thread, writing is only slower. */
static void start(write_behind *self)
{
    self->ring = aligned_alloc(HUGE_PAGE_SIZE, RING_SIZE);
    if (!self->ring)
        return;
    madvise(self->ring, RING_SIZE, MADV_HUGEPAGE);
    if (pthread_create(&self->thread, NULL, write_ring, self) != 0) {
        free(self->ring);
        self->ring = NULL;
    }
}

static fwy_status report(const write_behind *self, int error)
{
    errno = error;
    return error == 0 ? FWY_OK : cli_fail_errno(self->output->name);
}

bool write_behind_write(void *context, const void *data, size_t size)
{
    write_behind *const self = context;
    if (!self->ring && size >= SMALLEST_PIECE)
        start(self);
    if (!self->ring)
        return cli_output_write(self->output, data, size) &&
               (!self->flushes || fflush(self->output->file) == 0 || report(self, errno) == FWY_OK);

    pthread_mutex_lock(&self->lock);
    self->promised += size;
    for (size_t done = 0; done < size && self->error == 0;) {
        const size_t step = step_at(self->given, size - done);
        if (self->given + step > self->written + RING_SIZE) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        pthread_mutex_unlock(&self->lock);
        memcpy(self->ring + self->given % RING_SIZE, (const uint8_t *)data + done, step);
        done += step;
        pthread_mutex_lock(&self->lock);
        self->given += step;
        pthread_cond_signal(&self->changed);
    }
    const int error = self->error;
    pthread_mutex_unlock(&self->lock);
    return report(self, error) == FWY_OK;
}

fwy_status write_behind_open(write_behind *self, cli_output *output)
{
    *self = (write_behind){
        .output = output, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return fwy_buffer_open_sink(write_behind_write, self, &self->sink);
}

fwy_status write_behind_close(write_behind *self, fwy_status status)
{
    fwy_buffer_close(self->sink);
    if (!self->ring)
        return status;
    pthread_mutex_lock(&self->lock);
    self->is_closing = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    free(self->ring);
    return status == FWY_OK ? report(self, self->error) : status;
}
