/*
 * inih finds the sections, keys and comment lines. It is handed one line at a time with no
 * indentation, which it would take for a continuation. It knows no quotes and holds only 200 bytes
 * of a line, so a value is read from the line itself.
 */
#include "config/ini_file.h"

#include <errno.h>
#include <ini.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "os/file.h"
#include "support/text.h"
#include "support/util.h"

#define MAX_FILE_SIZE MIB
#define NO_BREAK_SPACE "\xC2\xA0"
#define SPACE " \t\r\n\v\f"

typedef struct ini_feed {
    const char *name;
    char *rest; /* the lines still to read */
    unsigned line_number;
    char *line; /* the one that inih is parsing, in full */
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

/* Removes a comment from the end of a value. A ; or # inside a word, as in /opt/c#/lib, stays. */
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

/* No-break spaces come with text pasted from a web page. Those before any quote become spaces. */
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
    line += text_bom_size(line, strlen(line));
    blank_no_break_spaces(line);
    return trim_space(line);
}

static char *next_line(char *copy, int size, void *stream)
{
    ini_feed *const feed = stream;
    if (feed->status != FWY_OK || !*feed->rest)
        return NULL;
    feed->line = take_line(feed);
    /* inih would drop a setting here in silence. */
    const char *const closing = *feed->line == '[' ? strchr(feed->line, ']') : NULL;
    if (closing && !is_blank_or_comment(closing + 1))
        feed->status = fail(FWY_BAD_CONFIG, "only a comment may follow a heading on its line");
    /* The spare byte keeps inih from looking for the rest of a long line. */
    copy_text(copy, (size_t)size - 1, feed->line);
    return copy;
}

static int take_entry(void *user, const char *section, const char *key, const char *cut_value)
{
    (void)cut_value;
    ini_feed *const feed = user;
    char *const separator = strpbrk(feed->line, "=:");
    if (!separator)
        return false;
    char origin[PATH_MAX];
    snprintf(origin, sizeof origin, "%s:%u", feed->name, feed->line_number);
    char name[INI_MAX_LINE];
    COPY_TEXT(name, section);
    const char *value;
    feed->status = read_value(separator + 1, &value);
    if (feed->status == FWY_OK)
        feed->status = feed->on_entry(feed->context, trim_space(name), key, value, origin);
    return true;
}

/* Fills `text` with the file and a NUL. */
static fwy_status read_text(const char *path, bytes *text)
{
    TRY(bytes_reserve(text, MAX_FILE_SIZE + 1));
    const int fd = os_file_open_input(path);
    ssize_t got = fd < 0 ? -1 : 1;
    while (got > 0 && (got = TEMP_FAILURE_RETRY(
                           read(fd, text->data + text->size, MAX_FILE_SIZE + 1 - text->size))) > 0)
        text->size += (size_t)got;
    const int cause = errno;
    if (fd >= 0)
        close(fd);
    if (got < 0)
        return fail(FWY_BAD_CONFIG, "%s", strerror(cause));
    if (text->size > MAX_FILE_SIZE)
        return fail(FWY_BAD_CONFIG, "larger than the limit of %zu bytes", (size_t)MAX_FILE_SIZE);
    if (memchr(text->data, '\0', text->size))
        return fail(FWY_BAD_CONFIG,
                    "holds zero bytes, as UTF-16 does, or a compressed file; save it as UTF-8");
    return bytes_append(text, "", 1);
}

fwy_status ini_file_read(const char *path, ini_entry_fn *on_entry, void *context)
{
    const char *const name = strcmp(path, "-") == 0 ? "standard input" : path;
    SCOPED(bytes_free) bytes text = {0};
    const fwy_status status = read_text(path, &text);
    if (status != FWY_OK)
        return fail_within(status, "%s", name);

    ini_feed feed = {name, (char *)text.data, .on_entry = on_entry, .context = context};
    const int bad_line = ini_parse_stream(next_line, &feed, take_entry, &feed);
    if (bad_line != 0)
        return fail(FWY_BAD_CONFIG, "%s:%d: expected KEY = VALUE or [SECTION]", name, bad_line);
    return feed.status == FWY_OK ? FWY_OK
                                 : fail_within(feed.status, "%s:%u", name, feed.line_number);
}
