#include "ops/tokenize/formats/model_settings.h"

#include <stdlib.h>
#include <strings.h>

#include "ops/tokenize/formats/folder.h"

#define END_OF_TEXT "\"<|endoftext|>\""
#define ROBERTA_TOKENS                                                         \
    "\"bos_token\": \"<s>\", \"eos_token\": \"</s>\", \"cls_token\": \"<s>\"," \
    "\"sep_token\": \"</s>\", \"pad_token\": \"<pad>\","                       \
    "\"mask_token\": {\"content\": \"<mask>\", \"lstrip\": true, \"normalized\": false}"

/* A name is that of a class, without "Tokenizer", or a model_type, in any case. */
static const struct family_entry {
    model_family family;
    const char *names;
    const char *defaults;
} families[] = {
    {FAMILY_BERT,
     "bert distilbert electra mobilebert convbert squeezebert layoutlm lxmert ernie megatron-bert "
     "dpr dprcontextencoder dprquestionencoder dprreader",
     "{\"unk_token\": \"[UNK]\", \"sep_token\": \"[SEP]\", \"pad_token\": \"[PAD]\","
     "\"cls_token\": \"[CLS]\", \"mask_token\": \"[MASK]\"}"},
    {FAMILY_MPNET, "mpnet", "{" ROBERTA_TOKENS ", \"unk_token\": \"[UNK]\"}"},
    {FAMILY_GPT2, "gpt2 gpt_neo gptj gpt_bigcode starcoder2 opt phi codegen",
     "{\"bos_token\": " END_OF_TEXT ", \"eos_token\": " END_OF_TEXT ", \"unk_token\": " END_OF_TEXT
     "}"},
    {FAMILY_ROBERTA, "roberta bart longformer led mvp",
     "{" ROBERTA_TOKENS ", \"unk_token\": \"<unk>\"}"},
    {FAMILY_CLIP, "clip",
     "{\"bos_token\": \"<|startoftext|>\", \"eos_token\": " END_OF_TEXT
     ", \"unk_token\": " END_OF_TEXT ", \"pad_token\": " END_OF_TEXT "}"},
    {FAMILY_QWEN2, "qwen2 qwen2_moe qwen3 qwen3_moe",
     "{\"eos_token\": " END_OF_TEXT ", \"unk_token\": " END_OF_TEXT ", \"pad_token\": " END_OF_TEXT
     "}"},
    {FAMILY_LLAMA, "llama codellama mistral mixtral phi3",
     "{\"bos_token\": \"<s>\", \"eos_token\": \"</s>\", \"add_bos_token\": true}"},
    {FAMILY_T5, "t5 mt5 umt5 longt5", "{\"eos_token\": \"</s>\", \"add_eos_token\": true}"},
    {FAMILY_PLAIN, "gemma gemma2 gemma3 baichuan internlm internlm2 yi", "{}"},
};

/* These are in the order in which transformers numbers those that the model lacks. */
static const char *const roles[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                    "pad_token", "cls_token", "mask_token"};
static const char *const role_lists[] = {"additional_special_tokens", "extra_special_tokens"};

/* ---- The family ----------------------------------------------------------------------------- */

static const struct family_entry *find_family(const char *name)
{
    const char *const suffix = strstr(name, "Tokenizer");
    const size_t size = suffix ? (size_t)(suffix - name) : strlen(name);
    for (const struct family_entry *entry = families; entry < families + COUNT_OF(families);
         entry++)
        for (const char *word = entry->names; *word; word += strspn(word, " ")) {
            const size_t length = strcspn(word, " ");
            if (length == size && strncasecmp(word, name, size) == 0)
                return entry;
            word += length;
        }
    return NULL;
}

static fwy_status choose_family(vocab_draft *draft, unsigned accepted, model_settings *self)
{
    json_auto_t *model = NULL;
    const char *name = string_of(self->config, "tokenizer_class", NULL);
    /* Python writes some numbers, such as Infinity, that are not JSON. */
    const fwy_status status = name ? FWY_OK : read_json_beside(draft, "config.json", &model);
    if (status != FWY_OK && status != FWY_BAD_INPUT)
        return status;
    name = name ? name : string_of(model, "tokenizer_class", string_of(model, "model_type", NULL));
    if (!name)
        return FWY_OK;
    const struct family_entry *const entry = find_family(name);
    if (!entry || !(entry->family & accepted))
        return fail(FWY_BAD_INPUT,
                    "%s: the rules of %.40s are not supported without the model's tokenizer.json%s",
                    draft->name, name,
                    accepted & BPE_FAMILIES ? ""
                                            : "; to take this file as it is, give its own path");
    self->family = entry->family;
    return FWY_OK;
}

