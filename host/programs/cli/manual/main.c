/* Builds a manual page from its template and the tables that --help uses, so that the two agree.
 * A line of the template that is @COMMANDS@, @OPTIONS@ or @SETTINGS@ is filled in. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "programs/cli/commands.h"

static void print_escaped(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const char c = text[i];
        if (c == '.' && (i == 0 || text[i - 1] == '\n'))
            fputs("\\&.", stdout);
        else if (c == '\\')
            fputs("\\e", stdout);
        else if (c == '-')
            fputs("\\-", stdout);
        else if (c == '\'')
            fputs("\\(aq", stdout);
        else
            putchar(c);
    }
}

static void print_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_escaped(text, strlen(text));
    fputs(after, stdout);
}

/* Each line of `text`, after `before`. */
static void print_lines(const char *before, const char *text)
{
    do {
        const size_t length = strcspn(text, "\n");
        fputs(before, stdout);
        print_escaped(text, length);
        putchar('\n');
        text += length + (text[length] != '\0');
    } while (*text);
}

static void print_options(const option_spec *table)
{
    for (const option_spec *spec = table; spec && spec->name; spec++) {
        printf(".TP\n");
        if (spec->letter)
            printf("\\fB\\-%c\\fR, ", spec->letter);
        print_between("\\fB\\-\\-", spec->name, "\\fR");
        if (spec->value_name)
            print_between(" \\fI", spec->value_name, "\\fR");
        print_between("\n", spec->help, "\n");
    }
}

static void print_command(const cli_command *command)
{
    char prefix[64];
    snprintf(prefix, sizeof prefix, "\\fBfallway %s\\fR ", command->name);
    printf(".SS %s\n.nf\n", command->name);
    print_lines(prefix, command->usage ? command->usage : "");
    printf(".fi\n.PP\n");
    print_between("To ", command->summary, ".\n");
    if (command->description) {
        printf(".PP\n.nf\n");
        print_lines("", command->description);
        printf(".fi\n");
    }
    print_options(command->options);
    print_options(command->has_output ? output_options : NULL);
    printf(".PP\nExamples:\n.RS\n.EX\n");
    print_lines("", command->examples);
    printf(".EE\n.RE\n");
}

static void print_settings(void)
{
    static const char *const headings[] = {
        [FWY_SECTION_GLOBAL] = "[fallway]",
        [FWY_SECTION_BACKEND] = "A backend's section, such as [cuda]",
        [FWY_SECTION_OPERATION] = "[replace], [tokenize], [decompress] and [align]",
    };
    const fwy_setting_info *setting;
    for (size_t i = 0; (setting = fwy_setting_get(i)); i++) {
        if (i == 0 || fwy_setting_get(i - 1)->section != setting->section)
            printf(".SS %s\n", headings[setting->section]);
        print_between(".TP\n\\fB", setting->key, "\\fR");
        if (*setting->default_value)
            print_between(" = ", setting->default_value, "");
        print_between("\n", setting->help, "\n");
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(EXIT_FAILURE, "usage: fallway-manual TEMPLATE PAGE");
    if (!freopen(argv[1], "r", stdin) || !freopen(argv[2], "w", stdout))
        err(EXIT_FAILURE, "%s to %s", argv[1], argv[2]);
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        if (strcmp(line, "@COMMANDS@\n") == 0) {
            for (const cli_command *const *command = all_commands; *command; command++)
                print_command(*command);
        } else if (strcmp(line, "@OPTIONS@\n") == 0) {
            print_options(common_options);
        } else if (strcmp(line, "@SETTINGS@\n") == 0) {
            print_settings();
        } else {
            fputs(line, stdout);
        }
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
