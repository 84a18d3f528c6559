/* The settings in force, with where each came from. A key that stands in for narrower ones, such as
 * a backend's min_work, is listed only if it was given. The narrower ones always are. */
#include <inttypes.h>
#include <stdio.h>

#include "config/given.h"
#include "support/units.h"

typedef struct listing {
    const settings *settings;
    fwy_setting_visit_fn *visit;
    void *context;
    const char *section;
} listing;

static void show(const listing *self, const char *key, const char *value, const given_setting *from)
{
    self->visit(self->context,
                &(fwy_setting_value){self->section, key, value, from ? from->origin : "default"});
}

static const given_setting *given_here(const listing *self, setting_id id)
{
    return given_settings_get(&self->settings->given, self->section, id);
}

/* As it was given, or else as the table has it. */
static void show_given(const listing *self, setting_id id, const given_setting *from)
{
    const fwy_setting_info *const about = &setting_table[id].about;
    show(self, about->key, from ? from->value : about->default_value, from);
}

static void show_if_given(const listing *self, setting_id id)
{
    if (given_here(self, id))
        show_given(self, id, given_here(self, id));
}

static void show_worked_out(const listing *self, setting_id id, const char *value)
{
    show(self, setting_table[id].about.key, value, given_here(self, id));
}

static shown spell_number(uint64_t number)
{
    const bool is_in_mib = number > 0 && number % MIB == 0;
    shown result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 "%s", is_in_mib ? number / MIB : number,
             is_in_mib ? "M" : "");
    return result;
}

static void list_global(const listing *self)
{
    const settings *const all = self->settings;
    for (setting_id id = 0; id < SETTING_PLUGIN; id++) {
        if (id == SETTING_THREADS)
            show_worked_out(self, id, spell_number(all->threads).text);
        else if (id == SETTING_CACHE_DIR)
            show_worked_out(self, id, all->cache_dir ? all->cache_dir : "off");
        else if (id == SETTING_VERIFY)
            show_if_given(self, id);
        else
            show_given(self, id, given_here(self, id));
    }
}

static void show_verify(const listing *self, const backend_settings *backend)
{
    const given_setting *const from = given_settings_verify(&self->settings->given, backend->name);
    shown usual = {"off"};
    if (backend->verify > 0)
        snprintf(usual.text, sizeof usual.text, "%.0f%%", 100 * backend->verify);
    show(self, "verify", from ? from->value : usual.text, from);
}

static void list_backend(const listing *self, const backend_settings *backend)
{
    for (setting_id id = SETTING_PLUGIN; id < SETTING_OPTION; id++) {
        if (id == SETTING_PLUGIN)
            show_worked_out(self, id, backend->plugin);
        else if (id == SETTING_ISOLATION)
            show_worked_out(
                self, id,
                setting_table[id].choices[backend->isolated ? ISOLATION_PROCESS : ISOLATION_NONE]);
        else if (id == SETTING_BACKEND_VERIFY)
            show_verify(self, backend);
        else if (id == SETTING_MIN_WORK)
            show_if_given(self, id);
        else
            show_given(self, id, given_here(self, id));
    }
    const given_settings *const list = &self->settings->given;
    FOR_EACH_GIVEN (each, list)
        if (each->id == SETTING_OPTION &&
            each == given_settings_find(list, backend->name, each->key))
            show(self, each->key, each->value, each);
}

static void show_inherited(const listing *self, setting_id own, setting_id global)
{
    const given_setting *const from = given_here(self, own);
    show_given(self, global,
               from ? from : given_settings_get(&self->settings->given, GLOBAL_SECTION, global));
}

static void list_operation(const listing *self, fwy_operation operation)
{
    show_inherited(self, SETTING_OPERATION_BACKENDS, SETTING_BACKENDS);
    show_inherited(self, SETTING_OPERATION_POLICY, SETTING_POLICY);
    show_if_given(self, SETTING_OPERATION_MIN_WORK);
    const settings *const all = self->settings;
    const operation_settings *const listed = &all->operations[operation];
    for (size_t i = 0; i < listed->order_count; i++) {
        const backend_settings *const backend = &all->backends[listed->order[i]];
        const given_setting *const from = given_settings_floor(&all->given, backend, operation);
        const shown usual = spell_number(backend->min_work[operation]);
        char key[FLOOR_KEY_SIZE];
        snprintf(key, sizeof key, "min_work.%s", backend->name);
        show(self, key, from ? from->value : usual.text, from);
    }
}

void settings_list(const settings *self, fwy_setting_visit_fn *visit, void *context)
{
    list_global(&(listing){self, visit, context, GLOBAL_SECTION});
    for (size_t i = 0; i < self->backend_count; i++)
        list_backend(&(listing){self, visit, context, self->backends[i].name}, &self->backends[i]);
    for (fwy_operation i = 0; i < OPERATION_COUNT; i++)
        list_operation(&(listing){self, visit, context, operation_sections[i]}, i);
}
