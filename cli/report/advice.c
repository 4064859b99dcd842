/* The report `advise`. People get each finding as a heading and wrapped paragraphs. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "cli/report/report.h"
#include "common/units.h"
#include "common/util.h"

#define DEFAULT_WIDTH 80
#define WIDTH_MIN 20
#define WIDTH_MAX 100 /* longer lines are hard to read */
#define INDENT 3

struct paragraph {
    FILE *out;
    size_t width, column;
};

static size_t paragraph_width(FILE *out)
{
    struct winsize size;

    if (ioctl(fileno(out), TIOCGWINSZ, &size) < 0 || size.ws_col == 0)
        return DEFAULT_WIDTH;
    return MAX(WIDTH_MIN, MIN(size.ws_col, WIDTH_MAX));
}

/* A word that is wider than a line is cut. */
static void paragraph_add_word(struct paragraph *paragraph, struct text word)
{
    if (paragraph->column > INDENT && paragraph->column + 1 + text_width(word) > paragraph->width) {
        fprintf(paragraph->out, "\n%*s", INDENT, "");
        paragraph->column = INDENT;
    } else if (paragraph->column > 0) {
        fputc(' ', paragraph->out);
        paragraph->column++;
    }
    paragraph->column += text_show(paragraph->out, word, paragraph->width - paragraph->column);
}

/* Takes the text, which is NULL if there was no memory for it. */
static int write_paragraph(FILE *out, bool indented, char *text)
{
    struct paragraph paragraph = {out, paragraph_width(out), indented ? INDENT - 1 : 0};

    if (!text)
        return -ENOMEM;
    fprintf(out, "%*s", (int)paragraph.column, "");
    for (const char *word = text; *word; word += strspn(word, " ")) {
        size_t size = strcspn(word, " ");

        paragraph_add_word(&paragraph, (struct text){word, size});
        word += size;
    }
    fputc('\n', out);
    sqlite3_free(text);
    return 0;
}

static char *describe_finding(const struct rows *rows, size_t row)
{
    const char *job = rows_text(rows, row, "job"), *rank = rows_text(rows, row, "rank");
    sqlite3_str *text = sqlite3_str_new(NULL);
    char cost[NUMBER_TEXT_SIZE];

    duration_format(cost, rows_integer(rows, row, "cost_ns"));
    sqlite3_str_appendf(text, "%llu. %s costs %s (%.1f%%) in pid %s, %s",
                        (unsigned long long)row + 1, rows_text(rows, row, "finding"), cost,
                        100 * sqlite3_value_double(rows_value(rows, row, "share")),
                        rows_text(rows, row, "pid"), rows_text(rows, row, "command"));
    if (job)
        sqlite3_str_appendf(text, ", job %s", job);
    if (rank)
        sqlite3_str_appendf(text, ", rank %s", rank);
    return sqlite3_str_finish(text);
}

/* The ranks of a job share their flaws, so each remedy is spelled out once. */
static char *describe_remedy(const struct rows *rows, size_t row)
{
    const char *finding = rows_text(rows, row, "finding");

    for (size_t earlier = 0; earlier < row; earlier++)
        if (strcmp(finding, rows_text(rows, earlier, "finding")) == 0)
            return sqlite3_mprintf("Remedy: as for %llu.", (unsigned long long)earlier + 1);
    return sqlite3_mprintf("Remedy: %s", rows_text(rows, row, "remedy"));
}

static int print_findings(UNUSED const struct report_table *table, const struct rows *rows,
                          FILE *out)
{
    int error = 0;

    for (size_t row = 0; error == 0 && row < rows->count; row++) {
        if (row > 0)
            fputc('\n', out);
        error = write_paragraph(out, false, describe_finding(rows, row));
        if (error == 0)
            error =
                write_paragraph(out, true, sqlite3_mprintf("%s", rows_text(rows, row, "evidence")));
        if (error == 0)
            error = write_paragraph(out, true, describe_remedy(rows, row));
    }
    if (error == 0 && (fflush(out) != 0 || ferror(out)))
        return errno > 0 ? -errno : -EIO;
    return error;
}

const struct report advice_reports[] = {
    {"advise", "What to fix, ranked by the time it costs",
     .tables = {{.query = "findings",
                 .empty = "no findings: no known flaw costs a process 1% of its time",
                 .needs_calls = true}},
     .print_table = print_findings},
    {0},
};
