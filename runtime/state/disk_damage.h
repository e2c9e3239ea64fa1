/* RocksDB parses a table's footer and properties before it checks them, and if that fails it names
 * the MANIFEST, or no file. */
#pragma once

/* The path of a table in the database's folder that does not open, which the caller frees, or
 * NULL. */
char *disk_damage_find(const char *folder);
