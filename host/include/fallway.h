/*
 * Fallway: replace, tokenize, decompress and align on the best processor a machine has.
 *
 * Every backend gives the same answer. If one is missing, too small or fails in the middle of a
 * call, the next takes over, and the caller sees only the time that it cost.
 *
 * Conventions
 *
 * - A function that can fail returns a fwy_status, and fwy_error_message() then says why. One that
 *   cannot fail needs a valid handle, except that every *_close function accepts NULL.
 * - An operation takes, in this order: the engine, a prepared thing, the input, options, the output
 *   and an optional fwy_call.
 * - Prepared things (rules, vocabularies, archives, sequences, matrices, profiles) open from a path
 *   or from memory, and the handle is NULL after a failure. They belong to no engine and never
 *   change. Archives aside, a file is read as by a fwy_reader, so it may be gzipped and "-" is
 *   standard input; memory is copied.
 * - An options struct begins with struct_size; set it to the struct's size. Zero is the default of
 *   every other member, and NULL stands for all defaults. Where the type is only declared, there
 *   are no options yet: pass NULL.
 * - Any number of threads may use an engine or a prepared thing at once. Streams and resident
 *   buffers keep alive those that they need, so handles may be closed in any order.
 * - There is nothing to set up. The library installs no signal handler and never exits.
 *
 * Compatibility
 *
 * A program that follows this header keeps working with later libraries of the same major version.
 * A release breaks one only where users gain from it, and the changelog then gives the step to
 * take. Later libraries may add functions, enum values, and members at the end of a struct that has
 * struct_size or says so. A library refuses an option that is newer than itself, unless it is zero.
 */
#ifndef FALLWAY_H
#define FALLWAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FWY_API __attribute__((visibility("default")))

#define FWY_VERSION_MAJOR 1
#define FWY_VERSION_MINOR 0
#define FWY_VERSION_PATCH 0

/* The version of the library that is running, such as "1.0.0". */
FWY_API const char *fwy_version(void);

/* ---- Errors --------------------------------------------------------------------------------- */

typedef enum fwy_status {
    FWY_OK = 0,
    FWY_BAD_INPUT = 1,    /* the data is malformed, or past a stated limit */
    FWY_BAD_ARGUMENT = 2, /* the call itself is wrong, such as an empty pattern */
    FWY_BAD_CONFIG = 3,   /* a setting is wrong */
    FWY_IO_ERROR = 4,     /* a file or a sink failed */
    FWY_NO_MEMORY = 5,    /* host memory ran out */
    FWY_OUTPUT_FULL = 6,  /* the result does not fit the caller's memory */
    FWY_NO_BACKEND = 7,   /* no listed backend could run the job */
    FWY_CANCELLED = 8,
    /* A backend was caught in a wrong answer after a sink or a stream had been given its earlier
     * results, or a lost resident buffer had been rebuilt from them. Discard those and do the job
     * again: that backend gets no more work. */
    FWY_WRONG_ANSWER = 9,
    FWY_TIMED_OUT = 10 /* the call's deadline passed */
} fwy_status;

/* The cause of this thread's latest failure. Valid until the thread next calls the library. */
FWY_API const char *fwy_error_message(void);

/* A status in a word or two, such as "bad input". Never NULL. */
FWY_API const char *fwy_status_name(fwy_status status);

/* ---- Engines -------------------------------------------------------------------------------- */

/* A configuration, and the backends started under it. */
typedef struct fwy_engine fwy_engine;

typedef enum fwy_operation {
    FWY_OPERATION_REPLACE = 0,
    FWY_OPERATION_TOKENIZE = 1,
    FWY_OPERATION_DECOMPRESS = 2,
    FWY_OPERATION_ALIGN = 3
} fwy_operation;

/* "replace", "tokenize", "decompress" or "align"; NULL for any other number. */
FWY_API const char *fwy_operation_name(fwy_operation operation);

typedef enum fwy_log_level {
    FWY_LOG_OFF = 0,
    FWY_LOG_ERROR = 1,
    FWY_LOG_WARN = 2,
    FWY_LOG_INFO = 3,
    FWY_LOG_DEBUG = 4
} fwy_log_level;

/* Called from any thread. It must not call the engine. */
typedef void fwy_log_fn(void *context, fwy_log_level level, const char *message);

typedef struct fwy_engine_options {
    size_t struct_size;
    /* The ini file. By default the first that exists of $FALLWAY_CONFIG,
     * $XDG_CONFIG_HOME/fallway/fallway.ini and the system's. "" reads none. */
    const char *config_file;
    /* Such as "cuda, cpu-avx2": the list for every operation, whatever else is configured. */
    const char *backends;
    /* "SECTION.KEY=VALUE" strings, ended by NULL, which override the file and the environment. */
    const char *const *settings;
    /* Gets messages up to the configured level. By default they go to standard error. */
    fwy_log_fn *log;
    void *log_context;
} fwy_engine_options;

/* Reads the configuration. Backends start when a call first needs them. */
FWY_API fwy_status fwy_engine_open(const fwy_engine_options *options, fwy_engine **engine);

/* For a job of several calls, before its result is published. Fails with FWY_WRONG_ANSWER if a
 * backend has been caught in a wrong answer after serving calls that succeeded later than `since`,
 * which is the time of fwy_now at which the job began. */
FWY_API fwy_status fwy_engine_confirm(fwy_engine *engine, uint64_t since);

