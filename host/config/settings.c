/* Turns checked given_settings and the table's defaults into an engine's settings. */
#include "config/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/options.h"
#include "config/given.h"
#include "config/ini_file.h"
#include "config/machine.h"
#include "os/limits.h"

#define WORKER_NAME "fallway-worker"
#define PLUGIN_SUFFIX ".so"
#define DEFAULT_VERIFY 0.02

static fwy_status duplicate(const char *text, char **copy)
{
    *copy = strdup(text);
    return *copy ? FWY_OK : fail_no_memory();
}

/* For a setting that has a default in the table. */
static uint64_t number_of(const given_settings *list, const char *section, setting_id id)
{
    const given_setting *const found = given_settings_get(list, section, id);
    uint64_t number = found ? found->number : 0;
    if (!found)
        setting_parse(id, setting_table[id].about.default_value, &number);
    return number;
}

/* ---- Places --------------------------------------------------------------------------------- */

static fwy_status choose_file(const fwy_engine_options *options, settings *self)
{
    char found[PATH_MAX];
    const char *file =
        options->config_file ? options->config_file : environment_value("FALLWAY_CONFIG");
    if (!file) {
        TRY(find_config_file(found));
        file = found;
    }
    return *file ? duplicate(file, &self->file) : FWY_OK;
}

/* A second reading of a pipe would find it empty, and take that for the defaults. */
static bool is_read_once(const char *path)
{
    struct stat about;
    return strcmp(path, "-") == 0 || (stat(path, &about) == 0 && S_ISFIFO(about.st_mode));
}

static fwy_status add_plugin_folder(settings *self, const char *folder)
{
    char **const grown =
        reallocarray(self->plugin_folders, self->plugin_folder_count + 1, sizeof *grown);
    if (!grown)
        return fail_no_memory();
    self->plugin_folders = grown;
    return duplicate(folder, &grown[self->plugin_folder_count++]);
}

static fwy_status add_named_folder(settings *self, const char *text)
{
    char folder[PATH_MAX];
    TRY(expand_path(text, folder));
    if (*folder != '/')
        return fail(FWY_BAD_CONFIG,
                    "\"%s\" must be absolute: plugins never load from the working directory", text);
    return add_plugin_folder(self, folder);
}

static fwy_status add_plugin_path(settings *self, const given_setting *path)
{
    char *copy;
    TRY(duplicate(path->value, &copy));
    fwy_status status = FWY_OK;
    for (char *rest = copy, *item; status == FWY_OK && (item = strsep(&rest, ":,\""));)
        if (*(item = trim_space(item)))
            status = add_named_folder(self, item);
    free(copy);
    return status == FWY_OK ? status : fail_within(status, "%s: %s", path->origin, path->key);
}

static fwy_status resolve_plugin_folders(const given_settings *list, settings *self)
{
    const given_setting *const plugin_path =
        given_settings_get(list, GLOBAL_SECTION, SETTING_PLUGIN_PATH);
    if (plugin_path)
        TRY(add_plugin_path(self, plugin_path));
    char installed[PATH_MAX];
    TRY(find_installed_folder(installed));
    TRY(add_plugin_folder(self, installed));
    char worker[PATH_MAX];
    snprintf(worker, sizeof worker, "%s/%s", installed, WORKER_NAME);
    return duplicate(worker, &self->worker_program);
}

static fwy_status given_path(const given_setting *from, char *path)
{
    const fwy_status status = expand_path(from->value, path);
    return status == FWY_OK ? status : fail_within(status, "%s: %s", from->origin, from->key);
}

/* A relative folder starts from the file that names it, or else from the working directory. */
static fwy_status resolve_cache_dir(const given_settings *list, settings *self)
{
    char path[PATH_MAX];
    const given_setting *const given = given_settings_get(list, GLOBAL_SECTION, SETTING_CACHE_DIR);
    if (!given)
        return find_cache_folder(path) ? duplicate(path, &self->cache_dir) : FWY_OK;
    if (strcasecmp(given->value, "off") == 0 || strcasecmp(given->value, "none") == 0)
        return FWY_OK;
    TRY(given_path(given, path));
    if (*path == '/')
        return duplicate(path, &self->cache_dir);
    char base[PATH_MAX];
    if (!realpath(given->is_override ? "." : self->file, base))
        return fail(FWY_BAD_CONFIG, "%s: cache_dir must be absolute here", given->origin);
    if (!given->is_override)
        *strrchr(base, '/') = '\0';
    char whole[2 * PATH_MAX];
    snprintf(whole, sizeof whole, "%s/%s", base, path);
    return duplicate(whole, &self->cache_dir);
}

/* ---- Backends ------------------------------------------------------------------------------- */

