/* The libcupti in use, as one table of functions. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

#define CUPTI_FUNCTIONS(X)                   \
    X(GetVersion)                            \
    X(GetResultString)                       \
    X(GetTimestamp)                          \
    X(GetCallbackName)                       \
    X(GetStreamIdEx)                         \
    X(Subscribe)                             \
    X(Unsubscribe)                           \
    X(EnableCallback)                        \
    X(ActivitySetAttribute)                  \
    X(ActivityRegisterCallbacks)             \
    X(ActivityEnable)                        \
    X(ActivityEnableAndDump)                 \
    X(ActivityDisable)                       \
    X(ActivityConfigureUnifiedMemoryCounter) \
    X(ActivityFlushAll)                      \
    X(ActivityGetNextRecord)                 \
    X(ActivityGetNumDroppedRecords)

/* Values of cuptiGetVersion. */
#define CUPTI_VERSION_12_1 18
#define CUPTI_VERSION_12_3 21
#define CUPTI_VERSION_14_0 140000

struct cupti_library {
    void *handle;
    _Atomic uint32_t version; /* 0 until it is loaded */
#define DECLARE_POINTER(name) __typeof__(cupti##name) *(name);
    CUPTI_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
};

extern struct cupti_library cupti;

/* Fills `cupti` once, or says why not in a diagnostic. `chosen_path` is empty to search. */
bool cupti_load(const char *chosen_path);

const char *cupti_result_name(CUptiResult result);

/* Whether a call succeeded. If not, a diagnostic names it and the error. */
bool cupti_check(CUptiResult result, const char *function);

#define CUPTI_TRY(function, ...) cupti_check(cupti.function(__VA_ARGS__), "cupti" #function)
