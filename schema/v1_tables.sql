-- The private tables. views.sql makes the public views of them, and docs/store.md gives the reasons.

CREATE TABLE process_rows (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid INTEGER NOT NULL,
    token BLOB NOT NULL,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    command TEXT,
    job TEXT,
    rank INTEGER,
    container TEXT,
    agent_version TEXT,
    cupti_version INTEGER,
    state TEXT NOT NULL DEFAULT 'running',
    started_ns INTEGER NOT NULL,
    heard_ns INTEGER NOT NULL, -- when its last batch was sealed
    ended_ns INTEGER,
    last_batch INTEGER NOT NULL DEFAULT 0,
    used_ns INTEGER NOT NULL DEFAULT 0, -- no rollup of it is later
    names INTEGER NOT NULL DEFAULT 0,   -- the symbols that it added, and their size
    name_bytes INTEGER NOT NULL DEFAULT 0,
    UNIQUE (uid, token, container)
);

CREATE INDEX process_rows_by_end ON process_rows (max(ended_ns, used_ns));

CREATE TABLE gpu_rows (
    gpu INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    uuid TEXT NOT NULL UNIQUE,
    parent_uuid TEXT,
    name TEXT,
    compute_capability TEXT,
    memory_bytes INTEGER
);

-- The words for the enum values of proto/batch.proto.
CREATE TABLE words (
    enum TEXT NOT NULL,
    code INTEGER NOT NULL,
    word TEXT NOT NULL,
    PRIMARY KEY (enum, code)
) WITHOUT ROWID;

INSERT INTO words VALUES
    ('Access', 1, 'read'), ('Access', 2, 'write'), ('Access', 3, 'atomic'),
    ('Access', 4, 'prefetch'),
    ('Api', 0, 'runtime'), ('Api', 1, 'driver'),
    ('Category', 1, 'kernel'), ('Category', 2, 'memcpy'), ('Category', 3, 'memset'),
    ('Category', 4, 'graph_launch'), ('Category', 5, 'um_fault'), ('Category', 6, 'um_migration'),
    ('Category', 7, 'um_event'), ('Category', 8, 'allocation'), ('Category', 9, 'api_call'),
    ('Category', 10, 'nvtx_range'),
    ('CopyKind', 1, 'H2D'), ('CopyKind', 2, 'D2H'), ('CopyKind', 3, 'D2D'), ('CopyKind', 4, 'P2P'),
    ('CopyKind', 5, 'H2H'),
    ('LossCause', 1, 'cupti_dropped'), ('LossCause', 2, 'agent_full'),
    ('LossCause', 3, 'invalid_time'), ('LossCause', 4, 'filtered'),
    ('LossCause', 5, 'other_profiler'), ('LossCause', 6, 'shed'),
    ('LossCause', 7, 'reader_blocked'),
    ('Memory', 1, 'pageable'), ('Memory', 2, 'pinned'), ('Memory', 3, 'device'),
    ('Memory', 4, 'array'), ('Memory', 5, 'managed'), ('Memory', 6, 'device_static'),
    ('Memory', 7, 'managed_static'),
    ('NvtxKind', 0, 'push'), ('NvtxKind', 1, 'range'), ('NvtxKind', 2, 'mark'),
    ('UmCause', 1, 'user'), ('UmCause', 2, 'coherence'), ('UmCause', 3, 'prefetch'),
    ('UmCause', 4, 'eviction'), ('UmCause', 5, 'access_counters'), ('UmCause', 6, 'thrashing'),
    ('UmCause', 7, 'policy'), ('UmCause', 8, 'out_of_memory'),
    ('UmEventKind', 1, 'thrashing'), ('UmEventKind', 2, 'throttling'),
    ('UmEventKind', 3, 'remote_map');

-- What repeats from row to row. Only symbols are unique: the rest may hold a value under two ids.
-- No row that refers to one starts after its used_ns. An id is never reused, since a reader that
-- works in many transactions, as a slice does, would give one row's text to another.

CREATE TABLE texts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    used_ns INTEGER NOT NULL,
    value TEXT NOT NULL
);

CREATE TABLE symbols (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    used_ns INTEGER NOT NULL,
    short_name TEXT NOT NULL,
    name TEXT NOT NULL,
    mangled_name TEXT NOT NULL UNIQUE
);

CREATE TABLE shapes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    used_ns INTEGER NOT NULL,
    symbol INTEGER NOT NULL,
    grid_x INTEGER NOT NULL,
    grid_y INTEGER NOT NULL,
    grid_z INTEGER NOT NULL,
    block_x INTEGER NOT NULL,
    block_y INTEGER NOT NULL,
    block_z INTEGER NOT NULL,
    registers INTEGER NOT NULL,
    static_shared_bytes INTEGER NOT NULL,
    dynamic_shared_bytes INTEGER NOT NULL
);

