/*
 * A saved job: all that a plugin was given, so that it can be given the same again. The ABI fixes
 * what a job means, so the file serves under any later release. Numbers are little-endian.
 *
 *   job_file_header
 *   job_file_span for each input, and then for each output
 *   the parameters
 *   the bytes of each input
 *   uint32_t: gzip's CRC-32 of all before it
 */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_JOB_FILE_H
#define FALLWAY_PROGRAMS_CONFORMANCE_JOB_FILE_H

#include <fallway/plugin.h>

#define JOB_FILE_MAGIC "FWYJOB\r\n"
#define JOB_FILE_VERSION 1
#define JOB_FILE_SUFFIX ".fwyjob"
#define JOB_FILE_ALIGNMENT 64

typedef struct job_file_header {
    char magic[sizeof JOB_FILE_MAGIC - 1];
    uint32_t version;
    uint32_t slot;
    uint32_t variant;
    uint32_t is_last;
    uint32_t input_count;
    uint32_t output_count;
    uint64_t params_size;
    uint64_t state[FWY_JOB_STATE_WORDS];
} job_file_header;

typedef struct job_file_span {
    uint64_t length;
    uint32_t misalignment; /* its address, or if resident its offset, modulo JOB_FILE_ALIGNMENT */
    uint16_t is_prepared;
    uint16_t is_resident;
} job_file_span;

#endif
