#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "programs/cli/frame.h"
#include "programs/cli/job.h"
#include "programs/cli/progress.h"
#include "support/util.h"

/* Outputs that are written, and wait for the rest of the subcommand to succeed. */
static struct {
    fwy_output **items;
    size_t count;
} written;

static bool has_published_output;

bool cli_output_write(void *output, const void *data, size_t size)
{
    const cli_output *const self = output;
    if (size == 0 || fwrite(data, 1, size, self->file) == size)
        return true;
    cli_print_errno(self->name);
    return false;
}

static fwy_status open_with(const char *path, const fwy_output_options *options, cli_output *output)
{
    const bool is_standard = cli_is_standard(path);
    *output = (cli_output){.name = is_standard ? "standard output" : path};
    CLI_TRY(fwy_output_open(path, options, &output->handle));
    output->is_new_file = fwy_output_is_staged(output->handle);
    has_published_output |= !output->is_new_file;
    const int fd = fwy_output_descriptor(output->handle);
    if (isatty(fd))
        progress_turn_off();
    output->file = is_standard ? stdout : fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
    const fwy_status status = output->file
                                  ? fwy_buffer_open_sink(cli_output_write, output, &output->sink)
                                  : cli_fail_errno(output->name);
    return status == FWY_OK ? status : cli_output_close(output, status);
}

fwy_status cli_output_open(const char *path, cli_output *output)
{
    const fwy_output_options options = {sizeof options, .inputs = job_inputs()};
    return open_with(path ? path : "-", &options, output);
}

void cli_forbid_redoing(void)
{
    has_published_output = true;
}

static const char *last_part(const char *path)
{
    const char *const slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A file that does not exist yet is identified by its folder and its name. */
static bool find_folder(const char *path, struct stat *folder)
{
    char copy[PATH_MAX];
    COPY_TEXT(copy, path);
    return stat(dirname(copy), folder) == 0;
}

bool cli_is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    if (!a || !b || cli_is_standard(a) || cli_is_standard(b))
        return false;
    const bool is_comparable = stat(a, &first) == 0
                                   ? S_ISREG(first.st_mode) && stat(b, &second) == 0
                                   : strcmp(last_part(a), last_part(b)) == 0 &&
                                         find_folder(a, &first) && find_folder(b, &second);
    return is_comparable && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool cli_would_overwrite(const cli *self, const char *path)
{
    const bool has_file = self->output_path && !cli_is_standard(self->output_path);
    bool is_taken = cli_is_same_file(path, has_file ? self->output_path : "/dev/stdout") ||
                    cli_is_same_file(path, fwy_engine_config_file(self->engine));
    for (const char *const *input = job_inputs(); *input; input++)
        is_taken |= cli_is_same_file(path, cli_is_standard(*input) ? "/dev/stdin" : *input);
    return is_taken;
}

bool cli_holds_other_data(const char *path, const char *start)
{
    FILE *const file = fopen(path, "re");
    if (!file)
        return false;
    char head[32] = "";
    const size_t size = fread(head, 1, sizeof head - 1, file);
    fclose(file);
    return size > 0 && strncmp(head, start, strlen(start)) != 0;
}

fwy_status cli_output_open_side(const cli *self, const char *option, const char *path,
                                cli_output *output)
{
    CLI_TRY(cli_output_open(path, output));
    if (output->is_new_file && cli_would_overwrite(self, path))
        return cli_output_close(output,
                                cli_fail(FWY_BAD_ARGUMENT, "%s would overwrite %s", option, path));
    return FWY_OK;
}

static fwy_status keep(fwy_output *output)
{
    fwy_output **const items = reallocarray(written.items, written.count + 1, sizeof(fwy_output *));
    if (!items)
        return cli_fail_no_memory();
    written.items = items;
    items[written.count++] = output;
    return FWY_OK;
}

fwy_status cli_output_close(cli_output *output, fwy_status status)
{
    fwy_buffer_close(output->sink);
    FILE *const file = output->file;
    bool is_written = file && fflush(file) == 0 && !ferror(file);
    if (file && file != stdout && fclose(file) != 0)
        is_written = false;
    if (status == FWY_OK)
        status = is_written ? keep(output->handle) : cli_fail_errno(output->name);
    if (status != FWY_OK)
        fwy_output_close(output->handle);
    return status;
}

bool outputs_can_be_redone(void)
{
    struct stat about;
    for (const char *const *input = job_inputs(); *input; input++)
        if (cli_is_standard(*input) || (stat(*input, &about) == 0 && !S_ISREG(about.st_mode)))
            return false;
    return !has_published_output;
}

fwy_status outputs_finish(fwy_engine *engine, fwy_status status)
{
    if (status == FWY_OK && engine)
        status = job_confirm(engine);
    if (status == FWY_OK)
        status = fwy_output_commit(written.items, written.count);
    while (written.count > 0)
        fwy_output_close(written.items[--written.count]);
    free(written.items);
    written.items = NULL;
    return status;
}
