/* Many files in place. Each thread takes a file at a time: it searches it, and if there is a match
 * writes the result to a file with no name. Those are given their names only once all is well. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "dispatch/engine.h"
#include "dispatch/fixture.h"
#include "dispatch/frame.h"
#include "io/file.h"
#include "ops/replace/rules.h"
#include "os/file.h"
#include "os/limits.h"
#include "os/signals.h"
#include "pipelines/rewrite/counts.h"
#include "pipelines/rewrite/file.h"
#include "pipelines/rewrite/walk.h"

/* What a thread reuses from file to file. */
typedef struct file_scratch {
    bytes head;
    bytes counts;
    fwy_buffer *sink;
    int target; /* the descriptor that the sink writes to */
    int write_error;
} file_scratch;

struct fwy_rewrite {
    fwy_engine *engine;
    fwy_rules *rules;
    fwy_rewrite_options options;
    char *field;
    bytes files;
    bytes wave;            /* of walked_file *: those that the commit has in hand */
    file_scratch *scratch; /* by thread */
    uint32_t thread_count;
    uint64_t most_staged;
    _Atomic uint64_t staged_count;
    uint64_t relied_on; /* as in a call, for what is staged */
    bool has_ended;
};

static walked_file *file_at(const fwy_rewrite *self, size_t index)
{
    return (walked_file *)self->files.data + index;
}

static size_t file_count(const fwy_rewrite *self)
{
    return self->files.size / sizeof(walked_file);
}

/* ---- One file ------------------------------------------------------------------------------- */

static file_pass pass_for(const fwy_rewrite *self, const walked_file *file)
{
    return (file_pass){self->rules, &self->options, file->entry.path,
                       .may_pass_over = !file->is_named};
}

/* Most files are small, and are read just once, here. One more byte than the head tells the rest.
 */