/* No call may be in progress. The backends stop once its streams and resident buffers are closed
 * too. */
FWY_API void fwy_engine_close(fwy_engine *engine);

/* ---- Calls: cancelling, progress, and what ran ---------------------------------------------- */

/* Collects which backends served the calls that it is given to, and why others did not. One thread
 * at a time. */
typedef struct fwy_report fwy_report;

typedef enum fwy_outcome {
    FWY_OUTCOME_RAN = 0,
    FWY_OUTCOME_UNAVAILABLE = 1,   /* no plugin, driver or device */
    FWY_OUTCOME_LOW_VRAM = 2,      /* the device is smaller than min_vram */
    FWY_OUTCOME_PASSED_OVER = 3,   /* the job is below min_work, or faster elsewhere */
    FWY_OUTCOME_DECLINED = 4,      /* the backend does not do this job */
    FWY_OUTCOME_OUT_OF_MEMORY = 5, /* not even the smallest slice fits */
    FWY_OUTCOME_FAILED = 6,        /* an error, crash, hang or wrong answer */
    FWY_OUTCOME_RESTING = 7,       /* it failed earlier and is not yet due for a restart */
    FWY_OUTCOME_NOTE = 8           /* something else worth knowing, such as a step on the host */
} fwy_outcome;

/* A few words, such as "out of memory"; NULL for any other number. */
FWY_API const char *fwy_outcome_name(fwy_outcome outcome);

/* Repeats of one outcome on one backend share an entry. Later releases may add members. */
typedef struct fwy_report_entry {
    const char *backend;     /* the name in the configuration; "host" for the library's own steps */
    fwy_operation operation; /* compressing counts as decompress, and detokenizing as tokenize */
    fwy_outcome outcome;
    const char *reason; /* for FWY_OUTCOME_RAN, the device */
    uint64_t work;      /* done here: bytes of plain data, or alignment cells */
    double seconds;     /* spent on that work, start-up aside */
} fwy_report_entry;

FWY_API fwy_status fwy_report_open(fwy_report **report);
FWY_API void fwy_report_close(fwy_report *report);
FWY_API void fwy_report_clear(fwy_report *report);

/* Entries in the order in which they first happened; NULL past the last. Valid until the report
 * next changes. */
FWY_API const fwy_report_entry *fwy_report_get(const fwy_report *report, size_t index);

/* The backend that did the latest work, or NULL if none has. */
FWY_API const char *fwy_report_backend(const fwy_report *report);

/* A call that has been submitted, and runs on one of the engine's threads. Any thread may use it.
 */
typedef struct fwy_future fwy_future;

/* The last argument of every operation. The callbacks run about every 10 ms of a long call, on the
 * thread that runs it, and must not call the engine. */
typedef struct fwy_call {
    size_t struct_size;
    /* Return true to end the call with FWY_CANCELLED. */
    bool (*cancelled)(void *context);
    /* Neither number falls, but `total` may rise. They meet when a call that had work succeeds. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
    fwy_report *report;
    /* If not 0, the time of fwy_now at which the call ends with FWY_TIMED_OUT. */
    uint64_t deadline;
    /* If the call is one part of a larger job: the bytes of input in all of it, or if that is not
     * known, so far. Backends are then chosen for the whole. */
    uint64_t job_size;
    /* If not NULL, the operation is submitted: it sets *future and returns at once, or once fewer
     * than 1,024 submitted calls are waiting. Its result comes from fwy_future_result. This struct
     * and the options are copied. All else that the call was given must stay as it is, and unused,
     * until the future is done; inputs and prepared things may still be read. */
    fwy_future **future;
} fwy_call;

/* Nanoseconds on CLOCK_MONOTONIC. */
FWY_API uint64_t fwy_now(void);

#define FWY_FOREVER UINT64_MAX

/* Waits up to that long, and returns whether the call is done. */
FWY_API bool fwy_future_wait(fwy_future *future, uint64_t nanoseconds);

/* Waits until the call is done, and returns its status. fwy_error_message() then gives its cause.
 */
FWY_API fwy_status fwy_future_result(fwy_future *future);

/* A descriptor for poll or an event loop, which is readable once the call is done. It is the
 * future's: do not read or close it. */
FWY_API fwy_status fwy_future_descriptor(fwy_future *future, int *fd);

/* Asks the call to end with FWY_CANCELLED, and does not wait for that. */
FWY_API void fwy_future_cancel(fwy_future *future);

/* Cancels the call if it is not done, and waits for it to end. A future keeps its engine open. */
FWY_API void fwy_future_close(fwy_future *future);

typedef struct fwy_warm_options {
    size_t struct_size;
    uint64_t operations; /* 1 << each fwy_operation that will be used; by default all */
} fwy_warm_options;

/* Starts the backends that would get a large job, and has them compile their kernels, so that the
 * first request does not wait for that. A backend that is missing or fails is no error. */
FWY_API fwy_status fwy_engine_warm(fwy_engine *engine, const fwy_warm_options *options,
                                   const fwy_call *call);

/* ---- Buffers -------------------------------------------------------------------------------- */

/*
 * Where an operation puts its result. The four kinds below work with every operation. A call
 * replaces the buffer's contents and reuses its memory. After a failure the buffer is empty.
 *
 * A library or resident buffer may be both input and output of a call, and a failure then leaves it
 * as it was. Any other overlap is refused, as is any in a stream.
 *
 * Many threads may read a buffer at once. One that is being written belongs to one thread.
 */
