#include "config/given.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "config/ini_file.h"
#include "config/machine.h"
#include "support/util.h"

#define MAX_SETTINGS 2000
#define MAX_SUGGESTIONS 64

static fwy_status add(given_settings *list, const char *section, const char *key, const char *value,
                      const char *origin, bool is_override)
{
    if (list->array.size / sizeof(given_setting) == MAX_SETTINGS)
        return fail(FWY_BAD_CONFIG, "more than %d settings", MAX_SETTINGS);
    TRY(bytes_reserve(&list->array, sizeof(given_setting)));
    given_setting added = {.is_override = is_override, .id = SETTING_COUNT};
    added.section = malloc(strlen(section) + strlen(key) + strlen(value) + strlen(origin) + 4);
    if (!added.section)
        return fail_no_memory();
    added.key = stpcpy(added.section, section) + 1;
    added.value = stpcpy(added.key, key) + 1;
    added.origin = stpcpy(added.value, value) + 1;
    stpcpy(added.origin, origin);
    make_lower_case(added.section);
    make_lower_case(added.key);
    memcpy(list->array.data + list->array.size, &added, sizeof added);
    list->array.size += sizeof added;
    return FWY_OK;
}

static fwy_status add_from_file(void *list, const char *section, const char *key, const char *value,
                                const char *origin)
{
    if (!*section)
        return fail(FWY_BAD_CONFIG, "\"%s\" comes before any heading, such as [%s]", key,
                    GLOBAL_SECTION);
    return add(list, section, key, value, origin, false);
}

/* A backend list from the environment or the caller also cancels each operation's own list. */
static fwy_status add_backend_list(given_settings *list, const char *names, const char *origin)
{
    if (!names)
        return FWY_OK;
    if (!*names)
        return fail(FWY_BAD_CONFIG, "%s is empty", origin);
    for (size_t i = 0; i < OPERATION_COUNT; i++)
        TRY(add(list, operation_sections[i], "backends", "", origin, true));
    return add(list, GLOBAL_SECTION, "backends", names, origin, true);
}

static fwy_status add_override(given_settings *list, const char *text)
{
    const size_t dot = strcspn(text, ".=");
    if (dot == 0 || text[dot] != '.' || text[dot + 1] == '=' || !strchr(text, '='))
        return fail(FWY_BAD_CONFIG, "the setting \"%s\" is not of the form SECTION.KEY=VALUE",
                    text);
    char *const copy = strdup(text);
    if (!copy)
        return fail_no_memory();
    char origin[128];
    snprintf(origin, sizeof origin, "the setting \"%.100s\"", text);
    char *value = copy;
    const char *const section = trim_space(strsep(&value, "."));
    const char *const key = trim_space(strsep(&value, "="));
    const fwy_status status = add(list, section, key, trim_space(value), origin, true);
    free(copy);
    return status;
}

/* $FALLWAY_LOG is a level, a format, or both with a comma between. */
static fwy_status add_log_words(given_settings *list, const char *words)
{
    while (words && *(words += strspn(words, ", "))) {
        char word[32];
        const size_t length = strcspn(words, ", ");
        copy_text(word, min_u64(sizeof word, length + 1), words);
        words += length;
        if (strcasecmp(word, "warning") == 0) /* as the log itself spells it */
            COPY_TEXT(word, "warn");
        const bool is_format = setting_parse(SETTING_LOG_FORMAT, word, &(uint64_t){0}) == FWY_OK;
        const setting_id id = is_format ? SETTING_LOG_FORMAT : SETTING_LOG;
        TRY(add(list, GLOBAL_SECTION, setting_table[id].about.key, word, "$FALLWAY_LOG", true));
    }
    return FWY_OK;
}

fwy_status given_settings_gather(given_settings *list, const char *file,
                                 const fwy_engine_options *options)
{
    if (options->default_log_level)
        TRY(add(list, GLOBAL_SECTION, "log", options->default_log_level,
                "the application's default", false));
    if (file)
        TRY(ini_file_read(file, add_from_file, list));
    TRY(add_backend_list(list, environment_value("FALLWAY_BACKENDS"), "$FALLWAY_BACKENDS"));
    TRY(add_log_words(list, environment_value("FALLWAY_LOG")));
    for (const char *const *text = options->settings; text && *text; text++)
        TRY(add_override(list, *text));
    return add_backend_list(list, options->backends, "the backend list");
}

const given_setting *given_settings_find(const given_settings *list, const char *section,
                                         const char *key)
{
    const given_setting *last = NULL;
    FOR_EACH_GIVEN (each, list)
        if (strcmp(each->key, key) == 0 && strcmp(each->section, section) == 0)
            last = each;
    return last && *last->value ? last : NULL;
}

const given_setting *given_settings_get(const given_settings *list, const char *section,
                                        setting_id id)
{
    return given_settings_find(list, section, setting_table[id].about.key);
}

static const given_setting *winner(const given_setting *narrower, const given_setting *wider)
{
    return !narrower || (wider && wider->is_override > narrower->is_override) ? wider : narrower;
}

