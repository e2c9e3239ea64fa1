#include "connectors/filesystem/file_listing.h"

#include "connectors/filesystem/object_listing.h"
#include "runtime/base/hash.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define MOST_WALKS 3

typedef struct Search {
    Arena *arena;
    pcre2_code *pattern; /* May be NULL. */
    pcre2_match_data *match;
    FileListing *listing;
    bool has_lost_file; /* One vanished during the walk. */
} Search;

static bool compile_pattern(const char *pattern, pcre2_code **code, Error *error) {
    if (pattern == NULL) {
        return true;
    }
    int fault = 0;
    size_t offset = 0;
    *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                          PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF,
                          &fault, &offset, NULL);
    if (*code != NULL) {
        return true;
    }
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(fault, reason, sizeof(reason));
    return error_set(error, ERROR_SQL,
                     "'source.path.regex-pattern' is not a regular expression: %s, at offset %zu",
                     (const char *)reason, offset);
}

bool file_listing_check_pattern(const char *pattern, Error *error) {
    pcre2_code *code = NULL;
    TRY(compile_pattern(pattern, &code, error));
    pcre2_code_free(code);
    return true;
}

static bool try_pattern(const Search *search, const char *path, bool *is_matching, Error *error) {
    const int outcome = search->pattern == NULL
                            ? 0
                            : pcre2_match(search->pattern, (PCRE2_SPTR)path, PCRE2_ZERO_TERMINATED,
                                          0, 0, search->match, NULL);
    *is_matching = outcome >= 0;
    return outcome >= 0 || outcome == PCRE2_ERROR_NOMATCH ||
           error_set(error, ERROR_IO, "'source.path.regex-pattern' is too costly to try on %s",
                     path);
}

static uint64_t version_of(const struct stat *status) {
    const int64_t facts[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
    return hash_bytes((Slice){(const char *)facts, sizeof(facts)});
}

static bool add_if_matching(const Search *search, const FTSENT *entry, Error *error) {
    bool is_matching = false;
    TRY(try_pattern(search, entry->fts_path, &is_matching, error));
    if (!is_matching) {
        return true;
    }
    if (entry->fts_info != FTS_F) {
        return error_set(error, ERROR_IO, "cannot read %s: it is %s", entry->fts_path,
                         entry->fts_info == FTS_SLNONE ? "a link that leads nowhere"
                                                       : "neither a regular file nor a folder");
    }
    ARENA_PUSH(search->arena, search->listing,
               (ListedFile){arena_strdup(search->arena, entry->fts_path), entry->fts_statp->st_size,
                            version_of(entry->fts_statp)});
    return true;
}

static bool visit(Search *search, FTS *tree, FTSENT *entry, Error *error) {
    const bool is_root = entry->fts_level == FTS_ROOTLEVEL;
    if (!is_root && (entry->fts_name[0] == '.' || entry->fts_name[0] == '_')) {
        fts_set(tree, entry, FTS_SKIP);
        return true;
    }
    switch (entry->fts_info) {
    case FTS_D:
    case FTS_DP:
    case FTS_DC: /* A link back to a folder that is being listed. */
        return true;
    case FTS_DNR:
    case FTS_NS:
    case FTS_ERR:
        errno = entry->fts_errno;
        /* Others may remove files while a folder is listed. */
        search->has_lost_file = true;
        return (!is_root && errno == ENOENT) ||
               error_errno(error, "cannot read %s", entry->fts_path);
    default:
        return add_if_matching(search, entry, error);
    }
}

static bool walk(Search *search, const char *root, Error *error) {
    FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (tree == NULL) {
        return error_errno(error, "cannot read %s", root);
    }
    bool succeeded = true;
    while (succeeded) {
        errno = 0;
        FTSENT *entry = fts_read(tree);
        if (entry == NULL) {
            succeeded = errno == 0 || error_errno(error, "cannot list %s", root);
            break;
        }
        succeeded = visit(search, tree, entry, error);
    }
    fts_close(tree);
    return succeeded;
}

/* A folder that is overwritten during a walk would seem to hold only some of its old files. */
static bool find_files(Search *search, const char *root, Error *error) {
    size_t walk_count = 0;
    do {
        search->listing->count = 0;
        search->has_lost_file = false;
        TRY(walk(search, root, error));
    } while (search->has_lost_file && ++walk_count < MOST_WALKS);
    return true;
}

static bool find_objects(const Search *search, FilePlace root, bool may_be_empty, Error *error) {
    FileListing found = {0};
    bool exists = false;
    TRY(object_listing_find(search->arena, root, &found, &exists, error));
    TRY(exists || may_be_empty ||
        error_set(error, ERROR_IO, "cannot read %s: there is no such object, nor any below it",
                  root.path));
    for (size_t i = 0; i < found.count; i++) {
        bool is_matching = false;
        TRY(try_pattern(search, found.items[i].path, &is_matching, error));
        if (is_matching) {
            ARENA_PUSH(search->arena, search->listing, found.items[i]);
        }
    }
    return true;
}

static int compare_paths(const void *a, const void *b) {
    return strverscmp(((const ListedFile *)a)->path, ((const ListedFile *)b)->path);
}

bool file_listing_make(Arena *arena, FilePlace root, const char *pattern, bool may_be_empty,
                       FileListing *listing, Error *error) {
    Search search = {.arena = arena, .listing = listing};
    TRY(compile_pattern(pattern, &search.pattern, error));
    search.match = pcre2_match_data_create(1, NULL);
    const bool succeeded = root.bucket == NULL ? find_files(&search, root.path, error)
                                               : find_objects(&search, root, may_be_empty, error);
    pcre2_match_data_free(search.match);
    pcre2_code_free(search.pattern);
    LIST_SORT(listing, compare_paths);
    return succeeded;
}
