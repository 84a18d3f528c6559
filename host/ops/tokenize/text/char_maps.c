/* The steps that take each character by itself. */
#include <fallway/plugin/tokenize.h>
#include <utf8proc.h>

#include "ops/tokenize/text/steps.h"
#include "support/util.h"

#define CAPITAL_SIGMA 0x3a3
#define FINAL_SIGMA "\u03c2"

static bool changes(char_map *map, uint32_t code)
{
    uint32_t result[MAX_MAPPED_CHARS];
    return map(code, result) != 1 || result[0] != code;
}

static fwy_status compile(text_step *self)
{
    for (uint32_t code = 0; code < FILTERED_CODES; code++)
        if (changes(self->class->map, code))
            char_filter_add(&self->filter, code);
    for (uint32_t code = FILTERED_CODES; code < CODE_POINTS; code += FILTERED_CODES)
        char_filter_add(&self->filter, code);
    if (changes(self->class->map, NOT_A_CHAR))
        char_filter_add_bad_bytes(&self->filter);
    return FWY_OK;
}

static void apply(const text_step *self, text_editor *editor)
{
    const uint8_t *const text = editor->source.data;
    const size_t size = editor->source.size;
    for (size_t at = 0; (at = char_filter_find(&self->filter, text, size, at)) < size;) {
        const size_t start = at;
        uint32_t codes[MAX_MAPPED_CHARS];
        const size_t count = self->class->map(utf8_next(text, size, &at), codes);
        uint8_t mapped[MAX_MAPPED_CHARS * UTF8_MAX_SIZE];
        size_t mapped_size = 0;
        for (size_t i = 0; i < count; i++)
            mapped_size += utf8_write(codes[i], mapped + mapped_size);
        editor_drop(editor, start, at);
        editor_put(editor, mapped, mapped_size, start);
    }
}

static size_t lowercase(uint32_t code, uint32_t *result)
{
    result[0] = unicode_to_lower(code);
    result[1] = COMBINING_DOT_ABOVE;
    return code == CAPITAL_I_WITH_DOT ? 2 : 1;
}

static size_t strip_marks(uint32_t code, uint32_t *result)
{
    *result = code;
    return !(unicode_lookup(unicode_traits, code) & TRAIT_MARK);
}

static size_t bert_clean(uint32_t code, uint32_t *result)
{
    const uint32_t kind = unicode_lookup(unicode_bert_kinds, code);
    *result = kind == FWY_CHAR_SPACE ? ' ' : code;
    return kind != FWY_CHAR_IGNORED && code != NOT_A_CHAR;
}

static size_t bert_ideographs(uint32_t code, uint32_t *result)
{
    const bool is_ideograph = unicode_lookup(unicode_bert_kinds, code) == BERT_IDEOGRAPH;
    result[0] = result[2] = ' ';
    result[is_ideograph] = code;
    return is_ideograph ? 3 : 1;
}

static size_t bert_strip_accents(uint32_t code, uint32_t *result)
{
    *result = code;
    return unicode_lookup(unicode_accent_kinds, code) != ACCENT_STRIPPED;
}

static bool is_between(uint32_t code, uint32_t first, uint32_t last)
{
    return code >= first && code <= last;
}

static size_t nmt(uint32_t code, uint32_t *result)
{
    static const uint32_t spaces[] = {'\t',   '\n',   '\f',   '\r',   0x1680,
                                      0x2028, 0x2029, 0x2581, 0xfeff, 0xfffd};
    *result = is_between(code, 0x200b, 0x200f) ? ' ' : code;
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        *result = code == spaces[i] ? ' ' : *result;
    return !is_between(*result, 1, 0x1f) && code != 0x7f && code != 0x8f && code != 0x9f;
}

/* What ftfy does to single characters: it reads C1 controls as Windows-1252, straightens quotes,
 * takes Latin ligatures apart, evens out widths and drops controls. */
static size_t clip_repair(uint32_t code, uint32_t *result)
{
    static const uint16_t windows_1252[] = {
        0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021, 0x2c6,  0x2030, 0x160,
        0x2039, 0x152,  0x8d,   0x17d,  0x8f,   0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178};
    code = is_between(code, 0x80, 0x9f) ? windows_1252[code - 0x80] : code;
    if (code == 0x2bc || is_between(code, 0x2018, 0x201f))
        code = code < 0x201c ? '\'' : '"';
    if (code == 0x149 || code == 0xfb05) {
        result[0] = code == 0x149 ? '\'' : 0x17f;
        result[1] = code == 0x149 ? 'n' : 't';
        return 2;
    }
    if (is_between(code, 0x132, 0x133) || is_between(code, 0x1c4, 0x1cc) ||
        is_between(code, 0x1f1, 0x1f3) || is_between(code, 0xfb00, 0xfb06) ||
        is_between(code, 0xff01, 0xffef))
        return (size_t)utf8proc_decompose_char((int32_t)code, (int32_t *)result, MAX_MAPPED_CHARS,
                                               UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT, NULL);
    *result = code;
    return !(code <= 0x08 || code == '\v' || is_between(code, 0x0e, 0x1f) || code == 0x7f ||
             is_between(code, 0x206a, 0x206f) || code == 0xfeff ||
             is_between(code, 0xfff9, 0xfffc));
}

const step_class step_lowercase = {compile, apply, lowercase};
const step_class step_strip_marks = {compile, apply, strip_marks};
const step_class step_bert_clean = {compile, apply, bert_clean};
const step_class step_bert_ideographs = {compile, apply, bert_ideographs};
const step_class step_bert_strip_accents = {compile, apply, bert_strip_accents};
const step_class step_nmt = {compile, apply, nmt};
const step_class step_clip_repair = {compile, apply, clip_repair};

/* ---- Python lowers a sigma at the end of a word to a letter of its own ----------------------- */

static bool is_cased(uint32_t code)
{
    const utf8proc_category_t category = utf8proc_category((int32_t)code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

static bool is_passed_over(uint32_t code)
{
    const utf8proc_category_t category = utf8proc_category((int32_t)code);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK || code == '\'' || code == '.' || code == ':';
}

/* No text is cut at these, so a sigma is seen together with the letters that decide it. */
static fwy_status compile_final_sigma(text_step *self)
{
    for (uint32_t code = 0; code < FILTERED_CODES; code++)
        if (is_cased(code) || is_passed_over(code))
            char_filter_add(&self->filter, code);
    return FWY_OK;
}

static void apply_final_sigma(const text_step *self, text_editor *editor)
{
    (void)self;
    const uint8_t *const text = editor->source.data;
    const size_t size = editor->source.size;
    uint8_t sigma[UTF8_MAX_SIZE];
    const size_t sigma_size = utf8_write(CAPITAL_SIGMA, sigma);
    for (const uint8_t *at = text; (at = memmem(at, size - (size_t)(at - text), sigma, sigma_size));
         at += sigma_size) {
        const size_t start = (size_t)(at - text);
        uint32_t before = '.';
        uint32_t after = '.';
        for (size_t place = start; place > 0 && is_passed_over(before);)
            before = utf8_previous(text, &place);
        for (size_t place = start + sigma_size; place < size && is_passed_over(after);)
            after = utf8_next(text, size, &place);
        if (is_cased(before) && !is_cased(after)) {
            editor_drop(editor, start, start + sigma_size);
            editor_put(editor, FINAL_SIGMA, strlen(FINAL_SIGMA), start);
        }
    }
}

const step_class step_final_sigma = {compile_final_sigma, apply_final_sigma};
