#include "runtime/state/write_order.h"

#include <stdbool.h>
#include <stddef.h>

static bool is_listed(const WriteOrder *order, const WriteMark *mark) {
    return mark->older != NULL || order->oldest == mark;
}

void write_order_remove(WriteOrder *order, WriteMark *mark) {
    if (!is_listed(order, mark)) {
        return;
    }
    *(mark->older != NULL ? &mark->older->newer : &order->oldest) = mark->newer;
    *(mark->newer != NULL ? &mark->newer->older : &order->newest) = mark->older;
    *mark = (WriteMark){0};
}

void write_order_put(WriteOrder *order, WriteMark *mark, int64_t written_ms) {
    if (mark->written_ms == written_ms && is_listed(order, mark)) {
        return;
    }
    write_order_remove(order, mark);
    *mark = (WriteMark){.older = order->newest, .written_ms = written_ms};
    *(mark->older != NULL ? &mark->older->newer : &order->oldest) = mark;
    order->newest = mark;
}

void write_order_put_first(WriteOrder *order, WriteMark *mark) {
    if (is_listed(order, mark)) {
        return;
    }
    mark->newer = order->oldest;
    *(mark->newer != NULL ? &mark->newer->older : &order->newest) = mark;
    order->oldest = mark;
}