CREATE TABLE origins (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    used_ns INTEGER NOT NULL,
    process_id INTEGER NOT NULL,
    gpu INTEGER,
    context INTEGER NOT NULL,
    stream INTEGER NOT NULL,
    graph_id INTEGER,
    thread_id INTEGER
);

CREATE TABLE callers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    used_ns INTEGER NOT NULL,
    process_id INTEGER NOT NULL,
    thread_id INTEGER NOT NULL,
    api INTEGER NOT NULL,
    result INTEGER NOT NULL,
    name INTEGER NOT NULL,          -- texts
    versioned_name INTEGER NOT NULL -- texts
);

CREATE INDEX texts_by_use ON texts (used_ns);
CREATE INDEX symbols_by_use ON symbols (used_ns);
CREATE INDEX shapes_by_use ON shapes (used_ns);
CREATE INDEX origins_by_use ON origins (used_ns);
CREATE INDEX callers_by_use ON callers (used_ns);

-- The detail. Each table opens with the same three columns: the start, an owner that belongs to one
-- process, and the serial number of the row among that process's rows in the table.

CREATE TABLE kernel_rows (
    start_ns INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    correlation_id INTEGER NOT NULL,
    lead_ns INTEGER NOT NULL, -- since the start of the launch call
    graph_node INTEGER,
    shape INTEGER NOT NULL,
    PRIMARY KEY (start_ns, origin, serial)
) WITHOUT ROWID;

CREATE TABLE memcpy_rows (
    start_ns INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    correlation_id INTEGER NOT NULL,
    lead_ns INTEGER NOT NULL,
    graph_node INTEGER,
    kind INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    src_memory INTEGER NOT NULL,
    dst_memory INTEGER NOT NULL,
    src_gpu INTEGER,
    dst_gpu INTEGER,
    PRIMARY KEY (start_ns, origin, serial)
) WITHOUT ROWID;

CREATE TABLE memset_rows (
    start_ns INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    correlation_id INTEGER NOT NULL,
    lead_ns INTEGER NOT NULL,
    graph_node INTEGER,
    bytes INTEGER NOT NULL,
    value INTEGER NOT NULL,
    memory INTEGER NOT NULL,
    PRIMARY KEY (start_ns, origin, serial)
) WITHOUT ROWID;

CREATE TABLE graph_launch_rows (
    start_ns INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    correlation_id INTEGER NOT NULL,
    lead_ns INTEGER NOT NULL,
    PRIMARY KEY (start_ns, origin, serial)
) WITHOUT ROWID;

CREATE TABLE um_fault_rows (
    start_ns INTEGER NOT NULL,
    process_id INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    on_gpu INTEGER NOT NULL,
    gpu INTEGER,
    address INTEGER NOT NULL,
    access INTEGER NOT NULL,
    fault_groups INTEGER NOT NULL,
    site INTEGER, -- texts
    PRIMARY KEY (start_ns, process_id, serial)
) WITHOUT ROWID;

CREATE TABLE um_migration_rows (
    start_ns INTEGER NOT NULL,
    process_id INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    src_gpu INTEGER,
    dst_gpu INTEGER,
    address INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    cause INTEGER NOT NULL,
    PRIMARY KEY (start_ns, process_id, serial)
) WITHOUT ROWID;

CREATE TABLE um_event_rows (
    start_ns INTEGER NOT NULL,
    process_id INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    gpu INTEGER,
    peer_gpu INTEGER,
    address INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    cause INTEGER NOT NULL,
    PRIMARY KEY (start_ns, process_id, serial)
) WITHOUT ROWID;

-- It has no duration: the view pairs it with a release, whichever of the two arrived first.
CREATE TABLE allocation_rows (
    start_ns INTEGER NOT NULL,
    process_id INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    gpu INTEGER,
    address INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    memory INTEGER NOT NULL,
    site INTEGER, -- texts
    PRIMARY KEY (start_ns, process_id, serial)
) WITHOUT ROWID;

CREATE TABLE release_rows (
    process_id INTEGER NOT NULL,
    address INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    PRIMARY KEY (process_id, address, time_ns)
) WITHOUT ROWID;

CREATE INDEX release_rows_by_time ON release_rows (time_ns);

CREATE TABLE api_call_rows (
    start_ns INTEGER NOT NULL,
    caller INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    correlation_id INTEGER NOT NULL,
    PRIMARY KEY (start_ns, caller, serial)
) WITHOUT ROWID;

