#include "caller.h"

#include <inttypes.h>
#include <stdlib.h>

/* The library's promise for a call that is cancelled or late. */
#define LONGEST_ENDING (100 * MILLISECOND)

#define LATEST_INTERRUPTION (200 * MILLISECOND)
#define MOST_CHUNKS 6

/* A call that returns this soon after a liar was caught may have ended before it. */
#define RETURN_TIME (5 * MILLISECOND)

/* A library buffer that has been this large is shared memory. */
#define SHARED_CAPACITY (256 * KIB)

typedef enum buffer_kind {
    BUFFER_MEMORY,
    BUFFER_LIBRARY,
    BUFFER_RESIDENT,
    BUFFER_KEPT,   /* a library buffer from an earlier call */
    BUFFER_SHARED, /* input only: a resident buffer that other callers read too */
    BUFFER_SINK,   /* output only */
    BUFFER_INPUT,  /* output only */
    BUFFER_KIND_COUNT
} buffer_kind;

/* One performance of an errand: a call, or the calls of a stream. */
typedef struct attempt {
    world *world;
    const errand *errand;
    errand_props props;
    buffer_kind input_kind;
    buffer_kind output_kind;
    fwy_buffer *input;
    fwy_buffer *output;
    uint8_t *memory;
    size_t capacity;
    bool is_stream;
    fwy_buffer **kept; /* the caller's two, which take turns as input and output */
    fwy_report *report;

    uint64_t shortages_before;
    uint64_t first_return;
    size_t received;
    bool has_wrong_bytes;
    bool has_sink_failed;
    bool has_succeeded;

    /* Of the call under way. */
    uint64_t cancel_at;
    uint64_t deadline;
    uint64_t done;
    uint64_t total;
} attempt;

static attempt begin_attempt(world *shared, const errand *asked)
{
    return (attempt){shared,
                     asked,
                     .shortages_before = chance.struck[MISHAP_SHORTAGE],
                     .first_return = FWY_FOREVER,
                     .cancel_at = FWY_FOREVER,
                     .deadline = FWY_FOREVER};
}

/* ---- Judging -------------------------------------------------------------------------------- */

static bool has_liar_at_large(const world *shared, uint64_t time)
{
    for (size_t i = 0; i < shared->plan.model_count; i++) {
        const device_model *const model = &shared->plan.models[i];
        for (const device_history *each = model->devices; each < model->devices + model->count;
             each++)
            if (each->has_lied && (!each->retired_at || each->retired_at + RETURN_TIME > time))
                return true;
    }
    return false;
}

/* A lie can get through only if it is not checked, and its teller is not caught in time. */
static bool may_be_deceived(const attempt *self)
{
    const bool checks_all =
        strcmp(self->world->plan.verify, "100%") == 0 && chance.struck[MISHAP_SHORTAGE] == 0;
    return !checks_all && has_liar_at_large(self->world, self->first_return);
}

static bool is_justified(const attempt *self, fwy_status status)
{
    switch (status) {
    case FWY_CANCELLED:
        return fiber_time() >= self->cancel_at;
    case FWY_TIMED_OUT:
        return fiber_time() >= self->deadline;
    case FWY_NO_MEMORY:
        return chance.struck[MISHAP_SHORTAGE] > self->shortages_before;
    case FWY_NO_BACKEND:
        return !self->world->plan.lists_reference || chance.struck[MISHAP_SHORTAGE] > 0;
    case FWY_WRONG_ANSWER:
        return chance.struck[MISHAP_LIE] > 0 &&
               (self->is_stream || self->output_kind == BUFFER_SINK ||
                self->output_kind == BUFFER_RESIDENT || self->input_kind == BUFFER_RESIDENT ||
                self->input_kind == BUFFER_SHARED);
    case FWY_IO_ERROR:
        return self->has_sink_failed;
    case FWY_OUTPUT_FULL:
        return self->output_kind == BUFFER_MEMORY &&
               (self->capacity < self->errand->right_output.size ||
                self->errand->right_status != FWY_OK);
    default:
        return status == self->errand->right_status;
    }
}

/* Returns whether it is FWY_OK. */
static bool judge(attempt *self, fwy_status status)
{
    ENSURE(status == FWY_OK || is_justified(self, status) || may_be_deceived(self),
           "%s ended with \"%s\" for no reason: %s", errand_name(self->errand),
           fwy_status_name(status), fwy_error_message());
    return status == FWY_OK;
}

