/* Aligning biological sequences. */
#ifndef FALLWAY_ALIGN_H
#define FALLWAY_ALIGN_H

#include <fallway/buffers.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The records of a FASTA or FASTQ file, prepared to be queries or a database. Backends keep a
 * database on their device for as long as it is open and there is room. */
typedef struct fwy_sequences fwy_sequences;

/* Valid until its set is closed. */
typedef struct fwy_sequence {
    const char *id;      /* the first word of the header */
    const char *letters; /* 'A' to 'Z' and '*', with no NUL after them */
    size_t length;
    const char *qualities; /* one for each letter; NULL from FASTA */
} fwy_sequence;

typedef struct fwy_sequences_options {
    size_t struct_size;
    uint64_t reader_flags; /* FWY_READER_*, for a file */
    fwy_engine *engine;    /* optional: decode and parse on its threads, and not on one */
} fwy_sequences_options;

FWY_API fwy_status fwy_sequences_open(const char *path, const fwy_sequences_options *options,
                                      fwy_sequences **sequences);
FWY_API fwy_status fwy_sequences_open_memory(const void *data, size_t size,
                                             const fwy_sequences_options *options,
                                             fwy_sequences **sequences);
FWY_API void fwy_sequences_close(fwy_sequences *sequences);

FWY_API size_t fwy_sequences_count(const fwy_sequences *sequences);

/* By place in the file; all zero past the last. */
FWY_API fwy_sequence fwy_sequences_get(const fwy_sequences *sequences, size_t index);

/* The rest of a record's header, which may be empty; NULL past the last. */
FWY_API const char *fwy_sequences_description(const fwy_sequences *sequences, size_t index);

/* Whether the letters look like DNA or RNA. */
FWY_API bool fwy_sequences_are_nucleotides(const fwy_sequences *sequences);

/* Writes the other strand of `length` letters, in upper case, to separate memory. */
FWY_API void fwy_reverse_complement(const char *letters, size_t length, char *other_strand);

/* Scores, from -128 to 127, for each pair of letters. Case is ignored. A letter that a matrix lacks
 * scores as X; in a nucleotide matrix U is T, and the rest are N. */
typedef struct fwy_matrix fwy_matrix;

typedef struct fwy_matrix_options fwy_matrix_options;

/* `name` is a built-in matrix, in any case, or else the path of a file in NCBI's format. */
FWY_API fwy_status fwy_matrix_open(const char *name, const fwy_matrix_options *options,
                                   fwy_matrix **matrix);
FWY_API fwy_status fwy_matrix_open_memory(const void *data, size_t size,
                                          const fwy_matrix_options *options, fwy_matrix **matrix);

/* One score for equal letters and one for the rest. An unknown letter matches nothing. */
FWY_API fwy_status fwy_matrix_open_uniform(int match, int mismatch, bool for_nucleotides,
                                           fwy_matrix **matrix);

/* For degenerate primers. A letter of the query matches one of the target if it stands for every
 * base that the other does: R matches A, G and R, but only N matches N. CIGARs count so too. */
FWY_API fwy_status fwy_matrix_open_iupac(int match, int mismatch, fwy_matrix **matrix);
FWY_API void fwy_matrix_close(fwy_matrix *matrix);

/* The names of the built-in matrices; NULL past the last. */
FWY_API const char *fwy_matrix_builtin_name(size_t index);

FWY_API int fwy_matrix_score(const fwy_matrix *matrix, char query, char target);

/* The profile hidden Markov models of a HMMER3 text file. */
typedef struct fwy_profiles fwy_profiles;

/* Valid until its set is closed. */
typedef struct fwy_profile {
    const char *name;
    size_t length; /* in nodes */
} fwy_profile;

typedef struct fwy_profiles_options fwy_profiles_options;

FWY_API fwy_status fwy_profiles_open(const char *path, const fwy_profiles_options *options,
                                     fwy_profiles **profiles);
FWY_API fwy_status fwy_profiles_open_memory(const void *data, size_t size,
                                            const fwy_profiles_options *options,
                                            fwy_profiles **profiles);
FWY_API void fwy_profiles_close(fwy_profiles *profiles);

FWY_API size_t fwy_profiles_count(const fwy_profiles *profiles);

/* By place in the file; all zero past the last. */
FWY_API fwy_profile fwy_profiles_get(const fwy_profiles *profiles, size_t index);

typedef enum fwy_align_mode {
    FWY_ALIGN_LOCAL = 0,      /* Smith-Waterman */
    FWY_ALIGN_GLOBAL = 1,     /* Needleman-Wunsch */
    FWY_ALIGN_SEMIGLOBAL = 2, /* gaps at the ends of either sequence are free */
    FWY_ALIGN_INFIX = 3       /* the whole query, anywhere in the target */
} fwy_align_mode;

