/*
 * fwy_output: written as a private file with no name, in the folder where it belongs.
 *
 * A new file is then linked straight to its name. Linux cannot link over a name, so a file that
 * replaces another has a temporary one between two system calls, by when it is whole and has its
 * permissions. Where an unnamed file cannot be linked, it is copied to the temporary name. Only
 * SIGKILL can interrupt either step.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/options.h"
#include "io/file.h"
#include "os/file.h"
#include "os/permissions.h"
#include "os/signals.h"

struct fwy_output {
    int fd;
    int write_error;
    bool is_committed;

    /* For a staged output. The paths are absolute, with no symbolic link. */
    char *folder;
    char *target;
    char *copy; /* its temporary name, while it has one */
    bool replaces;
    file_permissions permissions;

    char name[];
};

static fwy_status fail_on(const char *name)
{
    return errno == ENOMEM ? fail_no_memory() : fail_errno("%s", name);
}

/* ---- Opening -------------------------------------------------------------------------------- */

/* Such a name stands for an open descriptor, whatever file is behind it. */
static bool names_descriptor(const char *path)
{
    static const char *const prefixes[] = {"/dev/std", "/dev/fd/", "/proc/"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return strcmp(path, "-") == 0;
}

static bool find_place(fwy_output *self, const char *path)
{
    char resolved[PATH_MAX];
    struct stat link;
    if (lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && !(path = realpath(path, resolved)))
        return false;
    const char *const slash = strrchr(path, '/');
    const char *const last = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(last - path), path);
    self->folder = realpath(folder, NULL);
    char *target;
    if (!self->folder || asprintf(&target, "%s/%s", self->folder, last) < 0)
        return false;
    self->target = target;
    return true;
}

/* The kernel works out the umask and the folder's default ACL for us, on an empty file. */
static bool read_default_permissions(fwy_output *self)
{
    const int sample = os_file_open_unnamed(AT_FDCWD, self->folder, DEFFILEMODE);
    if (sample < 0)
        return false;
    struct stat about;
    const bool is_read =
        fstat(sample, &about) == 0 && permissions_read(&self->permissions, NULL, sample, &about);
    close(sample);
    return is_read;
}

/* `old` describes the file to be replaced, if there is one. */
static fwy_status open_staged(fwy_output *self, const char *path, const struct stat *old)
{
    if (old && old->st_nlink > 1)
        return fail(FWY_IO_ERROR,
                    "%s has another hard link, which would keep the old contents; remove one of "
                    "the names, or write to a new file",
                    path);
    if (!find_place(self, path) || (old && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0))
        return fail_on(path);
    self->replaces = old;
    self->fd = os_file_open_unnamed(AT_FDCWD, self->folder, S_IRUSR | S_IWUSR);
    if (self->fd < 0 || !(old ? permissions_read(&self->permissions, path, -1, old) &&
                                    permissions_give_owner(&self->permissions, self->fd)
                              : read_default_permissions(self)))
        return fail_on(path);
    return FWY_OK;
}

