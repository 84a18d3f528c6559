/* Searching a database for the relatives of sequences: exact local alignments, with E-values. */
#ifndef FALLWAY_SEARCH_H
#define FALLWAY_SEARCH_H

#include <fallway/align.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The two alphabets decide the kind of search. Nucleotides are searched on both strands against
 * nucleotides, and are translated in six frames against protein, whichever side they are on. */
typedef enum fwy_alphabet {
    FWY_ALPHABET_AUTO = 0, /* told from the letters; if they leave a doubt, the call fails */
    FWY_ALPHABET_PROTEIN = 1,
    FWY_ALPHABET_NUCLEOTIDE = 2
} fwy_alphabet;

/* What a search found its inputs to be, and how it scored them. Set struct_size before asking. */
typedef struct fwy_search_summary {
    size_t struct_size;
    fwy_alphabet query_alphabet;
    fwy_alphabet database_alphabet;
    uint64_t target_count;
    uint64_t database_letters; /* that were read */
    uint64_t hit_count;
    const char *matrix; /* its built-in name; NULL for nucleotides, which have these two scores */
    int32_t match;
    int32_t mismatch;
    int32_t gap_existence;
    int32_t gap_extend;
} fwy_search_summary;

enum {
    /* Leave out the correction for biased composition. */
    FWY_SEARCH_NO_COMPOSITION = 1
};

typedef struct fwy_search_options {
    size_t struct_size;
    uint64_t flags; /* FWY_SEARCH_* */
    double evalue;  /* keeps only hits whose E-value is at most this; by default 10 */
    size_t top;     /* keeps only this many hits of each query; by default all */

    /* By default BLOSUM62, or 2 and -3 for nucleotides. A matrix or gap costs whose statistics are
     * not known are refused, and the message lists those that are. */
    const fwy_matrix *matrix;
    /* As in BLAST, a gap of k letters costs gap_existence + k * gap_extend, so the gap_open of
     * fwy_align is their sum. Give both, or neither for BLAST's: 11 and 1 with BLOSUM62. */
    int32_t gap_existence;
    int32_t gap_extend;

    fwy_alphabet query_alphabet;
    fwy_alphabet database_alphabet;
    uint64_t genetic_code; /* NCBI's number; by default 1, the standard code */

    /* If this database is one part of a whole: the letters of the whole. E-values are then those
     * that a search of the whole gives. */
    uint64_t database_letters;

    /* For a file: FWY_READER_*, and about the bytes in a part, 128 MiB by default. Up to four times
     * that is held at once, and more if the targets are nucleotides. */
    uint64_t reader_flags;
    uint64_t part_size;

    /* Optional: filled in by a call that succeeds. */
    fwy_search_summary *summary;
} fwy_search_options;

/* Its four strings follow it in memory, and then the next hit. Later releases may add members. */
typedef struct fwy_search_hit {
    uint64_t size;   /* in bytes, to the next hit */
    uint64_t target; /* places in their files */
    uint32_t query;
    int32_t score;
    double bits;
    double evalue;
    double log_evalue; /* natural; it still orders the hits whose E-value is too small to hold */

    /* In the letters of the files, whatever was translated. Ranges count from 0 along the forward
     * strand and leave out their ends. */
    uint32_t query_length;
    uint32_t query_begin;
    uint32_t query_end;
    uint32_t target_length;
    uint32_t target_begin;
    uint32_t target_end;

    /* 0 for a protein, and 1 to 3 or -1 to -3 for a translation. Between nucleotides the query's is
     * 1, and the target's is -1 if it is its other strand that aligns. */
    int32_t query_frame;
    int32_t target_frame;

    uint32_t columns;
    uint32_t matches;
    uint32_t mismatches;
    uint32_t positives; /* columns that score above 0 */
    uint32_t gaps;
    uint32_t gap_columns;

    /* Where each string begins, for fwy_search_hit_text. The rows have '-' for gaps. */
    uint64_t target_id;
    uint64_t target_description;
    uint64_t query_row;
    uint64_t target_row;
} fwy_search_hit;

/* As in fwy_search_hit_text(hit, hit->target_id). */
static inline const char *fwy_search_hit_text(const fwy_search_hit *hit, uint64_t member)
{
    return (const char *)hit + member;
}

static inline const fwy_search_hit *fwy_search_hit_next(const fwy_search_hit *hit)
{
    return (const fwy_search_hit *)fwy_search_hit_text(hit, hit->size);
}

/*
 * The result is a series of fwy_search_hit, and a sink is handed whole ones. They come in the
 * queries' order. Each query's targets are in the order of their best E-values, and the hits in one
 * target follow each other, best first. Ties go to the earlier target, frame and position.
 *
 * A protein target gives its best alignment with each frame of the query. A nucleotide target gives
 * every one that overlaps no better one in its strand or frame.
 */
FWY_API fwy_status fwy_search(fwy_engine *engine, const fwy_sequences *queries,
                              const fwy_sequences *database, const fwy_search_options *options,
                              fwy_buffer *output, const fwy_call *call);

/* The same for a FASTA or FASTQ file of any size, which is read once, a part at a time. */
FWY_API fwy_status fwy_search_file(fwy_engine *engine, const fwy_sequences *queries,
                                   const char *database, const fwy_search_options *options,
                                   fwy_buffer *output, const fwy_call *call);

#ifdef __cplusplus
}
#endif

#endif
