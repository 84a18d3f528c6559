/* What the command says on standard error: warnings, its one failure, the log and --explain. */
#include <errno.h>
#include <stdarg.h>

#include "programs/cli/frame.h"
#include "programs/cli/progress.h"

void cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char text[2 * PATH_MAX];
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    progress_erase();
    fprintf(stderr, "fallway: %s\n", text);
}

bool cli_claim_failure(void)
{
    static bool has_failed;
    const bool is_first = !has_failed;
    has_failed = true;
    return is_first;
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

void log_print(void *context, const fwy_log_record *record)
{
    (void)context;
    progress_erase();
    fprintf(stderr, "%s\n", record->line);
}

shown cli_show_work(fwy_operation operation, uint64_t work)
{
    return show_amount((double)work, operation == FWY_OPERATION_ALIGN ? "cells" : "B");
}

shown cli_show_rate(fwy_operation operation, double work_a_second)
{
    return show_amount(work_a_second, operation == FWY_OPERATION_ALIGN ? "CUPS" : "B/s");
}

static void print_work(const fwy_report_entry *entry)
{
    const double rate = entry->seconds > 0 ? (double)entry->work / entry->seconds : 0;
    cli_warn("%s ran on %s (%s): %s in %s, %s", fwy_operation_name(entry->operation),
             entry->backend, entry->reason, cli_show_work(entry->operation, entry->work).text,
             show_time(entry->seconds).text, cli_show_rate(entry->operation, rate).text);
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
