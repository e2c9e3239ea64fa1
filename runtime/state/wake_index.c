#include "runtime/state/wake_index.h"

#include "runtime/base/clock.h"

#define MOST_PAGE_KEYS ((size_t)256)
/* A page ends with the entry that passes this, since a step fetches those of so many pages. */
#define PAGE_ENTRY_BYTES (32 * KIB)
/* Opening pages costs a seek in every file, so several are opened at once. */
#define FEWEST_PAGES_TO_OPEN 4

typedef struct PageHead {
    int64_t first_time;
    int64_t last_time;
    uint64_t checkpoint;
} PageHead;

typedef struct IndexKey {
    char bytes[WAKE_PROGRESS_KEY_BYTES];
} IndexKey;

/* Where the index begins, and where the one of the clock before ends. */
static IndexKey index_key(uint64_t table, size_t clock) {
    const GroupPrefix prefix = group_prefix((ScopeAddress){table, LAST_SCOPE}, WAKE_INDEX_GROUP);
    IndexKey key;
    memcpy(key.bytes, &prefix, sizeof(prefix));
    key.bytes[sizeof(prefix)] = (char)clock;
    return key;
}

static Slice index_key_slice(const IndexKey *key) {
    return (Slice){key->bytes, sizeof(key->bytes)};
}

static PageHead page_head(const char *key) {
    const char *numbers = key + WAKE_PROGRESS_KEY_BYTES;
    return (PageHead){ordered_number_at(numbers), ordered_number_at(numbers + 8),
                      be64toh(load_u64(numbers + 16))};
}

void wake_pages_note(WakePages *pages, int64_t time, const char *entry) {
    /* An earlier time would never be reached. */
    const int64_t earliest = clock_after(pages->progress.until, 1);
    LIST_PUSH(&pages->noted, (TimedItem){MAX(time, earliest), (void *)entry});
}

/* Returns how many of the items it took. */
static size_t add_page(WakePages *pages, Buffer *value, ScopeId scope, const TimedItem *items,
                       size_t most) {
    value->length = 0;
    wire_put_signed(value, scope.major);
    wire_put_signed(value, scope.minor);
    size_t count = 0;
    for (size_t bytes = 0; count < MIN(most, MOST_PAGE_KEYS) && bytes < PAGE_ENTRY_BYTES; count++) {
        __builtin_prefetch(items[MIN(count + PREFETCH_DISTANCE, most - 1)].item);
        const DeltaEntry entry = delta_entry_at(items[count].item);
        wire_put_varint(value, (uint64_t)items[count].time - (uint64_t)items[0].time);
        wire_put_varint(value, entry.key_group);
        wire_put_slice(value, entry.key);
        bytes += entry.key.length + entry.value.length;
    }
    const IndexKey index = index_key(pages->progress.table, pages->progress.clock);
    const uint64_t numbers[] = {ordered_bytes_of(items[0].time),
                                ordered_bytes_of(items[count - 1].time), htobe64(pages->checkpoint),
                                htobe64(pages->pages.count)};
    WakePage page = {.value = arena_slice(&pages->arena, buffer_slice(value))};
    memcpy(mempcpy(page.key, &index, sizeof(index)), numbers, sizeof(numbers));
    LIST_PUSH(&pages->pages, page);
    return count;
}

void wake_pages_end_scope(WakePages *pages, ScopeId scope) {
    const size_t count = pages->noted.count;
    if (count == 0) {
        return;
    }
    TimedItem *spare = memory_alloc(count * sizeof(TimedItem));
    timed_items_sort(pages->noted.items, spare, count);
    free(spare);
    Buffer value = {0};
    for (size_t done = 0; done < count;) {
        done += add_page(pages, &value, scope, pages->noted.items + done, count - done);
    }
    buffer_free(&value);
    pages->noted.count = 0;
}

static void delete_spent_pages(WakeProgress progress, DiskReader *reader, DiskChange change,
                               void *context) {
    const IndexKey first = index_key(progress.table, progress.clock);
    const IndexKey end = index_key(progress.table, progress.clock + 1);
    DiskCursor *cursor = disk_open_range(reader, index_key_slice(&first), index_key_slice(&end));
    for (Slice key, value; disk_next(cursor, &key, &value);) {
        if (key.length != WAKE_PAGE_KEY_BYTES) {
            continue;
        }
        const PageHead head = page_head(key.data);
        if (head.first_time > progress.until || head.first_time == TIME_NEVER) {
            break;
        }
        if (head.last_time <= progress.until) {
            change(context, key, NULL);
        }
    }
    disk_close(cursor);
}

static int compare_pages(const void *a, const void *b) {
    return memcmp(((const WakePage *)a)->key, ((const WakePage *)b)->key, WAKE_PAGE_KEY_BYTES);
}

void wake_pages_write(WakePages *pages, DiskReader *reader, DiskChange change, void *context) {
    const IndexKey index = index_key(pages->progress.table, pages->progress.clock);
    char until[VARINT_MAX_BYTES];
    const char *end = varint_write(until, zigzag_of(pages->progress.until));
    change(context, index_key_slice(&index), &(Slice){until, (size_t)(end - until)});
    delete_spent_pages(pages->progress, reader, change, context);
    LIST_SORT(&pages->pages, compare_pages);
    for (size_t i = 0; i < pages->pages.count; i++) {
        const WakePage *page = &pages->pages.items[i];
        change(context, (Slice){page->key, sizeof(page->key)}, &page->value);
    }
}

void wake_pages_free(WakePages *pages) {
    free(pages->noted.items);
    free(pages->pages.items);
    arena_free(&pages->arena);
    *pages = (WakePages){0};
}