CREATE TABLE nvtx_range_rows (
    start_ns INTEGER NOT NULL,
    process_id INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    duration_ns INTEGER, -- NULL while open
    range_id INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    thread_id INTEGER NOT NULL,
    name INTEGER,   -- texts
    domain INTEGER, -- texts
    PRIMARY KEY (start_ns, process_id, range_id, serial)
) WITHOUT ROWID;

-- The history, which outlives the detail. An unknown GPU is -1, since a key cannot be NULL.

CREATE TABLE kernel_stat_rows (
    minute_ns INTEGER NOT NULL,
    process_id INTEGER NOT NULL,
    gpu INTEGER NOT NULL,
    symbol INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    total_ns INTEGER NOT NULL,
    min_ns INTEGER NOT NULL,
    max_ns INTEGER NOT NULL,
    PRIMARY KEY (minute_ns, process_id, gpu, symbol)
) WITHOUT ROWID;

CREATE TABLE gpu_usage_rows (
    second_ns INTEGER NOT NULL,
    process_id INTEGER NOT NULL,
    gpu INTEGER NOT NULL,
    busy_ns INTEGER NOT NULL,
    carried_ns INTEGER NOT NULL, -- how far into the second work from earlier ones ran
    kernels INTEGER NOT NULL,
    h2d_bytes INTEGER NOT NULL,
    d2h_bytes INTEGER NOT NULL,
    d2d_bytes INTEGER NOT NULL,
    p2p_bytes INTEGER NOT NULL,
    h2h_bytes INTEGER NOT NULL,
    PRIMARY KEY (second_ns, process_id, gpu)
) WITHOUT ROWID;

CREATE TABLE gpu_sample_rows (
    time_ns INTEGER NOT NULL,
    gpu INTEGER NOT NULL,
    gpu_percent INTEGER,
    memory_percent INTEGER,
    sm_mhz INTEGER,
    memory_mhz INTEGER,
    power_mw INTEGER,
    temperature_c INTEGER,
    memory_used_bytes INTEGER,
    throttle_bits INTEGER,
    PRIMARY KEY (time_ns, gpu)
) WITHOUT ROWID;

-- What is known about the trace itself.

CREATE TABLE recent_launch_rows (
    process_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    thread_id INTEGER NOT NULL,
    stream INTEGER NOT NULL,
    symbol INTEGER NOT NULL,
    correlation_id INTEGER NOT NULL,
    launch_ns INTEGER,
    PRIMARY KEY (process_id, position)
) WITHOUT ROWID;

CREATE TABLE level_change_rows (
    process_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    level TEXT NOT NULL
);

CREATE TABLE diagnostic_rows (
    process_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    message TEXT NOT NULL
);

CREATE INDEX level_change_rows_by_process ON level_change_rows (process_id);
CREATE INDEX level_change_rows_by_time ON level_change_rows (time_ns);
CREATE INDEX diagnostic_rows_by_process ON diagnostic_rows (process_id);
CREATE INDEX diagnostic_rows_by_time ON diagnostic_rows (time_ns);

CREATE TABLE loss_rows (
    process_id INTEGER NOT NULL,
    cause INTEGER NOT NULL,
    category INTEGER NOT NULL,
    records INTEGER,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL
);

CREATE INDEX loss_rows_by_kind ON loss_rows (process_id, category, cause, end_ns);

CREATE TABLE tally_rows (
    process_id INTEGER NOT NULL,
    category INTEGER NOT NULL,
    produced INTEGER NOT NULL DEFAULT 0,
    written INTEGER NOT NULL DEFAULT 0, -- also the next row's serial number
    evicted INTEGER NOT NULL DEFAULT 0,
    withheld INTEGER NOT NULL DEFAULT 0, -- given a number, then lost for want of room in the WAL
    PRIMARY KEY (process_id, category)
) WITHOUT ROWID;

CREATE TABLE coverage_rows (
    category INTEGER PRIMARY KEY,
    oldest_ns INTEGER NOT NULL,
    newest_ns INTEGER NOT NULL,
    max_duration_ns INTEGER NOT NULL
);

-- The bytes of the file that each account of collectord/space.h takes.
CREATE TABLE space_rows (
    account INTEGER PRIMARY KEY,
    bytes INTEGER NOT NULL
);

CREATE TRIGGER forget_process AFTER DELETE ON process_rows BEGIN
    DELETE FROM recent_launch_rows WHERE process_id = old.id;
    DELETE FROM level_change_rows WHERE process_id = old.id;
    DELETE FROM diagnostic_rows WHERE process_id = old.id;
    DELETE FROM loss_rows WHERE process_id = old.id;
    DELETE FROM tally_rows WHERE process_id = old.id;
END;
