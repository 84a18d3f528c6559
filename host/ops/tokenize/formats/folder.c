#include "ops/tokenize/formats/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "io/file.h"

#define CONFIG_NAME "tokenizer_config.json"
#define MAX_CONFIG_SIZE (16 * MIB)

/* Best first. */
static const char *const vocab_names[] = {
    "tokenizer.json",  "tekken*.json", "tokenizer.model",         "*.model",
    "*.model.v[0-9]*", "*.tiktoken",   "bpe_simple_vocab_*.txt*", "vocab.txt"};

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
                    "%s: this directory has no tokenizer.json, tekken.json, .model, .tiktoken or "
                    "vocab.txt",
                    folder);
    if (count > 1)
        return fail(FWY_BAD_INPUT, "%s: it has several files like %s; name one", folder,
                    pattern[-1]);
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        return fail(FWY_BAD_ARGUMENT, "%s: the path is too long", folder);
    return FWY_OK;
}

fwy_status read_tokenizer_config(vocab_draft *self, json_t **config)
{
    char path[PATH_MAX + sizeof CONFIG_NAME];
    const char *const slash = strrchr(self->path, '/');
    (void)snprintf(path, sizeof path, "%.*s" CONFIG_NAME, slash ? (int)(slash + 1 - self->path) : 0,
                   self->path);
    if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) != 0)
        return FWY_OK;
    SCOPED(bytes_free) bytes text = {0};
    TRY(file_read_all(path, 0, MAX_CONFIG_SIZE, &text));
    bytes_drop_front(&text, text_bom_size(text.data, text.size));
    /* Its model_max_length is often 10^30, which is too large for an integer. */
    return parse_json(path, (const char *)text.data, text.size,
                      JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, config);
}

/* A token is a string, or an object with a content. Returns FWY_NO_TOKEN if there is none. */
static uint32_t id_of(const fwy_vocab *vocab, const json_t *config, const char *key)
{
    const char *const text = string_of(member(config, key), "content", string_of(config, key, ""));
    return vocab_find(vocab, text, strlen(text));
}

static bool is_left(const json_t *config, const char *key, bool otherwise)
{
    return member(config, key) ? strcmp(string_of(config, key, ""), "left") == 0 : otherwise;
}

fwy_status apply_tokenizer_config(vocab_draft *self)
{
    json_auto_t *config = NULL;
    TRY(read_tokenizer_config(self, &config));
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
    return input->templates[0].size == 0 ? draft_set_templates(self, start, end, start, 1) : FWY_OK;
}
