/* Blocks of the size and alignment of a huge page, for whatever is large. Memory that is new to the
 * process costs several times as much as filling it does, so a block that is given back goes to the
 * next taker on any thread, and to the system only once it has been spare for some seconds. */
#pragma once
#include "runtime/base/memory.h"

#define HUGE_PAGE_BYTES (2 * MIB)

/* Uninitialized. */
ALLOCATES void *huge_page_take(void);
void huge_page_give_back(void *page);
/* Gives all spare blocks to the system now. */
void huge_pages_trim(void);

/* Asks the system to back memory from elsewhere with huge pages. */
void huge_pages_advise(void *memory, size_t size);
