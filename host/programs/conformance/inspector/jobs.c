#include <fallway/plugin/align.h>

#include "programs/conformance/inspector/evidence.h"
#include "programs/conformance/inspector/inspector.h"
#include "programs/conformance/inspector/judge.h"
#include "programs/conformance/slots.h"
#include "support/scoped.h"

static uint64_t target_bytes(fwy_slot slot, const fwy_job *job)
{
    return slot == FWY_SLOT_ALIGN && job->input_count > FWY_ALIGN_IN_TARGETS
               ? job->inputs[FWY_ALIGN_IN_TARGETS].length
               : 0;
}

/* A job's size is that of its input or, for a decoder, its output. */
static uint64_t size_offered(fwy_slot slot, const fwy_job *job)
{
    const uint64_t plain = slot == FWY_SLOT_DECOMPRESS_TILES ? job->outputs[0].length : 0;
    return max_u64(job->inputs[0].length + target_bytes(slot, job), plain);
}

static uint64_t size_done(fwy_slot slot, const fwy_job *job, const fwy_job_result *result)
{
    const uint64_t plain = slot == FWY_SLOT_DECOMPRESS_TILES ? result->produced[0] : 0;
    return max_u64(result->consumed + target_bytes(slot, job), plain);
}

static void count_call(call_counter *counter, uint64_t call)
{
    counter->count += atomic_exchange(&counter->latest, call) != call;
}

static void enter_work(ledger *book, const answered_job *given)
{
    const uint64_t call = book->orders.call;
    if (call == 0)
        return;
    variant_work *const work = &book->work[given->slot][given->job->variant];
    count_call(&work->offered, call);
    if (given->status == FWY_JOB_DECLINED) {
        count_call(&work->declined, call);
        work->bytes_declined += size_offered(given->slot, given->job);
        return;
    }
    const uint64_t size =
        given->status == FWY_JOB_OK ? size_done(given->slot, given->job, given->result) : 0;
    if (size > 0 || given->result->produced[1] > 0 || given->status == FWY_JOB_BAD_INPUT)
        count_call(&work->advanced, call);
    work->bytes_done += size;
    raise_to(&work->largest_done, size);
}

static fwy_job_status run_watched(inspector *self, fwy_slot slot, watched_job *watched,
                                  fwy_job_result *result)
{
    ledger *const book = self->ledger;
    *result = (fwy_job_result){.struct_size = result->struct_size};
    watched->stalls = book->orders.stalls && size_offered(slot, &watched->job) > HUGE_JOB;
    const fwy_job_status status =
        backend_slot(&self->slots, slot)(self->plugin, &watched->job, result);

    uint64_t time;
    const bool is_huge = size_done(slot, &watched->job, result) > HUGE_JOB;
    const job_lapse lapse = watch_end(watched, status, is_huge, &time);
    if (lapse != LAPSE_NONE &&
        atomic_compare_exchange_strong(&book->lapse, &(job_lapse){LAPSE_NONE}, lapse))
        book->lapse_time = time;
    return status;
}

/* The host does not learn that a job was cancelled here. It gets the answer of a second run, which
 * shows whether the first left the plugin fit for work. */
static fwy_job_status run_with_drill(inspector *self, fwy_slot slot, const fwy_job *job,
                                     fwy_job_result *result)
{
    watched_job watched;
    watch_begin(&watched, &self->host, job);
    watched.cancel_at = self->ledger->orders.cancel_at;
    const fwy_job_status status = run_watched(self, slot, &watched, result);
    self->ledger->jobs_cancelled += watched.cancelled_since != 0;
    if (!watched.cancelled_since || status != FWY_JOB_CANCELLED)
        return status;
    self->ledger->work[slot][job->variant].cancelled++;
    watch_begin(&watched, &self->host, job);
    return run_watched(self, slot, &watched, result);
}

/* It is written before it runs, since it may crash. */
static void keep_job(inspector *self, fwy_slot slot, const job_evidence *evidence)
{
    pthread_mutex_lock(&self->evidence_lock);
    self->ledger->kept_size = 0;
    self->ledger->kept_size = evidence_write(evidence, slot, self->ledger_file);
    pthread_mutex_unlock(&self->evidence_lock);
}

fwy_job_status inspector_run(inspector *self, fwy_slot slot, const fwy_job *job,
                             fwy_job_result *result)
{
    ledger *const book = self->ledger;
    book->jobs++;
    book->latest_slot = slot;
    book->latest_variant = job->variant;

    watched_job aside;
    watch_begin(&aside, &self->host, job);
    SCOPED(evidence_close) job_evidence evidence;
    evidence_open(&evidence, &aside.job);
    const bool has_evidence = (book->orders.keeps_job || book->orders.judges) && !*book->fault &&
                              evidence_fetch(&evidence, false, self->plugin, self->resident);
    if (has_evidence && book->orders.keeps_job)
        keep_job(self, slot, &evidence);

    const answered_job given = {slot, &evidence.job, run_with_drill(self, slot, job, result),
                                result};
    enter_work(book, &given);
    if (has_evidence && book->orders.judges &&
        (given.status != FWY_JOB_OK ||
         evidence_fetch(&evidence, true, self->plugin, self->resident)))
        judge_answer(self->reference, &given, book->fault);
    return given.status;
}
