#include <cstdio>
#include <exception>

#include "app/command_line.h"
#include "engine/support/error.h"

namespace {

int report(const std::exception& error, int status) {
    std::fprintf(stderr, "tidemark: %s\n", error.what());
    return status;
}

}  // namespace

int main(int argc, char** argv) {
    using namespace tidemark;
    try {
        return run_command_line(argc, argv);
    } catch (const InputError& error) {
        return report(error, exit_status::bad_input);
    } catch (const std::exception& error) {
        return report(error, exit_status::failure);
    }
}
