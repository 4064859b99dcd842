-- What a merge does with a row that the file may have already. A row of a table that is not named
-- here is added unless its key is taken. Rows come with their references renumbered.

PRAGMA temp.cache_size = -8192;

-- These three are of the current input.
CREATE TEMP TABLE numbers (
    target TEXT, theirs INTEGER, ours INTEGER, PRIMARY KEY (target, theirs)
) WITHOUT ROWID;
CREATE TEMP TABLE outdated (process_id INTEGER PRIMARY KEY); -- another input saw more of these
CREATE TEMP TABLE earlier (gpus INTEGER, level_changes INTEGER, diagnostics INTEGER);

-- merge_finish drops them.
CREATE INDEX texts_by_value ON texts (value);
CREATE INDEX shapes_by_value ON shapes (symbol, grid_x, grid_y, grid_z, block_x, block_y, block_z,
    registers, static_shared_bytes, dynamic_shared_bytes);
CREATE INDEX origins_by_value ON origins (process_id, gpu, context, stream, graph_id, thread_id);
CREATE INDEX callers_by_value ON callers (process_id, thread_id, api, result, name, versioned_name);

-- Rows that others refer to. Each finds its number, or the next free one, and is added under it.

CREATE TEMP VIEW incoming_process_rows AS SELECT * FROM process_rows;
CREATE TEMP TRIGGER join_process INSTEAD OF INSERT ON incoming_process_rows BEGIN
    INSERT INTO numbers VALUES ('process_rows', new.id, coalesce(
        (SELECT id FROM process_rows WHERE (uid, token, container, host, pid, started_ns) IS
            (new.uid, new.token, new.container, new.host, new.pid, new.started_ns)),
        (SELECT max(id) + 1 FROM process_rows), 1));

    INSERT INTO process_rows SELECT
        ours, new.uid, new.token, new.host, new.pid, new.command, new.job, new.rank, new.container,
        new.agent_version, new.cupti_version, new.state, new.started_ns, new.heard_ns, new.ended_ns,
        new.last_batch, new.used_ns, new.names, new.name_bytes
    FROM numbers WHERE target = 'process_rows' AND theirs = new.id
    ON CONFLICT (id) DO UPDATE SET
        (cupti_version, state, heard_ns, ended_ns, last_batch, used_ns, names, name_bytes) =
        (new.cupti_version, new.state, new.heard_ns, new.ended_ns, new.last_batch, new.used_ns,
         new.names, new.name_bytes)
    WHERE (new.last_batch, ifnull(new.ended_ns, 0)) > (last_batch, ifnull(ended_ns, 0));

    INSERT INTO outdated SELECT ours FROM numbers
    WHERE target = 'process_rows' AND theirs = new.id AND changes() = 0;
END;

-- collectord widens losses and replaces recent launches, so only the latest input's are true.
CREATE TEMP TRIGGER supersede_process AFTER UPDATE ON process_rows BEGIN
    DELETE FROM loss_rows WHERE process_id = new.id;
    DELETE FROM recent_launch_rows WHERE process_id = new.id;
END;

CREATE TEMP VIEW incoming_gpu_rows AS SELECT * FROM gpu_rows;
CREATE TEMP TRIGGER join_gpu INSTEAD OF INSERT ON incoming_gpu_rows BEGIN
    INSERT OR IGNORE INTO numbers VALUES ('gpu_rows', new.gpu, ifnull(
        (SELECT gpu FROM gpu_rows WHERE uuid = new.uuid), (SELECT gpus FROM earlier) + new.gpu));

    INSERT OR IGNORE INTO gpu_rows SELECT
        ours, new.host, new.uuid, new.parent_uuid, new.name, new.compute_capability,
        new.memory_bytes
    FROM numbers WHERE target = 'gpu_rows' AND theirs = new.gpu;
END;

CREATE TEMP VIEW incoming_texts AS SELECT * FROM texts;
CREATE TEMP TRIGGER join_text INSTEAD OF INSERT ON incoming_texts BEGIN
    INSERT OR IGNORE INTO numbers VALUES ('texts', new.id, coalesce(
        (SELECT id FROM texts WHERE value = new.value), (SELECT max(id) + 1 FROM texts), 1));

    INSERT OR IGNORE INTO texts SELECT ours, new.used_ns, new.value
    FROM numbers WHERE target = 'texts' AND theirs = new.id;
END;

CREATE TEMP VIEW incoming_symbols AS SELECT * FROM symbols;
CREATE TEMP TRIGGER join_symbol INSTEAD OF INSERT ON incoming_symbols BEGIN
    -- A collectord that is short of time leaves a name mangled.
    INSERT INTO symbols VALUES (NULL, new.used_ns, new.short_name, new.name, new.mangled_name)
    ON CONFLICT (mangled_name) DO UPDATE SET (short_name, name) = (new.short_name, new.name)
    WHERE name = mangled_name;

    INSERT OR IGNORE INTO numbers
    SELECT 'symbols', new.id, id FROM symbols WHERE mangled_name = new.mangled_name;
END;

