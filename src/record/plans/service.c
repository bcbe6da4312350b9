/* One thread that polls: the listener, the agents' connections, and the workers. */
#include "record/plans/service.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/plans/order.h"
#include "record/plans/packet.h"

enum { MOST_WORKERS = 8, MOST_DESCRIPTORS = 8192, SPARE_DESCRIPTORS = 16 + 2 * MOST_WORKERS };
enum { TICK_MS = 100, PENDING_US = 1000000, SHOW_AFTER_US = 500000, LINGER_US = 300000 };

typedef struct {
    int socket;
    pid_t pid;
    Order *order;    /* that it waits for, or NULL */
    int64_t told_us; /* when it asked, or was last told to wait on */
} Client;

typedef struct {
    int listener, control;
    const char *raw;
    const PlanAudience *audience;
    int most_workers;
    guint capacity;      /* of clients, and of orders: each holds one descriptor */
    GArray *clients;     /* of Client */
    GPtrArray *orders;   /* the oldest first */
    GHashTable *by_file; /* a file's identity -> Order */
    int started;         /* workers */
    PlanEffort effort;
    int64_t now_us, last_wait_us;
    bool is_shown;
} Service;

static Client *client_at(const Service *service, guint index)
{
    return &g_array_index(service->clients, Client, index);
}

/* ---- Orders ---- */

static gboolean is_same(G_GNUC_UNUSED void *identity, void *order, void *other)
{
    return order == other;
}

/* By forgetting the oldest order that is settled. No client waits for such a one. */
static bool make_room(Service *service)
{
    for (guint i = 0; service->orders->len >= service->capacity && i < service->orders->len; i++) {
        Order *order = service->orders->pdata[i];

        if (order->state == ORDER_SETTLED) {
            g_hash_table_foreach_remove(service->by_file, is_same, order);
            g_ptr_array_remove_index(service->orders, i);
        }
    }
    return service->orders->len < service->capacity;
}