static fwy_status resolve_plugin(const given_settings *list, backend_settings *backend)
{
    const given_setting *const given = given_settings_get(list, backend->name, SETTING_PLUGIN);
    if (!given)
        return duplicate(backend->name, &backend->plugin);
    char plugin[PATH_MAX];
    TRY(given_path(given, plugin));
    if (*plugin != '/') {
        char *const suffix = strrchr(plugin, '.');
        if (suffix && strcmp(suffix, PLUGIN_SUFFIX) == 0)
            *suffix = '\0';
        char lower[BACKEND_NAME_SIZE];
        COPY_TEXT(lower, plugin);
        make_lower_case(lower);
        if (bundled_plugin(lower))
            COPY_TEXT(plugin, lower);
    }
    return duplicate(plugin, &backend->plugin);
}

/* The plugin gets numbers and choices in one spelling. */
static fwy_status add_plugin_setting(backend_settings *backend, const given_setting *from)
{
    char number[sizeof "18446744073709551615"];
    snprintf(number, sizeof number, "%" PRIu64,
             from->id == SETTING_DEVICE && from->number == ALL_DEVICES ? backend->device_index
                                                                       : from->number);
    const setting *const declared = &setting_table[from->id];
    const char *value = declared->parse ? number : from->value;
    if (declared->choices)
        value = declared->choices[from->number];

    plugin_setting *const grown =
        reallocarray(backend->plugin_settings, backend->plugin_setting_count + 1, sizeof *grown);
    if (!grown)
        return fail_no_memory();
    backend->plugin_settings = grown;
    plugin_setting *const added = &grown[backend->plugin_setting_count++];
    *added = (plugin_setting){0};
    TRY(duplicate(from->key, &added->key));
    TRY(duplicate(value, &added->value));
    return duplicate(from->origin, &added->origin);
}

static bool is_for_plugin(const given_setting *self)
{
    return self->id == SETTING_DEVICE || self->id == SETTING_DEVICE_TYPE ||
           self->id == SETTING_OPTION || (self->id == SETTING_MAX_VRAM && self->number > 0);
}

static fwy_status resolve_backend(const given_settings *list, uint32_t threads,
                                  backend_settings *backend)
{
    static const plugin_defaults foreign = {.is_trusted = false};
    const char *const name = backend->name;
    TRY(resolve_plugin(list, backend));
    const plugin_defaults *defaults = bundled_plugin(backend->plugin);
    if (!defaults)
        defaults = &foreign;

    const given_setting *const isolation = given_settings_get(list, name, SETTING_ISOLATION);
    backend->isolated = isolation ? isolation->number == ISOLATION_PROCESS : !defaults->is_trusted;
    const given_setting *const verify = given_settings_verify(list, name);
    const double usual_verify = defaults->is_trusted ? 0 : DEFAULT_VERIFY;
    backend->verify = verify ? (double)verify->number / MILLIONTHS : usual_verify;
    backend->is_required = number_of(list, name, SETTING_REQUIRED);
    backend->has_self_test = number_of(list, name, SETTING_SELF_TEST);
    backend->min_vram = number_of(list, name, SETTING_MIN_VRAM);
    backend->max_vram = number_of(list, name, SETTING_MAX_VRAM);
    backend->timeout = number_of(list, name, SETTING_TIMEOUT);
    backend->startup_timeout = number_of(list, name, SETTING_STARTUP_TIMEOUT);
    backend->idle_timeout = number_of(list, name, SETTING_IDLE_TIMEOUT);
    backend->restart_delay = number_of(list, name, SETTING_RESTART_DELAY);
    for (fwy_operation i = 0; i < OPERATION_COUNT; i++) {
        const given_setting *const floor = given_settings_floor(list, backend, i);
        backend->min_work[i] =
            floor ? floor->number : defaults->min_work[i] / FLOOR_THREADS * threads;
    }
    FOR_EACH_GIVEN (each, list)
        if (is_for_plugin(each) && each == given_settings_find(list, name, each->key))
            TRY(add_plugin_setting(backend, each));
    return FWY_OK;
}

/* They have the section's settings, and its name with their number after a dot. */
static fwy_status add_other_devices(const given_settings *list, settings *self, size_t listed)
{
    backend_settings *const first = &self->backends[listed];
    first->other_devices = (uint8_t)self->device_count;
    first->other_device_count = MAX_SECTION_DEVICES - 1;
    if (self->device_count + first->other_device_count > MAX_DEVICES)
        return fail(FWY_BAD_CONFIG, "at most %d sections can have device = all",
                    (MAX_DEVICES - MAX_BACKENDS) / first->other_device_count);
    for (uint8_t index = 1; index < MAX_SECTION_DEVICES; index++) {
        backend_settings *const other = &self->backends[self->device_count++];
        other->device_index = index;
        COPY_TEXT(other->name, first->name);
        TRY(resolve_backend(list, self->threads, other));
        snprintf(other->name, sizeof other->name, "%.60s.%u", first->name, index);
    }
    return FWY_OK;
}

/* ---- The whole ------------------------------------------------------------------------------ */