static void receive(attempt *self, const void *data, size_t size)
{
    const bytes *const right = &self->errand->right_output;
    self->has_wrong_bytes |= self->received + size > right->size ||
                             (size > 0 && memcmp(data, right->data + self->received, size) != 0);
    self->received += size;
}

static void judge_answer(attempt *self)
{
    const errand *const asked = self->errand;
    const bool is_right =
        asked->right_status == FWY_OK && !self->has_wrong_bytes &&
        self->received == asked->right_output.size &&
        memcmp(&self->props.sides, &asked->right_sides, sizeof asked->right_sides) == 0;
    ENSURE(is_right || may_be_deceived(self), "%s gave a wrong answer: %zu bytes for %zu%s",
           errand_name(asked), self->received, asked->right_output.size,
           self->has_wrong_bytes ? ", and they differ" : "");
    self->world->right_answers += is_right;
}

static void judge_input(attempt *self)
{
    const bytes *const original = &self->errand->input;
    const void *data;
    if (judge(self, fwy_buffer_view(self->input, &data, NULL)))
        ENSURE((fwy_buffer_size(self->input) == original->size &&
                memcmp(data, original->data, original->size) == 0) ||
                   may_be_deceived(self),
               "the input of %s has changed", errand_name(self->errand));
}

/* ---- Buffers -------------------------------------------------------------------------------- */

fwy_buffer *caller_make_resident_input(world *shared, const errand *wanted)
{
    static const char marks[] = "\2first\3\2second\3";
    static const fwy_rule unmark[] = {{marks, 7}, {marks + 7, 8}};
    const size_t size = strlen(marks) + wanted->input.size;
    uint8_t *const marked = heap_allocate(size);
    memcpy(mempcpy(marked, marks, strlen(marks)), wanted->input.data, wanted->input.size);

    attempt making = begin_attempt(shared, wanted);
    making.output_kind = BUFFER_RESIDENT;
    making.first_return = fiber_time();
    fwy_buffer *made;
    bool is_made = judge(&making, fwy_buffer_open_resident(shared->engine, &made));
    for (size_t i = 0; is_made && i < COUNT_OF(unmark); i++) {
        const fwy_input input = i == 0 ? fwy_from_memory(marked, size) : fwy_from_buffer(made);
        fwy_rules *rule;
        is_made = judge(&making, fwy_rules_open_list(&unmark[i], 1, NULL, &rule)) &&
                  judge(&making, fwy_replace(shared->engine, rule, input, NULL, made, NULL));
        fwy_rules_close(rule);
    }
    free(marked);
    if (is_made && !may_be_deceived(&making))
        return made;
    fwy_buffer_close(made);
    return NULL;
}

/* Takes the one in *kept instead, if there is one. */
static bool open_library_buffer(attempt *self, fwy_buffer **kept, fwy_buffer **opened)
{
    if (kept && *kept) {
        *opened = *kept;
        *kept = NULL;
        return true;
    }
    void *data;
    return judge(self, fwy_buffer_open(opened)) &&
           judge(self, fwy_buffer_resize(*opened, draw_one_in(4) ? 0 : SHARED_CAPACITY, &data));
}

static bool open_input(attempt *self)
{
    const bytes *const text = &self->errand->input;
    if (self->input_kind == BUFFER_LIBRARY || self->input_kind == BUFFER_KEPT)
        return open_library_buffer(self, self->input_kind == BUFFER_KEPT ? &self->kept[0] : NULL,
                                   &self->input) &&
               judge(self,
                     fwy_buffer_assign(self->input, fwy_from_memory(text->data, text->size), NULL));
    if (self->input_kind == BUFFER_RESIDENT)
        self->input = caller_make_resident_input(self->world, self->errand);
    if (self->input_kind == BUFFER_SHARED)
        self->input = self->world->shared_inputs[self->errand - self->world->errands];
    return self->input || self->input_kind == BUFFER_MEMORY;
}

static bool take_from_sink(void *context, const void *data, size_t size)
{
    attempt *const self = context;
    fiber_sleep(draw_size(MILLISECOND));
    ENSURE(!self->has_sink_failed, "a sink is written to after it failed");
    self->has_sink_failed = mishap_strikes(MISHAP_SINK_FAILURE);
    receive(self, data, size);
    return !self->has_sink_failed;
}