typedef struct fwy_buffer fwy_buffer;

/* What an operation reads. Make one with fwy_from_memory or fwy_from_buffer. */
typedef struct fwy_input {
    const void *data;
    size_t size;
    fwy_buffer *buffer;
} fwy_input;

static inline fwy_input fwy_from_memory(const void *data, size_t size)
{
    const fwy_input input = {data, size, NULL};
    return input;
}

/* A NULL buffer is not an empty input: the call refuses it. */
static inline fwy_input fwy_from_buffer(fwy_buffer *buffer)
{
    const fwy_input input = {NULL, buffer ? 0U : 1U, buffer};
    return input;
}

/* A library buffer grows as needed, and reaches isolated backends and their GPUs with no copy. */
FWY_API fwy_status fwy_buffer_open(fwy_buffer **buffer);

/* The caller's own memory, which must outlive the buffer. A call may write to any of it. A result
 * that does not fit is FWY_OUTPUT_FULL, which ends a stream as any failure does. */
FWY_API fwy_status fwy_buffer_open_memory(void *data, size_t capacity, fwy_buffer **buffer);

/* A resident buffer stays on the device that last worked on it, so that a chain of operations
 * crosses the bus once each way. If that device is lost, the engine rebuilds the contents on the
 * next backend. Use it with this engine only. */
FWY_API fwy_status fwy_buffer_open_resident(fwy_engine *engine, fwy_buffer **buffer);

/* Takes the next piece of a result, on the thread that runs the call. To fail the call with
 * FWY_IO_ERROR, set errno and return false. */
typedef bool fwy_sink_fn(void *context, const void *data, size_t size);

/* A sink hands the result over in order as it is made, so memory stays bounded. It keeps nothing:
 * its size is what the latest call handed over. */
FWY_API fwy_status fwy_buffer_open_sink(fwy_sink_fn *sink, void *context, fwy_buffer **buffer);

FWY_API void fwy_buffer_close(fwy_buffer *buffer);

/* In bytes. It moves no data. */
FWY_API size_t fwy_buffer_size(const fwy_buffer *buffer);

/* Borrows the contents until the buffer is next written or closed. A resident buffer is fetched
 * first, and stays on its device as well; nothing else is copied. */
FWY_API fwy_status fwy_buffer_view(fwy_buffer *buffer, const void **data, const fwy_call *call);

/* Sets the size, keeps the contents that still fit, and lends the memory for the caller to fill
 * until the buffer is next given to the library, or the process forks. */
FWY_API fwy_status fwy_buffer_resize(fwy_buffer *buffer, size_t size, void **data);

/* Replaces the contents with a copy of `input`. */
FWY_API fwy_status fwy_buffer_assign(fwy_buffer *buffer, fwy_input input, const fwy_call *call);

/* ---- Streams -------------------------------------------------------------------------------- */

/* An operation on data that arrives in chunks. Each operation has a function that opens one. The
 * outputs, joined, are the result for the chunks joined, wherever those were cut. One thread at a
 * time. After a failure, a stream can only be closed. */
typedef struct fwy_stream fwy_stream;

/* Says how much input will come in all, so that a backend is chosen for the whole of it. */
FWY_API void fwy_stream_expect(fwy_stream *stream, uint64_t size);

/* Takes all of `chunk`, and puts in `output` what is now certain. */
FWY_API fwy_status fwy_stream_write(fwy_stream *stream, fwy_input chunk, fwy_buffer *output,
                                    const fwy_call *call);

/* Ends the input, and puts the rest of the result in `output`. */
FWY_API fwy_status fwy_stream_finish(fwy_stream *stream, fwy_buffer *output, const fwy_call *call);

FWY_API void fwy_stream_close(fwy_stream *stream);

/* ---- Reading files -------------------------------------------------------------------------- */

/*
 * Gives the contents of a file, pipe or device in order, a piece at a time and in bounded memory.
 * One thread at a time. After a failure, a reader can only be closed.
 *
 * Compression is told by content, never by name. gzip is decoded, BGZF included. It may have any
 * number of members, with zeros between and after them; anything else there is bad input, as is
 * BGZF without its end marker. Any other compression is bad input that names the format, though
 * later releases may decode it. So is text in UTF-16 or UTF-32, which no operation understands.
 */
typedef struct fwy_reader fwy_reader;

enum {
    /* Give the bytes as they are stored: decode nothing and refuse nothing. */
    FWY_READER_RAW = 1,
    /* The contents are not text, so do not refuse them for what they look like once decoded. */
    FWY_READER_BINARY = 2,
    /* Refuse every compression, as a caller must that writes the contents back. */
    FWY_READER_REFUSE_COMPRESSED = 4,
    /* As FWY_DECOMPRESS_ALLOW_NO_END_MARKER. */
    FWY_READER_ALLOW_NO_END_MARKER = 8,
    /* Map a large file, which is faster than copying it. If the file then shrinks or its disk
     * fails, reading a piece raises SIGBUS. */
    FWY_READER_MAP = 16
};

typedef struct fwy_reader_options {
    size_t struct_size;
    uint64_t flags; /* FWY_READER_* */
    /* The most bytes in a piece, from 4096 up. By default, enough to keep a backend busy. */
    size_t piece_size;
} fwy_reader_options;

