add_compile_options(${TIDEMARK_LIGHT_OPTIMIZATION})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(tidemark ${sources})
target_link_libraries(tidemark PRIVATE tidemark_ui CLI11::CLI11)
target_compile_definitions(tidemark PRIVATE TIDEMARK_VERSION="${PROJECT_VERSION}")
# CLI11's header is so slow to compile that it is worth meeting only once.
set_target_properties(tidemark PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_precompile_headers(tidemark REUSE_FROM window_headers)
if(TARGET tidemark-cuda)
    add_dependencies(tidemark tidemark-cuda)
endif()
install(TARGETS tidemark)
