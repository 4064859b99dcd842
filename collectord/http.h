/*
 * Serves one page over HTTP on the event loop, one request a connection. http-parser reads it.
 *
 * When every place is taken the oldest connection makes way, so idle ones cannot lock a scraper
 * out.
 */
#pragma once

#include <stdio.h>
#include <uv.h>

#include "common/problem.h"

#define HTTP_MAX_CONNECTIONS 16
#define HTTP_REQUEST_MAX_SIZE (8 * KIB)
#define HTTP_TIMEOUT_MS 5000 /* for a connection's whole life */

struct http_page {
    const char *path;
    const char *type;
    void (*write)(FILE *out, void *context);
    void *context;
};

struct http;

/* `address` is as endpoint.h has it. Call http_close even if this fails. */
int http_open(uv_loop_t *loop, const char *address, const struct http_page *page,
              struct http **result, struct problem *problem);

/* Accepts NULL. The memory is freed when the loop next runs. */
void http_close(struct http *http);