/* Takes FILE over. NULL if it is no regular file, or there is no room. */
static Order *order_for(Service *service, int file, const char *path)
{
    struct stat status;

    if (fstat(file, &status) || !S_ISREG(status.st_mode)) {
        close(file);
        return NULL;
    }

    g_autofree char *identity =
        g_strdup_printf("%ju %ju %jd %jd.%ld", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                        (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    Order *order = g_hash_table_lookup(service->by_file, identity);

    if (order || !make_room(service)) {
        close(file);
        return order;
    }
    order = order_new(file, path);
    order->status = status;
    g_ptr_array_add(service->orders, order);
    g_hash_table_insert(service->by_file, g_steal_pointer(&identity), order);
    return order;
}

/* The largest file that is queued, since it must not be left to finish alone. NULL if there is none, or no
 * worker is idle. */
static Order *next_order(const Service *service)
{
    int idle = service->most_workers;
    Order *next = NULL;

    for (guint i = 0; i < service->orders->len; i++) {
        Order *order = service->orders->pdata[i];

        idle -= order->state == ORDER_AT_WORK;
        if (order->state == ORDER_QUEUED && (!next || order->status.st_size > next->status.st_size))
            next = order;
    }
    return idle > 0 ? next : NULL;
}

static void start_workers(Service *service)
{
    for (Order *order; (order = next_order(service));)
        order_start(order, !service->started++); /* once a run, not for each of its hundreds of files */
}

/* ---- Clients ---- */

/* False if nobody else is waiting. */
static bool admit(Service *service)
{
    Client client = {accept4(service->listener, NULL, NULL, SOCK_NONBLOCK)};
    struct ucred peer;

    if (client.socket < 0) {
        if (errno == EMFILE || errno == ENFILE)
            poll(NULL, 0, TICK_MS); /* the listener stays readable */
        return false;
    }
    if (getsockopt(client.socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.uid == geteuid()) {
        client.pid = peer.pid;
        g_array_append_val(service->clients, client);
    } else {
        close(client.socket);
    }
    return true;
}

static void refuse(const Client *client, const char *reason)
{
    const PlanAnswer answer = answer_refusing(reason);

    packet_send(client->socket, &answer, sizeof answer, -1);
}

static void tell(const Service *service, Client *client)
{
    Order *order = client->order;

    if (order && order->state == ORDER_SETTLED) {
        order_save_ledger(order, service->raw);
        packet_send(client->socket, &order->answer, sizeof order->answer,
                    order->answer.verdict == PLAN_GRANTED ? order->plan : -1);
        client->order = NULL;
    } else if (order && service->now_us - client->told_us >= PENDING_US) {
        packet_send(client->socket, &(PlanAnswer){PLAN_PENDING}, sizeof(PlanAnswer), -1);
        client->told_us = service->now_us;
    }
}

/* False if it has gone. */
static bool hear(Service *service, Client *client)
{
    PlanRequest request = {0};
    int file;
    const ssize_t size = packet_receive(client->socket, &request, sizeof request - 1, &file);

    if (size <= 0 || request.version != PLAN_VERSION) {
        if (file >= 0)
            close(file);
        if (size > 0)
            refuse(client, "the agent is of another version of hotloop");
        return size > 0;
    }
    client->order = file >= 0 ? order_for(service, file, request.path) : NULL;
    client->told_us = service->now_us;
    if (!client->order)
        refuse(client, "the planner cannot take its file");
    tell(service, client);
    return true;
}

/* ---- The wait, as the user sees it ---- */

static const Order *awaited_order(const Service *service)
{
    for (guint i = 0; i < service->clients->len; i++)
        if (client_at(service, i)->order)
            return client_at(service, i)->order;
    return NULL;
}

/* PID's place, or else that of the shortest wait. */
static PlanWait *wait_of(PlanEffort *effort, pid_t pid)
{
    PlanWait *shortest = effort->longest;

    for (PlanWait *wait = effort->longest; wait < effort->longest + MOST_PLAN_WAITS; wait++) {
        if (wait->pid == pid)
            return wait;
        if (wait->ns < shortest->ns)
            shortest = wait;
    }
    *shortest = (PlanWait){pid};
    return shortest;
}

/* A process that waits for several plans at once waits only once. */
static void count_waits(Service *service, int64_t ns)
{
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < service->clients->len; i++) {
        const Client *client = client_at(service, i);

        if (client->order && g_hash_table_add(waiting, GINT_TO_POINTER(client->pid)))
            wait_of(&service->effort, client->pid)->ns += ns;
    }
    service->effort.waited_ns += ns;
}

static void show_wait(Service *service, const Order *awaited)
{
    const PlanAudience *audience = service->audience;

    if (!audience || service->effort.waited_ns / 1000 < SHOW_AFTER_US)
        return;
    if (awaited) {
        audience->show(awaited->title, service->effort.planned, audience->data);
        service->is_shown = true;
        service->last_wait_us = service->now_us;
    } else if (service->is_shown && service->now_us - service->last_wait_us >= LINGER_US) {
        audience->show(NULL, service->effort.planned, audience->data);
        service->is_shown = false;
    }
}

/* ---- The loop ---- */

enum { AT_CONTROL, AT_LISTENER, AT_CLIENTS };

static void watch(GArray *watched, int descriptor, bool for_input)
{
    const struct pollfd entry = {descriptor, for_input ? POLLIN : 0};

    g_array_append_val(watched, entry);
}

/* The workers follow the clients, in the order of AT_WORK. */
static GArray *await_events(Service *service, GPtrArray *at_work)
{
    GArray *watched = g_array_new(false, false, sizeof(struct pollfd));
    const Order *awaited = awaited_order(service);

    watch(watched, service->control, true);
    watch(watched, service->listener, service->clients->len < service->capacity);
    for (guint i = 0; i < service->clients->len; i++)
        watch(watched, client_at(service, i)->socket, !client_at(service, i)->order);
    for (guint i = 0; i < service->orders->len; i++) {
        Order *order = service->orders->pdata[i];

        if (order->state == ORDER_AT_WORK) {
            watch(watched, order->result, true);
            g_ptr_array_add(at_work, order);
        }
    }
    show_wait(service, awaited);
    poll((struct pollfd *)watched->data, watched->len, awaited || service->is_shown ? TICK_MS : -1);

    const int64_t now_us = g_get_monotonic_time();

    if (awaited)
        count_waits(service, (now_us - service->now_us) * 1000);
    service->now_us = now_us;
    return watched;
}

static bool take_turn(Service *service)
{
    g_autoptr(GPtrArray) at_work = g_ptr_array_new();
    g_autoptr(GArray) watched = await_events(service, at_work);
    const struct pollfd *events = (struct pollfd *)watched->data;
    const guint client_count = service->clients->len;

    for (guint i = client_count; i-- > 0;) {
        if (events[AT_CLIENTS + i].revents && !hear(service, client_at(service, i))) {
            close(client_at(service, i)->socket);
            g_array_remove_index(service->clients, i);
        }
    }
    for (guint i = 0; i < at_work->len; i++) {
        if (events[AT_CLIENTS + client_count + i].revents) {
            order_collect(at_work->pdata[i]);
            service->effort.planned++;
        }
    }
    start_workers(service);
    for (guint i = 0; i < service->clients->len; i++)
        tell(service, client_at(service, i));
    while (events[AT_LISTENER].revents && service->clients->len < service->capacity && admit(service))
        continue;
    return !events[AT_CONTROL].revents;
}

static guint claim_descriptors(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, MOST_DESCRIPTORS);
    setrlimit(RLIMIT_NOFILE, &limit);
    return (guint)MAX(((int)limit.rlim_cur - SPARE_DESCRIPTORS) / 2, 1);
}

void service_run(int listener, int control, const char *raw, const PlanAudience *audience)
{
    g_autoptr(GArray) clients = g_array_new(false, false, sizeof(Client));
    g_autoptr(GPtrArray) orders = g_ptr_array_new_with_free_func((GDestroyNotify)order_free);
    g_autoptr(GHashTable) by_file = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const int most_workers = MIN((int)g_get_num_processors(), MOST_WORKERS);
    Service service = {listener, control, raw,    audience, most_workers, claim_descriptors(),
                       clients,  orders,  by_file};

    while (take_turn(&service))
        continue;
    packet_send(control, &service.effort, sizeof service.effort, -1);
}
