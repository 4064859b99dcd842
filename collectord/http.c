#include "collectord/http.h"

#include <http_parser.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "collectord/endpoint.h"

#define BACKLOG 128
/* Closing on unread bytes would reset the connection and lose the response, so some are skipped. */
#define SKIPPED_MAX_SIZE (64 * KIB)

struct exchange {
    struct http *http;
    TAILQ_ENTRY(exchange) link;
    uv_tcp_t tcp;
    uv_timer_t deadline;
    uv_write_t write;
    uv_shutdown_t shutdown;
    http_parser parser;
    char request[HTTP_REQUEST_MAX_SIZE];
    size_t received;
    const char *target; /* within the request */
    size_t target_size;
    bool complete;
    char *response;
    int closing; /* handles that libuv has yet to let go of */
};

struct http {
    uv_tcp_t listener;
    struct http_page page;
    TAILQ_HEAD(, exchange) exchanges; /* oldest first */
    size_t count;
};

static void on_closed(uv_handle_t *handle)
{
    struct exchange *exchange = handle->data;

    if (--exchange->closing > 0)
        return;
    free(exchange->response);
    free(exchange);
}

static void exchange_close(struct exchange *exchange)
{
    TAILQ_REMOVE(&exchange->http->exchanges, exchange, link);
    exchange->http->count--;
    exchange->closing = 2;
    uv_close((uv_handle_t *)&exchange->tcp, on_closed);
    uv_close((uv_handle_t *)&exchange->deadline, on_closed);
}

/* NULL without memory. */
static char *make_body(const struct http_page *page, enum http_status status)
{
    char *body = NULL;
    size_t size;
    FILE *out = open_memstream(&body, &size);

    if (!out)
        return NULL;
    if (status == HTTP_STATUS_OK)
        page->write(out, page->context);
    else
        fprintf(out, "%s. Try GET %s\n", http_status_str(status), page->path);

    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return body;
    free(body);
    return NULL;
}

/* Returns the response's size, or -1. */
static int make_response(struct exchange *exchange, enum http_status status)
{
    const struct http_page *page = &exchange->http->page;
    char *body = make_body(page, status), *response;

    if (!body)
        return -1;

    int size = asprintf(&response,
                        "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
                        "X-Content-Type-Options: nosniff\r\nAllow: GET, HEAD\r\n"
                        "Connection: close\r\n\r\n%s",
                        status, http_status_str(status),
                        status == HTTP_STATUS_OK ? page->type : "text/plain", strlen(body),
                        exchange->parser.method == HTTP_HEAD ? "" : body);
    free(body);
    exchange->response = size < 0 ? NULL : response;
    return size;
}

static void respond(struct exchange *exchange, enum http_status status)
{
    uv_stream_t *stream = (uv_stream_t *)&exchange->tcp;
    int size = make_response(exchange, status);
    uv_buf_t buffer = uv_buf_init(exchange->response, size);

    if (size < 0 || uv_write(&exchange->write, stream, &buffer, 1, NULL) < 0 ||
        uv_shutdown(&exchange->shutdown, stream, NULL) < 0)
        exchange_close(exchange);
}

static enum http_status route(const struct exchange *exchange)
{
    const char *path = exchange->http->page.path;
    struct http_parser_url url = {0};

    if (exchange->parser.method != HTTP_GET && exchange->parser.method != HTTP_HEAD)
        return HTTP_STATUS_METHOD_NOT_ALLOWED;
    if (http_parser_parse_url(exchange->target, exchange->target_size, false, &url) != 0)
        return HTTP_STATUS_BAD_REQUEST;
    if (url.field_data[UF_PATH].len != strlen(path) ||
        memcmp(exchange->target + url.field_data[UF_PATH].off, path, strlen(path)) != 0)
        return HTTP_STATUS_NOT_FOUND;
    return HTTP_STATUS_OK;
}

/* The pieces lie end to end in the request. */
static int on_target(http_parser *parser, const char *piece, size_t size)
{
    struct exchange *exchange = parser->data;

    if (!exchange->target)
        exchange->target = piece;
    exchange->target_size += size;
    return 0;
}

