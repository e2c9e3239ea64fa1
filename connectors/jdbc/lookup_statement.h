/* Writes the statement that looks up many keys:
 *
 *   SELECT k.i, t.`tier` FROM (SELECT 0 AS i, X'61' AS k0 UNION ALL SELECT 1, X'62') AS k
 *   STRAIGHT_JOIN `levels` AS t ON t.`domain` = k.k0
 *
 * The server returns each key's number with its rows. With IN (...) they would have to be matched
 * by their bytes, which differ from the key's wherever a collation ignores case, accents or
 * trailing spaces. UNION ALL is the one way to list rows that MySQL, MariaDB and TiDB share. Text
 * goes as hexadecimal, so no key can be read as SQL, whatever the session's modes. */
#pragma once
#include "connectors/jdbc/selected_rows.h"

typedef struct LookupTarget {
    StoredTable table;
    StoredColumnList key;
    SelectedRows *rows;
} LookupTarget;

/* Replaces `statement` with one for the keys from `first_key` on, and returns how many it took: at
 * least one, and as many as suit a statement. Its columns are the key's number, then the values. */
size_t lookup_statement_write(const LookupTarget *target, const Batch *keys, size_t first_key,
                              Buffer *statement);