const given_setting *given_settings_floor(const given_settings *list,
                                          const backend_settings *backend, fwy_operation operation)
{
    const char *const section = operation_sections[operation];
    char key[FLOOR_KEY_SIZE];
    snprintf(key, sizeof key, "min_work.%s", backend->name);
    const given_setting *const own =
        winner(given_settings_find(list, section, key),
               given_settings_get(list, backend->name, SETTING_MIN_WORK));
    const plugin_defaults *const defaults = bundled_plugin(backend->plugin);
    return defaults && defaults->min_work[operation]
               ? winner(own, given_settings_get(list, section, SETTING_OPERATION_MIN_WORK))
               : own;
}

const given_setting *given_settings_verify(const given_settings *list, const char *backend)
{
    return winner(given_settings_get(list, backend, SETTING_BACKEND_VERIFY),
                  given_settings_get(list, GLOBAL_SECTION, SETTING_VERIFY));
}

bool given_settings_are_equal(const given_settings *a, const given_settings *b)
{
    if (a->array.size != b->array.size)
        return false;
    const given_setting *other = (const given_setting *)b->array.data;
    FOR_EACH_GIVEN (each, a) {
        if (strcmp(each->section, other->section) != 0 || strcmp(each->key, other->key) != 0 ||
            strcmp(each->value, other->value) != 0 || strcmp(each->origin, other->origin) != 0)
            return false;
        other++;
    }
    return true;
}

/* Reports use "host" for the library itself, so no backend may have that name. */
static bool is_reserved(const char *name)
{
    return section_kind(name) != FWY_SECTION_BACKEND || strcmp(name, "host") == 0 ||
           strcmp(name, "compress") == 0 || strcmp(name, "detokenize") == 0;
}

static bool is_backend(const given_settings *list, const settings *folders, const char *name)
{
    if (is_reserved(name))
        return false;
    if (bundled_plugin(name) || given_settings_find(list, name, "plugin"))
        return true;
    /* A plugin that is there but unsafe is no misspelling: its backend will say what is wrong. */
    char path[PATH_MAX] = "";
    return !strchr(name, '/') &&
           (settings_find_plugin(folders, name, path, sizeof path) == FWY_OK || *path);
}

static fwy_status fail_unknown(const given_settings *list, const char *name, bool is_section)
{
    if (is_reserved(name))
        return fail(FWY_BAD_CONFIG, "the name \"%s\" is reserved, and cannot be a backend's", name);
    name_list defaults;
    TRY(parse_names(DEFAULT_BACKENDS, &defaults));
    const char *known[MAX_SUGGESTIONS] = {GLOBAL_SECTION};
    memcpy(known + 1, operation_sections, sizeof operation_sections);
    size_t count = is_section ? 1 + OPERATION_COUNT : 0;
    for (size_t i = 0; i < defaults.count; i++)
        known[count++] = defaults.names[i];
    FOR_EACH_GIVEN (each, list)
        if (strcmp(each->key, "plugin") == 0 && *each->value && count < MAX_SUGGESTIONS)
            known[count++] = each->section;
    return fail(
        FWY_BAD_CONFIG,
        "unknown %s \"%s\"; did you mean \"%s\"? (a new backend needs %s.so, in lower case, in "
        "plugin_path, or a section with plugin = NAME)",
        is_section ? "section" : "backend", name, nearest_name(name, known, count), name);
}

static fwy_status check_backends_named(const given_settings *list, const settings *folders,
                                       const given_setting *self)
{
    name_list named = {0};
    if (self->id == SETTING_OPERATION_BACKEND_MIN_WORK)
        TRY(name_list_add(&named, strchr(self->key, '.') + 1));
    else if (self->id == SETTING_BACKENDS || self->id == SETTING_OPERATION_BACKENDS)
        TRY(parse_names(self->value, &named));
    for (size_t i = 0; i < named.count; i++)
        if (!is_backend(list, folders, named.names[i]))
            return fail_unknown(list, named.names[i], false);
    return FWY_OK;
}

static fwy_status check_one(const given_settings *list, const settings *folders,
                            given_setting *self)
{
    if (section_kind(self->section) == FWY_SECTION_BACKEND &&
        !is_backend(list, folders, self->section))
        return fail_unknown(list, self->section, true);
    TRY(setting_find(self->section, self->key, &self->id));
    if (!*self->value)
        return FWY_OK;
    const fwy_status status = setting_parse(self->id, self->value, &self->number);
    if (status != FWY_OK)
        return fail_within(status, "%s", self->key);
    if (self->id == SETTING_PLUGIN && strchr(self->value, '/') && !strchr("/~", *self->value))
        return fail(FWY_BAD_CONFIG, "plugin: \"%s\" must be a name or an absolute path",
                    self->value);
    return check_backends_named(list, folders, self);
}

fwy_status given_settings_check(given_settings *list, const settings *plugin_folders)
{
    FOR_EACH_GIVEN (each, list) {
        const fwy_status status = check_one(list, plugin_folders, each);
        if (status != FWY_OK)
            return fail_within(status, "%s", each->origin);
    }
    return FWY_OK;
}

void given_settings_free(given_settings *list)
{
    FOR_EACH_GIVEN (each, list)
        free(each->section);
    bytes_free(&list->array);
}
