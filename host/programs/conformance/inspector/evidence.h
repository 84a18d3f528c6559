/* A job as it can be read and stored: with what is resident fetched from the device. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_INSPECTOR_EVIDENCE_H
#define FALLWAY_PROGRAMS_CONFORMANCE_INSPECTOR_EVIDENCE_H

#include "programs/conformance/ledger.h"

typedef struct job_evidence {
    fwy_job job;
    const fwy_job *original;
    fwy_span inputs[FWY_JOB_MAX_INPUTS];
    fwy_span outputs[FWY_JOB_MAX_OUTPUTS];
    fwy_memory fetched[2];
} job_evidence;

void evidence_open(job_evidence *self, const fwy_job *job);
void evidence_close(job_evidence *self);

/* Makes input 0 or output 0 readable, if it is resident. False if that fails. */
bool evidence_fetch(job_evidence *self, bool is_output, ComputeBackend *backend,
                    const fwy_resident_table *table);

/* Writes it after the ledger, as a job file without the CRC. Returns its size, or 0. */
uint64_t evidence_write(const job_evidence *self, fwy_slot slot, int ledger_file);

#endif