/* "-" is standard input, from where it now stands. Nothing is read yet. */
FWY_API fwy_status fwy_reader_open(const char *path, const fwy_reader_options *options,
                                   fwy_reader **reader);

/* The memory is not copied, so it must outlive the reader. */
FWY_API fwy_status fwy_reader_open_memory(const void *data, size_t size,
                                          const fwy_reader_options *options, fwy_reader **reader);

FWY_API void fwy_reader_close(fwy_reader *reader);

/* Lends the next piece, as memory, until the reader is next read or closed. From a pipe it is what
 * has arrived, so a slow writer's lines come through at once. An empty piece is the end, and only
 * then is the whole known to be sound. Cancelling `call` ends a wait for a pipe. */
FWY_API fwy_status fwy_reader_next(fwy_reader *reader, fwy_input *piece, const fwy_call *call);

/* In bytes as they are stored: how many there are, or 0 if that is not known, as of a pipe; and how
 * many went into the pieces so far. */
FWY_API uint64_t fwy_reader_stored_size(const fwy_reader *reader);
FWY_API uint64_t fwy_reader_stored_position(const fwy_reader *reader);

/* ---- Writing files -------------------------------------------------------------------------- */

/*
 * A file that appears whole or not at all. It is staged: it has no name until it is committed, so
 * a program that fails or is killed leaves nothing behind. One thread at a time.
 *
 * It may replace a file, even one of its inputs, and then keeps that file's mode, ACL and extended
 * attributes, and its owner and group as far as this process may give them. A symbolic link goes
 * on naming it. A file with a second hard link is refused, since that would keep the old contents.
 *
 * What has no place to be staged is written directly: a pipe, a device, "-" for standard output,
 * or a descriptor's name such as /dev/fd/3. That is refused if it leads to one of the inputs.
 */
typedef struct fwy_output fwy_output;

enum {
    /* Refuse a path that would be written directly. */
    FWY_OUTPUT_REQUIRE_STAGED = 1
};

typedef struct fwy_output_options {
    size_t struct_size;
    uint64_t flags; /* FWY_OUTPUT_REQUIRE_STAGED, or 0 */
    /* The paths that the result is made from, ended by NULL; "-" is standard input. A staged output
     * is closed to each user and group, but for its owner, that might not read all of them. */
    const char *const *inputs;
} fwy_output_options;

FWY_API fwy_status fwy_output_open(const char *path, const fwy_output_options *options,
                                   fwy_output **output);

/* Discards a staged output that has not been committed. */
FWY_API void fwy_output_close(fwy_output *output);

/* A sink that appends to the output, which must outlive it. fwy_buffer_assign writes plain bytes
 * to it. Once a write has failed, so does the commit. */
FWY_API fwy_status fwy_output_open_sink(fwy_output *output, fwy_buffer **sink);

/* Lends the descriptor until the commit, for a caller that does its own writing and checks it. */
FWY_API int fwy_output_descriptor(const fwy_output *output);

/* Whether it is staged. Its descriptor is then a new file's, which can seek and be read back. */
FWY_API bool fwy_output_is_staged(const fwy_output *output);

/* Gives `count` outputs their names, none until all are known to be written. Only a kill or a
 * failed rename can then come between two of them. The thread's signals wait meanwhile. It does not
 * wait for the disk: to outlast a power cut, fsync each descriptor first. Whatever the outcome, the
 * outputs can then only be closed. */
FWY_API fwy_status fwy_output_commit(fwy_output *const *outputs, size_t count);

/* ---- Replace -------------------------------------------------------------------------------- */

/*
 * A prepared list of literal rules. Bytes are opaque. Matches are taken from the left and never
 * overlap, and a rule does not search its own replacements: "aaa" to "X" turns "aaaaa" into "Xaa".
 *
 * Limits: 4,194,304 rules; 1 MiB for a pattern and 60 MiB for all of them; 64 MiB for a replacement
 * and 1 GiB for all of them.
 */
typedef struct fwy_rules fwy_rules;

typedef struct fwy_rule {
    const void *pattern;
    size_t pattern_size; /* at least 1 */
    const void *replacement;
    size_t replacement_size; /* 0 deletes */
} fwy_rule;

enum {
    /* Apply a rule file in order even where its rules interfere. With neither this nor
     * `simultaneous`, a file is refused if a pattern contains an earlier rule's pattern, or a
     * replacement contains a later rule's pattern. Without this flag, a file that gives one
     * pattern two replacements is refused too. It cannot go with `simultaneous`. */
    FWY_RULES_SEQUENTIAL = 1
};

typedef struct fwy_rules_options {
    size_t struct_size;
    /* By default the list is sequential: each rule sees the output of the one before. A
     * simultaneous list makes one pass, in which the leftmost match wins, then the longest, then
     * the earliest rule. So "a" to "b" with "b" to "a" swaps them. */
    bool simultaneous;
    /* For fwy_rules_open_list: read \n, \r, \t, \0, \\ and \xHH, as a rule file always does. */
    bool escapes;
    uint64_t flags; /* FWY_RULES_* */
} fwy_rules_options;

/* Reads a rule file, in which each line is PATTERN<TAB>REPLACEMENT, with escapes. A file with no
 * rules, or with a field in double quotes, is refused; write \x22 for such a quote. */
FWY_API fwy_status fwy_rules_open(const char *path, const fwy_rules_options *options,
                                  fwy_rules **rules);
