/* The commands of warpline-fleet. `warpline` hands them over: see cli/cmd_fleet.c. */
#pragma once

#include "cli/command.h"

extern const struct command command_fleet;
extern const struct command command_ship;
