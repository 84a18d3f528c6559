/* The parts of a tokenizer.json that come after the model: templates, limits and the decoder. */
#include "ops/tokenize/formats/hugging_face.h"

/* ---- Templates ------------------------------------------------------------------------------ */

static fwy_status read_id(const json_t *value, uint32_t *id)
{
    const json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;
    *id = (uint32_t)number;
    if (number < 0 || number >= FWY_VOCAB_MAX_IDS)
        return fail(FWY_BAD_INPUT, "a template or the padding has no proper id");
    return FWY_OK;
}

/* tokenizers 0.23 wraps each item in an object that names its kind, and lists the ids apart. */
static fwy_status read_template_item(const json_t *processor, const json_t *item, bytes *template)
{
    const json_t *const special = member(item, "SpecialToken");
    const json_t *const sequence = member(item, "Sequence");
    const json_t *const inner = special ? special : sequence;
    const json_int_t type_id = integer_of(inner ? inner : item, "type_id", 0);
    if (type_id < 0 || type_id > UINT8_MAX)
        return unsupported("a type_id outside 0 to %d", UINT8_MAX);
    template_item next = {.type_id = (uint32_t)type_id};
    const char *const text = string_of(sequence, "id", string_of(item, "seq", NULL));
    if (text) {
        next.id = strcmp(text, "A") == 0 ? TEMPLATE_FIRST : TEMPLATE_SECOND;
        return bytes_append(template, &next, sizeof next);
    }
    const json_t *const ids = member(
        special ? member(member(processor, "special_tokens"), string_of(special, "id", "")) : item,
        "ids");
    if (!json_is_array(ids))
        return fail(FWY_BAD_INPUT, "a template names a special token that has no ids");
    for (size_t i = 0; i < json_array_size(ids); i++) {
        TRY(read_id(json_array_get(ids, i), &next.id));
        TRY(bytes_append(template, &next, sizeof next));
    }
    return FWY_OK;
}

static fwy_status read_templates(input_rules *input, const json_t *processor)
{
    static const char *const keys[] = {"single", "pair"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *const items = member(processor, keys[i]);
        for (size_t j = 0; j < json_array_size(items); j++)
            TRY(read_template_item(processor, json_array_get(items, j), &input->templates[i]));
    }
    return FWY_OK;
}

static fwy_status read_processor(void *context, const json_t *step)
{
    vocab_draft *const self = context;
    input_rules *const input = &self->vocab->input;
    const bool is_roberta = has_type(step, "RobertaProcessing");
    if ((is_roberta || has_type(step, "ByteLevel")) && flag_of(step, "trim_offsets", true)) {
        input->trims_offsets = true;
        input->keeps_first_space = flag_of(step, "add_prefix_space", true);
    }
    if (has_type(step, "ByteLevel"))
        return FWY_OK;
    if (input->templates[0].size > 0)
        return unsupported("%s", "a second template in the post-processor");
    if (has_type(step, "TemplateProcessing"))
        return read_templates(input, step);
    if (!is_roberta && !has_type(step, "BertProcessing"))
        return unsupported("the post-processor %.40s", type_of(step));
    uint32_t start;
    uint32_t end;
    TRY(read_id(json_array_get(member(step, "cls"), 1), &start));
    TRY(read_id(json_array_get(member(step, "sep"), 1), &end));
    return draft_set_templates(self, start, end, is_roberta ? end : FWY_NO_TOKEN, !is_roberta);
}

static bool is_left(const json_t *part)
{
    return strcmp(string_of(part, "direction", ""), "Left") == 0;
}

/* These are only defaults, for a caller who asks for truncation or padding. */
static fwy_status read_limits(input_rules *input, const json_t *truncation, const json_t *padding)
{
    const json_int_t max_length = integer_of(truncation, "max_length", 0);
    input->max_length = max_length > 0 && max_length <= INT32_MAX ? (uint32_t)max_length : 0;
    input->truncates_left = is_left(truncation);
    input->pads_left = is_left(padding);
    input->pad_type_id = (uint8_t)integer_of(padding, "pad_type_id", 0);
    return member(padding, "pad_id") ? read_id(member(padding, "pad_id"), &input->pad_id) : FWY_OK;
}

/* ---- Decoders ------------------------------------------------------------------------------- */

typedef struct decoder_reader {
    decoding_rules *rules;
    bool has_fused; /* the tokens have become one text */
} decoder_reader;

static fwy_status read_space_mark(decoding_rules *rules, const char *mark)
{
    if (*rules->space_mark || !*mark)
        return unsupported("%s", "a decoder that replaces more or less than one mark");
    return read_mark(rules->space_mark, mark);
}

static fwy_status read_decoder(void *context, const json_t *step)
{
    decoder_reader *const self = context;
    decoding_rules *const rules = self->rules;
    const bool gives_spaces = strcmp(string_of(step, "content", ""), " ") == 0;
    if (has_type(step, "ByteLevel") || has_type(step, "Fuse")) {
        self->has_fused = true;
    } else if (has_type(step, "ByteFallback")) {
        rules->reads_byte_tokens = true;
    } else if (has_type(step, "BPEDecoder")) {
        TRY(read_mark(rules->suffix, string_of(step, "suffix", "</w>")));
    } else if (has_type(step, "WordPiece")) {
        rules->separates_tokens = true;
        rules->cleans_up_spaces = flag_of(step, "cleanup", true);
        TRY(read_mark(rules->prefix, string_of(step, "prefix", WORDPIECE_PREFIX)));
    } else if (has_type(step, "Metaspace")) {
        uint32_t scheme;
        TRY(read_prefix_scheme(step, &scheme));
        rules->drops_first_marks = scheme != 0;
        TRY(read_space_mark(rules, string_of(step, "replacement", METASPACE)));
    } else if (has_type(step, "Replace") && gives_spaces) {
        TRY(read_space_mark(rules, string_of(member(step, "pattern"), "String", "")));
    } else if (has_type(step, "Strip") && gives_spaces && self->has_fused &&
               integer_of(step, "stop", 0) == 0) {
        rules->leading_spaces = (uint32_t)integer_of(step, "start", 0);
    } else {
        return unsupported("the decoder %.40s, as it is used here,", type_of(step));
    }
    return FWY_OK;
}

fwy_status read_json_output(vocab_draft *self, const json_t *root)
{
    fwy_vocab *const vocab = self->vocab;
    TRY(read_each_step(member(root, "post_processor"), "processors", read_processor, self));
    TRY(read_limits(&vocab->input, member(root, "truncation"), member(root, "padding")));
    const json_t *const decoder = member(root, "decoder");
    if (!decoder && tokenizer_of_variant(self->header.variant) == FWY_TOKENIZER_WORDPIECE &&
        !(self->header.flags & FWY_VOCAB_WHOLE_PIECES))
        vocab->decoding = BERT_DECODING;
    else
        vocab->decoding.separates_tokens =
            !decoder && !self->is_byte_level && !*vocab->decoding.suffix;
    return read_each_step(decoder, "decoders", read_decoder, &(decoder_reader){&vocab->decoding});
}
