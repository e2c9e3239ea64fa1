/* Folders stand in for the kernel's trees of cgroups. */
#include "runtime/base/files.h"
#include "runtime/base/memory.h"
#include "runtime/base/process_memory.h"
#include "runtime/base/temp_folder.h"
#include "tests/unit/testing.h"

static TempFolder tree;

static int create_tree(void **state) {
    Error error;
    return temp_folder_create(folder_for_spills(), "weir-cgroups", &tree, &error) ? 0 : 1;
}

static int remove_tree(void **state) {
    temp_folder_remove(&tree);
    return 0;
}

static void put(const char *group, const char *file, const char *text) {
    Error error;
    char *folder = memory_printf("%s%s", tree.path, group);
    assert_true(folder_create(folder, &error) &&
                file_replace(folder, file, slice_of(text), &error));
    free(folder);
}

static size_t limit_of(const char *membership) {
    put("", "membership", membership);
    char *path = memory_printf("%s/membership", tree.path);
    const size_t limit = process_memory_cgroup_limit(path, tree.path);
    free(path);
    return limit;
}

static void a_group_is_bound_by_those_above_it(void **state) {
    put("/pods", "memory.max", "2000\n");
    put("/pods/a", "memory.max", "max\n");
    put("/pods/b", "memory.max", "1000\n");
    assert_int_equal(limit_of("0::/pods/a\n"), 2000);
    assert_int_equal(limit_of("0::/pods/b\n"), 1000);
    assert_int_equal(limit_of("0::/\n"), SIZE_MAX);
}

static void a_container_sees_its_own_group_as_the_root(void **state) {
    put("", "memory.max", "3000\n");
    assert_int_equal(limit_of("0::/\n"), 3000);
    assert_int_equal(limit_of("0::/docker/unseen\n"), 3000);
}

static void version_one_has_a_tree_for_each_controller(void **state) {
    put("/memory/job", "memory.limit_in_bytes", "4000\n");
    put("/memory/other", "memory.limit_in_bytes", "10\n");
    assert_int_equal(limit_of("5:cpu,cpuacct:/other\n4:memory:/job\n0::/\n"), 4000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_group_is_bound_by_those_above_it, create_tree,
                                        remove_tree),
        cmocka_unit_test_setup_teardown(a_container_sees_its_own_group_as_the_root, create_tree,
                                        remove_tree),
        cmocka_unit_test_setup_teardown(version_one_has_a_tree_for_each_controller, create_tree,
                                        remove_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