FWY_API fwy_status fwy_rules_open_memory(const void *data, size_t size,
                                         const fwy_rules_options *options, fwy_rules **rules);

/* Copies `count` rules. With none, replacing is copying. */
FWY_API fwy_status fwy_rules_open_list(const fwy_rule *list, size_t count,
                                       const fwy_rules_options *options, fwy_rules **rules);

FWY_API void fwy_rules_close(fwy_rules *rules);

FWY_API size_t fwy_rules_count(const fwy_rules *rules);

#define FWY_NO_OFFSET UINT64_MAX

typedef struct fwy_matches {
    uint64_t count;
    /* Where in the input the last match began. FWY_NO_OFFSET if there was none, and for a
     * sequential list of several rules, whose matches lie in different texts. */
    uint64_t last;
} fwy_matches;

typedef struct fwy_replace_options {
    size_t struct_size;
    /* The bytes before this offset are copied, and no match begins in them. To carry in a match
     * that began before the input, give the offset at which it ends. */
    uint64_t start;
    /* Results, each optional. A stream keeps them up to date, so they must outlive it. */
    fwy_matches *matches;
    uint64_t *counts; /* fwy_rules_count elements: how often each rule matched */
} fwy_replace_options;

FWY_API fwy_status fwy_replace(fwy_engine *engine, const fwy_rules *rules, fwy_input input,
                               const fwy_replace_options *options, fwy_buffer *output,
                               const fwy_call *call);

/* Gives the results named in `options` for those matches of fwy_replace that begin before the
 * offset `before`, and rewrites nothing. It takes one rule, or a simultaneous list. */
FWY_API fwy_status fwy_replace_find(fwy_engine *engine, const fwy_rules *rules, fwy_input input,
                                    uint64_t before, const fwy_replace_options *options,
                                    const fwy_call *call);

FWY_API fwy_status fwy_replace_stream_open(fwy_engine *engine, const fwy_rules *rules,
                                           const fwy_replace_options *options, fwy_stream **stream);

/* ---- Tokenize ------------------------------------------------------------------------------- */

/* A model's tokens and its rules for finding them in text. Ids are uint32_t. */
typedef struct fwy_vocab fwy_vocab;

typedef enum fwy_tokenizer {
    FWY_TOKENIZER_GREEDY = 0,    /* Crayon .dat and JSON, RWKV World, a list of tokens */
    FWY_TOKENIZER_WORDPIECE = 1, /* vocab.txt, tokenizer.json */
    FWY_TOKENIZER_BPE = 2        /* .tiktoken, tokenizer.json */
} fwy_tokenizer;

enum {
    /* For a vocab.txt: the model is cased, whatever its files suggest. */
    FWY_VOCAB_KEEP_CASE = 1
};

/* An option that does not apply to the file is an error. */
typedef struct fwy_vocab_options {
    size_t struct_size;
    /* A .tiktoken file needs this: "r50k", "cl100k" or "o200k". */
    const char *encoding;
    /* For a vocab.txt: the model is uncased. Without this or FWY_VOCAB_KEEP_CASE, the
     * tokenizer_config.json beside the file decides, or else whether the tokens have capitals. */
    bool lowercase;
    /* Take a text file as greedy tokens, one a line, whatever else it looks like. */
    bool token_list;
    /* For a greedy vocabulary: the id of a byte that starts no token. By default it is that of the
     * <unk> token, or 1 for a .dat from Crayon or Fallway 1.0; with neither, such a byte is bad
     * input. The flag is needed only to ask for 0. */
    bool has_unknown_id;
    uint32_t unknown_id;
    uint64_t flags; /* FWY_VOCAB_* */
} fwy_vocab_options;

/* The format is recognised by content. */
FWY_API fwy_status fwy_vocab_open(const char *path, const fwy_vocab_options *options,
                                  fwy_vocab **vocab);
FWY_API fwy_status fwy_vocab_open_memory(const void *data, size_t size,
                                         const fwy_vocab_options *options, fwy_vocab **vocab);

FWY_API void fwy_vocab_close(fwy_vocab *vocab);

FWY_API fwy_tokenizer fwy_vocab_tokenizer(const fwy_vocab *vocab);

/* One more than the highest id that it can give. */
FWY_API uint32_t fwy_vocab_id_count(const fwy_vocab *vocab);

/* The id of the token with exactly these bytes, such as "<|endoftext|>"; FWY_BAD_ARGUMENT if there
 * is none. */
FWY_API fwy_status fwy_vocab_find(const fwy_vocab *vocab, const void *token, size_t size,
                                  uint32_t *id);

/* Writes a greedy vocabulary as a Crayon .dat. */
FWY_API fwy_status fwy_vocab_write_dat(fwy_engine *engine, const fwy_vocab *vocab,
                                       fwy_buffer *output, const fwy_call *call);

/* What becomes of a special token, such as "<|endoftext|>" or "[MASK]", in the text. */
typedef enum fwy_special_tokens {
    /* As the file's own library has it: text for a .tiktoken file, otherwise allowed. */
    FWY_SPECIAL_DEFAULT = 0,
    FWY_SPECIAL_ALLOW = 1,
    FWY_SPECIAL_AS_TEXT = 2
} fwy_special_tokens;

typedef struct fwy_tokenize_options {
    size_t struct_size;
    fwy_special_tokens special;
} fwy_tokenize_options;

