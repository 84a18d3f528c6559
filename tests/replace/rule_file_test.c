/* Rule files in CSV and JSON, headers, and the check for rules that get in each other's way. */
#include <stdio.h>
#include <stdlib.h>

#include "support/scoped.h"
#include "support/support.h"

DEFINE_SCOPED_HANDLE(fwy_rules)

typedef struct file_case {
    const char *name;
    const char *contents;
    const char *expected;
    uint64_t flags;
} file_case;

static fwy_status open_case(const file_case *given, fwy_rules **rules)
{
    const fwy_rules_options options = {sizeof options, .flags = given->flags, .name = given->name};
    return fwy_rules_open_memory(given->contents, strlen(given->contents), &options, rules);
}

/* `expected` is each rule as [PATTERN|REPLACEMENT]. */
static void check_read(const file_case *cases, size_t count)
{
    for (const file_case *each = cases; each < cases + count; each++) {
        SCOPED_HANDLE(fwy_rules) rules = NULL;
        assert_ok(open_case(each, &rules));
        char shown[200] = "";
        for (size_t i = 0; i < fwy_rules_count(rules); i++) {
            fwy_rule rule;
            assert_ok(fwy_rules_get(rules, i, &rule));
            snprintf(shown + strlen(shown), sizeof shown - strlen(shown), "[%.*s|%.*s]",
                     (int)rule.pattern_size, (const char *)rule.pattern, (int)rule.replacement_size,
                     (const char *)rule.replacement);
        }
        assert_string_equal(shown, each->expected);
    }
}

static void check_refused(const file_case *cases, size_t count)
{
    for (const file_case *each = cases; each < cases + count; each++) {
        fwy_rules *rules;
        assert_fails(open_case(each, &rules), FWY_BAD_INPUT, each->expected);
    }
}

static void csv_is_read_as_spreadsheets_save_it(void **state)
{
    (void)state;
    static const file_case cases[] = {
        {"r.csv", "a,b\nc,\n", "[a|b][c|]"},
        {"R.CSV", "\ufeffa,b\r\n,\r\n\r\n  \r\nc,d,,", "[a|b][c|d]"},
        {"r.csv.gz", "a;b\r;;\rc;d\r", "[a|b][c|d]"},
        {"r.csv", "\"a, b\",\"c \"\"d\"\"\"\n\"e\nf\",\"\"", "[a, b|c \"d\"][e\nf|]"},
        {"r.csv", "\"a;b\";c\nd,e;f\n", "[a;b|c][d,e|f]"},
        {"r.csv", "C:\\new,5\" disk\n_, \n", "[C:\\new|5\" disk][_| ]"},
        {"r.csv", "\"a\tb\",c\n", "[a\tb|c]"},
        {"r.csv", "\ufeffsep=;\r\n1,5;2\r\n", "[1,5|2]"},
        {"r.csv", "\nold;new\n1,5;2\n", "[1,5|2]", FWY_RULES_HEADER},
        {"r.csv", "a,b\tc\\n\n", "[a,b|c\n]"},
        {"r.tsv", "\n\"old\"\t\"new\"\na\tb\n", "[a|b]", FWY_RULES_HEADER},
    };
    check_read(cases, COUNT_OF(cases));
}

static void doubtful_csv_is_refused_by_line(void **state)
{
    (void)state;
    static const file_case cases[] = {
        {"r.csv", "a,b\n\"c\nd\",e\nf\n", "r.csv:4: no comma"},
        {"r.csv", "a;b\r\nc\r\n", "r.csv:2: no semicolon"},
        {"r.csv", "a,b\nSmith, J,x\n", "r.csv:2: more than two columns"},
        {"r.csv", "a,b\n\"c,d\ne,f\n", "r.csv:2: a quote is never closed"},
        {"r.csv", "\"a\"b,c\n", "r.csv:1: text follows a closing quote"},
        {"r.csv", "a,b\n,c\n", "r.csv:2: the pattern is empty"},
        {"r.csv", "1,5;2\n", "commas or by semicolons"},
        {"r.csv", "a, b\nc, d\n", "a space follows"},
        {"r.csv", "a, \"b\"\n", "a space comes before"},
        {"r.csv", "a,b\nZo\xeb,c\n", "r.csv:2: the file is not UTF-8"},
        {"r.csv", "old,new\n", "no rules", FWY_RULES_HEADER},
        {"r.csv", "Genes,\nold,new\na,b\n", "r.csv:1: the header does not name two",
         FWY_RULES_HEADER},
        {"r.tsv", "Genes\t\nold\tnew\n", "r.tsv:1: the header does not name two", FWY_RULES_HEADER},
        {"r.csv", "New ID,Old ID\na,b\n", "swap the columns", FWY_RULES_HEADER},
        {"r.csv", "a,b\nJo ,c\n", "\"Jo \" on line 2 has a space", FWY_RULES_WORD},
        {"r.txt", "a,b\n", "r.txt:1: no tab between the pattern and its replacement; if the file"},
    };
    check_refused(cases, COUNT_OF(cases));
}

