#include "programs/conformance/coverage.h"

#include <inttypes.h>
#include <stdio.h>

#include "support/units.h"

/* A backend may decline any job, but one that is passed for a variant must mostly run it. */
#define LEAST_PERCENT 50

/* Rounded down, so that 100 means all. */
static unsigned percent(uint64_t part, uint64_t whole)
{
    return whole > 0 ? (unsigned)(part * 100 / whole) : 100;
}

/* `abilities` names the operation's claimed variants in order, but for those that the host does not
 * know. Returns the one at that place. */
static shown variant_name(const char *abilities, fwy_operation operation, unsigned place)
{
    shown prefix;
    snprintf(prefix.text, sizeof prefix.text, "%s:", fwy_operation_name(operation));
    const char *found = strstr(abilities, prefix.text);
    for (; found && place > 0; place--)
        found = strstr(found + 1, prefix.text);
    shown name = prefix;
    if (found)
        copy_text(name.text, min_u64(sizeof name.text, strcspn(found, " ") + 1), found);
    return name;
}

static bool print_row(const char *name, const variant_work *work)
{
    const uint64_t offered = work->offered.count;
    if (offered == 0) {
        printf("  %-28s not tested\n", name);
        return true;
    }
    const uint64_t run = min_u64(work->advanced.count, offered - work->declined.count);
    const unsigned of_calls = percent(run, offered);
    const unsigned of_bytes = percent(work->bytes_done, work->bytes_done + work->bytes_declined);
    const bool is_enough = min_u64(of_calls, of_bytes) >= LEAST_PERCENT;
    printf("  %-28s %6" PRIu64 " %9u%% %9u%% %12s %10" PRIu64 "%s\n", name, offered, of_calls,
           of_bytes, show_amount((double)work->largest_done, "B").text, (uint64_t)work->cancelled,
           is_enough ? "" : "  FAILED");
    return is_enough;
}

unsigned coverage_print(const inspection *inspected)
{
    const ledger *const book = inspected->ledger;
    printf("%-30s %6s %10s %10s %12s %10s\n", "claimed variant", "calls", "calls run", "bytes run",
           "largest job", "cancelled");
    unsigned failures = 0;
    for (fwy_operation slot = 0; slot < LEDGER_SLOTS; slot++) {
        unsigned place = 0;
        for (uint32_t variant = 0; variant < LEDGER_VARIANTS; variant++)
            if (book->claimed[slot] & FWY_VARIANT_BIT(variant))
                failures += !print_row(variant_name(inspected->plain.abilities, slot, place++).text,
                                       &book->work[slot][variant]);
    }
    if (failures > 0)
        printf("    a backend must run at least half of the calls, and half of the bytes, of each\n"
               "    variant that it claims\n");
    return failures;
}
