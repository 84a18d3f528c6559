#include "programs/cli/progress.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"

#define PROGRESS_DELAY (500 * MILLISECOND)
#define PROGRESS_INTERVAL (100 * MILLISECOND)
#define ERASE_LINE "\r\033[K"

static struct {
    bool is_on;
    atomic_bool is_showing;
    uint64_t due;
    uint64_t piece_start;
    uint64_t piece_size;
    uint64_t total;
} progress;

void progress_start(void)
{
    progress.is_on = isatty(STDERR_FILENO);
    progress.due = clock_now() + PROGRESS_DELAY;
}

void progress_erase(void)
{
    if (atomic_exchange(&progress.is_showing, false) &&
        write(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE)) < 0)
        progress.is_on = false;
}

void progress_turn_off(void)
{
    progress_erase();
    progress.is_on = false;
}

void progress_set_piece(uint64_t start, uint64_t size, uint64_t total)
{
    progress.piece_start = start;
    progress.piece_size = size;
    progress.total = total;
}

void progress_show(void *context, uint64_t done, uint64_t total)
{
    (void)context;
    if (!progress.is_on || total == 0 || clock_now() < progress.due)
        return;
    progress.due = clock_now() + PROGRESS_INTERVAL;
    const double share = (double)done / (double)total;
    const double bytes = (double)progress.piece_start + share * (double)progress.piece_size;
    progress.is_showing = true;
    if (progress.total)
        fprintf(stderr, ERASE_LINE "fallway: %.0f%% of %.0f MB",
                100 * bytes / (double)progress.total, (double)progress.total / 1e6);
    else if (bytes > 0)
        fprintf(stderr, ERASE_LINE "fallway: %.0f MB", bytes / 1e6);
    else
        fprintf(stderr, ERASE_LINE "fallway: %.0f%%", 100 * share);
}
