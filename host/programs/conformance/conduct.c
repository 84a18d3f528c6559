#include "programs/conformance/conduct.h"

#include "os/clock.h"
#include "programs/conformance/inspection.h"
#include "support/units.h"

/* A busy machine can hold any job up, but hardly this many times running. */
#define RETRIALS 4

/* Each case has a short job repeated, and each variant has one even if its jobs are long. */
#define SHORT_JOB (2 * MILLISECOND)
#define LONGEST_REPEATED (200 * MILLISECOND)

/* A leak grows in every run of repeats, where a pool or a cache stops. So the runs double in length
 * until one shows no growth, and a sound backend is usually done after the first. */
#define FIRST_RUN 4
#define LAST_RUN 1024
#define LAST_SLOW_RUN 64
#define SLOW_RUN (2 * SECOND)

/* Each operation has one huge job repeated. It may leak its own size each time, so it gets fewer
 * runs. Those give a cache less time to fill, so only a larger leak counts. */
#define LONGEST_HUGE_REPEATED SECOND
#define LAST_HUGE_RUN 32
#define HUGE_LEAK_SCALE 1024

/* A device's free memory also falls while another process starts on it, so that gets time to end.
 */
#define NEIGHBOUR_START (SECOND / 2)

static bool repeats_rightly(case_state *t, job_comparison *job)
{
    const comparison_verdict verdict = comparison_run_on_backend(t, job);
    if (verdict == VERDICT_WRONG)
        case_fail(t, "a job that was right is wrong when it is repeated: %s", job->fault);
    return verdict == VERDICT_RIGHT;
}

/* ---- Progress and cancelling ---------------------------------------------------------------- */

static const char *const lapse_accounts[] = {
    [LAPSE_NEVER_ASKS] = "never called host->cancelled in a job that took",
    [LAPSE_SELDOM_ASKS] = "did not call host->cancelled for",
    [LAPSE_IGNORES_CANCEL] = "was cancelled, and went on working for",
    [LAPSE_STOPS_LATE] = "was cancelled, and returned only after",
    [LAPSE_SELDOM_REPORTS] = "gave host->progress no new numbers for",
    [LAPSE_STAGNANT] = "gave host->progress no new numbers in a job that was made to take",
};

void conduct_check_lapse(case_state *t, job_comparison *job)
{
    ledger *const book = t->inspection->ledger;
    for (unsigned trial = 0; trial < RETRIALS && book->lapse != LAPSE_NONE; trial++) {
        /* A plugin that reports by the clock has nothing to report in a quick job. */
        if (book->orders.stalls && book->lapse == LAPSE_STAGNANT)
            break;
        book->orders.stalls = atomic_exchange(&book->lapse, LAPSE_NONE) == LAPSE_STAGNANT;
        if (!repeats_rightly(t, job))
            break;
    }
    book->orders.stalls = false;
    if (book->lapse == LAPSE_NONE)
        return;
    case_fail(t, "it %s %s", lapse_accounts[book->lapse],
              show_time((double)book->lapse_time / SECOND).text);
    book->kept_size = 0; /* a replay judges only the answer */
}

/* ---- Leaks ---------------------------------------------------------------------------------- */

static const struct {
    const char *name;
    int64_t least; /* for each call */
} resources[RESOURCE_COUNT] = {
    [RESOURCE_HEAP] = {"bytes of heap", 24},
    [RESOURCE_MAPPINGS] = {"bytes of mapped memory", 1024},
    [RESOURCE_DEVICE_MEMORY] = {"bytes of device memory", 24},
    [RESOURCE_DESCRIPTORS] = {"file descriptors", 1},
};

static void measure_usage(case_state *t, int64_t usage[RESOURCE_COUNT])
{
    ledger *const book = t->inspection->ledger;
    fwy_backend_info info = {.struct_size = sizeof info};
    book->orders.measures_usage = true;
    case_ok(t, fwy_engine_backend_info(t->engine, 0, true, &info));
    book->orders.measures_usage = false;
    memcpy(usage, book->usage, sizeof book->usage);
}

