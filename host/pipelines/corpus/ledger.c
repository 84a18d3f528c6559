#include "pipelines/corpus/ledger.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"
#include "os/file.h"
#include "support/util.h"

#define MANIFEST_NAME "manifest.json"
#define JOURNAL_NAME "unfinished.jsonl"
#define LOCK_NAME ".lock"

#define REMEDY "; remove the folder, or choose another"

typedef struct folder_path {
    char text[PATH_MAX];
} folder_path;

static folder_path path_of(const corpus_ledger *self, const char *name)
{
    folder_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", self->folder, name);
    return path;
}

static void close_file(FILE **file)
{
    if (*file)
        fclose(*file);
}

static void release_json(json_t **value)
{
    json_decref(*value);
}

/* ---- Writing JSON --------------------------------------------------------------------------- */

/* Takes over `value`. A failure to write shows when the file is flushed. */
static fwy_status put(FILE *file, const char *before, json_t *value, const char *after)
{
    char *const text = json_dumps(value, JSON_ENCODE_ANY);
    json_decref(value);
    if (!text)
        return fail_no_memory();
    fprintf(file, "%s%s%s", before, text, after);
    free(text);
    return FWY_OK;
}

static fwy_status flush(const corpus_ledger *self, FILE *file, const char *name)
{
    return fflush(file) == 0 && !ferror(file) ? FWY_OK : fail_errno("%s", path_of(self, name).text);
}

static fwy_status open_stream(fwy_output *output, FILE **file)
{
    const int twin = fcntl(fwy_output_descriptor(output), F_DUPFD_CLOEXEC, 0);
    *file = twin < 0 ? NULL : fdopen(twin, "w");
    if (!*file && twin >= 0)
        close(twin);
    return *file ? FWY_OK : fail_errno("opening a file");
}

static fwy_status journal_shard(corpus_ledger *self, size_t number)
{
    const shard_summary *const shard = ledger_shard(self, number);
    return put(self->journal, "",
               json_pack("{so s[II]}", "shard", manifest_shard(self->format, number, shard), "at",
                         (json_int_t)shard->next.input, (json_int_t)shard->next.line),
               "\n");
}

/* ---- Reading the journal -------------------------------------------------------------------- */

/* NULL at the end, which is also at a line that a kill or a full disk has cut. */
static fwy_status read_entry(FILE *journal, json_t **entry)
{
    json_decref(*entry);
    errno = 0;
    *entry = json_loadf(journal, JSON_DISABLE_EOF_CHECK, NULL);
    if (errno == ENOMEM)
        return fail_no_memory();
    return ferror(journal) ? fail_errno(JOURNAL_NAME) : FWY_OK;
}

/* Returns the entry's member of that kind, if it has one. */
static json_t *member_of(json_t *entry, const char *kind, record_place *place)
{
    json_t *member;
    json_int_t input;
    json_int_t line;
    if (json_unpack(entry, "{so s[II]}", kind, &member, "at", &input, &line) != 0)
        return NULL;
    *place = (record_place){(uint64_t)input, (uint64_t)line};
    return member;
}

/* ---- What earlier runs left ----------------------------------------------------------------- */

static fwy_status match_heading(const corpus_ledger *self, const json_t *earlier)
{
    if (manifest_match_heading(self->heading, earlier) == FWY_OK)
        return FWY_OK;
    char difference[ERROR_MESSAGE_SIZE];
    COPY_TEXT(difference, fwy_error_message());
    return fail(FWY_BAD_ARGUMENT, "%s was %s %s" REMEDY, self->folder,
                self->was_finished ? "written" : "begun", difference);
}

static fwy_status add_earlier_shard(corpus_ledger *self, json_t *entry, record_place next)
{
    shard_summary summary;
    if (!manifest_read_shard(self->format, entry, &summary) || next.input > self->job->inputs.count)
        return fail(FWY_BAD_INPUT, "%s: its list of shards is damaged" REMEDY, self->folder);
    summary.next = next;
    return bytes_append(&self->shards, &summary, sizeof summary);
}

static fwy_status read_manifest(corpus_ledger *self, FILE *file)
{
    SCOPED(release_json) json_t *manifest = NULL;
    TRY(read_entry(file, &manifest));
    TRY(match_heading(self, manifest));
    self->skipped = json_array_size(json_object_get(manifest, "skipped"));
    const json_t *const shards = json_object_get(manifest, "shards");
    for (size_t i = 0; i < json_array_size(shards); i++)
        TRY(add_earlier_shard(self, json_array_get(shards, i), (record_place){0}));
    return FWY_OK;
}