static void json_is_one_object_of_strings(void **state)
{
    (void)state;
    static const file_case good[] = {
        {"r.json", "\ufeff {\r\n\t\"a\" : \"b\",\r\n\t\"c\": \"\"\r\n}\r\n", "[a|b][c|]"},
        {"r", "{\"Zo\\u00EB\\/\":\"\\ud83d\\ude00\\\"\\\\\\né\"}", "[Zoë/|😀\"\\\né]"},
        {"r", "{\t}\n", "[{|}]"},
    };
    check_read(good, COUNT_OF(good));
    static const file_case bad[] = {
        {"r.json", "[[\"a\", \"b\"]]", "r.json:1: expected '{'"},
        {"r.json", "{\"a\": \"b\",\n\"c\": 1}", "r.json:2: expected '\"'"},
        {"r.json", "{\"a\": \"b\",}", "expected '\"'"},
        {"r.json", "{\"a\": \"b\"", "expected '}'"},
        {"r.json", "{\"a\": \"b", "not closed"},
        {"r.json", "{\"a\": \"b\\", "an escape"},
        {"r.json", "{\"a\": \"\\ud83d\"}", "an escape"},
        {"r.json", "{\"a\": \"b\"}\n{\"c\": \"d\"}", "r.json:2: text follows"},
        {"r.json", "{\"a\": \"b\",\n\n\"a\": \"c\"}", "lines 1 and 3"},
        {"r.json", "{}", "no rules"},
    };
    check_refused(bad, COUNT_OF(bad));
}

static void rules_interfere_only_where_they_would_match(void **state)
{
    (void)state;
    static const file_case good[] = {
        {"r", "g1\tg100\ng10\tB\n", "[g1|g100][g10|B]", FWY_RULES_WORD},
        {"r", "1\tchr2\n21\tB\n2\tC", "[1|chr2][21|B][2|C]", FWY_RULES_LINE_START},
        {"r", "É\tX\né\tX\n", "[é|X][é|X]", FWY_RULES_IGNORE_CASE},
    };
    check_read(good, COUNT_OF(good));
    static const file_case bad[] = {
        {"r", "g1\tA\ng1-as\tB\n", "the pattern on line 2 contains \"g1\"", FWY_RULES_WORD},
        {"r", "a\t<B>\nb\tc\n", "the replacement on line 1",
         FWY_RULES_WORD | FWY_RULES_IGNORE_CASE},
        {"r", "Red\tX\nred\tx\n", "two replacements", FWY_RULES_IGNORE_CASE},
    };
    check_refused(bad, COUNT_OF(bad));
}

static void note_problem(void *context, const fwy_rule_problem *problem)
{
    fprintf(context, "%u%c%u ", problem->line, "=!<>_"[problem->kind], problem -> other_line);
}

static void check_problems(const char *contents, fwy_rules_options options, const char *expected)
{
    char *const path = test_write_file("rules.tsv", contents, strlen(contents));
    char noted[200] = "";
    FILE *const notes = fmemopen(noted, sizeof noted, "w");
    options.struct_size = sizeof options;
    assert_ok(fwy_rules_check(path, &options, note_problem, notes));
    fclose(notes);
    assert_string_equal(noted, expected);
    free(path);
}

static void the_check_lists_every_problem_in_order(void **state)
{
    (void)state;
    const char *const file = "cat\tdog\n\ncats\tx\ncat\tdog\ndog\ty\ndog\tz\nhot dog \tw\n";
    check_problems(file, (fwy_rules_options){0}, "1>6 3<1 4=1 4>6 6!5 7<5 ");
    check_problems(file, (fwy_rules_options){.flags = FWY_RULES_WORD}, "1>6 4=1 4>6 6!5 7<5 7_7 ");
    check_problems(file, (fwy_rules_options){.simultaneous = true}, "4=1 6!5 ");
    check_problems("a\tb\n", (fwy_rules_options){0}, "");
}

/* Looking up every run of its words would take hours. */
static void a_rule_of_many_words_is_checked_in_linear_time(void **state)
{
    (void)state;
    static char file[200 * KIB] = "cat\tx\n";
    size_t size = strlen(file);
    for (; size + 100 < sizeof file; size += 2)
        memcpy(file + size, (char[]){'a', ' '}, 2);
    copy_text(file + size, 100, "cats\ty\na cat\tz\n");
    check_problems(file, (fwy_rules_options){.flags = FWY_RULES_WORD}, "3<1 ");
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_is_read_as_spreadsheets_save_it),
        cmocka_unit_test(doubtful_csv_is_refused_by_line),
        cmocka_unit_test(json_is_one_object_of_strings),
        cmocka_unit_test(rules_interfere_only_where_they_would_match),
        cmocka_unit_test(the_check_lists_every_problem_in_order),
        cmocka_unit_test(a_rule_of_many_words_is_checked_in_linear_time),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
