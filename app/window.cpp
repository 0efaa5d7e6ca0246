#include "app/window.h"
namespace tidemark {
int open_window(const Options&) {
    return 1;
}
}  // namespace tidemark