static bool open_output(attempt *self)
{
    const size_t needed = self->errand->right_output.size;
    switch (self->output_kind) {
    case BUFFER_MEMORY:
        self->capacity = draw_one_in(8) ? draw_below(needed) : needed + draw_size(needed);
        self->memory = heap_allocate(self->capacity);
        return judge(self, fwy_buffer_open_memory(self->memory, self->capacity, &self->output));
    case BUFFER_LIBRARY:
        return open_library_buffer(self, NULL, &self->output);
    case BUFFER_RESIDENT:
        return judge(self, fwy_buffer_open_resident(self->world->engine, &self->output));
    case BUFFER_SINK:
        return judge(self, fwy_buffer_open_sink(take_from_sink, self, &self->output));
    case BUFFER_KEPT:
        return open_library_buffer(self, &self->kept[1], &self->output);
    default:
        self->output = self->input;
        return true;
    }
}

/* Returns whether the output could be read. */
static bool read_output(attempt *self)
{
    const void *data;
    if (!errand_has_output(self->errand) || self->output_kind == BUFFER_SINK)
        return true;
    /* Time for a device to be lost, or for a worker that was left behind to do harm. */
    fiber_sleep(draw_size(self->world->longest_pause));
    if (!judge(self, fwy_buffer_view(self->output, &data, NULL)))
        return false;
    receive(self, data, fwy_buffer_size(self->output));
    return true;
}

/* ---- Calls ---------------------------------------------------------------------------------- */

static bool is_cancelled(void *context)
{
    return fiber_time() >= ((attempt *)context)->cancel_at;
}

static void watch_progress(void *context, uint64_t done, uint64_t total)
{
    attempt *const self = context;
    ENSURE(done >= self->done && total >= self->total && done <= total, "progress goes backwards");
    self->done = done;
    self->total = total;
}

static uint64_t draw_interruption(mishap kind)
{
    return draw_one_in(chance.odds[kind]) ? fiber_time() + draw_size(LATEST_INTERRUPTION)
                                          : FWY_FOREVER;
}

static fwy_status await_future(const attempt *self, fwy_future *future)
{
    int fd = -1;
    if (draw_one_in(2))
        fwy_future_descriptor(future, &fd);
    const uint64_t patience = self->cancel_at == FWY_FOREVER
                                  ? FWY_FOREVER
                                  : self->cancel_at - min_u64(self->cancel_at, fiber_time());
    if (!fwy_future_wait(future, patience))
        fwy_future_cancel(future);
    const fwy_status status = fwy_future_result(future);
    ENSURE(fd < 0 || files_is_readable(fd), "a future is done, and its descriptor does not say so");
    fwy_future_close(future);
    return status;
}

/* With a stream, an input that has no data finishes it. */
static fwy_status start_call(attempt *self, fwy_stream *stream, fwy_input input,
                             const fwy_call *call)
{
    if (!stream)
        return errand_call(self->errand, &self->props, self->world->engine, input, self->output,
                           call);
    return input.data ? fwy_stream_write(stream, input, self->output, call)
                      : fwy_stream_finish(stream, self->output, call);
}

