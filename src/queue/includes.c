// Follows #include lines. A name that is in none of the folders is one of the compiler's own
// headers, which do not change while a program runs.
#include "queue/includes.h"

#include "base/numbers.h"
#include "base/options.h"
#include "os/clock.h"
#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_FILES 4096
#define LARGEST_FILE (256 * SM_MIB)

typedef struct header {
    struct header *next;
    uint64_t volume, inode;
    char path[];
} header;

typedef struct search {
    const char *options;
    header *first, **end; // each is read once, in the order in which they were found
    size_t count;
    uint64_t hash;
    bool is_unsure;
} search;

uint64_t sm_hash_bytes(uint64_t seed, const void *data, size_t size)
{
    uint64_t hash = sm_scramble(seed + size), word;
    const unsigned char *at = data;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = sm_scramble(hash ^ word);
    }
    for (; size > 0; size--)
        hash = sm_scramble(hash ^ *at++);
    return hash;
}

// The descriptor of a regular file, or -1.
static int open_header(search *all, const char *path, sm_file_info *info)
{
    int fd, error = sm_file_open(path, &fd);
    if (error) {
        all->is_unsure |= !sm_os_error_is_absence(error);
        return -1;
    }
    if (sm_file_describe(fd, info) == 0 && info->kind == SM_FILE_REGULAR)
        return fd;
    sm_file_close(fd);
    return -1;
}

static void try_folder(search *all, const char *folder, size_t folder_length, const char *name,
                       size_t length)
{
    size_t size = folder_length + length + 2;
    header *found = calloc(1, sizeof *found + size);
    all->is_unsure |= !found || all->count == MOST_FILES;
    sm_file_info info;
    int fd = -1;
    if (!all->is_unsure) {
        snprintf(found->path, size, "%.*s%s%.*s", (int)folder_length, folder,
                 folder_length ? "/" : "", (int)length, name);
        fd = open_header(all, found->path, &info);
    }
    bool is_new = fd >= 0;
    if (is_new)
        sm_file_close(fd);
    for (const header *other = all->first; other && is_new; other = other->next)
        is_new = other->volume != info.volume || other->inode != info.inode;
    if (!is_new) {
        free(found);
        return;
    }
    found->volume = info.volume;
    found->inode = info.inode;
    *all->end = found;
    all->end = &found->next;
    all->count++;
}

// Compilers differ in the order in which they search, so every match counts.
static void find(search *all, const char *includer, const char *name, size_t length)
{
    static const char *const folder_options[] = {"-I", "--include-path", "-isystem", "-iquote"};
    const char *own_name = sm_path_name(includer), *line = all->options, *folder;
    if (own_name > includer)
        try_folder(all, includer, (size_t)(own_name - 1 - includer), name, length);
    try_folder(all, "", 0, name, length);
    for (sm_option word; sm_option_next(&line, &word);)
        for (size_t i = 0; i < SM_COUNT(folder_options); i++)
            if ((folder = sm_option_value(&line, &word, folder_options[i])))
                try_folder(all, folder, strlen(folder), name, length);
}

// Past spaces, comments and the ends of lines that go on.
static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r");
        const char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
        if (end)
            at = end + 2;
        else if (at[0] == '\\' && at[1 + (at[1] == '\r')] == '\n')
            at += 2 + (at[1] == '\r');
        else
            return at;
    }
}

static void scan(search *all, const char *path, const char *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    const char *at = text + (strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0);
    for (; *at && !all->is_unsure; at += strcspn(at, "\n"), at += *at != '\0') {
        at = skip_blanks(at);
        if (*at != '#')
            continue;
        at = skip_blanks(at + 1);
        if (strncmp(at, "include", strlen("include")) != 0)
            continue;
        at = skip_blanks(at + strspn(at, "include_next"));
        if (*at == '"' || *at == '<')
            find(all, path, at + 1, strcspn(at + 1, *at == '"' ? "\"\n" : ">\n"));
        else
            all->is_unsure = true;
    }
}

static void read_header(search *all, const char *path)
{
    sm_file_info info;
    int fd = open_header(all, path, &info);
    char *text = fd >= 0 && info.size <= LARGEST_FILE ? calloc((size_t)info.size + 1, 1) : NULL;
    if (text && sm_file_read(fd, text, (size_t)info.size, 0)) {
        all->hash = sm_hash_bytes(all->hash, path, strlen(path));
        all->hash = sm_hash_bytes(all->hash, text, (size_t)info.size);
        scan(all, path, text);
    } else {
        all->is_unsure = true;
    }
    free(text);
    if (fd >= 0)
        sm_file_close(fd);
}

bool sm_includes_hash(const sm_code *code, uint64_t *out)
{
    *out = 0;
    if (!code->source)
        return true;
    search all = {.options = code->options, .end = &all.first};
    const char *line = code->options, *name;
    for (sm_option word; sm_option_next(&line, &word);)
        if ((name = sm_option_value(&line, &word, "-include")) ||
            (name = sm_option_value(&line, &word, "--pre-include")))
            find(&all, "", name, strlen(name));
    scan(&all, "", code->source);
    for (const header *each = all.first; each && !all.is_unsure; each = each->next)
        read_header(&all, each->path);
    for (header *each = all.first, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    *out = all.is_unsure ? sm_scramble(all.hash ^ sm_now_ns()) : all.hash;
    return !all.is_unsure;
}