/* A run that finished no shard has left nothing that could be mixed in, whatever its options. */
static fwy_status read_journal(corpus_ledger *self, FILE *journal)
{
    SCOPED(release_json) json_t *heading = NULL;
    SCOPED(release_json) json_t *entry = NULL;
    TRY(read_entry(journal, &heading));
    do {
        TRY(read_entry(journal, &entry));
        record_place next;
        json_t *const shard = member_of(entry, "shard", &next);
        if (shard && self->shards.size == 0)
            TRY(match_heading(self, heading));
        if (shard)
            TRY(add_earlier_shard(self, shard, next));
    } while (entry);
    return FWY_OK;
}

static fwy_status check_file(const corpus_ledger *self, size_t number, size_t file, progress *watch,
                             bool *is_sound)
{
    const folder_path path = path_of(self, shard_file_name(self->format, number, file).text);
    SCOPED_HANDLE(fwy_reader) reader = NULL;
    *is_sound = access(path.text, F_OK) == 0;
    if (!*is_sound)
        return FWY_OK;
    TRY(file_open(path.text, FWY_READER_RAW, &reader));
    uint32_t checksum = 0;
    for (fwy_input piece = {.size = 1}; piece.size > 0;) {
        TRY(progress_check(watch));
        TRY(fwy_reader_next(reader, &piece, NULL));
        checksum = libdeflate_crc32(checksum, piece.data, piece.size);
    }
    const shard_summary *const expected = ledger_shard(self, number);
    *is_sound = checksum == expected->checksums[file] &&
                fwy_reader_stored_position(reader) == expected->sizes[file];
    return FWY_OK;
}

/* Nothing waits for the disk, so after a power cut the journal may know of shards that are not
 * whole. The run goes on from the first of those. */
static fwy_status keep_sound_shards(corpus_ledger *self, progress *watch)
{
    for (size_t number = 0; number < ledger_shard_count(self); number++) {
        bool is_sound = true;
        for (size_t file = 0; is_sound && file < shard_file_count(self->format); file++)
            TRY(check_file(self, number, file, watch, &is_sound));
        if (!is_sound && self->was_finished)
            return fail(FWY_BAD_INPUT, "%s: shard %zu is missing or damaged" REMEDY, self->folder,
                        number);
        if (!is_sound)
            self->shards.size = number * sizeof(shard_summary);
    }
    self->earlier_shards = ledger_shard_count(self);
    return FWY_OK;
}

/* Removes the shards that the journal does not vouch for. With no journal, they are not ours. */
static fwy_status clear_other_shards(const corpus_ledger *self, bool has_journal)
{
    DIR *const listing = opendir(self->folder);
    if (!listing)
        return fail_errno("%s", self->folder);
    fwy_status status = FWY_OK;
    for (const struct dirent *entry; status == FWY_OK && (entry = readdir(listing));) {
        const char *const name = entry->d_name;
        if (!shard_name_reaches(name, self->earlier_shards))
            continue;
        if (!has_journal)
            status = fail(FWY_BAD_ARGUMENT, "%s holds %s, but no " MANIFEST_NAME REMEDY,
                          self->folder, name);
        else if (unlink(path_of(self, name).text) != 0)
            status = fail_errno("%s", path_of(self, name).text);
    }
    closedir(listing);
    return status;
}

/* *file is NULL if there is none. */
static fwy_status open_if_there(const corpus_ledger *self, const char *name, FILE **file)
{
    *file = fopen(path_of(self, name).text, "re");
    return *file || errno == ENOENT ? FWY_OK : fail_errno("%s", path_of(self, name).text);
}

/* ---- Opening -------------------------------------------------------------------------------- */

size_t ledger_first_shard(const corpus_ledger *self)
{
    return self->job->inputs.has_pipe ? 0 : self->earlier_shards;
}

record_place ledger_first_record(const corpus_ledger *self)
{
    const input_list *const inputs = &self->job->inputs;
    const size_t first = ledger_first_shard(self);
    if (self->was_finished && !inputs->has_pipe)
        return (record_place){inputs->count, 0};
    return first > 0 ? ledger_shard(self, first - 1)->next : (record_place){0};
}

