// Gathers rows, and lays them out in columns.
#include "inspect/report/table.h"

#include "base/numbers.h"
#include "inspect/log.h"
#include "inspect/text.h"
#include "os/compiler.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- Rows --------------------------------------------------------------------------------------

static bool alike(const sm_identity *a, const sm_identity *b)
{
    return a->size == b->size && a->flags == b->flags && a->placement == b->placement &&
           a->reason == b->reason && a->could_pin == b->could_pin &&
           strcmp(a->label, b->label) == 0;
}

static void add_costs(sm_costs *to, const sm_costs *from)
{
    to->buffers += from->buffers;
    to->uses += from->uses;
    to->writes += from->writes;
    to->up += from->up;
    to->down += from->down;
    to->staged += from->staged;
    to->realigned += from->realigned;
    to->wait_ns += from->wait_ns;
    to->resent += from->resent;
    to->edited += from->edited;
    to->late += from->late;
    to->asked += from->asked;
    to->in_parts += from->in_parts;
    to->prefetches += from->prefetches;
}

static int costliest_first(const void *first, const void *second)
{
    const sm_costs *a = &((const sm_row *)first)->costs, *b = &((const sm_row *)second)->costs;
    uint64_t moved_a = a->up + a->down + a->realigned, moved_b = b->up + b->down + b->realigned;
    if (moved_a != moved_b)
        return moved_a > moved_b ? -1 : 1;
    return (a->wait_ns < b->wait_ns) - (a->wait_ns > b->wait_ns);
}

void sm_table_add(sm_table *table, const sm_identity *buffer, const sm_costs *costs)
{
    sm_row next = {*buffer, *costs}, *least = &next;
    for (sm_row *other = table->rows; other < table->rows + table->count; other++) {
        if (alike(&other->buffer, buffer)) {
            add_costs(&other->costs, costs);
            return;
        }
        least = costliest_first(other, least) > 0 ? other : least;
    }
    if (table->count < SM_TABLE_ROWS)
        least = &table->rows[table->count++];
    else
        add_costs(&table->others, &least->costs);
    *least = next;
}

// ---- The table ---------------------------------------------------------------------------------

// With no room, it only counts.
typedef struct writer {
    char *text;
    size_t length, room;
} writer;

SM_PRINTF(2) static void print(writer *out, const char *format, ...)
{
    bool fits = out->length < out->room;
    va_list args;
    va_start(args, format);
    int length = vsnprintf(fits ? out->text + out->length : NULL,
                           fits ? out->room - out->length : 0, format, args);
    va_end(args);
    out->length += (size_t)SM_MAX(length, 0);
}

static void print_row(writer *out, size_t width, const char *name, const char *size,
                      const char *placement, const char *why, const char *const figures[3],
                      const char *advice)
{
    print(out, "\n  %s%*s  %10s  %-9s  %-14s  %10s  %10s  %8s  %s", name,
          (int)(width - sm_text_width(name)), "", size, placement, why, figures[0], figures[1],
          figures[2], advice);
}

static void print_costs(writer *out, size_t width, const char *name, const sm_identity *buffer,
                        const sm_costs *costs)
{
    sm_figure up = sm_figure_bytes(costs->up), down = sm_figure_bytes(costs->down);
    sm_figure waited = sm_figure_time(costs->wait_ns);
    const char *const figures[] = {up.text, down.text, waited.text};
    if (buffer)
        print_row(out, width, name, sm_figure_bytes(buffer->size).text,
                  seam_placement_name(buffer->placement), seam_reason_name(buffer->reason), figures,
                  sm_advise(buffer, costs).text);
    else
        print_row(out, width, name, "-", "-", "-", figures, "-");
}

static sm_text name_of(const char *label, uint64_t buffers)
{
    char name[96];
    int length = snprintf(name, sizeof name, "%s", *label ? label : "(no label)");
    if (buffers > 1)
        snprintf(name + length, sizeof name - (size_t)length, " x %" PRIu64, buffers);
    return sm_text_line(name);
}

static void print_table(writer *out, const sm_table *table, const char *title)
{
    print(out, "report: %s", sm_text_line(title).text);
    if (table->count == 0)
        return;
    const sm_row *end = table->rows + table->count;
    sm_text others = name_of("(others)", table->others.buffers);
    size_t width = table->others.buffers ? sm_text_width(others.text) : strlen("buffer");
    for (const sm_row *at = table->rows; at < end; at++) {
        size_t own = sm_text_width(name_of(at->buffer.label, at->costs.buffers).text);
        width = SM_MAX(width, own);
    }
    print_row(out, width, "buffer", "size", "placement", "why",
              (const char *const[]){"up", "down", "waited"}, "best change");
    for (const sm_row *at = table->rows; at < end; at++)
        print_costs(out, width, name_of(at->buffer.label, at->costs.buffers).text, &at->buffer,
                    &at->costs);
    if (table->others.buffers)
        print_costs(out, width, others.text, NULL, &table->others);
}

void sm_table_print(sm_table *table, const char *title)
{
    qsort(table->rows, table->count, sizeof *table->rows, costliest_first);
    writer measured = {0};
    print_table(&measured, table, title);
    writer out = {.text = malloc(measured.length + 1), .room = measured.length + 1};
    if (out.text) {
        print_table(&out, table, title);
        sm_log_text(SEAM_LOG_REPORT, out.text);
    } else {
        sm_log(SEAM_LOG_PROBLEM, "report: no memory is left for the table.");
    }
    free(out.text);
}
