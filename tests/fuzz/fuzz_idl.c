/* Any bytes are a Thrift IDL or an error that names the file, and no IDL breaks itself. */
#include "connectors/formats/thrift/breaking_changes.h"
#include "connectors/formats/thrift/idl.h"
#include "runtime/base/files.h"
#include "tests/fuzz/fuzzing.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Error error = {0};
    const int descriptor = memfd_create("idl", 0);
    const char *path = arena_printf(&arena, "/proc/self/fd/%d", descriptor);
    REQUIRE(file_write(descriptor, path, (Slice){(const char *)data, size}, &error));
    const Confinement no_includes = {0};
    const ThriftFile *file = NULL;
    if (idl_load(&arena, path, &no_includes, &file, &error)) {
        Buffer lines = {0};
        REQUIRE(thrift_list_breaking_changes(&arena, file, file, &lines) == 0);
    } else {
        REQUIRE(error.code == ERROR_SQL && strstr(error.message, path) != NULL);
    }
    close(descriptor);
    arena_free(&arena);
    return 0;
}
