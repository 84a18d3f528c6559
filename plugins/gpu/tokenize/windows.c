/* Plans the passes of windows.clh. A pass takes some milliseconds however few windows it keeps, so
 * text that keeps falling out of step is left to the host. */
#include <stdlib.h>

#include "gpu/tokenize/drivers.h"

/* A piece gets this many windows, or more if the last pass kept many. */
#define LEAST_WIDTH 1024
#define WIDTH_GROWTH 32
#define MOST_WINDOWS 32768

/* Periodic text needs a pass to show its period. After these, each pass must have been earned with
 * about as many bytes as the host would merge in its time. */
#define FREE_PASSES 3
#define BYTES_PER_PASS (128 * KIB)

/* The windows that a compute unit merges in a microsecond, times their size. */
#define WINDOW_SPEED 16

typedef struct window_planner {
    tokenize_driver *driver;
    huge_piece *pieces; /* those that are not settled */
    u32 count;
    host_stretch *stuck;
    u32 stuck_count;
    u32 most_windows;
    u64 bytes_kept;
} window_planner;

/* Gives windows to as many pieces as there is room for, and returns the number of those. */
static u32 plan_pass(window_planner *self, u32 *windows)
{
    u32 count = 0;
    for (*windows = 0; count < self->count && *windows < self->most_windows; count++) {
        huge_piece *const piece = &self->pieces[count];
        const u64 left = piece->size - piece->origin.anchor;
        const u64 needed = divide_up(left - min_u64(left, WINDOW_SIZE), piece->origin.stride) + 1;
        const u64 allowed = max_u64(LEAST_WIDTH, (u64)WIDTH_GROWTH * piece->kept);
        piece->first_window = *windows;
        piece->kept = (u32)min_u64(min_u64(needed, allowed), self->most_windows - *windows);
        *windows += piece->kept;
    }
    return count;
}

static void give_up(window_planner *self, const huge_piece *piece)
{
    self->stuck[self->stuck_count++] = (host_stretch){piece->start, piece->size};
}

static void review_pass(window_planner *self, u32 planned)
{
    u32 left = 0;
    for (u32 i = 0; i < self->count; i++) {
        huge_piece piece = self->pieces[i];
        if (i < planned && piece.kept == 0) {
            give_up(self, &piece);
            continue;
        }
        if (i < planned) {
            self->bytes_kept += piece.next.anchor - piece.origin.anchor;
            piece.origin = piece.next;
        }
        if (piece.origin.anchor < piece.size)
            self->pieces[left++] = piece;
    }
    self->count = left;
}

static bool run_pass(window_planner *self)
{
    tokenize_driver *const driver = self->driver;
    gpu_job *const gpu = driver->gpu;
    const gpu_ref pieces = driver->buffers.huge_pieces;
    u32 windows;
    const u32 count = plan_pass(self, &windows);
    const gpu_ref spaces = take_spare(driver, windows * sizeof(window_space));
    const gpu_grid grid = threads(windows, LONG_GROUP);
    gpu_write(gpu, pieces, self->pieces, count * sizeof *self->pieces);
    gpu_pace(gpu, (u64)windows * WINDOW_SIZE, WINDOW_SPEED);
#define WINDOW_ARGUMENTS \
    TEXT_ARGUMENTS(driver), GPU_BUFFER(pieces), GPU_U32(count), GPU_BUFFER(spaces), GPU_U32(windows)
    GPU_LAUNCH(gpu, kernel(driver, "merge_windows"), grid, WINDOW_ARGUMENTS);
    GPU_LAUNCH(gpu, kernel(driver, "check_windows"), grid, WINDOW_ARGUMENTS);
    GPU_LAUNCH(gpu, kernel(driver, "keep_windows"), grid, WINDOW_ARGUMENTS,
               GPU_BUFFER(driver->buffers.slots), GPU_BUFFER(driver->buffers.marks));
#undef WINDOW_ARGUMENTS
    if (!gpu_read(gpu, self->pieces, pieces, count * sizeof *self->pieces))
        return false;
    review_pass(self, count);
    return gpu_continues(gpu, driver->consumed, driver->text->length);
}

static void run_passes(window_planner *self)
{
    tokenize_driver *const driver = self->driver;
    gpu_read(driver->gpu, self->pieces, driver->buffers.huge_pieces,
             self->count * sizeof *self->pieces);
    for (u32 i = 0; i < self->count; i++)
        self->pieces[i].origin.stride = LONGEST_STRIDE;
    for (u64 pass = 0; self->count > 0 && pass < FREE_PASSES + self->bytes_kept / BYTES_PER_PASS;
         pass++)
        if (!run_pass(self))
            return;
    for (u32 i = 0; i < self->count; i++)
        give_up(self, &self->pieces[i]);
    if (self->stuck_count > 0)
        merge_on_host(driver, self->stuck, self->stuck_count);
}

void merge_huge_pieces(tokenize_driver *self, u32 count)
{
    /* The spare memory may grow in steps, and the earlier ones are not given back. */
    const u64 affordable = max_u64(self->spare.size, gpu_memory_left(self->gpu) / 4);
    window_planner planner = {
        .driver = self,
        .pieces = calloc(count, sizeof *planner.pieces),
        .count = count,
        .stuck = calloc(count, sizeof *planner.stuck),
        .most_windows = (u32)min_u64(affordable / sizeof(window_space) + 1, MOST_WINDOWS),
    };
    if (planner.pieces && planner.stuck)
        run_passes(&planner);
    else
        gpu_fail(self->gpu, FWY_JOB_NO_MEMORY, "out of host memory");
    free(planner.pieces);
    free(planner.stuck);
}
