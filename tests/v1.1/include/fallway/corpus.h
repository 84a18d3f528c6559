/* From files of documents to token ids, or to shards for training, on every processor at once. */
#ifndef FALLWAY_CORPUS_H
#define FALLWAY_CORPUS_H

#include <fallway/reader.h>
#include <fallway/replace.h>
#include <fallway/tokenize.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- What is read --------------------------------------------------------------------------- */

/* Rows of text, laid out as in Arrow: row i is `text` from offsets[i] up to offsets[i + 1]. */
typedef struct fwy_text_rows {
    const void *text;
    const uint64_t *offsets;
    const bool *is_null; /* optional; a null row is a bad record */
    size_t count;
} fwy_text_rows;

/* Reads a format that the library does not, such as Parquet. It is asked about each file that a
 * fwy_reader refuses. Several tables may be read at once, each by one thread at a time. A function
 * returns NULL, or else the cause of its failure, which must stay valid until the call ends. */
typedef struct fwy_table_reader {
    size_t struct_size;
    /* Leaves *table NULL if the file is not a table. */
    const char *(*open)(void *context, const char *path, void **table);
    /* Lends the next rows, until it is next called or the table is closed. None is the end. */
    const char *(*next)(void *table, fwy_text_rows *rows);
    void (*close)(void *table);
    void *context;
} fwy_table_reader;

enum {
    /* Each line, less its LF or CRLF, is a document. */
    FWY_CORPUS_LINES = 1,
    /* Leave out a bad record and go on. A file that cannot be read or decompressed to its end still
     * fails the call, unless it is one document; so does a call in which every record is bad. */
    FWY_CORPUS_SKIP_BAD = 2,
    /* Needed only to ask for an `eod` of 0. */
    FWY_CORPUS_HAS_EOD = 4
};

#define FWY_CORPUS_MAX_LINE ((size_t)1 << 30)

/* By default each file is one document. */
typedef struct fwy_corpus_options {
    size_t struct_size;
    uint64_t flags;        /* FWY_CORPUS_* */
    uint64_t reader_flags; /* FWY_READER_MAP and FWY_READER_ALLOW_NO_END_MARKER */
    /* Read JSON Lines: each line that is not blank is an object, and this string in it a document.
     * "doc.body" is that key if there is one, and otherwise "body" within "doc". */
    const char *field;
    const fwy_table_reader *tables; /* optional, with `field` */
    const fwy_rules *rules;         /* optional: applied to each document before tokenizing */
    /* By default special tokens are text, but for fwy_corpus_tokenize with no `eod`. */
    fwy_special_tokens special;
    /* If not 0, each document ends with this id. A document whose text gives that id is a bad
     * record, unless special tokens are allowed. */
    uint32_t eod;
    /* Optional: told of each record that is left out, as "FILE:LINE: CAUSE", on the calling thread.
     */
    void (*skipped)(void *context, const char *message);
    void *context;
} fwy_corpus_options;

/*
 * These calls take a list of paths, ended by NULL. Each is a file, a pipe, "-" or a folder. A
 * folder stands for all the files under it, in the byte order of their names, but for those whose
 * names begin with a dot. Files are read as by a fwy_reader.
 *
 * The result does not depend on the backends or the number of threads, and memory does not grow
 * with the size of the files. Progress is in bytes as they are stored. The calls cannot be
 * submitted. No message quotes a document.
 */

/* Gives `take` each path that the list stands for, with its NUL, as one piece. What lies under the
 * optional `excluded_folder` is left out, as fwy_corpus_write leaves out its own folder. */
FWY_API fwy_status fwy_corpus_list(const char *const *paths, const char *excluded_folder,
                                   fwy_sink_fn *take, void *context);

/* ---- Ids, in order -------------------------------------------------------------------------- */

/* The ids of document i are those from offsets[i] up to offsets[i + 1]. Later releases may add
 * members. */
typedef struct fwy_documents {
    const uint32_t *ids;
    const uint64_t *offsets;
    size_t count;
    bool is_unfinished; /* the last one goes on as the first of the next batch */
} fwy_documents;

/* Runs on the calling thread. To fail the call with FWY_IO_ERROR, set errno and return false. */
typedef bool fwy_documents_fn(void *context, const fwy_documents *batch);

FWY_API fwy_status fwy_corpus_tokenize(fwy_engine *engine, const fwy_vocab *vocab,
                                       const char *const *paths, const fwy_corpus_options *options,
                                       fwy_documents_fn *take, void *context, const fwy_call *call);

/* ---- Shards --------------------------------------------------------------------------------- */

typedef enum fwy_shard_format {
    FWY_SHARD_FORMAT_NPY = 0,      /* NAME.npy, and NAME.offsets.npy for the documents' bounds */
    FWY_SHARD_FORMAT_MEGATRON = 1, /* NAME.bin and NAME.idx */
    FWY_SHARD_FORMAT_LLMC = 2      /* NAME.bin, as llm.c reads it */
} fwy_shard_format;

typedef struct fwy_shard_options {
    size_t struct_size;
    fwy_shard_format format;
    uint32_t id_bits; /* 16 or 32; by default the fewest that hold every id */
    /* A shard ends with the document that brings its ids to this many bytes; by default 256 MiB. */
    uint64_t shard_size;
    /* Optional: the path of the rules, whose text gets into the shards. They are then no more
     * readable than it, as they are no more readable than any input. */
    const char *rule_file;
} fwy_shard_options;

/* Set struct_size before asking. */
typedef struct fwy_corpus_totals {
    size_t struct_size;
    uint64_t shards;
    uint64_t documents;
    uint64_t tokens;
    uint64_t skipped;
    uint64_t earlier_shards; /* how many an earlier run had written */
} fwy_corpus_totals;

/*
 * Writes shards into `folder`, which is made if need be, and then manifest.json, which describes
 * them. Until that exists the corpus is unfinished, and the same call goes on from the last whole
 * shard. A folder that was begun with other inputs or options is refused with FWY_BAD_ARGUMENT, and
 * one that another call is writing with FWY_IO_ERROR. `totals` is optional.
 */
FWY_API fwy_status fwy_corpus_write(fwy_engine *engine, const fwy_vocab *vocab,
                                    const char *const *paths, const fwy_corpus_options *options,
                                    const char *folder, const fwy_shard_options *shard_options,
                                    fwy_corpus_totals *totals, const fwy_call *call);

#ifdef __cplusplus
}
#endif

#endif