static fwy_status add_defaults(model_settings *self)
{
    const struct family_entry *entry = families;
    while (entry->family != self->family)
        entry++;
    json_auto_t *defaults = NULL;
    TRY(parse_json("defaults", entry->defaults, strlen(entry->defaults), 0, &defaults));
    return json_object_update_missing(self->config, defaults) == 0 ? FWY_OK : fail_no_memory();
}

/* ---- Added tokens --------------------------------------------------------------------------- */

/* Puts a token in `tokens`, under its content, unless it is there. It is a string or an object. */
static fwy_status note_token(json_t *tokens, json_t *token, bool is_special, double order)
{
    const char *const content =
        json_is_string(token) ? json_string_value(token) : string_of(token, "content", "");
    if (!*content || json_object_get(tokens, content))
        return FWY_OK;
    json_t *const entry =
        json_pack("{sssbsf}", "content", content, "special", is_special, "order", order);
    const bool is_noted = json_object_set_new(tokens, content, entry) == 0 &&
                          (!json_is_object(token) || json_object_update_missing(entry, token) == 0);
    return is_noted ? FWY_OK : fail_no_memory();
}

/* They come after all the tokens that have ids. */
static fwy_status note_special_tokens(const json_t *config, json_t *tokens)
{
    double order = FWY_VOCAB_MAX_IDS;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        TRY(note_token(tokens, member(config, roles[i]), true, order++));
    for (size_t i = 0; i < COUNT_OF(role_lists); i++) {
        const json_t *const list = member(config, role_lists[i]);
        for (size_t j = 0; j < json_array_size(list); j++)
            TRY(note_token(tokens, json_array_get(list, j), true, order++));
    }
    return FWY_OK;
}

static fwy_status note_numbered_tokens(vocab_draft *draft, const json_t *config, json_t *special,
                                       json_t *tokens)
{
    const char *key;
    json_t *value;
    json_t *const by_id = member(config, "added_tokens_decoder");
    json_object_foreach(by_id, key, value)
    {
        const bool is_special = flag_of(value, "special", false) ||
                                json_object_get(special, string_of(value, "content", ""));
        TRY(note_token(tokens, value, is_special, (double)strtoll(key, NULL, 10)));
    }
    json_auto_t *by_content = NULL;
    if (!by_id)
        TRY(read_json_beside(draft, "added_tokens.json", &by_content));
    json_object_foreach(by_content, key, value)
    {
        json_auto_t *content = json_string(key);
        TRY(content ? note_token(tokens, content, json_object_get(special, key),
                                 json_number_value(value))
                    : fail_no_memory());
    }
    return json_object_update_missing(tokens, special) == 0 ? FWY_OK : fail_no_memory();
}

static int compare_orders(const void *left, const void *right)
{
    const double a = json_number_value(member(*(const json_t *const *)left, "order"));
    const double b = json_number_value(member(*(const json_t *const *)right, "order"));
    return (a > b) - (a < b);
}

static fwy_status list_added_tokens(vocab_draft *draft, model_settings *self)
{
    json_auto_t *special = json_object();
    json_auto_t *tokens = json_object();
    self->added = json_array();
    if (!special || !tokens || !self->added)
        return fail_no_memory();
    TRY(note_special_tokens(self->config, special));
    TRY(note_numbered_tokens(draft, self->config, special, tokens));

    SCOPED(bytes_free) bytes list = {0};
    const char *content;
    json_t *token;
    json_object_foreach(tokens, content, token)
    {
        TRY(bytes_append(&list, (const void *)&token, sizeof(json_t *)));
    }
    json_t **const sorted = (json_t **)list.data;
    const size_t count = list.size / sizeof(json_t *);
    if (count > 0)
        qsort((void *)sorted, count, sizeof(json_t *), compare_orders);
    for (size_t i = 0; i < count; i++)
        if (json_array_append(self->added, sorted[i]) != 0)
            return fail_no_memory();
    return FWY_OK;
}

/* ---- The whole ------------------------------------------------------------------------------ */

fwy_status read_model_settings(vocab_draft *draft, unsigned accepted, model_family otherwise,
                               model_settings *self)
{
    *self = (model_settings){otherwise};
    TRY(read_json_beside(draft, CONFIG_NAME, &self->config));
    if (!json_is_object(self->config)) {
        json_decref(self->config);
        self->config = json_object();
    }
    /* Older folders keep their special tokens apart. */
    json_auto_t *special = NULL;
    if (!member(self->config, "added_tokens_decoder"))
        TRY(read_json_beside(draft, "special_tokens_map.json", &special));
    if (!self->config ||
        (json_is_object(special) && json_object_update(self->config, special) != 0))
        return fail_no_memory();
    TRY(choose_family(draft, accepted, self));
    TRY(add_defaults(self));
    return list_added_tokens(draft, self);
}

void model_settings_free(model_settings *self)
{
    json_decref(self->config);
    json_decref(self->added);
}