static void wait_for_neighbours(case_state *t, int64_t usage[RESOURCE_COUNT])
{
    clock_sleep(NEIGHBOUR_START);
    measure_usage(t, usage);
}

/* A cancelled job may be of any size, and an emulator keeps records of every page that was ever
 * mapped. */
static int64_t least_leak(held_resource held, const job_comparison *job, bool is_cancelled)
{
    if (!is_cancelled)
        return resources[held].least;
    const int64_t least = resources[held].least * (comparison_is_huge(job) ? HUGE_LEAK_SCALE : 1);
    const uint64_t excused = held == RESOURCE_MAPPINGS ? (job->size + job->expected_size) / 8 : 0;
    return least + (int64_t)excused;
}

static void look_for_leak(case_state *t, job_comparison *job)
{
    const bool is_cancelled = t->inspection->ledger->orders.cancel_at != 0;
    const int64_t last_run = is_cancelled && comparison_is_huge(job) ? LAST_HUGE_RUN : LAST_RUN;
    unsigned growing = (1U << RESOURCE_COUNT) - 1;
    int64_t before[RESOURCE_COUNT];
    int64_t after[RESOURCE_COUNT];
    measure_usage(t, after);
    int64_t run = FIRST_RUN;
    int64_t calls = 0;
    for (unsigned retrials = 0;;) {
        const uint64_t start = clock_now();
        for (int64_t left = run; left > 0; left--)
            if (!repeats_rightly(t, job))
                return;
        calls += run;
        memcpy(before, after, sizeof before);
        measure_usage(t, after);
        for (held_resource each = 0; each < RESOURCE_COUNT; each++)
            if (after[each] - before[each] < run * least_leak(each, job, is_cancelled))
                growing &= ~(1U << each);
        if (!growing)
            return;
        if (run < last_run && (run < LAST_SLOW_RUN || clock_now() - start <= SLOW_RUN))
            run *= 2;
        else if (growing == 1U << RESOURCE_DEVICE_MEMORY && retrials++ < RETRIALS)
            wait_for_neighbours(t, after);
        else
            break;
    }
    const held_resource leaked = (held_resource)__builtin_ctz(growing);
    case_fail(t, "it leaks %.0f %s a call, and still did after the same call was made %d times%s",
              (double)(after[leaked] - before[leaked]) / (double)run, resources[leaked].name,
              (int)calls, is_cancelled ? ", each cancelled and run again" : "");
    t->inspection->has_leaked = true;
}

static bool may_look(const case_state *t)
{
    return !t->failed && !t->inspection->has_leaked;
}

void conduct_check_leaks(case_state *t, job_comparison *job, uint64_t time)
{
    const ledger *const book = t->inspection->ledger;
    uint32_t *const checked = &t->inspection->leak_checks[book->latest_slot].finished;
    const uint32_t variant = FWY_VARIANT_BIT(book->latest_variant);
    const bool is_due =
        *checked & variant ? t->is_due_leak_check && time < SHORT_JOB : time < LONGEST_REPEATED;
    if (!is_due || !may_look(t))
        return;
    *checked |= variant;
    t->is_due_leak_check = false;
    look_for_leak(t, job);
}

void conduct_check_cancel_leaks(case_state *t, job_comparison *job, uint64_t time)
{
    const ledger *const book = t->inspection->ledger;
    leak_checks *const done = &t->inspection->leak_checks[book->latest_slot];
    const uint32_t variant = FWY_VARIANT_BIT(book->latest_variant);
    if (!may_look(t))
        return;
    if (comparison_is_huge(job) && !done->has_had_huge && time < LONGEST_HUGE_REPEATED) {
        done->has_had_huge = true;
        look_for_leak(t, job);
    } else if (!comparison_is_huge(job) && !(done->cancelled & variant) &&
               time < LONGEST_REPEATED) {
        done->cancelled |= variant;
        look_for_leak(t, job);
    }
}
