#include "programs/cli/commands.h"

#define HELP_INDENT 6

DEFINE_SCOPED_HANDLE(fwy_engine)

/* What would be logged comes out as the verdict, or as a note. */
static void ignore_log(void *context, fwy_log_level level, const char *message)
{
    (void)context, (void)level, (void)message;
}

static fwy_status check(const cli *self)
{
    fwy_engine_options options = *self->engine_options;
    options.log = ignore_log;
    if (self->operand_count > 0)
        options.config_file = self->operands[0];
    SCOPED_HANDLE(fwy_engine) engine = NULL;
    CLI_TRY(fwy_engine_open(&options, &engine));
    CLI_TRY(fwy_engine_check(engine));
    for (size_t i = 0; i < fwy_engine_backend_count(engine); i++) {
        fwy_backend_info info = {.struct_size = sizeof info};
        CLI_TRY(fwy_engine_backend_info(engine, i, false, &info));
        if (info.state != FWY_BACKEND_RUNNING && info.state != FWY_BACKEND_IDLE)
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
    .description = "Without FILE, checks the file that other commands would read. Each listed\n"
                   "backend is started, so that its plugin can check its own options.",
    .examples = "fallway config check\n"
                "fallway config check staging.ini",
    .most_operands = 1,
    .needs_no_engine = true,
    .run = check,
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
