#include <limits.h>

#include "base/error.h"
#include "config/given.h"

fwy_status settings_check_plugin(const settings *self, const backend_settings *backend)
{
    char path[PATH_MAX];
    if (settings_find_plugin(self, backend->plugin, path, sizeof path) == FWY_OK ||
        (!*path && bundled_plugin(backend->plugin)))
        return FWY_OK;
    const given_setting *const given =
        given_settings_get(&self->given, backend->name, SETTING_PLUGIN);
    if (given)
        error_prefix("%s", given->origin);
    return FWY_BAD_CONFIG;
}
