# Only other people's headers are precompiled, so an edit of ours never rebuilds them. clang-tidy
# reads each file without them, and so finds a missing include.
set(standard_headers
    algorithm array bit charconv chrono cmath deque filesystem fstream functional map memory mutex
    numeric optional ranges set span stop_token string thread unordered_map variant vector
    fmt/format.h)

# tidemark_headers(<name> [HEADERS <header>...] [LINKS <library>...])
#
# Precompiles the standard headers and any others. A target can reuse them if it is compiled with the
# same options, and with at least the same definitions.
function(tidemark_headers name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LINKS")
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
    add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    target_link_libraries(${name} PRIVATE fmt::fmt ${arg_LINKS})
    foreach(header IN LISTS standard_headers arg_HEADERS)
        target_precompile_headers(${name} PRIVATE <${header}>)
    endforeach()
endfunction()