/* Puts the ids of one text in `ids`. None is added before or after them. */
FWY_API fwy_status fwy_tokenize(fwy_engine *engine, const fwy_vocab *vocab, fwy_input text,
                                const fwy_tokenize_options *options, fwy_buffer *ids,
                                const fwy_call *call);

/* Counts the ids without storing them. */
FWY_API fwy_status fwy_tokenize_count(fwy_engine *engine, const fwy_vocab *vocab, fwy_input text,
                                      const fwy_tokenize_options *options, uint64_t *count,
                                      const fwy_call *call);

/* Tokenizes `count` documents, of which number i is the text from text_offsets[i] up to
 * text_offsets[i + 1]. Its ids are those from id_offsets[i] up to id_offsets[i + 1]. Both arrays
 * have count + 1 elements. With `ids` NULL, it only counts. */
FWY_API fwy_status fwy_tokenize_batch(fwy_engine *engine, const fwy_vocab *vocab, fwy_input text,
                                      const uint64_t *text_offsets, size_t count,
                                      const fwy_tokenize_options *options, fwy_buffer *ids,
                                      uint64_t *id_offsets, const fwy_call *call);

/* A stream can hold back this much text that has no place to cut, such as one unbroken run of
 * letters. A longer run may be refused as bad input. */
#define FWY_TOKENIZE_MAX_UNBROKEN ((size_t)32 << 20)

FWY_API fwy_status fwy_tokenize_stream_open(fwy_engine *engine, const fwy_vocab *vocab,
                                            const fwy_tokenize_options *options,
                                            fwy_stream **stream);

typedef struct fwy_detokenize_options fwy_detokenize_options;

/* Turns ids back into text, on the host. An id with no token is bad input. */
FWY_API fwy_status fwy_detokenize(fwy_engine *engine, const fwy_vocab *vocab, fwy_input ids,
                                  const fwy_detokenize_options *options, fwy_buffer *text,
                                  const fwy_call *call);

FWY_API fwy_status fwy_detokenize_stream_open(fwy_engine *engine, const fwy_vocab *vocab,
                                              const fwy_detokenize_options *options,
                                              fwy_stream **stream);

/* ---- Decompress ----------------------------------------------------------------------------- */

/* Files made of tiles that can be decoded apart. Each is recognised by its first bytes. */
typedef enum fwy_container {
    FWY_CONTAINER_BGZF = 0,     /* blocked gzip: BAM, and what bgzip writes */
    FWY_CONTAINER_GDEFLATE = 1, /* a DirectStorage tile stream */
    FWY_CONTAINER_CGPU = 2      /* crush's, bare or within a .crush file */
} fwy_container;

enum {
    /* BGZF that lacks its end marker was cut between two tiles, which is bad input. This reads as
     * much as there is. */
    FWY_DECOMPRESS_ALLOW_NO_END_MARKER = 1
};

typedef struct fwy_decompress_options {
    size_t struct_size;
    bool require_end_marker; /* the default, so it has no effect */
    uint64_t flags;          /* FWY_DECOMPRESS_* */
} fwy_decompress_options;

/* Decodes a whole container, checking every size and checksum that it has. The message of
 * FWY_BAD_INPUT names the first damaged tile, its place and the cause. */
FWY_API fwy_status fwy_decompress(fwy_engine *engine, fwy_input input,
                                  const fwy_decompress_options *options, fwy_buffer *output,
                                  const fwy_call *call);

FWY_API fwy_status fwy_decompress_stream_open(fwy_engine *engine,
                                              const fwy_decompress_options *options,
                                              fwy_stream **stream);

/* ---- Decompress: bare tiles ----------------------------------------------------------------- */

typedef enum fwy_tile_format {
    FWY_TILE_FORMAT_CRUSH_V1 = 0,
    FWY_TILE_FORMAT_CRUSH_V2 = 1,
    FWY_TILE_FORMAT_GDEFLATE = 2,
    FWY_TILE_FORMAT_DEFLATE = 3 /* RFC 1951, with no gzip or zlib wrapper */
} fwy_tile_format;

/* Limits: 3 MiB compressed, and 1 MiB plain (GDeflate: 64 KiB). */
typedef struct fwy_tile {
    uint64_t offset; /* of the compressed bytes in the input, at any alignment */
    uint32_t size;
    uint32_t plain_size; /* exact */
    uint32_t crc;        /* gzip's CRC-32 of the plain bytes */
    bool has_crc;
    bool is_stored;       /* the bytes are the plain ones, whatever the format */
    uint16_t sub_streams; /* crush v1: up to 255; 0 is the usual 32 */
} fwy_tile;

typedef enum fwy_tile_status {
    FWY_TILE_OK = 0,
    FWY_TILE_DAMAGED = 1, /* the cause is not known */
    FWY_TILE_TRUNCATED = 2,
    FWY_TILE_TRAILING = 3, /* it goes on after its last token */
    FWY_TILE_BAD_HEADER = 4,
    FWY_TILE_BAD_CODE = 5,
    FWY_TILE_BAD_SYMBOL = 6,
    FWY_TILE_BAD_DISTANCE = 7,
    FWY_TILE_TOO_LONG = 8, /* it yields more than plain_size */
    FWY_TILE_TOO_SHORT = 9,
    FWY_TILE_BAD_CRC = 10
} fwy_tile_status;