static fwy_status open_journal_output(const corpus_ledger *self, fwy_output **output)
{
    const input_list *const inputs = &self->job->inputs;
    const char **const paths = calloc(inputs->count + 2, sizeof *paths);
    if (!paths)
        return fail_no_memory();
    for (size_t i = 0; i < inputs->count; i++)
        paths[i] = inputs->files[i].path;
    paths[inputs->count] = self->rule_file;
    const fwy_output_options options = {sizeof options, FWY_OUTPUT_REQUIRE_STAGED, paths};
    const fwy_status status = fwy_output_open(path_of(self, JOURNAL_NAME).text, &options, output);
    free(paths);
    return status;
}

/* Writes a new journal, with as much of the `earlier` one as still holds. */
static fwy_status begin_journal(corpus_ledger *self, FILE *earlier)
{
    SCOPED_HANDLE(fwy_output) output = NULL;
    SCOPED(release_json) json_t *entry = NULL;
    TRY(open_journal_output(self, &output));
    TRY(open_stream(output, &self->journal));
    TRY(put(self->journal, "", json_incref(self->heading), "\n"));
    if (earlier)
        rewind(earlier);
    for (bool has_more = earlier; has_more; has_more = entry) {
        TRY(read_entry(earlier, &entry));
        record_place place;
        if (member_of(entry, "skipped", &place) &&
            record_precedes(place, ledger_first_record(self))) {
            TRY(put(self->journal, "", json_incref(entry), "\n"));
            self->skipped++;
        }
    }
    for (size_t number = 0; number < self->earlier_shards; number++)
        TRY(journal_shard(self, number));
    TRY(flush(self, self->journal, JOURNAL_NAME));
    TRY(fwy_output_commit(&output, 1));

    /* Where a file with no name cannot be linked, the commit has made a copy. */
    fclose(self->journal);
    self->journal = fopen(path_of(self, JOURNAL_NAME).text, "a+e");
    return self->journal ? FWY_OK : fail_errno("%s", path_of(self, JOURNAL_NAME).text);
}

static fwy_status lock_folder(corpus_ledger *self)
{
    errno = ENAMETOOLONG;
    if (strlen(self->folder) + sizeof(shard_name) >= PATH_MAX ||
        (mkdir(self->folder, ACCESSPERMS) != 0 && errno != EEXIST))
        return fail_errno("%s", self->folder);
    self->lock = os_file_lock(path_of(self, LOCK_NAME).text);
    if (self->lock < 0 && errno == EWOULDBLOCK)
        return fail(FWY_IO_ERROR, "%s: another run is writing to this folder", self->folder);
    return self->lock < 0 ? fail_errno("%s", self->folder) : FWY_OK;
}

fwy_status ledger_open(corpus_ledger *self, const corpus_job *job, const char *folder,
                       const fwy_shard_options *options, progress *watch)
{
    *self = (corpus_ledger){job,
                            folder,
                            options->rule_file,
                            shard_format_of(options->format),
                            manifest_heading(job, options),
                            .lock = -1};
    if (!self->heading)
        return fail_no_memory();
    TRY(lock_folder(self));
    SCOPED(close_file) FILE *earlier = NULL;
    TRY(open_if_there(self, MANIFEST_NAME, &earlier));
    self->was_finished = earlier;
    if (!earlier)
        TRY(open_if_there(self, JOURNAL_NAME, &earlier));
    if (earlier)
        TRY(self->was_finished ? read_manifest(self, earlier) : read_journal(self, earlier));
    TRY(keep_sound_shards(self, watch));
    if (self->was_finished)
        return FWY_OK;
    TRY(clear_other_shards(self, earlier));
    return begin_journal(self, earlier);
}

void ledger_close(corpus_ledger *self)
{
    close_file(&self->journal);
    if (self->folder && self->lock >= 0)
        os_file_unlock(self->lock, path_of(self, LOCK_NAME).text);
    json_decref(self->heading);
    bytes_free(&self->shards);
}

/* ---- During the run ------------------------------------------------------------------------- */

/* The journal was narrowed by every input once, and now stands for them all. */
fwy_status ledger_open_output(const corpus_ledger *self, const char *name, fwy_output **output)
{
    const folder_path model = path_of(self, self->was_finished ? MANIFEST_NAME : JOURNAL_NAME);
    const fwy_output_options options = {sizeof options, FWY_OUTPUT_REQUIRE_STAGED,
                                        (const char *const[]){model.text, NULL}};
    return fwy_output_open(path_of(self, name).text, &options, output);
}

static fwy_status fail_for_other_data(const corpus_ledger *self)
{
    return fail(FWY_BAD_ARGUMENT, "%s was made from other data than the pipe now gives" REMEDY,
                self->folder);
}

