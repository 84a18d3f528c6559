#include "tensors/trial.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "../gpu/stand-in/fault.h"

char cats[LINES][16];
char tigers[LINES][18];
char tigresses[LINES][20];
bool is_stand_in;

fwy_status make_tensor(const tensor_trial *self, fwy_input input, fwy_managed_tensor **made)
{
    const int64_t size = (int64_t)(input.buffer ? fwy_buffer_size(input.buffer) : input.size);
    const fwy_tensor like = fwy_tensor_from_cuda(NULL, &size, 0);
    return fwy_tensor_export_new(self->engine, input, &like, made, &self->call);
}

fwy_backend_info worker_info(const tensor_trial *self)
{
    fwy_backend_info info = {.struct_size = sizeof info};
    assert_ok(fwy_engine_backend_info(self->engine, 0, true, &info));
    return info;
}

tensor_trial open_trial(const char *worker_fault, const char *setting)
{
    char program[PATH_MAX];
    char plugin[PATH_MAX];
    assert_non_null(realpath("/proc/self/exe", program));
    *strrchr(program, '/') = '\0';
    snprintf(plugin, sizeof plugin, "cuda.plugin=%s/../lib/cuda-%s.so", program,
             is_stand_in ? "emulated" : "trap");
    const fwy_engine_options options = {
        .struct_size = sizeof options,
        .config_file = "",
        .backends = "cuda, reference",
        .settings =
            SETTINGS("fallway.log=off", "cuda.min_work=0", "cuda.restart_delay=0", plugin, setting),
    };
    tensor_trial self;
    assert_ok(fwy_engine_open(&options, &self.engine));
    assert_ok(fwy_report_open(&self.report));
    assert_ok(fwy_buffer_open_resident(self.engine, &self.text));
    self.call = (fwy_call){.struct_size = sizeof self.call, .report = self.report};
    setenv(FAULT_VARIABLE, worker_fault, true);
    worker_info(&self);
    unsetenv(FAULT_VARIABLE);
    assert_ok(make_tensor(&self, fwy_from_memory(cats, sizeof cats), &self.source));
    return self;
}

void close_trial(const tensor_trial *self)
{
    fwy_buffer_close(self->text);
    fwy_report_close(self->report);
    fwy_engine_close(self->engine);
    self->source->deleter(self->source);
}

fwy_status take_in(const tensor_trial *self)
{
    return fwy_tensor_import(self->engine, &self->source->tensor, NULL, self->text, &self->call);
}

fwy_status replace(const tensor_trial *self, const char *old, const char *new)
{
    fwy_rules *rules;
    assert_ok(
        fwy_rules_open_list(&(fwy_rule){old, strlen(old), new, strlen(new)}, 1, NULL, &rules));
    const fwy_status status = fwy_replace(self->engine, rules, fwy_from_buffer(self->text), NULL,
                                          self->text, &self->call);
    fwy_rules_close(rules);
    return status;
}

void assert_tensor_holds(const tensor_trial *self, const fwy_tensor *tensor, const void *data,
                         size_t size)
{
    fwy_buffer *copy;
    assert_ok(fwy_buffer_open(&copy));
    assert_ok(fwy_tensor_import(self->engine, tensor, NULL, copy, NULL));
    assert_buffer_equal(copy, data, size);
    fwy_buffer_close(copy);
}

void assert_gives(const tensor_trial *self, const void *data, size_t size)
{
    fwy_managed_tensor *result;
    assert_ok(make_tensor(self, fwy_from_buffer(self->text), &result));
    assert_tensor_holds(self, &result->tensor, data, size);
    result->deleter(result);
}

void run_chain(const tensor_trial *self)
{
    assert_ok(take_in(self));
    assert_ok(replace(self, "cat", "tiger"));
    assert_ok(replace(self, "tiger", "tigress"));
    assert_gives(self, tigresses, sizeof tigresses);
}

void aim_at_card(tensor_trial *self)
{
    fwy_buffer_close(self->text);
    assert_ok(fwy_buffer_open_on_device(self->engine, FWY_DEVICE_CUDA, 0, &self->text));
}

fwy_status take_in_packed(const tensor_trial *self)
{
    const fwy_compress_options stored = {sizeof stored, FWY_CONTAINER_BGZF, FWY_COMPRESS_STORE};
    fwy_managed_tensor *packed;
    fwy_status status =
        fwy_compress(self->engine, fwy_from_memory(cats, sizeof cats), &stored, self->text, NULL);
    if (status == FWY_OK)
        status = make_tensor(self, fwy_from_buffer(self->text), &packed);
    if (status != FWY_OK)
        return status;
    status = fwy_tensor_import(self->engine, &packed->tensor, NULL, self->text, &self->call);
    packed->deleter(packed);
    return status;
}

fwy_status decompress(const tensor_trial *self)
{
    return fwy_decompress(self->engine, fwy_from_buffer(self->text), NULL, self->text, &self->call);
}

bool has_failed(const tensor_trial *self)
{
    return test_counters(self->engine, 0).fallbacks[FWY_OUTCOME_FAILED] > 0;
}

void assert_traffic(const tensor_trial *self, uint64_t up, uint64_t down)
{
    assert_string_equal(fwy_report_backend(self->report), "cuda");
    assert_false(has_failed(self));
    assert_int_equal(test_counters(self->engine, 0).bytes_uploaded, up);
    assert_int_equal(test_counters(self->engine, 0).bytes_downloaded, down);
}

size_t count_descriptors(pid_t process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *const folder = opendir(path);
    assert_non_null(folder);
    size_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

void trials_start(int argc, char **argv)
{
    test_start(argc, argv);
    fwy_engine *const engine = test_engine(NULL);
    fwy_backend_info info;
    backend_starts(engine, &info);
    fwy_engine_close(engine);
    is_stand_in = strcmp(info.device, STAND_IN_DEVICE) == 0;
    for (int i = 0; i < LINES; i++) {
        snprintf(cats[i], sizeof cats[i], "cat no. %07d", i);
        snprintf(tigers[i], sizeof tigers[i], "tiger no. %07d", i);
        snprintf(tigresses[i], sizeof tigresses[i], "tigress no. %07d", i);
    }
}
