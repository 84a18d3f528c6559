#include "pipelines/corpus/shards.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <zlib.h>

#include "os/file.h"
#include "support/util.h"

/* The bounds of a shard's documents are held in memory until it ends. */
#define MOST_SHARD_DOCUMENTS (16 * MIB)

typedef struct shard {
    struct shard *next;
    size_t number;
    fwy_output *output;

    /* What has been placed. */
    uint64_t size;
    uint64_t documents;

    /* What has been written too. */
    bytes bounds;
    uint32_t checksum;
} shard;

typedef struct shard_writer {
    corpus_consumer base;
    const corpus_job *job;
    corpus_ledger *ledger;
    uint64_t shard_size;
    uint64_t began_at;
    size_t next_number;
    shard *oldest; /* of those that are open */
    shard *newest;
} shard_writer;

static shard_writer *writer_of(corpus_consumer *base)
{
    return CONTAINER_OF(base, shard_writer, base);
}

static fwy_status write_at(const shard_writer *self, size_t number, size_t file, fwy_output *output,
                           const void *data, size_t size, uint64_t offset)
{
    if (os_file_write_at(fwy_output_descriptor(output), data, size, (off_t)offset))
        return FWY_OK;
    return fail_errno("%s/%s", self->ledger->folder,
                      shard_file_name(self->ledger->format, number, file).text);
}

/* ---- Beginning and ending a shard ----------------------------------------------------------- */

static fwy_status begin_shard(shard_writer *self)
{
    shard *const added = calloc(1, sizeof *added);
    if (!added)
        return fail_no_memory();
    added->number = self->next_number++;
    *(self->newest ? &self->newest->next : &self->oldest) = added;
    self->newest = added;
    TRY(bytes_append(&added->bounds, &(uint64_t){0}, sizeof(uint64_t)));
    return ledger_open_output(
        self->ledger, shard_file_name(self->ledger->format, added->number, 0).text, &added->output);
}

static void drop_oldest(shard_writer *self)
{
    shard *const dropped = self->oldest;
    self->oldest = dropped->next;
    fwy_output_close(dropped->output);
    bytes_free(&dropped->bounds);
    free(dropped);
}

static fwy_status end_oldest(shard_writer *self, record_place next)
{
    const shard *const ended = self->oldest;
    const shard_format *const format = self->ledger->format;
    const shard_contents contents = {self->job->id_size, ended->documents,
                                     (const uint64_t *)ended->bounds.data};
    uint8_t header[SHARD_LARGEST_HEADER] = {0};
    if (format->make_header)
        TRY(format->make_header(&contents, header));
    TRY(write_at(self, ended->number, 0, ended->output, header, format->header_size, 0));
    const uint32_t checksum = (uint32_t)crc32_combine(
        libdeflate_crc32(0, header, format->header_size), ended->checksum, (off_t)ended->size);
    shard_summary summary = {ended->documents,
                             ended->size / contents.id_size,
                             {format->header_size + ended->size},
                             {checksum},
                             next};

    SCOPED_HANDLE(fwy_output) index_output = NULL;
    if (format->make_index) {
        SCOPED(bytes_free) bytes index = {0};
        TRY(format->make_index(&contents, &index));
        TRY(ledger_open_output(self->ledger, shard_file_name(format, ended->number, 1).text,
                               &index_output));
        TRY(write_at(self, ended->number, 1, index_output, index.data, index.size, 0));
        summary.sizes[1] = index.size;
        summary.checksums[1] = libdeflate_crc32(0, index.data, index.size);
    }
    TRY(ledger_add_shard(self->ledger, ended->number, &summary,
                         (fwy_output *const[]){ended->output, index_output}));
    drop_oldest(self);
    return FWY_OK;
}

/* ---- The consumer --------------------------------------------------------------------------- */

static uint64_t size_of(const document_batch *batch, size_t first, size_t end)
{
    return (batch->id_offsets[end] - batch->id_offsets[first]) * batch->job->id_size;
}