static fwy_status read_head(const walked_file *file, bytes *head)
{
    head->size = 0;
    TRY(bytes_reserve(head, FILE_HEAD_SIZE + 1));
    const int fd = open(file->entry.path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd;
    while (size >= 0 && head->size <= FILE_HEAD_SIZE &&
           (size = read(fd, head->data + head->size, FILE_HEAD_SIZE + 1 - head->size)) > 0)
        head->size += size;
    const fwy_status status = size < 0 ? fail_errno("%s", file->entry.path) : FWY_OK;
    if (fd >= 0)
        close(fd);
    return status;
}

static bool write_staged(void *context, const void *data, size_t size)
{
    file_scratch *const scratch = context;
    scratch->write_error = os_file_write(scratch->target, data, size) ? 0 : errno;
    return scratch->write_error == 0;
}

static fwy_status open_staged_output(const char *path, fwy_output **output)
{
    const fwy_output_options options = {sizeof options, FWY_OUTPUT_REQUIRE_STAGED};
    return fwy_output_open(path, &options, output);
}

static fwy_status stage(walked_file *file, file_pass *pass, file_scratch *scratch, subcall *own)
{
    TRY(open_staged_output(pass->path, &file->staged));
    if (!scratch->sink)
        TRY(fwy_buffer_open_sink(write_staged, scratch, &scratch->sink));
    scratch->target = fwy_output_descriptor(file->staged);
    pass->output = scratch->sink;
    pass->stops_at_match = false;
    const fwy_status status = file_pass_run(pass, own);
    errno = scratch->write_error;
    return scratch->write_error ? fail_errno("%s", pass->path) : status;
}

/* Finds whether the file could be replaced, for one that will be staged later. */
static fwy_status try_staging(const char *path)
{
    fwy_output *trial;
    TRY(open_staged_output(path, &trial));
    fwy_output_close(trial);
    return FWY_OK;
}

static fwy_status search_and_stage(fwy_rewrite *self, walked_file *file, file_pass *pass,
                                   subcall *own)
{
    file_scratch *const scratch = &self->scratch[own->thread];
    uint64_t *counts = NULL;
    if (self->options.counts) {
        TRY(bytes_reserve(&scratch->counts, self->rules->count * sizeof *counts));
        counts = (uint64_t *)scratch->counts.data;
    }
    /* A search costs much less than the counts of many rules, or a write that is thrown away. */
    const bool is_dry = self->options.flags & FWY_REWRITE_DRY_RUN;
    if (!is_dry || pass->contents) {
        pass->stops_at_match = true;
        TRY(file_pass_run(pass, own));
        if (pass->outcome != FWY_FILE_MATCHED)
            return FWY_OK;
    }
    pass->counts = counts;
    pass->stops_at_match = false;
    if (!is_dry && self->staged_count++ < self->most_staged)
        return stage(file, pass, scratch, own);
    file->is_deferred = true;
    TRY(file_pass_run(pass, own));
    return is_dry ? FWY_OK : try_staging(pass->path);
}

static fwy_status examine(fwy_rewrite *self, walked_file *file, subcall *own)
{
    file_pass pass = pass_for(self, file);
    fwy_input head = {0};
    if (file->is_regular) {
        bytes *const read = &self->scratch[own->thread].head;
        TRY(read_head(file, read));
        head = fwy_from_memory(read->data, read->size);
        const fwy_file_outcome judged = file_judge(&self->options, head);
        const bool is_decoded =
            judged == FWY_FILE_COMPRESSED && self->options.flags & FWY_REWRITE_COMPRESSED;
        if (judged != FWY_FILE_NO_MATCH && !is_decoded && !file->is_named) {
            file->entry.outcome = judged;
            return subcall_advance(own, file->size);
        }
        if (judged == FWY_FILE_NO_MATCH && head.size <= FILE_HEAD_SIZE)
            pass.contents = &head;
    } else if (!(self->options.flags & FWY_REWRITE_DRY_RUN)) {
        return fail(FWY_IO_ERROR, "%s: only a regular file can be rewritten in place",
                    file_display_name(pass.path));
    }
    TRY(search_and_stage(self, file, &pass, own));
    file->entry.outcome = pass.outcome;
    file->entry.match_count = pass.matches.count;
    counts_add(self->options.match_count, &pass.matches.count, 1);
    counts_add(self->options.counts, pass.counts, self->rules->count);
    return subcall_advance(own, file->size - min_u64(pass.shown, file->size));
}

static fwy_status examine_step(void *context, uint64_t index, subcall *own)
{
    walked_file *const file = file_at(context, index);
    return file->entry.outcome == FWY_FILE_NO_MATCH ? examine(context, file, own) : FWY_OK;
}

/* ---- Opening -------------------------------------------------------------------------------- */

typedef struct rewrite_frame {
    call_frame common;
    const char *const *paths;
    fwy_rewrite **opened;
} rewrite_frame;

static fwy_status examine_all(fwy_rewrite *self, call *call, const char *const *paths)
{
    const char *const field = self->options.field;
    self->options.field = self->field = field ? strdup(field) : NULL;
    self->scratch = calloc(call_threads(call), sizeof *self->scratch);
    if (!self->scratch || (field && !self->field))
        return fail_no_memory();
    self->thread_count = call_threads(call);
    TRY(walk_paths(paths, self->options.spared, call->progress, &self->files));
    uint64_t total = 0;
    for (size_t i = 0; i < file_count(self); i++) {
        const walked_file *const file = file_at(self, i);
        total += file->entry.outcome == FWY_FILE_NO_MATCH ? file->size : 0;
        call->has_delivered |= file->is_named && !file->is_regular; /* it cannot be read again */
    }
    progress_expect(call->progress, total);
    TRY(subcalls_run(call, file_count(self), examine_step, self));
    self->relied_on = call->relied_on;
    return FWY_OK;
}

static fwy_status open_rewrite(call *call, const call_frame *given)
{
    const rewrite_frame *const frame = (const rewrite_frame *)given;
    fwy_rewrite_options options;
    TRY(rewrite_begin(given->prepared, given->options, &options));
    fwy_rewrite *const self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory();
    *self = (fwy_rewrite){engine_retain(call->engine), rules_retain(given->prepared), options,
                          .most_staged = max_u64(limit_on_descriptors() / 2, 1)};
    fwy_rewrite_close(*frame->opened); /* from a run that is being done again */
    *frame->opened = self;
    return examine_all(self, call, frame->paths);
}

fwy_status fwy_rewrite_open(fwy_engine *engine, const fwy_rules *rules, const char *const *paths,
                            const fwy_rewrite_options *options, fwy_rewrite **rewrite,
                            const fwy_call *call)
{
    REQUIRE(rewrite);
    *rewrite = NULL;
    REQUIRE(paths);
    const rewrite_frame given = {
        {open_rewrite, engine, rules, {0}, options, NULL, call, true}, paths, rewrite};
    /* It could not be closed after a submitted call had failed. */
    struct call unsubmitted;
    TRY(call_begin(&unsubmitted, engine, call));
    const fwy_status status = frame_run(&given.common, sizeof given);
    if (status != FWY_OK) {
        fwy_rewrite_close(*rewrite);
        *rewrite = NULL;
    }
    return status;
}

const fwy_rewrite_entry *fwy_rewrite_get(const fwy_rewrite *rewrite, size_t index)
{
    return rewrite && index < file_count(rewrite) ? &file_at(rewrite, index)->entry : NULL;
}

void fwy_rewrite_close(fwy_rewrite *rewrite)
{
    if (!rewrite)
        return;
    walk_free(&rewrite->files);
    for (size_t i = 0; i < rewrite->thread_count; i++) {
        bytes_free(&rewrite->scratch[i].head);
        bytes_free(&rewrite->scratch[i].counts);
        fwy_buffer_close(rewrite->scratch[i].sink);
    }
    free(rewrite->scratch);
    bytes_free(&rewrite->wave);
    free(rewrite->field);
    fwy_rules_close(rewrite->rules);
    fwy_engine_close(rewrite->engine);
    free(rewrite);
}

/* ---- Committing ----------------------------------------------------------------------------- */

static walked_file *wave_at(const fwy_rewrite *self, size_t index)
{
    return ((walked_file **)self->wave.data)[index];
}

static fwy_status ready_step(void *context, uint64_t index, subcall *own)
{
    fwy_rewrite *const self = context;
    walked_file *const file = wave_at(self, index);
    file_pass pass = pass_for(self, file);
    if (!file->staged)
        TRY(stage(file, &pass, &self->scratch[own->thread], own));
    return walked_file_check_unchanged(file);
}

static fwy_status name_step(void *context, uint64_t index, subcall *own)
{
    (void)own;
    walked_file *const file = wave_at(context, index);
    const fwy_status status = fwy_output_commit(&file->staged, 1);
    fwy_output_close(file->staged);
    file->staged = NULL;
    return status;
}

static fwy_status commit_wave(fwy_rewrite *self, call *call)
{
    const size_t count = self->wave.size / sizeof(walked_file *);
    self->wave.size = 0;
    TRY(subcalls_run(call, count, ready_step, self));
    TRY(call_check_trust(call));
    /* The library's threads take no signals, so Ctrl-C now waits until each file has its own name.
     */
    const sigset_t mask = os_signals_block_all();
    const fwy_status status = subcalls_run_waiting(call, count, name_step, self);
    os_signals_restore(&mask);
    return status;
}

static fwy_status commit_some(fwy_rewrite *self, call *call, bool are_deferred)
{
    for (size_t i = 0; i < file_count(self); i++) {
        walked_file *const file = file_at(self, i);
        if (file->entry.outcome != FWY_FILE_MATCHED || file->is_deferred != are_deferred)
            continue;
        TRY(bytes_append(&self->wave, &file, sizeof(walked_file *)));
        if (self->wave.size / sizeof(walked_file *) == self->most_staged)
            TRY(commit_wave(self, call));
    }
    return commit_wave(self, call);
}

fwy_status fwy_rewrite_commit(fwy_rewrite *rewrite, const fwy_call *user)
{
    REQUIRE(rewrite);
    if (rewrite->has_ended || rewrite->options.flags & FWY_REWRITE_DRY_RUN)
        return fail(FWY_BAD_ARGUMENT, "the rewrite is a dry run, or has been committed");
    rewrite->has_ended = true;
    call call;
    TRY(call_begin(&call, rewrite->engine, user));
    call.relied_on = rewrite->relied_on;
    TRY(commit_some(rewrite, &call, false));
    return commit_some(rewrite, &call, true);
}