/* The cause in words, such as "its data is truncated"; NULL for any other number. */
FWY_API const char *fwy_tile_status_name(fwy_tile_status status);

typedef struct fwy_tiles_options {
    size_t struct_size;
    /* An optional result for each tile. With them, a damaged tile does not fail the call, and its
     * place in the output holds zeros. Without them, the first is bad input. */
    fwy_tile_status *statuses;
} fwy_tiles_options;

/* Decodes `count` tiles, which lie in any order within the input. The output is the plain tiles,
 * back to back in the order of `tiles`. */
FWY_API fwy_status fwy_decompress_tiles(fwy_engine *engine, fwy_tile_format format, fwy_input input,
                                        const fwy_tile *tiles, size_t count,
                                        const fwy_tiles_options *options, fwy_buffer *output,
                                        const fwy_call *call);

/* ---- Decompress: random access -------------------------------------------------------------- */

/* A container and the places of its tiles. Only those that are asked for are read and checked. */
typedef struct fwy_archive fwy_archive;

typedef struct fwy_archive_options {
    size_t struct_size;
    /* BGZF: the .gzi file. By default PATH.gzi if that exists; "" reads none. Without one, opening
     * reads through the whole container, though it decodes nothing. */
    const char *index_file;
} fwy_archive_options;

/* The file must be one that can seek, and stays open. */
FWY_API fwy_status fwy_archive_open(const char *path, const fwy_archive_options *options,
                                    fwy_archive **archive);

/* The memory is not copied, so it must outlive the archive. */
FWY_API fwy_status fwy_archive_open_memory(const void *data, size_t size,
                                           const fwy_archive_options *options,
                                           fwy_archive **archive);

FWY_API void fwy_archive_close(fwy_archive *archive);

FWY_API fwy_container fwy_archive_container(const fwy_archive *archive);
FWY_API fwy_tile_format fwy_archive_tile_format(const fwy_archive *archive);
FWY_API uint64_t fwy_archive_plain_size(const fwy_archive *archive);
FWY_API size_t fwy_archive_tile_count(const fwy_archive *archive);

/* Describes a tile as fwy_decompress_tiles takes it, with the container as input. `plain_offset`
 * is optional, and is where fwy_decompress_range finds the tile. One that disagrees with the index
 * is bad input, as is every tile of BGZF that lacks its end marker. */
FWY_API fwy_status fwy_archive_tile(const fwy_archive *archive, size_t index, fwy_tile *tile,
                                    uint64_t *plain_offset);

/* The plain bytes from `offset`: `length` of them, or as many as there are. An offset past the end
 * is bad input. */
FWY_API fwy_status fwy_decompress_range(fwy_engine *engine, const fwy_archive *archive,
                                        uint64_t offset, uint64_t length,
                                        const fwy_decompress_options *options, fwy_buffer *output,
                                        const fwy_call *call);

/* ---- Compress ------------------------------------------------------------------------------- */

#define FWY_COMPRESS_STORE (-1)
#define FWY_COMPRESS_BEST 12

typedef struct fwy_compress_options {
    size_t struct_size;
    fwy_container container; /* GDeflate holds at most 65,535 tiles: just under 4 GiB */
    int level;               /* 1 to FWY_COMPRESS_BEST, or FWY_COMPRESS_STORE; by default 6 */
    /* BGZF, optional: another buffer, which gets the contents of a .gzi file. A stream fills it
     * when it is finished. */
    fwy_buffer *index;
    /* For a stream, optional: exactly how much input will come. */
    uint64_t plain_size;
} fwy_compress_options;

/* Runs on the engine's threads, not on a backend. The result does not depend on their number. */
FWY_API fwy_status fwy_compress(fwy_engine *engine, fwy_input input,
                                const fwy_compress_options *options, fwy_buffer *output,
                                const fwy_call *call);

/* GDeflate and CGPU begin with totals, so their streams keep the tiles in an unnamed file in
 * $TMPDIR and give nothing until they are finished; but for CGPU with a `plain_size`. */
FWY_API fwy_status fwy_compress_stream_open(fwy_engine *engine, const fwy_compress_options *options,
                                            fwy_stream **stream);

/* ---- Align ---------------------------------------------------------------------------------- */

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
    FWY_ALIGN_LOCAL = 0,     /* Smith-Waterman */
    FWY_ALIGN_GLOBAL = 1,    /* Needleman-Wunsch */
    FWY_ALIGN_SEMIGLOBAL = 2 /* gaps at the ends of either sequence are free */
} fwy_align_mode;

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

/* ---- For operators -------------------------------------------------------------------------- */

typedef enum fwy_backend_state {
    FWY_BACKEND_IDLE = 0, /* not started, or stopped after idle_timeout */
    FWY_BACKEND_RUNNING = 1,
    FWY_BACKEND_UNAVAILABLE = 2, /* its probe found nothing to run on */
    FWY_BACKEND_RESTING = 3,     /* it failed, and will be started again */
    FWY_BACKEND_RETIRED = 4      /* it gave a wrong answer, and gets no more work */
} fwy_backend_state;

/* One word, such as "running"; NULL for any other number. */
FWY_API const char *fwy_backend_state_name(fwy_backend_state state);

