#include "cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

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

static const char *_Atomic unfinished_files[2];
static bool has_failed;

/* ---- Progress ------------------------------------------------------------------------------- */

/* Safe in a signal handler. */
static void write_message(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        return;
}

void progress_erase(void)
{
    if (atomic_exchange(&progress.is_showing, false))
        write_message(ERASE_LINE);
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

/* ---- Messages ------------------------------------------------------------------------------- */

static void print_message(const char *format, va_list arguments)
{
    char text[2 * PATH_MAX];
    vsnprintf(text, sizeof text, format, arguments);
    progress_erase();
    fprintf(stderr, "fallway: %s\n", text);
}

void cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

void cli_print_failure(const char *format, ...)
{
    if (has_failed)
        return;
    has_failed = true;
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

void cli_print_errno(const char *name)
{
    const int cause = errno;
    cli_print_failure("%s: %s", name, strerror(cause));
    errno = cause;
}

fwy_status cli_blame(const char *name, fwy_status status)
{
    return status == FWY_BAD_INPUT ? cli_fail(status, "%s: %s", name, fwy_error_message()) : status;
}

void log_print(void *context, fwy_log_level level, const char *message)
{
    (void)context;
    cli_warn("%s%s", level == FWY_LOG_WARN ? "warning: " : "", message);
}

static void print_work(const fwy_report_entry *entry)
{
    const double rate = entry->seconds > 0 ? (double)entry->work / entry->seconds : 0;
    cli_warn("%s ran on %s (%s): %s in %s, %s", fwy_operation_name(entry->operation),
             entry->backend, entry->reason, show_work(entry->operation, entry->work).text,
             show_time(entry->seconds).text, show_rate(entry->operation, rate).text);
}

void report_print(const fwy_report *report)
{
    const fwy_report_entry *entry;
    for (size_t i = 0; (entry = fwy_report_get(report, i)); i++) {
        if (entry->outcome == FWY_OUTCOME_RAN)
            print_work(entry);
        else
            cli_warn("%s: %s: %s", entry->backend, fwy_outcome_name(entry->outcome), entry->reason);
    }
    if (!fwy_report_get(report, 0))
        cli_warn("no backend was needed");
}

/* ---- Signals -------------------------------------------------------------------------------- */

void remove_on_signal(const char *path)
{
    unfinished_files[unfinished_files[0] != NULL] = path;
}

void keep_on_signal(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(unfinished_files); i++)
        if (unfinished_files[i] == path)
            unfinished_files[i] = NULL;
}

static void die(int number)
{
    for (size_t i = 0; i < COUNT_OF(unfinished_files); i++) {
        const char *const path = unfinished_files[i];
        if (path)
            unlink(path);
    }
    progress_erase();
    if (number == SIGBUS) {
        write_message("fallway: an input file shrank or failed while it was being read\n");
        _exit(EXIT_FAILURE);
    }
    signal(number, SIG_DFL);
    raise(number);
}

void terminal_start(void)
{
    static const int fatal[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                SIGPIPE, SIGBUS,  SIGXCPU, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        /* One that was ignored, as under nohup, stays so. */
        struct sigaction before;
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = die}, NULL);
    }
    /* A file size limit then fails a write, with a message. */
    signal(SIGXFSZ, SIG_IGN);

    progress.is_on = isatty(STDERR_FILENO);
    progress.due = clock_now() + PROGRESS_DELAY;
}
