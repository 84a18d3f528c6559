#include "programs/cli/commands.h"
#include "support/util.h"

#define HELP_INDENT 6
#define ORIGIN_COLUMN 48

DEFINE_SCOPED_HANDLE(fwy_engine)

/* What would be logged comes out as the verdict, or as a note. */
static void ignore_log(void *context, const fwy_log_record *record)
{
    (void)context, (void)record;
}

static fwy_status open_engine(const cli *self, fwy_log_record_fn *log, fwy_engine **engine)
{
    fwy_engine_options options = *self->engine_options;
    options.log_record = log;
    if (self->operand_count > 0)
        options.config_file = self->operands[0];
    return fwy_engine_open(&options, engine);
}

static fwy_status check(const cli *self)
{
    SCOPED_HANDLE(fwy_engine) engine = NULL;
    CLI_TRY(open_engine(self, ignore_log, &engine));
    CLI_TRY(fwy_engine_check(engine));
    for (size_t i = 0; i < fwy_engine_backend_count(engine); i++) {
        fwy_backend_info info = {.struct_size = sizeof info};
        CLI_TRY(fwy_engine_backend_info(engine, i, false, &info));
        if (info.probed && !info.available)
            printf("note: %s cannot run here: %s\n", info.name, info.reason);
    }
    const char *const file = fwy_engine_config_file(engine);
    printf("%s: ok\n", file ? file : "no ini file, so the built-in defaults");
    return FWY_OK;
}

const cli_command config_check_command = {
    .name = "config check",
    .usage = "[FILE]",
    .summary = "validate an ini file, plugins' own options included",
    .description =
        "Without FILE, checks the file that other commands would read. Each listed\n"
        "backend is started, so that its plugin can check its own options. A plugin that\n"
        "is misspelt, cut short or missing is an error. A missing device is not.",
    .examples = "fallway config check\n"
                "fallway config check staging.ini",
    .most_operands = 1,
    .needs_no_engine = true,
    .run = check,
};

typedef struct settings_printer {
    FILE *file;
    char section[sizeof(((fwy_backend_info *)0)->name)];
} settings_printer;

/* A value that would be read back as something else goes in quotes. */
static const char *quote_for(const char *value)
{
    const bool is_plain = !*value || (!strpbrk(value, ";#") && !strchr(" \t\"'", *value) &&
                                      !strchr(" \t", value[strlen(value) - 1]));
    if (is_plain)
        return "";
    return strchr(value, '"') ? "'" : "\"";
}

static void print_setting(void *context, const fwy_setting_value *setting)
{
    settings_printer *const self = context;
    if (strcmp(self->section, setting->section) != 0)
        fprintf(self->file, "%s[%s]\n", *self->section ? "\n" : "", setting->section);
    COPY_TEXT(self->section, setting->section);
    const char *const quote = quote_for(setting->value);
    const int width =
        fprintf(self->file, "%s = %s%s%s ", setting->key, quote, setting->value, quote);
    fprintf(self->file, "%*s; %s\n", width < ORIGIN_COLUMN ? ORIGIN_COLUMN - width : 0, "",
            setting->origin);
}

static fwy_status show(const cli *self)
{
    SCOPED_HANDLE(fwy_engine) engine = NULL;
    CLI_TRY(open_engine(self, self->engine_options->log_record, &engine));
    cli_output output;
    CLI_TRY(cli_output_open(self->output_path, &output));
    return cli_output_close(
        &output, fwy_engine_list_settings(engine, print_setting, &(settings_printer){output.file}));
}

const cli_command config_show_command = {
    .name = "config show",
    .usage = "[FILE]",
    .summary = "print each setting in force, and where it came from",
    .description = "Applies the defaults, the ini file, the environment and the options, as other\n"
                   "commands do, and prints the result as an ini file. It starts no backend.",
    .examples = "fallway config show\n"
                "fallway config show staging.ini --set cuda.max_vram=1G",
    .most_operands = 1,
    .has_output = true,
    .needs_no_engine = true,
    .run = show,
};

static fwy_status list_keys(const cli *self)
{
    static const char *const headings[] = {
        [FWY_SECTION_GLOBAL] = "[fallway]",
        [FWY_SECTION_BACKEND] = "\n[BACKEND], such as [cuda]",
        [FWY_SECTION_OPERATION] = "\n[replace], [tokenize], [decompress] or [align]",
    };
    cli_output output;
    CLI_TRY(cli_output_open(self->output_path, &output));
    const fwy_setting_info *setting;
    for (size_t i = 0; (setting = fwy_setting_get(i)); i++) {
        if (i == 0 || fwy_setting_get(i - 1)->section != setting->section)
            fprintf(output.file, "%s\n", headings[setting->section]);
        fprintf(output.file, "  %s%s%s\n%*s", setting->key, *setting->default_value ? " = " : "",
                setting->default_value, HELP_INDENT, "");
        print_folded(output.file, setting->help, HELP_INDENT);
    }
    return cli_output_close(&output, FWY_OK);
}

const cli_command config_keys_command = {
    .name = "config keys",
    .summary = "list every setting, with its default",
    .examples = "fallway config keys",
    .has_output = true,
    .needs_no_engine = true,
    .run = list_keys,
};
