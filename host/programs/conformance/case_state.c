/* A case's bookkeeping and its account of a failure. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

#include "programs/conformance/conformance.h"

#define SIDE_SETUP_SHARE 0.25
#define MAX_PRINTED_BYTES 128

unsigned case_rounds(const case_state *t, unsigned usual)
{
    const double rounds = usual * t->effort * (t->is_main_setup ? 1 : SIDE_SETUP_SHARE);
    return rounds < 1 ? 1 : (unsigned)rounds;
}

void case_describe(case_state *t, const char *format, ...)
{
    if (t->description_is_used)
        t->description[0] = '\0';
    t->description_is_used = false;
    char line[sizeof t->description];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    const size_t used = strlen(t->description);
    snprintf(t->description + used, sizeof t->description - used, "    %s\n", line);
}

void case_describe_bytes(case_state *t, const char *label, const void *data, size_t size)
{
    const uint8_t *const bytes = data;
    char text[4 * MAX_PRINTED_BYTES + 1] = "";
    char *end = text;
    for (size_t i = 0; i < min_u64(size, MAX_PRINTED_BYTES); i++) {
        const bool is_plain = isprint(bytes[i]) && bytes[i] != '"' && bytes[i] != '\\';
        end += snprintf(end, sizeof "\\377", is_plain ? "%c" : "\\%03o", bytes[i]);
    }
    case_describe(t, "%s, %zu bytes: \"%s\"%s", label, size, text,
                  size > MAX_PRINTED_BYTES ? "..." : "");
}

void case_fail(case_state *t, const char *format, ...)
{
    if (t->failed)
        return;
    t->failed = true;
    va_list arguments;
    va_start(arguments, format);
    fputs("    ", t->findings);
    vfprintf(t->findings, format, arguments);
    va_end(arguments);
    fprintf(t->findings, "\n%s", t->description);
}

bool case_ok(case_state *t, fwy_status status)
{
    if (status != FWY_OK)
        case_fail(t, "%s: %s", fwy_status_name(status), fwy_error_message());
    return status == FWY_OK;
}

static bool has_memory(case_state *t, bool succeeded)
{
    if (!succeeded)
        case_fail(t, "out of memory");
    return succeeded;
}

void *case_allocate(case_state *t, size_t size)
{
    void *const memory = malloc(size ? size : 1);
    has_memory(t, memory);
    return memory;
}

bool case_text_open(case_state *t, case_text *self)
{
    self->file = open_memstream(&self->data, &self->size);
    return has_memory(t, self->file);
}

bool case_text_flush(case_state *t, case_text *self)
{
    return has_memory(t, fflush(self->file) == 0 && !ferror(self->file));
}

void case_text_close(case_text *self)
{
    if (self->file)
        fclose(self->file);
    free(self->data);
}
