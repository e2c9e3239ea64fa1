/* Opening a compressed file at a position means decompressing all before it, and opening an object
 * takes a request. So such a split keeps a window of its own while others take their turn. Past a
 * limit on memory, the windows that were used longest ago are closed. Any thread may use this. */
#pragma once
#include "connectors/filesystem/file_window.h"

typedef struct KeptWindows KeptWindows;

KeptWindows *kept_windows_create(size_t most_bytes);
void kept_windows_destroy(KeptWindows *windows);

/* The split's window, which is its cursor. It stays as it is until the caller gives it back, though
 * the split may pass to another reader before that. */
FileWindow *kept_windows_borrow(KeptWindows *windows, Split *split);
/* Accepts NULL. */
void kept_windows_give_back(KeptWindows *windows, FileWindow *window);
/* For a split that has a cursor, and will not be read any more. */
void kept_windows_forget(KeptWindows *windows, const Split *split);
