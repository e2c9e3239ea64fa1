#include "app/watch/metrics_text.h"

#include "runtime/base/clock.h"

#include <inttypes.h>

static void write_family(Buffer *text, const char *name, const char *kind, const char *help) {
    buffer_printf(text, "# HELP weir_%s %s\n# TYPE weir_%s %s\n", name, help, name, kind);
}

static void write_label(Buffer *text, const char *lead, const char *value) {
    buffer_printf(text, "%s=\"", lead);
    for (; *value != '\0'; value++) {
        if (strchr("\\\"\n", *value) != NULL) {
            buffer_append_char(text, '\\');
        }
        buffer_append(text, *value == '\n' ? "n" : value, 1);
    }
    buffer_append_char(text, '"');
}

/* Not "job", which Prometheus sets itself. */
static void begin_sample(Buffer *text, const char *name, const JobStatus *status) {
    buffer_printf(text, "weir_%s", name);
    write_label(text, "{job_name", status->name);
}

static void end_sample(Buffer *text, double value) {
    buffer_printf(text, "} %.15g\n", value);
}

static void write_job(const JobStatus *status, Buffer *text) {
    const struct {
        const char *name;
        const char *help;
        double value;
        bool is_absent;
    } metrics[] = {
        {"workers", "Worker threads.", (double)status->worker_count},
        {"start_time_seconds", "When this run began.", (double)status->started_at_ms / 1000},
        {"cpu_seconds_total", "CPU time of the process.",
         (double)clock_read_us(CLOCK_PROCESS_CPUTIME_ID) / 1e6},
        {"progress_ratio", "The share of bounded input that has been read.", status->progress,
         status->progress < 0},
        {"watermark_seconds", "The least watermark of the sources.",
         (double)status->watermark / 1000, !watermark_is_a_time(status->watermark)},
        {"restarts_total", "Restarts after a fault, in this process.",
         (double)status->restart_count},
        {"commits_total", "Checkpoints committed in this run.", (double)status->commit_count},
        {"last_commit_time_seconds", "When the last checkpoint was committed.",
         (double)status->committed_at_ms / 1000, status->committed_at_ms == 0},
        {"last_checkpoint_duration_seconds", "The time that it took to store, commit and publish.",
         (double)status->checkpoint_duration_ms / 1000},
        {"last_checkpoint_bytes", "The size of its delta file.", (double)status->checkpoint_bytes},
        {"rocksdb_applications_total", "Times that deltas were written to RocksDB.",
         (double)status->apply_count},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        if (!metrics[i].is_absent) {
            const char *kind = strstr(metrics[i].name, "_total") != NULL ? "counter" : "gauge";
            write_family(text, metrics[i].name, kind, metrics[i].help);
            begin_sample(text, metrics[i].name, status);
            end_sample(text, metrics[i].value);
        }
    }
}

static void write_operator_sample(Buffer *text, const char *name, const JobStatus *status,
                                  size_t id, uint64_t value) {
    const OperatorStatus *entry = &status->operators.items[id];
    begin_sample(text, name, status);
    buffer_printf(text, ",node=\"%zu\"", id);
    write_label(text, ",operator", entry->name);
    if (entry->table != NULL) {
        write_label(text, ",table", entry->table);
    }
    end_sample(text, (double)value);
}

static void write_operators(const JobStatus *status, Buffer *text) {
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++) {
        char *name = memory_printf("%s_total", counter_infos[counter].name);
        write_family(text, name, "counter", counter_infos[counter].help);
        for (size_t id = 0; id < status->operators.count; id++) {
            write_operator_sample(text, name, status, id,
                                  status->operators.items[id].counters[counter]);
        }
        free(name);
    }
    write_family(text, "state_entries", "gauge", "The operator's state entries in memory.");
    for (size_t id = 0; id < status->operators.count; id++) {
        write_operator_sample(text, "state_entries", status, id,
                              status->operators.items[id].state_entries);
    }
}

static void begin_split_sample(Buffer *text, const char *name, const JobStatus *status,
                               const SplitStatus *split) {
    begin_sample(text, name, status);
    write_label(text, ",table", split->table);
    write_label(text, ",split", split->name);
}

static void write_splits(const JobStatus *status, Buffer *text) {
    write_family(text, "split_lag", "gauge", "Input that the split is known to have left.");
    for (size_t i = 0; i < status->splits.count; i++) {
        const SplitStatus *split = &status->splits.items[i];
        begin_split_sample(text, "split_lag", status, split);
        write_label(text, ",unit", split->unit);
        end_sample(text, (double)split->lag);
    }
    write_family(text, "split_watermark_seconds", "gauge", "The split's own watermark.");
    for (size_t i = 0; i < status->splits.count; i++) {
        const SplitStatus *split = &status->splits.items[i];
        if (watermark_is_a_time(split->watermark)) {
            begin_split_sample(text, "split_watermark_seconds", status, split);
            end_sample(text, (double)split->watermark / 1000);
        }
    }
}

static void write_plugin_counters(const JobStatus *status, Buffer *text) {
    if (status->plugin_counters.count > 0) {
        write_family(text, "plugin_counter_total", "counter", "What a plug-in counts.");
    }
    for (size_t i = 0; i < status->plugin_counters.count; i++) {
        const PluginCounter *counter = &status->plugin_counters.items[i];
        begin_sample(text, "plugin_counter_total", status);
        write_label(text, ",function", counter->function);
        write_label(text, ",counter", counter->name);
        end_sample(text, (double)counter->value);
    }
}

void metrics_write_prometheus(const JobStatus *status, Buffer *text) {
    if (status != NULL) {
        write_job(status, text);
        write_operators(status, text);
        write_splits(status, text);
        write_plugin_counters(status, text);
    }
}
