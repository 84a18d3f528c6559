/* ---- Settings ------------------------------------------------------------------------------- */

typedef enum fwy_section_kind {
    FWY_SECTION_GLOBAL = 0,   /* [fallway] */
    FWY_SECTION_BACKEND = 1,  /* named after a backend, such as [cuda] */
    FWY_SECTION_OPERATION = 2 /* named after an operation, such as [align] */
} fwy_section_kind;

/* Later releases may add members. */
typedef struct fwy_setting_info {
    fwy_section_kind section;
    const char *key;           /* capitals stand for a name, as in "option.NAME" */
    const char *default_value; /* empty where `help` explains the default */
    const char *help;
} fwy_setting_info;

/* Every key that the configuration takes, grouped by section; NULL past the last. */
FWY_API const fwy_setting_info *fwy_setting_get(size_t index);

/* ---- Status as JSON ------------------------------------------------------------------------- */

/* Puts in `output` a JSON object with the configuration file, the plugin folders, and under
 * "backends" all that fwy_engine_backend_info says of each, counters included. */
FWY_API fwy_status fwy_engine_status_json(fwy_engine *engine, bool start, fwy_buffer *output);
