/* Prints whether the process is privileged, and the backends that it would use. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "config/settings.h"

int main(void)
{
    settings loaded;
    if (settings_load(NULL, &loaded) != FWY_OK) {
        fprintf(stderr, "%s\n", fwy_error_message());
        return EXIT_FAILURE;
    }
    printf("%s:", getauxval(AT_SECURE) ? "privileged" : "plain");
    for (size_t i = 0; i < loaded.backend_count; i++)
        printf(" %s", loaded.backends[i].name);
    printf("\n");
    settings_free(&loaded);
    return EXIT_SUCCESS;
}
