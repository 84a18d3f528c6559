#include "programs/conformance/inspector/watch.h"

#include "os/clock.h"

#define ASKING_PERIOD (20 * MILLISECOND)
#define STALL (1100 * MILLISECOND)

typedef struct gap_limits {
    uint64_t without_asking;
    uint64_t without_change;
    uint64_t to_stop;
} gap_limits;

/* The header asks for 20 ms and 1 s, and these leave room for a busy machine. */
static const gap_limits cpu_limits = {500 * MILLISECOND, 3 * SECOND, SECOND};

/* A kernel can neither report nor be stopped, and a hard case may be one long kernel. It must only
 * stay well short of the host's usual timeout. */
static const gap_limits device_limits = {10 * SECOND, 10 * SECOND, 10 * SECOND};

/* A job that asks this often had the chance to report too. */
#define SEVERAL 3

/* Each of a job's threads may have to be told, and a loop may ask for each step that it skips. So
 * going on means reporting new progress, and more often than there could be threads. */
#define GOING_ON 512

/* ---- Services that are only passed on ------------------------------------------------------- */

static const fwy_host *real_of(const fwy_host *host)
{
    return CONTAINER_OF(host, watching_host, table)->real;
}

static void pass_log(const fwy_host *host, fwy_plugin_log_level level, const char *message)
{
    real_of(host)->log(real_of(host), level, message);
}

static const char *pass_setting(const fwy_host *host, const char *key)
{
    return real_of(host)->setting(real_of(host), key);
}

static void pass_parallel_for(const fwy_host *host, uint64_t count, fwy_loop_body *body,
                              void *context)
{
    real_of(host)->parallel_for(real_of(host), count, body, context);
}

static void *pass_cache_load(const fwy_host *host, const fwy_cache_key *key, size_t *size)
{
    return real_of(host)->cache_load(real_of(host), key, size);
}

static void pass_cache_store(const fwy_host *host, const fwy_cache_key *key, const void *data,
                             size_t size)
{
    real_of(host)->cache_store(real_of(host), key, data, size);
}

/* ---- Services that are watched -------------------------------------------------------------- */

static void close_gap(recurring_duty *duty)
{
    const uint64_t now = clock_now();
    const uint64_t before = atomic_exchange(&duty->latest, now);
    if (now > before)
        raise_to(&duty->longest_gap, now - before);
}

/* Returns how often it has now been done. */
static uint64_t perform(recurring_duty *duty)
{
    close_gap(duty);
    return ++duty->count;
}

static void watch_progress(const fwy_job *job, uint64_t done, uint64_t total)
{
    watched_job *const self = job->host_context;
    const bool has_new_done = atomic_exchange(&self->done, done) != done;
    if (atomic_exchange(&self->total, total) != total || has_new_done) {
        perform(&self->changes);
        self->changes_since_cancel += self->cancelled_since != 0;
    }
    self->reports++;
    if (self->real_job->host_context)
        self->host->real->progress(self->real_job, done, total);
}

static bool watch_cancelled(const fwy_job *job)
{
    watched_job *const self = job->host_context;
    const uint64_t asks = perform(&self->asks);
    if (self->stalls && asks == 1)
        clock_sleep(STALL);
    if (asks == self->cancel_at)
        self->cancelled_since = clock_now();
    return self->cancelled_since ||
           (self->real_job->host_context && self->host->real->cancelled(self->real_job));
}

static void watch_preparing(const fwy_job *job, bool is_preparing)
{
    watched_job *const self = job->host_context;
    self->has_prepared = true;
    if (self->real_job->host_context)
        self->host->real->preparing(self->real_job, is_preparing);
}

void watching_host_init(watching_host *self, const fwy_host *real)
{
    self->real = real;
    self->table = *real;
    self->table.log = pass_log;
    self->table.setting = pass_setting;
    self->table.parallel_for = pass_parallel_for;
    self->table.cache_load = pass_cache_load;
    self->table.cache_store = pass_cache_store;
    self->table.progress = watch_progress;
    self->table.cancelled = watch_cancelled;
    self->table.preparing = watch_preparing;
}

/* ---- One job -------------------------------------------------------------------------------- */

void watch_begin(watched_job *self, const watching_host *host, const fwy_job *real_job)
{
    const uint64_t now = clock_now();
    *self = (watched_job){.job = *real_job, .host = host, .real_job = real_job, .start = now};
    self->asks.latest = now;
    self->changes.latest = now;
    self->job.host_context = self;
}

static job_lapse judge_stop(const watched_job *self, const gap_limits *limits, uint64_t *time)
{
    *time = clock_now() - self->cancelled_since;
    if (self->changes_since_cancel > GOING_ON && *time > ASKING_PERIOD)
        return LAPSE_IGNORES_CANCEL;
    return *time > limits->to_stop && !self->has_prepared ? LAPSE_STOPS_LATE : LAPSE_NONE;
}

job_lapse watch_end(watched_job *self, fwy_job_status status, bool is_huge, uint64_t *time)
{
    const gap_limits *const limits = self->host->has_device ? &device_limits : &cpu_limits;
    if (self->cancelled_since)
        return judge_stop(self, limits, time);
    close_gap(&self->asks);
    close_gap(&self->changes);
    *time = clock_now() - self->start;
    if (status != FWY_JOB_OK)
        return LAPSE_NONE;
    if (is_huge && self->asks.count >= SEVERAL && self->changes.count <= 1 &&
        (self->reports == 0 || self->reports >= SEVERAL))
        return LAPSE_STAGNANT;
    if (self->stalls || self->has_prepared)
        return LAPSE_NONE;
    if (is_huge && self->asks.count == 0 && *time > ASKING_PERIOD)
        return LAPSE_NEVER_ASKS;
    *time = self->asks.longest_gap;
    if (*time > limits->without_asking)
        return LAPSE_SELDOM_ASKS;
    *time = self->changes.longest_gap;
    return *time > limits->without_change ? LAPSE_SELDOM_REPORTS : LAPSE_NONE;
}