CREATE TEMP VIEW incoming_shapes AS SELECT * FROM shapes;
CREATE TEMP TRIGGER join_shape INSTEAD OF INSERT ON incoming_shapes BEGIN
    INSERT OR IGNORE INTO numbers VALUES ('shapes', new.id, coalesce(
        (SELECT id FROM shapes WHERE
            (symbol, grid_x, grid_y, grid_z, block_x, block_y, block_z,
             registers, static_shared_bytes, dynamic_shared_bytes) =
            (new.symbol, new.grid_x, new.grid_y, new.grid_z, new.block_x, new.block_y, new.block_z,
             new.registers, new.static_shared_bytes, new.dynamic_shared_bytes)),
        (SELECT max(id) + 1 FROM shapes), 1));

    INSERT OR IGNORE INTO shapes SELECT
        ours, new.used_ns, new.symbol, new.grid_x, new.grid_y, new.grid_z, new.block_x, new.block_y,
        new.block_z, new.registers, new.static_shared_bytes, new.dynamic_shared_bytes
    FROM numbers WHERE target = 'shapes' AND theirs = new.id;
END;

CREATE TEMP VIEW incoming_origins AS SELECT * FROM origins;
CREATE TEMP TRIGGER join_origin INSTEAD OF INSERT ON incoming_origins BEGIN
    INSERT OR IGNORE INTO numbers VALUES ('origins', new.id, coalesce(
        (SELECT id FROM origins WHERE (process_id, gpu, context, stream, graph_id, thread_id) IS
            (new.process_id, new.gpu, new.context, new.stream, new.graph_id, new.thread_id)),
        (SELECT max(id) + 1 FROM origins), 1));

    INSERT OR IGNORE INTO origins SELECT
        ours, new.used_ns, new.process_id, new.gpu, new.context, new.stream, new.graph_id,
        new.thread_id
    FROM numbers WHERE target = 'origins' AND theirs = new.id;
END;

CREATE TEMP VIEW incoming_callers AS SELECT * FROM callers;
CREATE TEMP TRIGGER join_caller INSTEAD OF INSERT ON incoming_callers BEGIN
    INSERT OR IGNORE INTO numbers VALUES ('callers', new.id, coalesce(
        (SELECT id FROM callers WHERE (process_id, thread_id, api, result, name, versioned_name) =
            (new.process_id, new.thread_id, new.api, new.result, new.name, new.versioned_name)),
        (SELECT max(id) + 1 FROM callers), 1));

    INSERT OR IGNORE INTO callers SELECT
        ours, new.used_ns, new.process_id, new.thread_id, new.api, new.result, new.name,
        new.versioned_name
    FROM numbers WHERE target = 'callers' AND theirs = new.id;
END;

-- Rows that change while a process runs. A range only ends, and a sum only grows.

CREATE TEMP TRIGGER join_range BEFORE INSERT ON nvtx_range_rows BEGIN
    UPDATE nvtx_range_rows SET duration_ns = new.duration_ns
    WHERE (start_ns, process_id, range_id, serial) =
        (new.start_ns, new.process_id, new.range_id, new.serial) AND duration_ns ISNULL;
END;

CREATE TEMP TRIGGER join_kernel_stat BEFORE INSERT ON kernel_stat_rows BEGIN
    DELETE FROM kernel_stat_rows
    WHERE (minute_ns, process_id, gpu, symbol) =
        (new.minute_ns, new.process_id, new.gpu, new.symbol) AND calls < new.calls;
END;

CREATE TEMP TRIGGER join_gpu_usage BEFORE INSERT ON gpu_usage_rows BEGIN
    UPDATE gpu_usage_rows SET
        busy_ns = max(busy_ns, new.busy_ns), carried_ns = max(carried_ns, new.carried_ns),
        kernels = max(kernels, new.kernels),
        h2d_bytes = max(h2d_bytes, new.h2d_bytes), d2h_bytes = max(d2h_bytes, new.d2h_bytes),
        d2d_bytes = max(d2d_bytes, new.d2d_bytes), p2p_bytes = max(p2p_bytes, new.p2p_bytes),
        h2h_bytes = max(h2h_bytes, new.h2h_bytes)
    WHERE (second_ns, process_id, gpu) = (new.second_ns, new.process_id, new.gpu);
END;

CREATE TEMP TRIGGER join_tally BEFORE INSERT ON tally_rows BEGIN
    UPDATE tally_rows SET
        produced = max(produced, new.produced), written = max(written, new.written),
        withheld = max(withheld, new.withheld)
    WHERE (process_id, category) = (new.process_id, new.category);
END;

CREATE TEMP TRIGGER join_loss BEFORE INSERT ON loss_rows BEGIN
    SELECT RAISE(IGNORE) WHERE new.process_id IN outdated;
END;

CREATE TEMP TRIGGER join_recent_launch BEFORE INSERT ON recent_launch_rows BEGIN
    SELECT RAISE(IGNORE) WHERE new.process_id IN outdated;
END;

-- Rows with no key. One input may hold the same twice.

CREATE TEMP TRIGGER join_level_change BEFORE INSERT ON level_change_rows BEGIN
    SELECT RAISE(IGNORE) FROM level_change_rows
    WHERE (process_id, time_ns, level) = (new.process_id, new.time_ns, new.level)
        AND rowid <= (SELECT level_changes FROM earlier);
END;

CREATE TEMP TRIGGER join_diagnostic BEFORE INSERT ON diagnostic_rows BEGIN
    SELECT RAISE(IGNORE) FROM diagnostic_rows
    WHERE (process_id, time_ns, message) = (new.process_id, new.time_ns, new.message)
        AND rowid <= (SELECT diagnostics FROM earlier);
END;