static fwy_status open_path(fwy_output *self, const char *path, uint64_t flags)
{
    if (!names_descriptor(path)) {
        struct stat old;
        const bool exists = stat(path, &old) == 0;
        if (!exists && (errno != ENOENT || !*path))
            return fail_on(path);
        if (!exists || S_ISREG(old.st_mode))
            return open_staged(self, path, exists ? &old : NULL);
    }
    if (flags & FWY_OUTPUT_REQUIRE_STAGED)
        return fail(FWY_IO_ERROR, "%s: only a regular file, by its own name, can be written whole",
                    self->name);
    self->fd = strcmp(path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    if (self->fd < 0)
        return fail_on(self->name);
    os_file_widen_pipe(self->fd);
    return FWY_OK;
}

static fwy_status respect_input(fwy_output *self, const char *input)
{
    const char *const name = file_display_name(input);
    const char *const path = strcmp(input, "-") == 0 ? NULL : input;
    struct stat about;
    struct stat own;
    if ((path ? stat(path, &about) : fstat(STDIN_FILENO, &about)) != 0)
        return fail_on(name);
    if (!S_ISREG(about.st_mode))
        return FWY_OK;
    if (!self->target) {
        if (fstat(self->fd, &own) == 0 && own.st_dev == about.st_dev && own.st_ino == about.st_ino)
            return fail(FWY_BAD_ARGUMENT, "%s is an input, so %s cannot go to it as well", name,
                        self->name);
        return FWY_OK;
    }
    file_permissions theirs;
    const fwy_status status =
        permissions_read(&theirs, path, STDIN_FILENO, &about) ? FWY_OK : fail_on(name);
    if (status == FWY_OK)
        permissions_narrow(&self->permissions, &theirs);
    free(theirs.acl);
    return status;
}

fwy_status fwy_output_open(const char *path, const fwy_output_options *options, fwy_output **output)
{
    REQUIRE(output);
    *output = NULL;
    REQUIRE(path);
    fwy_output_options chosen;
    TRY(OPTIONS_READ(&chosen, options));
    TRY(options_check_flags(chosen.flags, FWY_OUTPUT_REQUIRE_STAGED));
    const char *const name = strcmp(path, "-") == 0 ? "standard output" : path;
    fwy_output *const self = calloc(1, sizeof *self + strlen(name) + 1);
    if (!self)
        return fail_no_memory();
    self->fd = -1;
    memcpy(self->name, name, strlen(name) + 1);
    fwy_status status = open_path(self, path, chosen.flags);
    for (const char *const *input = chosen.inputs; status == FWY_OK && input && *input; input++)
        status = respect_input(self, *input);
    if (status == FWY_OK)
        *output = self;
    else
        fwy_output_close(self);
    return status;
}

void fwy_output_close(fwy_output *output)
{
    if (!output)
        return;
    if (output->fd >= 0)
        close(output->fd);
    free(output->permissions.acl);
    free(output->folder);
    free(output->target);
    free(output);
}

/* ---- Writing -------------------------------------------------------------------------------- */

static bool append(void *context, const void *data, size_t size)
{
    fwy_output *const self = context;
    if (self->write_error == 0 && !os_file_write(self->fd, data, size))
        self->write_error = errno;
    errno = self->write_error;
    return self->write_error == 0;
}

fwy_status fwy_output_open_sink(fwy_output *output, fwy_buffer **sink)
{
    REQUIRE(sink);
    *sink = NULL;
    REQUIRE(output);
    return fwy_buffer_open_sink(append, output, sink);
}

int fwy_output_descriptor(const fwy_output *output)
{
    return output->fd;
}

bool fwy_output_is_staged(const fwy_output *output)
{
    return output->target;
}

/* ---- Committing ----------------------------------------------------------------------------- */

static bool switch_to_copy(fwy_output *self)
{
    char path[PATH_MAX];
    if (!os_file_temporary_path(path, self->folder) || !(self->copy = strdup(path)))
        return false;
    const int copy = os_file_copy(self->fd, AT_FDCWD, path);
    if (copy < 0)
        return false;
    close(self->fd);
    self->fd = copy;
    return !self->replaces || permissions_give_owner(&self->permissions, copy);
}

/* Some file systems report a failed write only when a descriptor is closed. */
static bool flush(const fwy_output *self)
{
    errno = self->write_error;
    const int twin = self->write_error == 0 ? fcntl(self->fd, F_DUPFD_CLOEXEC, 0) : -1;
    return twin >= 0 && close(twin) == 0;
}

/* Does all that can be done without touching the output's name. */
static bool make_ready(fwy_output *self)
{
    return flush(self) && (!self->target ||
                           ((os_file_can_link(self->fd) || (switch_to_copy(self) && flush(self))) &&
                            (!self->replaces || attributes_copy(self->target, self->fd)) &&
                            permissions_apply(&self->permissions, self->fd)));
}

static bool give_name(const fwy_output *self)
{
    if (self->copy)
        return rename(self->copy, self->target) == 0;
    if (!self->target || (!self->replaces && os_file_link(self->fd, AT_FDCWD, self->target)))
        return true;
    char path[PATH_MAX];
    if ((!self->replaces && errno != EEXIST) || !os_file_temporary_path(path, self->folder) ||
        !os_file_link(self->fd, AT_FDCWD, path))
        return false;
    if (rename(path, self->target) == 0)
        return true;
    const int cause = errno;
    unlink(path);
    errno = cause;
    return false;
}

static fwy_status commit(fwy_output *const *outputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!make_ready(outputs[i]))
            return fail_on(outputs[i]->name);
    for (size_t i = 0; i < count; i++)
        if (!give_name(outputs[i]))
            return fail_on(outputs[i]->name);
    return FWY_OK;
}

fwy_status fwy_output_commit(fwy_output *const *outputs, size_t count)
{
    REQUIRE(outputs || count == 0);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(outputs[i] && !outputs[i]->is_committed);
        outputs[i]->is_committed = true;
    }
    const sigset_t mask = os_signals_block_all();
    const fwy_status status = commit(outputs, count);
    for (size_t i = 0; i < count; i++) {
        fwy_output *const each = outputs[i];
        if (each->copy && status != FWY_OK)
            unlink(each->copy);
        free(each->copy);
        close(each->fd);
        each->fd = -1;
    }
    os_signals_restore(&mask);
    return status;
}
