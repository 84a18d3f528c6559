/*
 * inih cuts long lines, joins indented ones and says nothing of a section without keys, and the
 * options that change this are process-wide. So it is fed a tamed file: lines with no indentation
 * or comment, each cut after its "=", and a marker key after every heading. Values, of any length,
 * are taken from the real line.
 */
#include "config/ini_file.h"

#include <ini.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "common/util.h"

#define MAX_FILE_SIZE MIB
#define MAX_SECTION_LENGTH 49 /* inih silently cuts longer names */
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"
#define SPACE " \t\r\n\v\f"
#define HEADING_MARKER "heading="

typedef struct ini_feed {
    const char *name;
    char *rest; /* the lines still to read */
    unsigned line_number;
    bool marker_is_due;
    const char *value; /* of the line that inih is parsing; NULL for a marker */
    ini_entry_fn *on_entry;
    void *context;
    fwy_status status;
} ini_feed;

static bool is_space(char c)
{
    return c && strchr(SPACE, c);
}

char *trim_space(char *text)
{
    text += strspn(text, SPACE);
    size_t length = strlen(text);
    while (length > 0 && is_space(text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

static bool is_blank_or_comment(const char *text)
{
    return strchr(";#", text[strspn(text, SPACE)]) != NULL;
}

/* A mark inside a word, as in /opt/c#/lib, is part of the value. */
static char *cut_comment(char *value)
{
    for (char *mark = strpbrk(value, ";#"); mark; mark = strpbrk(mark + 1, ";#")) {
        if (mark == value || is_space(mark[-1]) || is_space(mark[1]) || !mark[1]) {
            *mark = '\0';
            break;
        }
    }
    return trim_space(value);
}

static fwy_status read_value(char *text, const char **value)
{
    text = trim_space(text);
    if (*text != '"' && *text != '\'') {
        *value = cut_comment(text);
        return FWY_OK;
    }
    char *const closing = strchr(text + 1, *text);
    if (!closing)
        return fail(FWY_BAD_CONFIG, "the quote is not closed");
    if (is_blank_or_comment(closing + 1)) {
        *closing = '\0';
        *value = text + 1;
    } else {
        *value = cut_comment(text); /* a list of quoted items */
    }
    return FWY_OK;
}

static fwy_status tame_heading(ini_feed *feed, char *line, char *tamed, size_t size)
{
    char *const closing = strchr(line, ']');
    if (!closing)
        return fail(FWY_BAD_CONFIG, "the heading has no closing ]");
    if (!is_blank_or_comment(closing + 1))
        return fail(FWY_BAD_CONFIG, "only a comment may follow a heading on its line");
    *closing = '\0';
    const char *const name = trim_space(line + 1);
    if (!*name || strlen(name) > MAX_SECTION_LENGTH || strpbrk(name, ";#"))
        return fail(FWY_BAD_CONFIG, "a section needs a name of 1 to %d characters, without ; or #",
                    MAX_SECTION_LENGTH);
    snprintf(tamed, size, "[%s]", name);
    feed->marker_is_due = true;
    return FWY_OK;
}

static fwy_status tame_setting(ini_feed *feed, char *line, char *tamed, size_t size)
{
    char *const separator = strpbrk(line, "=:;#");
    if (!separator || separator == line || strchr(";#", *separator))
        return fail(FWY_BAD_CONFIG, "expected KEY = VALUE or [SECTION], not \"%.60s\"", line);
    *separator = '\0';
    if ((size_t)snprintf(tamed, size, "%s=", trim_space(line)) >= size - 1)
        return fail(FWY_BAD_CONFIG, "the key is too long");
    return read_value(separator + 1, &feed->value);
}

/* They come with text that is pasted from a web page. From the first quote on, they stay. */
static void blank_no_break_spaces(char *line)
{
    const char *const end = line + strcspn(line, "\"'");
    while ((line = strstr(line, NO_BREAK_SPACE)) && line < end)
        line = (char *)memset(line, ' ', strlen(NO_BREAK_SPACE)) + 1;
}

/* Lines end with LF, CRLF or CR. Files that were joined can have a byte order mark on any. */
static char *take_line(ini_feed *feed)
{
    char *line = feed->rest;
    char *const end = line + strcspn(line, "\r\n");
    feed->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    feed->line_number++;
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    blank_no_break_spaces(line);
    return trim_space(line);
}

static char *next_tamed_line(char *tamed, int size, void *stream)
{
    ini_feed *const feed = stream;
    feed->value = NULL;
    if (feed->marker_is_due) {
        feed->marker_is_due = false;
        copy_text(tamed, (size_t)size, HEADING_MARKER);
        return tamed;
    }
    while (feed->status == FWY_OK && *feed->rest) {
        char *const line = take_line(feed);
        if (is_blank_or_comment(line))
            continue;
        feed->status =
            (*line == '[' ? tame_heading : tame_setting)(feed, line, tamed, (size_t)size);
        if (feed->status == FWY_OK)
            return tamed;
    }
    return NULL;
}

static int take_entry(void *user, const char *section, const char *key, const char *cut_value)
{
    (void)cut_value;
    ini_feed *const feed = user;
    char origin[PATH_MAX];
    snprintf(origin, sizeof origin, "%s:%u", feed->name, feed->line_number);
    feed->status =
        feed->on_entry(feed->context, section, feed->value ? key : NULL, feed->value, origin);
    return feed->status == FWY_OK;
}

static fwy_status parse(ini_feed *feed)
{
    if (ini_parse_stream(next_tamed_line, feed, take_entry, feed) != 0 && feed->status == FWY_OK)
        return fail(FWY_BAD_CONFIG, "%s: not an ini file", feed->name);
    if (feed->status != FWY_OK)
        return fail_within(feed->status, "%s:%u", feed->name, feed->line_number);
    return FWY_OK;
}

static fwy_status read_text(const char *path, bytes *text)
{
    const fwy_status status = file_read_all(path, MAX_FILE_SIZE, text);
    if (status != FWY_OK)
        return status == FWY_NO_MEMORY ? status : FWY_BAD_CONFIG;
    if (memchr(text->data, '\0', text->size))
        return fail(FWY_BAD_CONFIG, "%s: holds zero bytes, as UTF-16 does; save it as UTF-8",
                    file_display_name(path));
    return bytes_append(text, "", 1);
}

fwy_status ini_file_read(const char *path, ini_entry_fn *on_entry, void *context)
{
    bytes text = {0};
    fwy_status status = read_text(path, &text);
    if (status == FWY_OK)
        status = parse(&(ini_feed){.name = file_display_name(path),
                                   .rest = (char *)text.data,
                                   .on_entry = on_entry,
                                   .context = context});
    bytes_free(&text);
    return status;
}