/* Adds the backends that only this operation lists to `all`. */
static fwy_status resolve_operation(const given_settings *list, const char *section,
                                    const name_list *common, name_list *all,
                                    operation_settings *operation)
{
    const given_setting *const policy = given_settings_get(list, section, SETTING_OPERATION_POLICY);
    operation->policy =
        (routing_policy)(policy ? policy->number : number_of(list, GLOBAL_SECTION, SETTING_POLICY));
    name_list order = *common;
    const given_setting *const own = given_settings_get(list, section, SETTING_OPERATION_BACKENDS);
    if (own)
        TRY(parse_names(own->value, &order));
    for (size_t i = 0; i < order.count; i++) {
        TRY(name_list_add(all, order.names[i]));
        const size_t index = name_list_find(all, order.names[i]);
        operation->order[operation->order_count++] = (uint8_t)index;
        operation->required |= (uint32_t)number_of(list, order.names[i], SETTING_REQUIRED) << index;
    }
    return FWY_OK;
}

static fwy_status resolve_routing(const given_settings *list, settings *self)
{
    const given_setting *const listed = given_settings_get(list, GLOBAL_SECTION, SETTING_BACKENDS);
    name_list common;
    TRY(parse_names(listed ? listed->value : DEFAULT_BACKENDS, &common));
    name_list all = common;
    for (size_t i = 0; i < OPERATION_COUNT; i++)
        TRY(resolve_operation(list, operation_sections[i], &common, &all, &self->operations[i]));
    self->device_count = self->backend_count = all.count;
    for (size_t i = 0; i < all.count; i++) {
        COPY_TEXT(self->backends[i].name, all.names[i]);
        TRY(resolve_backend(list, self->threads, &self->backends[i]));
        const given_setting *const device = given_settings_get(list, all.names[i], SETTING_DEVICE);
        if (device && device->number == ALL_DEVICES)
            TRY(add_other_devices(list, self, i));
    }
    return FWY_OK;
}

/* Streams, encoders and plugins keep memory for each thread, so their number cannot change. Left to
 * the machine, it stays as it is. */
static fwy_status resolve_threads(const given_settings *list, const settings *running,
                                  settings *self)
{
    const given_setting *const given = given_settings_get(list, GLOBAL_SECTION, SETTING_THREADS);
    if (!given || given->number == 0) {
        self->threads = running ? running->threads : limit_on_processors();
        return FWY_OK;
    }
    self->threads = (uint32_t)given->number;
    if (running && running->threads != self->threads)
        return fail(FWY_BAD_CONFIG,
                    "%s: threads cannot change from %" PRIu32 " in a running engine", given->origin,
                    running->threads);
    return FWY_OK;
}

static fwy_status load(const fwy_engine_options *given, const settings *running, settings *self)
{
    given_settings *const list = &self->given;
    fwy_engine_options options;
    TRY(OPTIONS_READ(&options, given));
    TRY(choose_file(&options, self));
    if (running && self->file && is_read_once(self->file))
        return fail(FWY_BAD_CONFIG, "%s cannot be read again, since it is not a file", self->file);
    TRY(given_settings_gather(list, self->file, &options));
    TRY(resolve_plugin_folders(list, self));
    TRY(given_settings_check(list, self));

    TRY(resolve_threads(list, running, self));
    self->cache_size = number_of(list, GLOBAL_SECTION, SETTING_CACHE_SIZE);
    self->log_level = (fwy_log_level)number_of(list, GLOBAL_SECTION, SETTING_LOG);
    self->logs_json = number_of(list, GLOBAL_SECTION, SETTING_LOG_FORMAT) == LOG_FORMAT_JSON;
    self->slice_size = number_of(list, GLOBAL_SECTION, SETTING_SLICE_SIZE);
    TRY(resolve_cache_dir(list, self));
    return resolve_routing(list, self);
}

fwy_status settings_load_again(const fwy_engine_options *options, const settings *running,
                               settings *loaded)
{
    *loaded = (settings){0};
    const fwy_status status = load(options, running, loaded);
    if (status != FWY_OK)
        settings_free(loaded);
    return status;
}

fwy_status settings_load(const fwy_engine_options *options, settings *loaded)
{
    return settings_load_again(options, NULL, loaded);
}

static void free_backend(backend_settings *backend)
{
    for (size_t i = 0; i < backend->plugin_setting_count; i++) {
        free(backend->plugin_settings[i].key);
        free(backend->plugin_settings[i].value);
        free(backend->plugin_settings[i].origin);
    }
    free(backend->plugin_settings);
    free(backend->plugin);
}

void settings_free(settings *self)
{
    for (size_t i = 0; i < self->device_count; i++)
        free_backend(&self->backends[i]);
    for (size_t i = 0; i < self->plugin_folder_count; i++)
        free(self->plugin_folders[i]);
    free(self->plugin_folders);
    free(self->worker_program);
    free(self->cache_dir);
    free(self->file);
    given_settings_free(&self->given);
    *self = (settings){0};
}
