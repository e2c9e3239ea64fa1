/* Cursors over a database in which scopes have been dropped, and a file is damaged. */
#include "runtime/base/clock.h"
#include "runtime/base/files.h"
#include "runtime/checkpoint/scratch_database.h"
#include "tests/unit/testing.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

enum {
    TABLE = 7,
    MANY = 2000
};

typedef struct Rig {
    Settings settings;
    ScratchDatabase scratch;
    uint64_t next_checkpoint;
} Rig;

static ScopeAddress address_of(int64_t scope) {
    return (ScopeAddress){TABLE, {scope}};
}

static void apply(Rig *rig, Delta *delta) {
    Error error = {0};
    Checkpoint checkpoint = {.id = rig->next_checkpoint++};
    for (size_t i = 0; i < delta->sections.count; i++) {
        LIST_PUSH(&checkpoint.changes, delta->sections.items[i]);
    }
    ASSERT_OK(scratch_database_apply(&rig->scratch, &rig->settings, &checkpoint, &error));
    checkpoint_free(&checkpoint);
    delta_free(delta);
}

/* All have one owner, and go into a file of their own. */
static void put(Rig *rig, int64_t scope, uint32_t count) {
    Delta delta = {0};
    delta_begin_entries(&delta, address_of(scope));
    for (uint32_t number = 0; number < count; number++) {
        const Slice bytes = {(const char *)&number, sizeof(number)};
        delta_add_entry(&delta,
                        &(DeltaEntry){.has_owner_hash = true, .key = bytes, .value = bytes});
    }
    delta_end_entries(&delta);
    apply(rig, &delta);
}

static void drop(Rig *rig, int64_t scope) {
    Delta delta = {0};
    delta_add_drop(&delta, address_of(scope), 0, KEY_GROUP_COUNT - 1);
    apply(rig, &delta);
}

static void reopen(Rig *rig) {
    Error error = {0};
    database_close(rig->scratch.database);
    ASSERT_OK(
        database_open(rig->scratch.folder.path, &rig->settings, &rig->scratch.database, &error));
}

static DiskReader reader_of(const Rig *rig) {
    return (DiskReader){database_disk(rig->scratch.database)};
}

static size_t count_entries(DiskCursor *cursor) {
    size_t count = 0;
    for (DeltaEntry entry; disk_next_entry(cursor, &entry);) {
        count++;
    }
    disk_close(cursor);
    return count;
}

static DiskCursor *open_table(DiskReader *reader) {
    const GroupPrefix first = group_prefix((ScopeAddress){TABLE, FIRST_SCOPE}, 0);
    const GroupPrefix end = group_prefix((ScopeAddress){TABLE, LAST_SCOPE}, KEY_GROUP_COUNT);
    return disk_open_range(reader, group_prefix_slice(&first), group_prefix_slice(&end));
}

static void dropped_entries_stay_gone(void **state) {
    Rig *rig = *state;
    put(rig, 1, 50);
    put(rig, 2, 50);
    reopen(rig);
    assert_false(database_disk(rig->scratch.database)->may_have_drops);
    drop(rig, 1);
    drop(rig, 2);
    put(rig, 2, 20);
    for (int round = 0; round < 2; round++) {
        DiskReader reader = reader_of(rig);
        assert_int_equal(count_entries(open_table(&reader)), 20);
        assert_int_equal(count_entries(disk_open_owner(&reader, address_of(1), 0, 0)), 0);
        assert_int_equal(count_entries(disk_open_owner(&reader, address_of(2), 0, 0)), 20);
        const ScopeIds ids = disk_list_scopes(&reader, TABLE, 0, KEY_GROUP_COUNT - 1);
        assert_true(ids.count == 1 && ids.items[0].major == 2);
        free(ids.items);
        assert_false(disk_reader_has_failed(&reader));
        disk_reader_rest(&reader);
        reopen(rig);
    }
}

/* Returns its name. Free that. */
static char *damage_newest_file(const Rig *rig) {
    char *pattern = memory_printf("%s/*.sst", rig->scratch.folder.path);
    glob_t files;
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    const char *path = files.gl_pathv[files.gl_pathc - 1];
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(descriptor, "damage", 6, lseek(descriptor, 0, SEEK_END) / 2), 6);
    close(descriptor);
    char *name = memory_strdup(basename(path));
    globfree(&files);
    free(pattern);
    return name;
}

static void damage_just_before_a_dropped_scope_is_noticed(void **state) {
    Rig *rig = *state;
    put(rig, 2, 50);
    drop(rig, 2);
    put(rig, 1, MANY);
    char *name = damage_newest_file(rig);
    for (int is_for_owner = 0; is_for_owner < 2; is_for_owner++) {
        DiskReader reader = reader_of(rig);
        count_entries(is_for_owner ? disk_open_owner(&reader, address_of(1), 0, 0)
                                   : open_table(&reader));
        assert_non_null(strstr(reader.failure.message, name));
        disk_reader_rest(&reader);
    }
    free(name);
}

static int set_up(void **state) {
    Rig *rig = MEMORY_NEW(Rig, 1);
    rig->settings = (Settings){.memory_limit_bytes = 64 * MIB, .apply_interval_ms = TIME_NEVER};
    *state = rig;
    return 0;
}

static int tear_down(void **state) {
    Rig *rig = *state;
    scratch_database_close(&rig->scratch);
    free(rig);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(dropped_entries_stay_gone, set_up, tear_down),
        cmocka_unit_test_setup_teardown(damage_just_before_a_dropped_scope_is_noticed, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
