// The benchmark's table, its JSON, and its progress line.
#include "report.h"

#include "machine.h"
#include "problem.h"
#include "text.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const unit_names[] = {"GB/s", "ms", "us", "MiB"};

// A row of JSON leaves its line open for a comma, so progress cannot share that terminal.
static bool shows_progress(const report *to)
{
    return to->group && is_terminal(stderr) && !(to->json && is_terminal(stdout));
}

static void show_progress(const report *to)
{
    fflush(stdout);
    if (shows_progress(to))
        fprintf(stderr, "measuring %s (%u rows done) ...", to->group, to->rows);
}

static void hide_progress(const report *to)
{
    if (shows_progress(to))
        fputs("\r\033[K", stderr);
}

static double figure(const row *result, timing took)
{
    switch (result->unit) {
    case UNIT_RATE:
        return (double)result->bytes / took.seconds * 1e-9;
    case UNIT_MILLISECONDS:
        return took.seconds * 1e3;
    case UNIT_MICROSECONDS:
        return took.seconds * 1e6;
    default:
        return (double)result->bytes / (1 << 20);
    }
}

static bool has_figure(const row *result)
{
    return result->unit == UNIT_MEBIBYTES ? !problem() : result->own.seconds > 0;
}

static bool has_reference(const row *result, timing reference)
{
    return result->own.seconds > 0 && reference.seconds > 0;
}

// Above 1, the row's own way is the faster, whatever the unit.
static double ratio(const row *result, timing reference)
{
    return reference.seconds / result->own.seconds;
}

static void print_figure(const row *result, timing took)
{
    double value = figure(result, took);
    printf(" %9.*f %-4s", value < 10 ? 3 : 1, value, unit_names[result->unit]);
    if (result->unit != UNIT_MEBIBYTES)
        printf(" %8.2f", took.cpu_seconds * 1e3);
}

static void print_reference(const row *result, const char *name, timing took)
{
    print_figure(result, took);
    printf(" %7.2f  %s", ratio(result, took), name);
}

static void print_row(const row *result)
{
    printf("  %-34s", result->name);
    if (has_figure(result))
        print_figure(result, result->own);
    if (has_reference(result, result->other))
        print_reference(result, result->reference, result->other);
    if (has_reference(result, result->tuned)) {
        printf("\n%60s", "");
        print_reference(result, result->tuned_name, result->tuned);
    }
    if (problem())
        printf(" %s: %s", problem_is_skip() ? "skipped" : "FAILED", problem());
    putchar('\n');
}

static void print_figure_json(const row *result, timing took)
{
    printf(", \"value\": %.6g", figure(result, took));
    if (result->unit != UNIT_MEBIBYTES)
        printf(", \"seconds\": %.6g, \"cpu_seconds\": %.6g", took.seconds, took.cpu_seconds);
}

static void print_row_json(const report *to, const row *result)
{
    print_json_string(to->rows ? ",\n  {\"group\": " : "\n  {\"group\": ", to->group);
    print_json_string(", \"name\": ", result->name);
    printf(", \"unit\": \"%s\", \"bytes\": %" PRIu64, unit_names[result->unit], result->bytes);
    if (result->series)
        print_json_string(", \"series\": ", result->series);
    if (result->share > 0)
        printf(", \"share\": %g", result->share);
    if (has_figure(result))
        print_figure_json(result, result->own);
    if (result->own.seconds > 0)
        printf(", \"moved_bytes\": %.0f, \"staged_bytes\": %.0f", result->own.moved,
               result->own.staged);
    if (has_reference(result, result->other)) {
        print_json_string(", \"reference\": {\"name\": ", result->reference);
        print_figure_json(result, result->other);
        printf("}, \"ratio\": %.4g", ratio(result, result->other));
    }
    if (has_reference(result, result->tuned)) {
        print_json_string(", \"tuned\": {\"name\": ", result->tuned_name);
        print_figure_json(result, result->tuned);
        printf("}, \"tuned_ratio\": %.4g", ratio(result, result->tuned));
    }
    if (problem())
        print_json_string(problem_is_skip() ? ", \"skipped\": " : ", \"error\": ", problem());
    putchar('}');
}

void report_begin(report *to, const heading *run)
{
    uint64_t threads = seam_device_get(run->device, SEAM_SETTING_COPY_THREADS);
    if (to->json) {
        print_json_string("{\"version\": ", seam_version());
        print_json_string(", \"device\": ", seam_device_name(run->device));
        print_json_string(", \"api\": ", seam_device_api(run->device));
        print_json_string(",\n \"host\": ", host_description());
        print_json_string(",\n \"link\": ", run->link);
        print_json_string(", \"tracking_problem\": ", seam_tracking_problem());
        printf(", \"size\": %zu, \"threads\": %" PRIu64 ", \"repeats\": %u,\n \"rows\": [",
               run->size, threads, run->repeats);
        return;
    }
    printf("memseam %s on %s (%s)\nHost: %s\n", seam_version(), seam_device_name(run->device),
           seam_device_api(run->device), host_description());
    printf("Size: %s. Copy threads: %" PRIu64 ". Repeats: %u. The link: %s%s.\n",
           size_text(run->size).text, threads, run->repeats, run->link ? "pinned copies by " : "",
           run->link ? run->link : "not measured, for want of a raw API");
    if (seam_tracking_problem())
        printf("Write tracking does not work here: %s\n", seam_tracking_problem());
    printf("A ratio above 1 is faster than the reference.\n\n%36s %14s %8s %14s %8s %7s\n", "",
           "figure", "CPU ms", "reference", "CPU ms", "ratio");
}

void report_group(report *to, const char *name, const char *summary)
{
    hide_progress(to);
    to->group = name;
    if (!to->json)
        printf("%s: %s\n", name, summary);
    show_progress(to);
}

void report_row(report *to, const row *result)
{
    hide_progress(to);
    if (to->json)
        print_row_json(to, result);
    else
        print_row(result);
    to->rows++;
    to->failures += problem() && !problem_is_skip();
    forget_problem();
    show_progress(to);
}

void report_end(const report *to)
{
    hide_progress(to);
    if (to->json)
        printf("],\n \"failures\": %u}\n", to->failures);
    else if (to->failures)
        printf("\n%u of %u rows failed.\n", to->failures, to->rows);
}