fwy_status ledger_add_shard(corpus_ledger *self, size_t number, const shard_summary *summary,
                            fwy_output *const *files)
{
    if (number < self->earlier_shards)
        return memcmp(summary, ledger_shard(self, number), offsetof(shard_summary, next)) == 0
                   ? FWY_OK
                   : fail_for_other_data(self);
    if (self->was_finished)
        return fail_for_other_data(self);
    TRY(bytes_append(&self->shards, summary, sizeof *summary));
    TRY(fwy_output_commit(files, shard_file_count(self->format)));
    TRY(journal_shard(self, number));
    return flush(self, self->journal, JOURNAL_NAME);
}

fwy_status ledger_add_skipped(corpus_ledger *self, record_place place, const char *cause)
{
    if (self->was_finished)
        return FWY_OK;
    self->skipped++;
    json_t *const record =
        manifest_skipped(&self->job->inputs.files[place.input], place.line, cause);
    return put(self->journal, "",
               json_pack("{so s[II]}", "skipped", record, "at", (json_int_t)place.input,
                         (json_int_t)place.line),
               "\n");
}

void ledger_disown(corpus_ledger *self)
{
    if (!self->journal)
        return;
    fflush(self->journal);
    if (ftruncate(fileno(self->journal), 0) != 0)
        unlink(path_of(self, JOURNAL_NAME).text);
    self->earlier_shards = 0;
    (void)clear_other_shards(self, true);
}

/* ---- Finishing ------------------------------------------------------------------------------ */

fwy_corpus_totals ledger_totals(const corpus_ledger *self)
{
    fwy_corpus_totals totals = {sizeof totals, ledger_shard_count(self), .skipped = self->skipped,
                                .earlier_shards = self->earlier_shards};
    for (size_t number = 0; number < totals.shards; number++) {
        totals.documents += ledger_shard(self, number)->documents;
        totals.tokens += ledger_shard(self, number)->tokens;
    }
    return totals;
}

static const char *before_item(uint64_t index)
{
    return index > 0 ? ",\n    " : "\n    ";
}

/* The lists can be long, so they are written an item at a time. */
static fwy_status write_manifest(const corpus_ledger *self, FILE *file)
{
    fputs("{\n", file);
    const char *key;
    json_t *value;
    json_object_foreach(self->heading, key, value)
    {
        fprintf(file, "  \"%s\": ", key);
        TRY(put(file, "", json_incref(value), ",\n"));
    }
    const fwy_corpus_totals totals = ledger_totals(self);
    fprintf(file, "  \"documents\": %" PRIu64 ",\n  \"tokens\": %" PRIu64 ",\n  \"inputs\": [",
            totals.documents, totals.tokens);
    for (size_t i = 0; i < self->job->inputs.count; i++)
        TRY(put(file, before_item(i), manifest_input(&self->job->inputs.files[i]), ""));
    fputs("\n  ],\n  \"shards\": [", file);
    for (size_t i = 0; i < totals.shards; i++)
        TRY(put(file, before_item(i), manifest_shard(self->format, i, ledger_shard(self, i)), ""));
    fputs("\n  ],\n  \"skipped\": [", file);

    TRY(flush(self, self->journal, JOURNAL_NAME));
    rewind(self->journal);
    SCOPED(release_json) json_t *entry = NULL;
    for (uint64_t count = 0; count < totals.skipped;) {
        TRY(read_entry(self->journal, &entry));
        if (!entry)
            return fail(FWY_IO_ERROR, "%s is cut short", path_of(self, JOURNAL_NAME).text);
        json_t *const record = json_object_get(entry, "skipped");
        if (record)
            TRY(put(file, before_item(count++), json_incref(record), ""));
    }
    fputs("\n  ]\n}\n", file);
    return flush(self, file, MANIFEST_NAME);
}

fwy_status ledger_finish(corpus_ledger *self, size_t shard_count)
{
    if (shard_count < self->earlier_shards)
        return fail_for_other_data(self);
    if (!self->was_finished) {
        TRY(inputs_check_unchanged(&self->job->inputs));
        SCOPED_HANDLE(fwy_output) output = NULL;
        SCOPED(close_file) FILE *file = NULL;
        TRY(ledger_open_output(self, MANIFEST_NAME, &output));
        TRY(open_stream(output, &file));
        TRY(write_manifest(self, file));
        TRY(fwy_output_commit(&output, 1));
    }
    unlink(path_of(self, JOURNAL_NAME).text);
    return FWY_OK;
}
