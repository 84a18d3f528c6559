#include "programs/conformance/inspection.h"

#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "programs/conformance/alone.h"
#include "programs/conformance/job_file.h"
#include "support/scoped.h"
#include "support/units.h"

DEFINE_SCOPED_HANDLE(fwy_engine)
DEFINE_SCOPED_HANDLE(fwy_output)
DEFINE_SCOPED_HANDLE(fwy_buffer)

inspection *inspection_open(inspected_backend backend)
{
    const int access = PROT_READ | PROT_WRITE;
    inspection *const self = mmap(NULL, sizeof *self, access, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (self == MAP_FAILED)
        return NULL;
    *self = (inspection){backend, MAP_FAILED, memfd_create("fallway-check", MFD_CLOEXEC)};
    if (self->ledger_file >= 0 && ftruncate(self->ledger_file, sizeof(ledger)) == 0)
        self->ledger = mmap(NULL, sizeof(ledger), access, MAP_SHARED, self->ledger_file, 0);
    if (self->ledger == MAP_FAILED) {
        inspection_close(self);
        return NULL;
    }
    snprintf(self->ledger_setting, sizeof self->ledger_setting, "." LEDGER_OPTION "=/proc/%d/fd/%d",
             getpid(), self->ledger_file);
    return self;
}

void inspection_close(inspection *self)
{
    if (!self)
        return;
    if (self->ledger != MAP_FAILED)
        munmap(self->ledger, sizeof(ledger));
    if (self->ledger_file >= 0)
        close(self->ledger_file);
    munmap(self, sizeof *self);
}

/* ---- Starting ------------------------------------------------------------------------------- */

static start_outcome start(inspected_backend backend, const char *const *more, fwy_engine **engine,
                           fwy_backend_info *info)
{
    if (engine_open_alone_over(backend.config_file, backend.name, backend.settings, more, engine) !=
        FWY_OK) {
        printf("%s: %s\n", backend.name, fwy_error_message());
        return START_BROKEN;
    }
    if (backend_starts(*engine, info))
        return START_RUNNING;
    printf("%s is not available: %s\n", backend.name, info->reason);
    return info->state == FWY_BACKEND_UNAVAILABLE ? START_ABSENT : START_BROKEN;
}

start_outcome inspection_meet(inspection *self)
{
    if (*self->ledger->plugin_file)
        return START_RUNNING;
    SCOPED_HANDLE(fwy_engine) reference = NULL;
    if (start((inspected_backend){"reference", ""}, NULL, &reference, &self->plain) !=
        START_RUNNING)
        return START_BROKEN;
    COPY_TEXT(self->ledger->reference_file, self->plain.plugin_file);
    SCOPED_HANDLE(fwy_engine) engine = NULL;
    const start_outcome outcome = start(self->backend, NULL, &engine, &self->plain);
    if (outcome == START_RUNNING)
        COPY_TEXT(self->ledger->plugin_file, self->plain.plugin_file);
    return outcome;
}

start_outcome inspection_start(inspection *self, bool is_isolated, const char *setting,
                               fwy_engine **engine)
{
    const char *const plugin = ".plugin=" INSPECTOR_PLUGIN;
    const char *const isolation = is_isolated ? ".isolation=process" : ".isolation=none";
    fwy_backend_info info;
    /* The host's samples would retire a wrong backend without saying how it is wrong. */
    const start_outcome outcome =
        start(self->backend,
              SETTINGS(plugin, self->ledger_setting, isolation, "fallway.verify=off", setting),
              engine, &info);
    return outcome == START_RUNNING ? outcome : START_BROKEN;
}

/* ---- Saving --------------------------------------------------------------------------------- */

static fwy_status write_whole(const char *path, fwy_input contents)
{
    SCOPED_HANDLE(fwy_output) output = NULL;
    SCOPED_HANDLE(fwy_buffer) sink = NULL;
    fwy_status status = fwy_output_open(path, NULL, &output);
    if (status == FWY_OK)
        status = fwy_output_open_sink(output, &sink);
    if (status == FWY_OK)
        status = fwy_buffer_assign(sink, contents, NULL);
    return status == FWY_OK ? fwy_output_commit(&output, 1) : status;
}

void inspection_save_job(const inspection *self, const char *folder, const char *case_name,
                         uint64_t seed)
{
    const size_t size = self->ledger->kept_size;
    if (size == 0)
        return;
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%s-%" PRIu64 JOB_FILE_SUFFIX, case_name, seed);
    *strchrnul(name, '/') = '-';
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);

    uint8_t *const contents = malloc(size + sizeof(uint32_t));
    if (!contents || pread(self->ledger_file, contents, size, sizeof(ledger)) != (ssize_t)size) {
        printf("    cannot save the job: %s\n", strerror(errno));
    } else {
        store_u32(contents + size, libdeflate_crc32(0, contents, size));
        if (write_whole(path, fwy_from_memory(contents, size + sizeof(uint32_t))) == FWY_OK)
            printf("    saved as %s (%s)\n", path, show_amount((double)size, "B").text);
        else
            printf("    cannot save the job: %s\n", fwy_error_message());
    }
    free(contents);
}