/* A full shard still takes documents that have no ids, so that none is made of those alone. */
static bool needs_new_shard(const shard_writer *self, const document_batch *batch, size_t document)
{
    const shard *const current = self->newest;
    if (batch->continues && document == 0)
        return false;
    return !current || current->documents == MOST_SHARD_DOCUMENTS ||
           (current->size >= self->shard_size && size_of(batch, document, document + 1) > 0);
}

static fwy_status place_documents(corpus_consumer *base, batch_portion *portion)
{
    shard_writer *const self = writer_of(base);
    const document_batch *const batch = portion->batch;
    for (batch_extent *extent = NULL; portion->end < batch->count; extent->end = ++portion->end) {
        const size_t document = portion->end;
        const bool is_cut = needs_new_shard(self, batch, document);
        if (is_cut && portion->extent_count == MOST_EXTENTS)
            break;
        if (is_cut)
            TRY(begin_shard(self));
        shard *const current = self->newest;
        if (is_cut || !extent) {
            extent = &portion->extents[portion->extent_count++];
            *extent = (batch_extent){document, .shard = current, .offset = current->size};
        }
        current->size += size_of(batch, document, document + 1);
        current->documents += !batch->continues || document > 0;
    }
    return FWY_OK;
}

static fwy_status write_extents(corpus_consumer *base, batch_portion *portion)
{
    const shard_writer *const self = writer_of(base);
    const document_batch *const batch = portion->batch;
    for (size_t i = 0; i < portion->extent_count; i++) {
        batch_extent *const extent = &portion->extents[i];
        const uint64_t size = size_of(batch, extent->first, extent->end);
        if (size == 0)
            continue;
        const uint8_t *const ids = (const uint8_t *)batch->ids + size_of(batch, 0, extent->first);
        extent->checksum = libdeflate_crc32(0, ids, size);
        TRY(write_at(self, extent->shard->number, 0, extent->shard->output, ids, size,
                     self->ledger->format->header_size + extent->offset));
    }
    return FWY_OK;
}

static fwy_status take_extent(shard_writer *self, const batch_portion *portion,
                              const batch_extent *extent)
{
    const document_batch *const batch = portion->batch;
    shard *const taker = extent->shard;
    if (taker != self->oldest) {
        const record_place first = batch->places[extent->first];
        TRY(end_oldest(self, (record_place){first.input, portion->line_base + first.line}));
    }
    taker->checksum = (uint32_t)crc32_combine(taker->checksum, extent->checksum,
                                              (off_t)size_of(batch, extent->first, extent->end));
    const size_t end = extent->end - (batch->is_unfinished && extent->end == batch->count);
    for (size_t i = extent->first; i < end; i++) {
        const uint64_t bound =
            (extent->offset + size_of(batch, extent->first, i + 1)) / self->job->id_size;
        TRY(bytes_append(&taker->bounds, &bound, sizeof bound));
    }
    return FWY_OK;
}

static fwy_status take_extents(corpus_consumer *base, const batch_portion *portion)
{
    shard_writer *const self = writer_of(base);
    TRY(fwy_engine_confirm(self->job->engine, self->began_at));
    for (size_t i = 0; i < portion->extent_count; i++)
        TRY(take_extent(self, portion, &portion->extents[i]));
    return FWY_OK;
}

static fwy_status note_skipped(corpus_consumer *base, record_place place, const char *cause)
{
    return ledger_add_skipped(writer_of(base)->ledger, place, cause);
}

fwy_status shards_write(call *call, const corpus_job *job, uint64_t shard_size,
                        corpus_ledger *ledger)
{
    shard_writer self = {{place_documents, write_extents, note_skipped, take_extents},
                         job,
                         ledger,
                         shard_size,
                         fwy_now(),
                         ledger_first_shard(ledger)};
    fwy_status status = pipeline_run(call, job, &self.base);
    if (status == FWY_OK && self.oldest)
        status = end_oldest(&self, (record_place){job->inputs.count, 0});
    while (self.oldest)
        drop_oldest(&self);
    if (fwy_engine_confirm(job->engine, self.began_at) != FWY_OK || status == FWY_WRONG_ANSWER) {
        ledger_disown(ledger);
        return FWY_WRONG_ANSWER;
    }
    return status == FWY_OK ? ledger_finish(ledger, self.next_number) : status;
}