/* No body is wanted, so this stops the parser. */
static int on_headers(http_parser *parser)
{
    struct exchange *exchange = parser->data;

    exchange->complete = true;
    return -1;
}

static void parse(struct exchange *exchange, const char *bytes, size_t size)
{
    static const http_parser_settings hooks = {.on_url = on_target,
                                               .on_headers_complete = on_headers};

    http_parser_execute(&exchange->parser, &hooks, bytes, size);
    if (exchange->complete)
        respond(exchange, route(exchange));
    else if (exchange->parser.http_errno != HPE_OK)
        respond(exchange, HTTP_STATUS_BAD_REQUEST);
    else if (exchange->received == sizeof(exchange->request))
        respond(exchange, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE);
}

static void on_allocate(uv_handle_t *tcp, UNUSED size_t wanted, uv_buf_t *buffer)
{
    struct exchange *exchange = tcp->data;
    size_t kept = exchange->response ? 0 : exchange->received;

    *buffer = uv_buf_init(exchange->request + kept, sizeof(exchange->request) - kept);
}

static void on_read(uv_stream_t *tcp, ssize_t size, const uv_buf_t *buffer)
{
    struct exchange *exchange = tcp->data;

    /* A client that has closed only its own side gets the rest of its response. */
    if (size == 0 || (size == UV_EOF && uv_stream_get_write_queue_size(tcp) > 0))
        return;
    if (size < 0 || exchange->received > SKIPPED_MAX_SIZE) {
        exchange_close(exchange);
        return;
    }
    exchange->received += size;
    if (!exchange->response)
        parse(exchange, buffer->base, size);
}

static void on_deadline(uv_timer_t *deadline)
{
    exchange_close(deadline->data);
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct http *http = listener->data;
    struct exchange *exchange = status == 0 ? calloc(1, sizeof(*exchange)) : NULL;

    if (!exchange)
        return;
    if (http->count == HTTP_MAX_CONNECTIONS)
        exchange_close(TAILQ_FIRST(&http->exchanges));
    exchange->http = http;
    TAILQ_INSERT_TAIL(&http->exchanges, exchange, link);
    http->count++;
    http_parser_init(&exchange->parser, HTTP_REQUEST);
    uv_tcp_init(listener->loop, &exchange->tcp);
    uv_timer_init(listener->loop, &exchange->deadline);
    exchange->parser.data = exchange->tcp.data = exchange->deadline.data = exchange;
    uv_timer_start(&exchange->deadline, on_deadline, HTTP_TIMEOUT_MS, 0);
    if (uv_accept(listener, (uv_stream_t *)&exchange->tcp) < 0 ||
        uv_read_start((uv_stream_t *)&exchange->tcp, on_allocate, on_read) < 0)
        exchange_close(exchange);
}

int http_open(uv_loop_t *loop, const char *address, const struct http_page *page,
              struct http **result, struct problem *problem)
{
    struct endpoint endpoint;
    struct sockaddr_storage resolved;
    int error = endpoint_parse(&endpoint, address, problem);

    if (error == 0)
        error = endpoint_resolve(&endpoint, &resolved, problem);
    if (error < 0)
        return error;

    struct http *http = *result = calloc(1, sizeof(*http));
    if (!http)
        return problem_set(problem, -ENOMEM, "out of memory");
    http->page = *page;
    TAILQ_INIT(&http->exchanges);
    uv_tcp_init(loop, &http->listener);
    http->listener.data = http;
    error = uv_tcp_bind(&http->listener, (struct sockaddr *)&resolved, 0);
    if (error == 0)
        error = uv_listen((uv_stream_t *)&http->listener, BACKLOG, on_connection);
    if (error < 0)
        problem_set(problem, error, "cannot serve %s on %s: %s", page->path, address,
                    uv_strerror(error));
    return error;
}

static void free_http(uv_handle_t *listener)
{
    free(listener->data);
}

void http_close(struct http *http)
{
    if (!http)
        return;
    while (!TAILQ_EMPTY(&http->exchanges))
        exchange_close(TAILQ_FIRST(&http->exchanges));
    uv_close((uv_handle_t *)&http->listener, free_http);
}