typedef struct OpenPage {
    ScopeId scope;
    int64_t first_time;
    int64_t next_time; /* Of the wake-up whose key comes next. TIME_NEVER after the last. */
    WireReader rest;
    char bytes[];
} OpenPage;

static void read_next_time(OpenPage *page) {
    page->next_time = page->rest.rest.length == 0
                          ? TIME_NEVER
                          : (int64_t)((uint64_t)page->first_time + wire_get_varint(&page->rest));
}

static bool is_reached(int64_t time, int64_t until) {
    return time != TIME_NEVER && time <= until;
}

static Slice read_wake_up(OpenPage *page, uint16_t *group) {
    *group = wire_get_varint(&page->rest) % KEY_GROUP_COUNT;
    const Slice key = wire_get_slice(&page->rest);
    read_next_time(page);
    return key;
}

static void open_page(WakeCursor *cursor, PageHead head, Slice value) {
    OpenPage *page = memory_alloc(sizeof(OpenPage) + value.length);
    *page = (OpenPage){.first_time = head.first_time, .rest = {{page->bytes, value.length}}};
    bytes_copy(page->bytes, value.data, value.length);
    page->scope.major = wire_get_signed(&page->rest);
    page->scope.minor = wire_get_signed(&page->rest);
    read_next_time(page);
    for (uint16_t group; is_reached(page->next_time, cursor->done_until);) {
        read_wake_up(page, &group);
    }
    LIST_PUSH(&cursor->pages, page);
}

/* Opens so many pages that have not begun, if there are. */
static void open_pages(WakeCursor *cursor, size_t count) {
    const IndexKey end = index_key(cursor->table, cursor->clock + 1);
    DiskCursor *pages =
        disk_open_range(cursor->reader, buffer_slice(&cursor->next_key), index_key_slice(&end));
    cursor->next_key.length = 0;
    for (Slice key, value; disk_next(pages, &key, &value);) {
        if (key.length != WAKE_PAGE_KEY_BYTES) {
            cursor->done_until = wire_get_signed(&(WireReader){.rest = value});
            continue;
        }
        const PageHead head = page_head(key.data);
        if (head.checkpoint >= cursor->end_checkpoint || head.last_time <= cursor->done_until) {
            continue;
        }
        const bool has_begun = head.first_time <= cursor->done_until;
        if (count == 0 && !has_begun) {
            buffer_append_slice(&cursor->next_key, key);
            break;
        }
        open_page(cursor, head, value);
        count -= !has_begun;
    }
    disk_close(pages);
}

WakeCursor wake_cursor_open(DiskReader *reader, uint64_t table, WakeClock clock,
                            uint64_t end_checkpoint) {
    WakeCursor cursor = {reader, table, clock, end_checkpoint, .done_until = INT64_MIN};
    const IndexKey first = index_key(table, clock);
    buffer_append_slice(&cursor.next_key, index_key_slice(&first));
    open_pages(&cursor, 0);
    return cursor;
}

void wake_cursor_close(WakeCursor *cursor) {
    for (size_t i = 0; i < cursor->pages.count; i++) {
        free(cursor->pages.items[i]);
    }
    free(cursor->pages.items);
    buffer_free(&cursor->next_key);
    *cursor = (WakeCursor){0};
}

static int64_t first_unopened_time(const WakeCursor *cursor) {
    return cursor->next_key.length == 0 ? TIME_NEVER : page_head(cursor->next_key.data).first_time;
}

int64_t wake_cursor_next_time(const WakeCursor *cursor) {
    int64_t time = first_unopened_time(cursor);
    for (size_t i = 0; i < cursor->pages.count; i++) {
        time = MIN(time, cursor->pages.items[i]->next_time);
    }
    return time;
}

int64_t wake_cursor_horizon(WakeCursor *cursor, size_t page_count) {
    size_t waiting_count = 0;
    for (size_t i = 0; i < cursor->pages.count; i++) {
        waiting_count += cursor->pages.items[i]->next_time == cursor->pages.items[i]->first_time;
    }
    if (waiting_count < page_count && cursor->next_key.length > 0) {
        open_pages(cursor, page_count - waiting_count);
    }
    return first_unopened_time(cursor);
}

static WakeUps take_from_page(OpenPage *page, Arena *arena, int64_t until) {
    Slice *keys = ARENA_ARRAY(arena, Slice, MOST_PAGE_KEYS);
    uint16_t *groups = ARENA_ARRAY(arena, uint16_t, MOST_PAGE_KEYS);
    size_t count = 0;
    for (; count < MOST_PAGE_KEYS && is_reached(page->next_time, until); count++) {
        keys[count] = arena_slice(arena, read_wake_up(page, &groups[count]));
    }
    WakeUps taken = {page->scope, keys_of_slices(arena, keys, count)};
    taken.keys.groups = groups;
    return taken;
}

bool wake_cursor_take(WakeCursor *cursor, Arena *arena, int64_t until, WakeUps *taken) {
    for (size_t i = 0; i < cursor->pages.count || is_reached(first_unopened_time(cursor), until);) {
        if (i == cursor->pages.count) {
            open_pages(cursor, FEWEST_PAGES_TO_OPEN);
            continue;
        }
        OpenPage *page = cursor->pages.items[i];
        if (is_reached(page->next_time, until)) {
            *taken = take_from_page(page, arena, until);
            return true;
        }
        if (page->next_time == TIME_NEVER) {
            LIST_REMOVE(&cursor->pages, i);
            free(page);
        } else {
            i++;
        }
    }
    return false;
}
