#include <errno.h>
#include <pthread.h>

#include "tests/standin/cupti/internal.h"

#define MAX_CALLBACK_IDS 2048

struct CUpti_Subscriber_st {
    CUpti_CallbackFunc callback; /* NULL while nobody subscribes */
    void *userdata;
};

/* Guards `subscription`. It is never held across a callback. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUpti_Subscriber_st subscription;
static atomic_bool enabled[CUPTI_CB_DOMAIN_SIZE][MAX_CALLBACK_IDS];
/* Odd while a subscription ends, which is safe in mid-call. */
static atomic_uint generation = 2;

static const uint32_t id_limits[CUPTI_CB_DOMAIN_SIZE] = {
    [CUPTI_CB_DOMAIN_DRIVER_API] = CUPTI_DRIVER_TRACE_CBID_SIZE,
    [CUPTI_CB_DOMAIN_RUNTIME_API] = CUPTI_RUNTIME_TRACE_CBID_SIZE,
    [CUPTI_CB_DOMAIN_RESOURCE] = CUPTI_CBID_RESOURCE_SIZE,
    [CUPTI_CB_DOMAIN_SYNCHRONIZE] = CUPTI_CBID_SYNCHRONIZE_SIZE,
    [CUPTI_CB_DOMAIN_NVTX] = CUPTI_CBID_NVTX_SIZE,
    [CUPTI_CB_DOMAIN_STATE] = CUPTI_CBID_STATE_SIZE,
};
_Static_assert(CUPTI_DRIVER_TRACE_CBID_SIZE <= MAX_CALLBACK_IDS, "the largest domain fits");

static struct CUpti_Subscriber_st current_subscriber(void)
{
    pthread_mutex_lock(&lock);
    struct CUpti_Subscriber_st copy = subscription;
    pthread_mutex_unlock(&lock);
    return copy;
}

static bool is_subscribed(CUpti_SubscriberHandle subscriber)
{
    return subscriber == &subscription && current_subscriber().callback;
}

static bool is_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return domain < CUPTI_CB_DOMAIN_SIZE && id < id_limits[domain];
}

static void enable_domain(CUpti_CallbackDomain domain, bool enable)
{
    for (uint32_t id = 0; id < id_limits[domain]; id++)
        enabled[domain][id] = enable;
}

static void enable_all(bool enable)
{
    for (int domain = 0; domain < CUPTI_CB_DOMAIN_SIZE; domain++)
        enable_domain(domain, enable);
}

/* Whether to call back. The real CUPTI loses track of a thread whose call's end it misses. */
static bool follow_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const CUpti_CallbackData *data)
{
    static _Thread_local unsigned entered_in[CUPTI_CB_DOMAIN_SIZE];
    unsigned before = generation;
    bool on = enabled[domain][id];

    if (data->callbackSite == CUPTI_API_ENTER) {
        entered_in[domain] = on ? before : 0;
        return on;
    }
    if (!on && entered_in[domain] == generation && generation % 2 == 0)
        crash("a callback was disabled while a thread was in its call");
    return on && entered_in[domain];
}

void callbacks_notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    bool is_call = domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API;

    if (!(is_call ? follow_call(domain, id, data) : enabled[domain][id]))
        return;

    struct CUpti_Subscriber_st client = current_subscriber();
    int forbids_flush = domain == CUPTI_CB_DOMAIN_RESOURCE;

    if (!client.callback)
        return;
    driver->counts.callbacks++;
    flush_forbidden += forbids_flush;
    WATCHING_ERRNO(driver, client.callback(client.userdata, domain, id, data));
    flush_forbidden -= forbids_flush;
}

void callbacks_reset(void)
{
    generation++;
    enable_all(false);
    generation++;
    pthread_mutex_lock(&lock);
    subscription.callback = NULL;
    pthread_mutex_unlock(&lock);
}

EXPORTED CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                                    void *userdata)
{
    static atomic_bool started;

    ENTER();
    if (!atomic_exchange(&started, true) && driver->building_graphs > 0)
        crash("started while a graph was being instantiated");
    pthread_mutex_lock(&lock);
    bool taken = subscription.callback;
    if (!taken) {
        subscription = (struct CUpti_Subscriber_st){callback, userdata};
        *subscriber = &subscription;
    }
    pthread_mutex_unlock(&lock);
    return taken ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    ENTER();
    if (!is_subscribed(subscriber))
        return CUPTI_ERROR_INVALID_PARAMETER;
    callbacks_reset();
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                         CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    ENTER();
    if (!is_subscribed(subscriber) || !is_callback(domain, cbid))
        return CUPTI_ERROR_INVALID_PARAMETER;
    enabled[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiGetCallbackState(uint32_t *enable, CUpti_SubscriberHandle subscriber,
                                           CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    ENTER();
    if (!is_subscribed(subscriber) || !is_callback(domain, cbid))
        return CUPTI_ERROR_INVALID_PARAMETER;
    *enable = enabled[domain][cbid];
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                       CUpti_CallbackDomain domain)
{
    ENTER();
    if (!is_subscribed(subscriber) || !is_callback(domain, 0))
        return CUPTI_ERROR_INVALID_PARAMETER;
    enable_domain(domain, enable);
    return CUPTI_SUCCESS;
}

EXPORTED CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber)
{
    ENTER();
    if (!is_subscribed(subscriber))
        return CUPTI_ERROR_INVALID_PARAMETER;
    enable_all(enable);
    return CUPTI_SUCCESS;
}
