#include "config/machine.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "support/util.h"

#define SYSTEM_CONFIG_FILE "/etc/fallway/fallway.ini"

const char *environment_value(const char *name)
{
    const char *const value = secure_getenv(name);
    return value && *value ? value : NULL;
}

/* The XDG base directory specification has relative values ignored. */
static bool user_path(const char *variable, const char *in_home, const char *tail, char *path)
{
    const char *const base = environment_value(variable);
    if (base && *base == '/')
        return snprintf(path, PATH_MAX, "%s/%s", base, tail) < PATH_MAX;
    const char *const home = environment_value("HOME");
    return home && *home == '/' &&
           snprintf(path, PATH_MAX, "%s/%s/%s", home, in_home, tail) < PATH_MAX;
}

/* If the file or its folder is a dangling link, the user meant to have settings there, so falling
 * back to the defaults would be wrong. */
static fwy_status check_not_dangling(const char *file)
{
    char path[PATH_MAX];
    COPY_TEXT(path, file);
    for (int level = 0; level < 2; level++, *strrchr(path, '/') = '\0')
        if (access(path, F_OK) != 0 && faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            return fail(FWY_BAD_CONFIG, "%s is a dangling link: mend it or remove it", path);
    return FWY_OK;
}

fwy_status find_config_file(char *path)
{
    if (user_path("XDG_CONFIG_HOME", ".config", "fallway/fallway.ini", path)) {
        if (access(path, F_OK) == 0)
            return FWY_OK;
        TRY(check_not_dangling(path));
    }
    copy_text(path, PATH_MAX, access(SYSTEM_CONFIG_FILE, F_OK) == 0 ? SYSTEM_CONFIG_FILE : "");
    return check_not_dangling(SYSTEM_CONFIG_FILE);
}

bool find_cache_folder(char *path)
{
    return user_path("XDG_CACHE_HOME", ".cache", "fallway", path);
}

fwy_status expand_path(const char *text, char *path)
{
    for (const char *sign = strchr(text, '$'); sign; sign = strchr(sign + 1, '$'))
        if (isalpha((unsigned char)sign[1]) || (sign[1] && strchr("_{(", sign[1])))
            return fail(FWY_BAD_CONFIG,
                        "\"%s\" holds a variable, which is not expanded: write the path out, or "
                        "start it with ~/",
                        text);
    const char *home = "";
    if (text[0] == '~') {
        if (text[1] && text[1] != '/')
            return fail(FWY_BAD_CONFIG, "\"%s\": only ~/ is expanded, so write the path out", text);
        home = environment_value("HOME");
        if (!home)
            return fail(FWY_BAD_CONFIG, "\"%s\" needs $HOME, which is not set", text);
        text++;
    }
    if (snprintf(path, PATH_MAX, "%s%s", home, text) >= PATH_MAX)
        return fail(FWY_BAD_CONFIG, "a path is longer than %d bytes", PATH_MAX - 1);
    return FWY_OK;
}
