// A plug-in in C++.
#include <weir/plugin.h>

#include <stdexcept>
#include <string>

namespace {

void append_mark(WeirCall *call) {
    for (size_t row = 0; row < call->count; row++) {
        std::string text(call->args[0].bytes[row].data, call->args[0].bytes[row].length);
        if (text.empty()) {
            throw std::runtime_error("nothing to shout");
        }
        text += '!';
        weir_set_bytes(call, call->result, row, weir_bytes(text.data(), text.size()));
    }
}

} // namespace

WEIR_EXPORT const WeirFunction shout = {
    .abi = WEIR_ABI,
    .kind = WEIR_SCALAR,
    .parameters = "words STRING",
    .returns = "STRING",
    .process = append_mark,
};
