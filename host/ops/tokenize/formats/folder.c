#include "ops/tokenize/formats/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "io/file.h"
#include "ops/tokenize/formats/model_settings.h"

#define MERGED_TOKENS_NAME "vocab.json"
#define MAX_SIZE_BESIDE (32 * MIB)
#define PATH_BESIDE_SIZE (PATH_MAX + NAME_MAX)

/* Best first. */
static const char *const vocab_names[] = {
    "tokenizer.json",  "tekken*.json", "tokenizer.model",         "*.model",
    "*.model.v[0-9]*", "*.tiktoken",   "bpe_simple_vocab_*.txt*", "vocab.txt",
    MERGES_NAME};

/* Returns how many entries match, and names the last. */
static size_t match_entries(DIR *listing, const char *pattern, char name[NAME_MAX + 1])
{
    size_t count = 0;
    rewinddir(listing);
    /* The listing is this thread's own. NOLINTNEXTLINE(concurrency-mt-unsafe) */
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0) {
            copy_text(name, NAME_MAX + 1, entry->d_name);
            count++;
        }
    }
    return count;
}

fwy_status folder_find_vocab(const char *folder, char path[PATH_MAX])
{
    DIR *const listing = opendir(folder);
    if (!listing)
        return fail_errno("%s", folder);
    char name[NAME_MAX + 1];
    size_t count = 0;
    const char *const *pattern = vocab_names;
    while (count == 0 && pattern < vocab_names + COUNT_OF(vocab_names))
        count = match_entries(listing, *pattern++, name);
    closedir(listing);
    if (count == 0)
        return fail(FWY_BAD_INPUT,
                    "%s: this directory has no tokenizer.json, tekken.json, .model, .tiktoken, "
                    "vocab.txt or merges.txt",
                    folder);
    if (count > 1)
        return fail(FWY_BAD_INPUT, "%s: it has several files like %s; name one", folder,
                    pattern[-1]);
    if (strcmp(name, MERGES_NAME) == 0)
        COPY_TEXT(name, MERGED_TOKENS_NAME);
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        return fail(FWY_BAD_ARGUMENT, "%s: the path is too long", folder);
    return FWY_OK;
}

bool has_merges_beside(const vocab_draft *self)
{
    return self->is_in_folder && strcmp(strrchr(self->path, '/') + 1, MERGED_TOKENS_NAME) == 0;
}

static const char *path_beside(const vocab_draft *self, const char *name,
                               char path[PATH_BESIDE_SIZE])
{
    const char *const slash = strrchr(self->path, '/');
    (void)snprintf(path, PATH_BESIDE_SIZE, "%.*s%s", slash ? (int)(slash + 1 - self->path) : 0,
                   self->path, name);
    return path;
}

fwy_status read_text_beside(vocab_draft *self, const char *name, bytes *text)
{
    char path[PATH_BESIDE_SIZE];
    TRY(file_read_all(path_beside(self, name, path), 0, MAX_SIZE_BESIDE, text));
    TRY(bytes_reserve(text, 0));
    bytes_drop_front(text, text_bom_size(text->data, text->size));
    draft_digest(self, text->data, text->size);
    return FWY_OK;
}

fwy_status read_json_beside(vocab_draft *self, const char *name, json_t **root)
{
    char path[PATH_BESIDE_SIZE];
    if (faccessat(AT_FDCWD, path_beside(self, name, path), F_OK, AT_SYMLINK_NOFOLLOW) != 0)
        return FWY_OK;
    SCOPED(bytes_free) bytes text = {0};
    TRY(read_text_beside(self, name, &text));
    /* A model_max_length is often 10^30, which is too large for an integer. */
    return parse_json(path, (const char *)text.data, text.size,
                      JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, root);
}

/* Returns FWY_NO_TOKEN if there is none. */
static uint32_t id_of(const fwy_vocab *vocab, const json_t *config, const char *key)
{
    const char *const text = token_of(config, key);
    return vocab_find(vocab, text, strlen(text));
}

static bool is_sentencepiece_model(const fwy_vocab *vocab)
{
    const text_stage *const stage = &vocab->rules.stages[STAGE_RAW];
    return stage->step_count > 0 && stage->steps[0]->class == &step_sentencepiece;
}

static bool is_left(const json_t *config, const char *key, bool otherwise)
{
    return member(config, key) ? strcmp(string_of(config, key, ""), "left") == 0 : otherwise;
}

fwy_status apply_tokenizer_config(vocab_draft *self)
{
    SCOPED(model_settings_free) model_settings settings = {0};
    /* Many classes renumber a SentencePiece model's ids, or change the text first. */
    if (is_sentencepiece_model(self->vocab))
        TRY(read_model_settings(self, FAMILY_LLAMA | FAMILY_T5 | FAMILY_PLAIN, FAMILY_PLAIN,
                                &settings));
    else if (has_merges_beside(self))
        TRY(read_model_settings(self, BPE_FAMILIES, FAMILY_PLAIN, &settings));
    else
        TRY(read_json_beside(self, CONFIG_NAME, &settings.config));
    const json_t *const config = settings.config;
    input_rules *const input = &self->vocab->input;
    const json_t *const limit = member(config, "model_max_length");
    const double max_length = json_number_value(limit ? limit : member(config, "max_len"));
    if (max_length >= 1 && max_length <= INT32_MAX)
        input->max_length = (uint32_t)max_length;
    input->pads_left = is_left(config, "padding_side", input->pads_left);
    input->truncates_left = is_left(config, "truncation_side", input->truncates_left);
    const uint32_t pad_id = id_of(self->vocab, config, "pad_token");
    input->pad_id = pad_id != FWY_NO_TOKEN ? pad_id : input->pad_id;

    const uint32_t start = flag_of(config, "add_bos_token", false)
                               ? id_of(self->vocab, config, "bos_token")
                               : FWY_NO_TOKEN;
    const uint32_t end = flag_of(config, "add_eos_token", false)
                             ? id_of(self->vocab, config, "eos_token")
                             : FWY_NO_TOKEN;
    return input->templates[0].size == 0
               ? draft_set_templates(self, start, end, start, settings.family != FAMILY_T5)
               : FWY_OK;
}
