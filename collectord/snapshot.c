#include "collectord/snapshot.h"

#include <ctype.h>
#include <string.h>
#include <sys/statvfs.h>

const struct state snapshot_states[STATE_COUNT] = {
    [STORE_WRITING] = {"writing", true, "Recording."},
    [STORE_SHEDDING] = {"shedding", true,
                        "Detail is being shed: records arrive faster than they can be written. "
                        "The rollups stay exact."},
    [STORE_READER_BLOCKED] = {"reader_blocked", false,
                              "A reader blocks writing by holding a transaction open. "
                              "Detail is lost until it ends."},
    [STORE_FAILING] = {"failing", false,
                       "Commits are failing. Agents keep what they can, and send it again."},
    [STATE_STUCK] = {"stuck", false, "The writer is stuck, most likely on the disk."},
};

void snapshot_take(struct snapshot *snapshot, const struct clients *clients,
                   struct sampler *sampler, int64_t started_ns)
{
    struct statvfs disk;
    bool has_disk = statvfs(clients->config->db_path, &disk) == 0;
    bool stuck = mailbox_writer_is_stuck(clients->mailbox, WRITER_STUCK_NS);

    mailbox_read_status(clients->mailbox, &snapshot->store);
    clients_read_status(clients, &snapshot->clients);
    sampler_read_status(sampler, &snapshot->sampler);
    snapshot->config = clients->config;
    snapshot->state = &snapshot_states[stuck ? STATE_STUCK : snapshot->store.state];
    snapshot->started_ns = started_ns;
    snapshot->disk_bytes = has_disk ? (int64_t)(disk.f_blocks * disk.f_frsize) : -1;
    snapshot->disk_free_bytes = has_disk ? (int64_t)(disk.f_bavail * disk.f_frsize) : -1;
}

static const char *enum_word(const ProtobufCEnumDescriptor *type, const char *prefix, int value,
                             char word[WORD_SIZE])
{
    const char *name = protobuf_c_enum_descriptor_get_value(type, value)->name;

    snprintf(word, WORD_SIZE, "%s", name + strlen(prefix));
    for (char *letter = word; *letter; letter++)
        *letter = tolower((unsigned char)*letter);
    return word;
}

const char *category_word(int category, char word[WORD_SIZE])
{
    return enum_word(&wl__category__descriptor, "CATEGORY_", category, word);
}

const char *cause_word(int cause, char word[WORD_SIZE])
{
    return enum_word(&wl__loss_cause__descriptor, "LOSS_CAUSE_", cause, word);
}