/* Set struct_size before asking. Strings are empty where they do not apply. */
typedef struct fwy_backend_info {
    size_t struct_size;
    char name[64];
    fwy_backend_state state;
    bool isolated;
    int32_t worker_pid; /* 0 without a running worker */
    char reason[256];   /* why it is not available */
    char remedy[192];   /* what would fix that */
    char plugin_file[1024];
    char device[128];
    char vendor[64];
    char api[64];
    char driver_version[64];
    char cpu_features[128];
    uint64_t total_memory;
    uint64_t free_memory;
    char abilities[512]; /* such as "replace:literal tokenize:greedy resident" */
} fwy_backend_info;

/* How many backends the configuration lists, for any operation. Under `device = all`, further
 * devices follow those as they are found, with names such as "cuda.1". */
FWY_API size_t fwy_engine_backend_count(const fwy_engine *engine);

/* Describes a backend, by its place in priority order. With `start`, an idle one is started first,
 * so that the answer says whether it works. */
FWY_API fwy_status fwy_engine_backend_info(fwy_engine *engine, size_t index, bool start,
                                           fwy_backend_info *info);

/* Set struct_size before asking. They count since the engine was opened. */
typedef struct fwy_backend_counters {
    size_t struct_size;
    uint64_t calls;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t bytes_uploaded;   /* bulk data that went from host memory to a device */
    uint64_t bytes_downloaded; /* and back */
    uint64_t nanoseconds;
    uint64_t restarts;
    uint64_t fallbacks[16]; /* jobs handed on, indexed by fwy_outcome */
} fwy_backend_counters;

FWY_API fwy_status fwy_engine_backend_counters(fwy_engine *engine, size_t index,
                                               fwy_backend_counters *counters);

/* Puts in `output` a JSON object with the configuration file, the plugin folders, and under
 * "backends" the information and counters of each. */
FWY_API fwy_status fwy_engine_status_json(fwy_engine *engine, bool start, fwy_buffer *output);

/* Starts every backend and has its plugin check its own settings. */
FWY_API fwy_status fwy_engine_check(fwy_engine *engine);

/* Measures and tunes every listed backend, in under 30 seconds, and keeps the figures in the cache
 * for policy = fastest. The machine should be otherwise idle. It fails if the cache will not keep
 * the figures, or if no backend can run. With no cache they last as long as the engine. */
FWY_API fwy_status fwy_engine_calibrate(fwy_engine *engine, const fwy_call *call);

/* Set struct_size before asking. All is 0 where there are no figures. Work is in bytes of plain
 * data, or in alignment cells, from host memory to host memory. */
typedef struct fwy_backend_cost {
    size_t struct_size;
    double start_seconds;
    double call_seconds; /* for the least work */
    double throughput;   /* work a second, for a large job */
    /* The work from which it beats the best backend on the CPU, or 0 if it never does: once it is
     * running, and if it has to be started first. */
    uint64_t overtakes_warm;
    uint64_t overtakes_cold;
} fwy_backend_cost;

/* The figures of the latest calibration, by this engine or an earlier one. It starts nothing. */
FWY_API fwy_status fwy_engine_backend_cost(fwy_engine *engine, size_t index,
                                           fwy_operation operation, fwy_backend_cost *cost);

/* The ini file that was read, or NULL. */
FWY_API const char *fwy_engine_config_file(const fwy_engine *engine);

/* The folders searched for plugins, in order; NULL past the last. */
FWY_API const char *fwy_engine_plugin_folder(const fwy_engine *engine, size_t index);

/* ---- Settings ------------------------------------------------------------------------------- */

typedef enum fwy_section_kind {
    FWY_SECTION_GLOBAL = 0,   /* [fallway] */
    FWY_SECTION_BACKEND = 1,  /* named after a backend, such as [cuda] */
    FWY_SECTION_OPERATION = 2 /* named after an operation, such as [align] */
} fwy_section_kind;

/* Later releases may add members. */
typedef struct fwy_setting_info {
    fwy_section_kind section;
    const char *key;           /* capitals stand for a name, as in "option.NAME" */
    const char *default_value; /* empty where `help` explains the default */
    const char *help;
} fwy_setting_info;

/* Every key that the configuration takes, grouped by section; NULL past the last. */
FWY_API const fwy_setting_info *fwy_setting_get(size_t index);

/* ---- The cache ------------------------------------------------------------------------------ */

/* Where the engine keeps compiled kernels and measurements, or NULL if it keeps none. */
FWY_API const char *fwy_cache_folder(const fwy_engine *engine);

/* Valid during the visit. Later releases may add members. */
typedef struct fwy_cache_entry {
    const char *scope;   /* the kind of entry, such as "cuda-kernels" */
    const char *version; /* of the library that wrote it */
    uint64_t layout;
    const char *device;
    const char *name;
    uint64_t size;     /* in bytes */
    int64_t last_used; /* in seconds since 1970 */
} fwy_cache_entry;

typedef void fwy_cache_visit_fn(void *context, const fwy_cache_entry *entry);

/* Visits the entries of every library version, in the order of their paths. A missing folder is an
 * empty cache. One that other users can write to is never used, and is FWY_IO_ERROR here. */
FWY_API fwy_status fwy_cache_list(const fwy_engine *engine, fwy_cache_visit_fn *visit,
                                  void *context);

/* Removes those entries and nothing else. It is safe while other programs use the cache. */
FWY_API fwy_status fwy_cache_clear(const fwy_engine *engine);

#ifdef __cplusplus
}
#endif

#endif
