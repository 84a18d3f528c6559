#include "faults/rig.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void record_log(void *context, fwy_log_level level, const char *message)
{
    rig *const self = context;
    self->warnings += level <= FWY_LOG_WARN;
    const size_t length = strlen(message);
    const size_t start = atomic_fetch_add(&self->log_size, length + 1);
    if (start + length + 1 >= sizeof self->log)
        return;
    memcpy(self->log + start, message, length + 1);
    self->log[start + length] = '\n';
}

/* Returns the setting that names it. */
static char *create_ledger(rig *self)
{
    static _Atomic unsigned count;
    char name[32];
    snprintf(name, sizeof name, "ledger-%d-%u", (int)getpid(), count++ % 8);
    const ledger fresh = {.total_memory = RIG_DEVICE_MEMORY, .free_memory = RIG_DEVICE_MEMORY};
    char *const path = test_write_file(name, &fresh, sizeof fresh);
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    self->ledger = mmap(NULL, sizeof fresh, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_true(self->ledger != MAP_FAILED);
    close(fd);

    char *setting;
    assert_true(asprintf(&setting, "faulty.option.ledger=%s", path) > 0);
    free(path);
    return setting;
}

static char *plugin_path_setting(void)
{
    char program[PATH_MAX];
    assert_non_null(realpath("/proc/self/exe", program));
    *strrchr(program, '/') = '\0';
    char *setting;
    assert_true(asprintf(&setting, "fallway.plugin_path=%s/../lib/fallway-test", program) > 0);
    return setting;
}

static size_t add_settings(rig *self, size_t count, const char *const *settings)
{
    for (; settings && *settings; settings++) {
        self->settings[count] = strdup(*settings);
        assert_non_null(self->settings[count++]);
    }
    return count;
}

void rig_open(rig *self, const char *const *settings)
{
    *self = (rig){.call = {.struct_size = sizeof self->call}};
    size_t count = 0;
    self->settings[count++] = create_ledger(self);
    self->settings[count++] = plugin_path_setting();
    count = add_settings(self, count,
                         SETTINGS("fallway.backends=faulty,reference", "faulty.plugin=faulty",
                                  "faulty.restart_delay=1h"));
    add_settings(self, count, settings);

    self->options = (fwy_engine_options){.struct_size = sizeof self->options,
                                         .config_file = "",
                                         .settings = (const char *const *)self->settings,
                                         .log = record_log,
                                         .log_context = self};
    assert_ok(fwy_engine_open(&self->options, &self->engine));
    assert_ok(fwy_report_open(&self->call.report));
    assert_ok(fwy_buffer_open(&self->answer));
}

void rig_close_engine(rig *self)
{
    fwy_engine_close(self->engine);
    self->engine = NULL;
}

void rig_close(rig *self)
{
    rig_close_engine(self);
    fwy_buffer_close(self->answer);
    fwy_report_close(self->call.report);
    munmap(self->ledger, sizeof *self->ledger);
    for (char **setting = self->settings; *setting; setting++)
        free(*setting);
}

static rig *started;

rig *rig_start(const char *const *settings)
{
    static rig storage;
    rig_stop(NULL);
    rig_open(&storage, settings);
    started = &storage;
    return started;
}

int rig_stop(void **state)
{
    (void)state;
    if (started)
        rig_close(started);
    started = NULL;
    return 0;
}

rig *rig_start_warm(const char *const *settings)
{
    rig *const self = rig_start(settings);
    rig_expect_answer_from(self, "faulty");
    rig_expect_answer_from(self, "faulty");
    return self;
}

void rig_order(rig *self, fault ordered, uint64_t period)
{
    self->ledger->first_call = self->ledger->calls + 1;
    self->ledger->period = period;
    self->ledger->fault = ordered;
}

static bool has_fault_begun(void *orders)
{
    return ((ledger *)orders)->faults > 0;
}

fwy_call rig_impatient_call(const rig *self)
{
    return (fwy_call){sizeof(fwy_call), has_fault_begun, .context = self->ledger};
}

void rig_expect_right_answer(rig *self, const scenario *played)
{
    fwy_report_clear(self->call.report);
    assert_ok(played->play(self->engine, self->answer, &self->call));
    if (!scenario_is_right(played, self->answer))
        fail_msg("%s got a wrong answer", played->name);
}

bool rig_is_answered_by(rig *self, const scenario *played, const char *backend)
{
    rig_expect_right_answer(self, played);
    return strcmp(fwy_report_backend(self->call.report), backend) == 0;
}

void rig_expect_answer_from(rig *self, const char *backend)
{
    rig_expect_right_answer(self, &scenarios[0]);
    assert_string_equal(fwy_report_backend(self->call.report), backend);
}

const fwy_report_entry *rig_entry(const rig *self, const char *backend, fwy_outcome outcome)
{
    const fwy_report_entry *entry;
    for (size_t i = 0; (entry = fwy_report_get(self->call.report, i)); i++)
        if (entry->outcome == outcome && strcmp(entry->backend, backend) == 0)
            break;
    return entry;
}

void rig_expect_entry(const rig *self, const char *backend, fwy_outcome outcome, const char *text)
{
    const fwy_report_entry *const entry = rig_entry(self, backend, outcome);
    assert_non_null(entry);
    assert_contains(entry->reason, text);
}

fwy_backend_info rig_faulty_info(const rig *self)
{
    fwy_backend_info info = {.struct_size = sizeof info};
    assert_ok(fwy_engine_backend_info(self->engine, 0, false, &info));
    return info;
}

static size_t count_entries(const char *folder)
{
    DIR *const listing = opendir(folder);
    assert_non_null(listing);
    size_t count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static size_t count_shared_mappings(void)
{
    FILE *const maps = fopen("/proc/self/maps", "re");
    assert_non_null(maps);
    size_t count = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, maps);)
        count += strstr(line, "memfd:fallway") != NULL;
    fclose(maps);
    return count;
}

census take_census(void)
{
    siginfo_t child;
    return (census){
        .descriptors = count_entries("/proc/self/fd"),
        .shared_mappings = count_shared_mappings(),
        .threads = count_entries("/proc/self/task"),
        .has_children = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0,
    };
}

static bool are_only_those_running(census before)
{
    const census now = take_census();
    return now.threads <= before.threads && now.has_children == before.has_children;
}

void assert_census_returns_to(census before)
{
    const census after = take_census();
    assert_int_equal(after.descriptors, before.descriptors);
    assert_int_equal(after.shared_mappings, before.shared_mappings);
    /* A thread is listed for a moment after it is joined, and a killed worker may be slow to go. */
    assert_eventually(are_only_those_running(before));
}

void pause_between_polls(void)
{
    usleep(1000);
}
