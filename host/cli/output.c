#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "common/util.h"

#define NEW_FILE_MODE 0666

bool cli_output_write(void *output, const void *data, size_t size)
{
    const cli_output *const self = output;
    if (size == 0 || fwrite(data, 1, size, self->file) == size)
        return true;
    cli_print_errno(self->name);
    return false;
}

/* Such a name stands for an open descriptor, whatever file is behind it. */
static bool names_descriptor(const char *path)
{
    static const char *const prefixes[] = {"/dev/std", "/dev/fd/", "/proc/"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* The new file takes the old one's owner, as far as we may give it, and its mode. */
static void inherit(int fd, const struct stat *old)
{
    const mode_t mask = umask(0);
    umask(mask);
    mode_t mode = old ? old->st_mode & ALLPERMS : NEW_FILE_MODE & ~mask;
    if (old && fchown(fd, old->st_uid, old->st_gid) != 0) {
        mode &= ACCESSPERMS;
        if (fchown(fd, (uid_t)-1, old->st_gid) != 0)
            mode &= ~(mode_t)S_IRWXG | ~mask;
    }
    fchmod(fd, mode);
}

static void discard_temporary(const char *temporary)
{
    const int cause = errno;
    unlink(temporary);
    keep_on_signal(temporary);
    errno = cause;
}

static const char *last_part(const char *path)
{
    const char *const slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A symbolic link is followed, so that it goes on naming the result. */
static FILE *open_beside(const char *path, const struct stat *old, cli_output *output)
{
    char *const target = output->target;
    char *const temporary = output->temporary;
    struct stat link;
    copy_text(target, PATH_MAX, path);
    if (lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && !realpath(path, target))
        return NULL;
    if (old && access(target, W_OK) != 0)
        return NULL;
    snprintf(temporary, PATH_MAX, "%.*s.fallway-XXXXXX", (int)(last_part(target) - target), target);
    remove_on_signal(temporary);
    const int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0) {
        keep_on_signal(temporary);
        return NULL;
    }
    inherit(fd, old);
    FILE *const file = fdopen(fd, "w");
    if (!file) {
        close(fd);
        discard_temporary(temporary);
    }
    return file;
}

static void open_named(const char *path, cli_output *output)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return;
    output->is_new_file = !names_descriptor(path) && (!exists || S_ISREG(old.st_mode));
    output->file =
        output->is_new_file ? open_beside(path, exists ? &old : NULL, output) : fopen(path, "ae");
}

fwy_status cli_output_open(const char *path, cli_output *output)
{
    if (!path || cli_is_standard(path)) {
        *output = (cli_output){.name = "standard output", .file = stdout};
    } else {
        *output = (cli_output){.name = path};
        open_named(path, output);
    }
    if (!output->file)
        return cli_fail_errno(output->name);
    widen_if_pipe(fileno(output->file));
    if (isatty(fileno(output->file)))
        progress_turn_off();
    const fwy_status status = fwy_buffer_open_sink(cli_output_write, output, &output->sink);
    return status == FWY_OK ? status : cli_output_close(output, status);
}

/* Of a file that is yet to be made, only its folder can be looked at. */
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

fwy_status cli_output_open_side(const cli *self, const char *option, const char *path,
                                size_t first_file, cli_output *output)
{
    bool is_taken = cli_is_same_file(path, self->output_path);
    for (size_t i = first_file; i < self->operand_count; i++)
        is_taken |= cli_is_same_file(path, self->operands[i]);
    if (is_taken)
        return cli_fail(FWY_BAD_ARGUMENT, "%s would overwrite %s", option, path);
    return cli_output_open(path, output);
}

fwy_status cli_output_close(cli_output *output, fwy_status status)
{
    fwy_buffer_close(output->sink);
    bool is_written = fflush(output->file) == 0 && !ferror(output->file);
    if (output->file != stdout && fclose(output->file) != 0)
        is_written = false;
    if (status == FWY_OK &&
        (!is_written || (output->is_new_file && rename(output->temporary, output->target) != 0)))
        status = cli_fail_errno(output->name);
    if (output->is_new_file && status != FWY_OK)
        discard_temporary(output->temporary);
    keep_on_signal(output->temporary);
    return status;
}
