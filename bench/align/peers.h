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

/* These are programs, and report their own search times. CUDASW++ also gives the best score of each
 * query. */
bench_timing time_cudasw(const char *folder, const collection *queries, const collection *targets,
                         int32_t *best_scores);
bench_timing time_swipe(const char *folder, const collection *queries, const collection *targets);

#endif
