/* fallway cache list, and fallway cache clear. */
#include <inttypes.h>
#include <time.h>

#include "programs/cli/commands.h"

typedef struct cache_totals {
    FILE *listing; /* or NULL */
    uint64_t entries;
    uint64_t bytes;
} cache_totals;

static void count_entry(void *context, const fwy_cache_entry *entry)
{
    cache_totals *const total = context;
    total->entries++;
    total->bytes += entry->size;
    if (!total->listing)
        return;
    char used[32] = "";
    struct tm fields;
    if (localtime_r(&(time_t){entry->last_used}, &fields))
        strftime(used, sizeof used, "%F %R", &fields);
    fprintf(total->listing, "%" PRIu64 "\t%s\t%s/%s/layout-v%" PRIu64 "/%s/%s\n", entry->size, used,
            entry->scope, entry->version, entry->layout, entry->device, entry->name);
}

static void print_total(const cli *self, const char *prefix, const cache_totals *total)
{
    const char *const folder = fwy_cache_folder(self->engine);
    if (folder)
        cli_warn("%s%" PRIu64 " %s, %" PRIu64 " bytes, in %s", prefix, total->entries,
                 total->entries == 1 ? "entry" : "entries", total->bytes, folder);
    else
        cli_warn("the cache is off");
}

static fwy_status list(const cli *self)
{
    cli_output output;
    CLI_TRY(cli_output_open(self->output_path, &output));
    cache_totals total = {.listing = output.file};
    CLI_TRY(cli_output_close(&output, fwy_cache_list(self->engine, count_entry, &total)));
    print_total(self, "", &total);
    return FWY_OK;
}

static fwy_status clear(const cli *self)
{
    cache_totals total = {0};
    CLI_TRY(fwy_cache_list(self->engine, count_entry, &total));
    CLI_TRY(fwy_cache_clear(self->engine));
    print_total(self, "removed ", &total);
    return FWY_OK;
}

const cli_command cache_list_command = {
    .name = "cache list",
    .summary = "list the cached kernels and measurements",
    .description =
        "Prints a line for each entry: its size in bytes, when it was last used, and its\n"
        "path within the cache folder, between tabs. The total goes to standard error.",
    .examples = "fallway cache list | grep cuda-kernels",
    .has_output = true,
    .run = list,
};

const cli_command cache_clear_command = {
    .name = "cache clear",
    .summary = "empty the cache",
    .description =
        "Removes the entries of every library version, and no other file. Programs that\n"
        "are running rebuild what they need.",
    .examples = "fallway cache clear",
    .run = clear,
};