/* Returns whether the call succeeded, and its output has been received. */
static bool make_call(attempt *self, fwy_stream *stream, fwy_input input)
{
    self->cancel_at = draw_interruption(MISHAP_CANCEL);
    self->deadline = draw_interruption(MISHAP_DEADLINE);
    self->done = self->total = 0;
    fwy_future *future = NULL;
    fwy_call call = {sizeof call, .context = self};
    call.future = draw_one_in(self->world->submit_odds) ? &future : NULL;
    call.cancelled = !call.future && self->cancel_at != FWY_FOREVER ? is_cancelled : NULL;
    call.report = self->report;
    call.progress = draw_one_in(4) ? watch_progress : NULL;
    call.deadline = self->deadline == FWY_FOREVER ? 0 : self->deadline;
    trace("%s %s: %zu bytes, input %d, output %d%s", call.future ? "submits" : "calls",
          errand_name(self->errand), self->errand->input.size, (int)self->input_kind,
          (int)self->output_kind, stream ? ", in a stream" : "");

    fwy_status status = start_call(self, stream, input, &call);
    if (future)
        status = await_future(self, future);
    trace("returns: %s", status == FWY_OK ? "ok" : fwy_error_message());
    self->first_return = min_u64(self->first_return, fiber_time());
    if (status == FWY_CANCELLED || status == FWY_TIMED_OUT)
        mishap_count(status == FWY_CANCELLED ? MISHAP_CANCEL : MISHAP_DEADLINE);
    const uint64_t overrun =
        fiber_time() - min_u64(fiber_time(), min_u64(self->cancel_at, self->deadline));
    ENSURE(overrun <= LONGEST_ENDING, "%s went on for %" PRIu64 " ms after it should have ended",
           errand_name(self->errand), overrun / MILLISECOND);

    self->has_succeeded = judge(self, status);
    if (self->has_succeeded)
        return read_output(self);
    ENSURE(!errand_has_output(self->errand) || self->output == self->input ||
               fwy_buffer_size(self->output) == 0,
           "a call that failed left an output");
    return false;
}

static bool feed_stream(attempt *self)
{
    const bytes *const text = &self->errand->input;
    fwy_stream *stream;
    bool is_going =
        judge(self, errand_open_stream(self->errand, &self->props, self->world->engine, &stream));
    for (size_t fed = 0, size; is_going && fed < text->size; fed += size) {
        size = min_u64(text->size - fed, 1 + draw_below(text->size * 2 / MOST_CHUNKS + 1));
        is_going = make_call(self, stream, fwy_from_memory(text->data + fed, size));
    }
    is_going = is_going && make_call(self, stream, fwy_from_memory(NULL, 0));
    fwy_stream_close(stream);
    return is_going;
}

static void draw_manner(attempt *self)
{
    self->is_stream = errand_can_stream(self->errand) && draw_one_in(4);
    const bool has_input = !self->is_stream && self->errand->kind != ERRAND_SEARCH;
    self->input_kind = has_input ? (buffer_kind)draw_below(BUFFER_SINK) : BUFFER_MEMORY;
    const bool may_overwrite = self->input_kind != BUFFER_MEMORY &&
                               self->input_kind != BUFFER_SHARED && errand_has_output(self->errand);
    do
        self->output_kind =
            (buffer_kind)draw_below(may_overwrite ? BUFFER_KIND_COUNT : BUFFER_INPUT);
    while (self->output_kind == BUFFER_SHARED);
}

static void perform(attempt *self)
{
    const bytes *const text = &self->errand->input;
    const fwy_input input =
        self->input ? fwy_from_buffer(self->input) : fwy_from_memory(text->data, text->size);
    const bool is_answered = self->is_stream ? feed_stream(self) : make_call(self, NULL, input);
    if (is_answered)
        judge_answer(self);
    const bool has_replaced_input = self->output == self->input && self->has_succeeded;
    if (self->input && !has_replaced_input && draw_one_in(2))
        judge_input(self);
}

static void put_away(fwy_buffer *used, buffer_kind kind, fwy_buffer **kept)
{
    if (kind == BUFFER_KEPT && !*kept)
        *kept = used;
    else if (kind != BUFFER_SHARED && kind != BUFFER_INPUT)
        fwy_buffer_close(used);
}

void *caller_run(void *shared)
{
    world *const ours = shared;
    fwy_buffer *kept[2] = {0};
    fwy_report *report = NULL;
    if (draw_one_in(2))
        fwy_report_open(&report);
    for (uint32_t i = 0; i < ours->calls_each; i++) {
        fiber_sleep(draw_size(ours->longest_pause));
        attempt self = begin_attempt(ours, &ours->errands[draw_below(ERRANDS_PER_WORLD)]);
        self.kept = kept;
        self.report = report;
        draw_manner(&self);
        if (judge(&self, errand_open_props(self.errand, &self.props)) && open_input(&self) &&
            open_output(&self))
            perform(&self);
        errand_close_props(&self.props);
        put_away(self.input, self.input_kind, &kept[1]);
        put_away(self.output, self.output_kind, &kept[0]);
        free(self.memory);
    }
    fwy_buffer_close(kept[0]);
    fwy_buffer_close(kept[1]);
    fwy_report_close(report);
    return NULL;
}
