// Check mode's switch and its count of findings.
#include "inspect/check/findings.h"

#include "base/library.h"
#include "base/numbers.h"
#include "inspect/log.h"
#include "inspect/text.h"
#include "os/process.h"

#include <stdarg.h>
#include <stdio.h>

static _Atomic int setting = -1; // until seam_set_check, the variable decides
static _Atomic uint64_t total;

void seam_set_check(int on)
{
    setting = on != 0;
}

bool sm_check_wanted(void)
{
    int on = setting;
    return on < 0 ? sm_environment_switch("MEMSEAM_CHECK") : on;
}

uint64_t seam_check_findings(void)
{
    return total;
}

uint64_t sm_key_with(uint64_t key, const char *words)
{
    for (; *words; words++)
        key = sm_scramble(key + (unsigned char)*words);
    return key;
}

// The finding's number among those that are told, or 0 if it is not to be told.
static size_t enter(sm_findings *findings, uint64_t key)
{
    if (findings->count == SM_FINDINGS_SHOWN)
        return 0;
    for (size_t i = 0; i < findings->count; i++)
        if (findings->told[i] == key)
            return 0;
    findings->told[findings->count++] = key;
    return findings->count;
}

// What has been released may have outlived its device, so it is known by its message.
static size_t enter_released(const char *message)
{
    static sm_findings released;
    uint64_t key = sm_key_with(0, message);
    sm_process_enter(SM_LOCK_QUARANTINE);
    size_t number = enter(&released, key);
    sm_process_leave(SM_LOCK_QUARANTINE);
    return number;
}

void sm_find(sm_findings *findings, uint64_t key, const char *format, ...)
{
    total++;
    char message[640];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    size_t number = findings ? enter(findings, key) : enter_released(message);
    if (number > 0)
        sm_log(SEAM_LOG_FINDING, "check: %s", sm_text_line(message).text);
    if (number == SM_FINDINGS_SHOWN)
        sm_log(SEAM_LOG_PROBLEM, "check: that makes %d %s. More are only counted.",
               SM_FINDINGS_SHOWN, findings ? "findings on one device" : "uses after release");
}

void sm_findings_gap(sm_findings *findings, const char *what)
{
    if (!findings->has_gap)
        sm_log(SEAM_LOG_PROBLEM, "check: %s goes unchecked, and others may: %s",
               sm_text_line(what).text, sm_text_line(seam_last_error()).text);
    findings->has_gap = true;
}
