/* Other aligners, on one thread, with BLOSUM62 and the default gap costs. Each returns no time if
 * it is absent. */
#ifndef FALLWAY_BENCH_ALIGN_PEERS_H
#define FALLWAY_BENCH_ALIGN_PEERS_H

#include "workloads.h"

typedef struct peer_search {
    const collection *queries;
    const collection *targets;
    const fwy_matrix *matrix;
    fwy_align_mode mode;
    int32_t *scores; /* for every query and target */
} peer_search;

/* The faster of its striped and scan routines. */
bench_timing time_parasail(const peer_search *search);

/* With a CIGAR for every pair. */
bench_timing time_ssw(const peer_search *search);

/* p7_GViterbi from the shared `library`, for the first profile of `profile_path`. */
bench_timing time_hmmer(const char *library, const char *profile_path, const collection *targets,
                        float *bits);

/* A program, which reports its own search time, and the best score of each query. */
bench_timing time_cudasw(const char *folder, const collection *queries, const collection *targets,
                         int32_t *best_scores);

/* A program: its CPU time, less that of a run with no queries. That is never more than the wall
 * time that it reports, which is in hundredths of a second and grows with the machine's load. */
bench_timing time_swipe(const char *folder, const collection *queries, const collection *targets);

#endif
