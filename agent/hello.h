/* How this process introduces itself to collectord. */
#pragma once

#include "proto/agent.pb-c.h"

/* Fills a hello from the process's command line and environment. Call it once. */
void hello_describe_process(Wl__Hello *hello);