enum {
    /* Find every site in a target, and not only the best: each alignment that has the minimum
     * score and overlaps no better site on its strand. They come in the order of their positions.
     * It needs local or infix mode and a minimum score, and implies `traceback`. */
    FWY_ALIGN_ALL_SITES = 1
};

typedef struct fwy_align_options {
    size_t struct_size;
    fwy_align_mode mode;
    /* By default BLOSUM62; or NUC.4.4, with a notice, if queries and targets both look like
     * nucleotides. If only one side does, the call fails. Pairs are judged all together. */
    const fwy_matrix *matrix;
    /* A gap of k letters costs gap_open + (k - 1) * gap_extend, so BLAST's 11 and 1 are 12 and 1
     * here. Give both, or neither for 11 and 1. The flag is needed only to ask for 0. */
    int32_t gap_open;
    int32_t gap_extend;
    bool has_gap_costs;
    /* The result is a series of fwy_alignment. */
    bool traceback;

    /* The rest are for searches. */

    /* Also tries each query's reverse complement. A hit is the better strand, or else forward. */
    bool both_strands;
    /* Keeps only hits that score at least this. The flag is needed only to ask for 0. */
    bool has_min_score;
    double min_score;
    /* Keeps only this many hits for each query, best first and the earlier target among equals. By
     * default all hits are kept, in the targets' order. */
    size_t top;
    uint64_t flags; /* FWY_ALIGN_ALL_SITES, or 0 */
} fwy_align_options;

typedef struct fwy_hit {
    uint32_t query; /* places in their files; both are the pair's number in a batch of pairs */
    uint32_t target;
    union {
        int32_t score;
        float bits; /* against a profile */
    };
    uint32_t is_reverse; /* 1 if it is the query's reverse complement that aligns */
} fwy_hit;

/* A hit in full. Its CIGAR follows it in memory, and then the next alignment. Ranges count from 0
 * and leave out their ends. As in SAM, a reverse hit describes the query's reverse complement. */
typedef struct fwy_alignment {
    fwy_hit hit;
    uint32_t query_begin;
    uint32_t query_end;
    uint32_t target_begin;
    uint32_t target_end;
    uint32_t columns; /* 0 if nothing aligns, and then there is no CIGAR */
    uint32_t matches; /* identity is matches / columns */
    uint32_t gap_columns;
    uint32_t gaps;
    uint32_t cigar_runs;
} fwy_alignment;

/* As in BAM, a run of the CIGAR is its length * 16 + the place of its letter in "MIDNSHP=X". The
 * letters used are = X I D, and S for the ends of the query that are left out. */
static inline const uint32_t *fwy_alignment_cigar(const fwy_alignment *alignment)
{
    return (const uint32_t *)(alignment + 1);
}

static inline uint32_t fwy_cigar_run_length(uint32_t run)
{
    return run >> 4;
}

static inline char fwy_cigar_run_letter(uint32_t run)
{
    return "MIDNSHP=X???????"[run & 15];
}

static inline const fwy_alignment *fwy_alignment_next(const fwy_alignment *alignment)
{
    return (const fwy_alignment *)(fwy_alignment_cigar(alignment) + alignment->cigar_runs);
}

/* Spells out an alignment of these whole sequences, with '-' for gaps. Each row needs room for
 * `columns` letters and a NUL. For a reverse hit, pass the query's reverse complement. */
FWY_API void fwy_alignment_rows(const fwy_alignment *alignment, const char *query,
                                const char *target, char *query_row, char *target_row);

/* Aligns every query with every target. The result is an array of fwy_hit in the queries' order. A
 * sink is handed whole hits or alignments. */
FWY_API fwy_status fwy_align(fwy_engine *engine, const fwy_sequences *queries,
                             const fwy_sequences *targets, const fwy_align_options *options,
                             fwy_buffer *output, const fwy_call *call);

/* Aligns separate pairs. `letters` holds a query, its target, the next query and so on: sequence k
 * runs from offsets[k] up to offsets[k + 1], so there are 2 * count + 1 offsets. Any byte that is
 * not a letter counts as '*'. The result is an int32_t score for each pair, or its fwy_alignment.
 */
FWY_API fwy_status fwy_align_pairs(fwy_engine *engine, fwy_input letters, const uint64_t *offsets,
                                   size_t count, const fwy_align_options *options,
                                   fwy_buffer *output, const fwy_call *call);

/* As fwy_align, with profiles for queries and Viterbi bit scores. Of the options it takes `top` and
 * the minimum score. It refuses targets that are clearly not of a profile's alphabet. */
FWY_API fwy_status fwy_align_profiles(fwy_engine *engine, const fwy_profiles *profiles,
                                      const fwy_sequences *targets,
                                      const fwy_align_options *options, fwy_buffer *output,
                                      const fwy_call *call);

#ifdef __cplusplus
}
#endif

#endif
