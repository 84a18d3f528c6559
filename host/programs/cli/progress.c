#include "programs/cli/progress.h"

#include <fallway.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"
#include "support/units.h"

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
    bool counts_bytes;
    uint64_t first_shown;
    double first_done;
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

void progress_count_bytes(void)
{
    progress.counts_bytes = true;
}

/* A run may begin in the middle, so its rate is taken from the first figure that it showed. */
static void print_bytes(double done, double total, const char *backend)
{
    const uint64_t now = clock_now();
    if (!progress.first_shown || done < progress.first_done) {
        progress.first_shown = now;
        progress.first_done = done;
    }
    const double seconds = (double)(now - progress.first_shown) / (double)SECOND;
    const double rate = seconds > 0 ? (done - progress.first_done) / seconds : 0;
    char size[sizeof(shown) + sizeof " of , 100%"] = "";
    char speed[sizeof(shown) + sizeof ", "] = "";
    char left[64] = "";
    if (total > done)
        snprintf(size, sizeof size, " of %s, %.0f%%", show_amount(total, "B").text,
                 100 * done / total);
    if (rate > 0)
        snprintf(speed, sizeof speed, ", %s", show_amount(rate, "B/s").text);
    if (rate > 0 && total > done) {
        const unsigned time = (unsigned)min_u64((uint64_t)((total - done) / rate), UINT_MAX);
        snprintf(left, sizeof left, ", %u:%02u:%02u left", time / 3600, time / 60 % 60, time % 60);
    }
    fprintf(stderr, ERASE_LINE "fallway: %s%s%s%s%s%s", show_amount(done, "B").text, size, speed,
            left, backend ? ", on " : "", backend ? backend : "");
}

void progress_show(void *report, uint64_t done, uint64_t total)
{
    if (!progress.is_on || total == 0 || clock_now() < progress.due)
        return;
    progress.due = clock_now() + PROGRESS_INTERVAL;
    const double share = (double)done / (double)total;
    const double bytes = (double)progress.piece_start + share * (double)progress.piece_size;
    progress.is_showing = true;
    if (progress.counts_bytes)
        print_bytes((double)done, (double)total, fwy_report_backend(report));
    else if (progress.total || bytes > 0)
        print_bytes(bytes, (double)progress.total, fwy_report_backend(report));
    else
        fprintf(stderr, ERASE_LINE "fallway: %.0f%%", 100 * share);
}
