/* The steps that put in text of their own. */
#include "base/error.h"
#include "ops/tokenize/text/steps.h"
#include "support/util.h"

static void replace_match(const text_step *self, text_editor *editor, size_t start, size_t end)
{
    editor_drop(editor, start, end);
    editor_put(editor, self->content.data, self->content.size, end - 1);
}

static fwy_status compile_replace(text_step *self)
{
    char_filter_add_text(&self->filter, self->sought.data, self->sought.size);
    return FWY_OK;
}

/* What models replace starts with a rare byte, which memchr finds sooner than memmem would. */
static void apply_replace(const text_step *self, text_editor *editor)
{
    const uint8_t *const text = editor->source.data;
    const size_t size = editor->source.size;
    const bytes sought = self->sought;
    for (size_t at = 0; size - at >= sought.size;) {
        const uint8_t *const found = memchr(text + at, sought.data[0], size - at - sought.size + 1);
        if (!found)
            break;
        at = (size_t)(found - text);
        const bool is_match = memcmp(found, sought.data, sought.size) == 0;
        if (is_match)
            replace_match(self, editor, at, at + sought.size);
        at += is_match ? sought.size : 1;
    }
}

const step_class step_replace = {compile_replace, apply_replace};

/* The filter has each character that the automaton can take, or tell from the end of the text. */
static fwy_status compile_replace_pattern(text_step *self)
{
    TRY(split_rules_compile(&self->splitters));
    const split_tables tables = split_rules_tables(&self->splitters);
    bool matters[FWY_COLUMNS] = {0};
    for (size_t row = 0; row < self->splitters.row_ends[0]; row++) {
        const uint16_t *const entries = tables.transitions + row * FWY_COLUMNS;
        for (size_t column = 0; column < FWY_COLUMNS; column++)
            matters[column] |= entries[column] != entries[FWY_COLUMN_END];
    }
    for (uint32_t code = 0; code < CODE_POINTS; code += code < FILTERED_CODES ? 1 : FILTERED_CODES)
        if (code >= FILTERED_CODES || matters[split_column(&tables, code)])
            char_filter_add(&self->filter, code);
    return FWY_OK;
}

static void apply_replace_pattern(const text_step *self, text_editor *editor)
{
    const split_tables tables = split_rules_tables(&self->splitters);
    const uint8_t *const text = editor->source.data;
    const size_t size = editor->source.size;
    for (size_t at = 0, end; (at = char_filter_find(&self->filter, text, size, at)) < size;
         at = end) {
        end = splitter_match(&tables, tables.splitters[0], text, size, at);
        if (end == at)
            utf8_next(text, size, &end);
        else if (editor->source.origins || end - at != self->content.size ||
                 memcmp(text + at, self->content.data, end - at) != 0)
            replace_match(self, editor, at, end);
    }
}

const step_class step_replace_pattern = {compile_replace_pattern, apply_replace_pattern};

static fwy_status compile_prepend(text_step *self)
{
    (void)self;
    return FWY_OK;
}

static void apply_prepend(const text_step *self, text_editor *editor)
{
    if (editor->source.is_continued || (editor->source.size == 0 && !editor->source.continues))
        return;
    editor_drop(editor, 0, 0);
    editor_put(editor, self->content.data, self->content.size, 0);
}

const step_class step_prepend = {compile_prepend, apply_prepend};
