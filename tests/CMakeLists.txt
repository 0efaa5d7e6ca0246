find_package(Qt6 REQUIRED COMPONENTS Test)
# Qt would define the checkout's path in every suite, so that no two clones could share a ccache.
set_target_properties(Qt6::Test PROPERTIES INTERFACE_COMPILE_DEFINITIONS QT_TESTLIB_LIB)

# A suite's own code runs once, and its time goes into the engine.
add_compile_options($<$<CONFIG:Release>:-O0>)

tidemark_headers(test_headers HEADERS QTest nlohmann/json.hpp LINKS Qt6::Test)
tidemark_layer(testing FOLDERS tests/support USES runs HEADERS test_headers LINKS PkgConfig::Zip ZLIB::ZLIB)
target_link_libraries(tidemark_testing PUBLIC Qt6::Test)
target_compile_definitions(tidemark_testing PRIVATE TIDEMARK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# tidemark_suite(<source> <precompiled headers> [<library>...]) makes the test <name> of a
# test_<name>.cpp.
function(tidemark_suite source headers)
    cmake_path(GET source STEM program)
    string(REGEX REPLACE "^test_" "" name ${program})
    add_executable(${program} ${source})
    target_link_libraries(${program} PRIVATE tidemark_testing ${ARGN})
    target_precompile_headers(${program} REUSE_FROM ${headers})
    set_target_properties(${program} PROPERTIES
        AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME ${name} COMMAND ${program} -silent)
    set_tests_properties(${name} PROPERTIES TIMEOUT 900
        ENVIRONMENT "QT_QPA_PLATFORM=offscreen;TIDEMARK=$<TARGET_FILE:tidemark>")
endfunction()

# tidemark_suites(<folder> <precompiled headers> [<library>...]) makes every suite below a folder,
# and lists them in <folder>_suites.
function(tidemark_suites folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/test_*.cpp)
    foreach(source IN LISTS sources)
        tidemark_suite(${source} ${ARGN})
    endforeach()
    list(TRANSFORM sources REPLACE ".*/test_(.*)\\.cpp" "\\1")
    set(${folder}_suites ${sources} PARENT_SCOPE)
endfunction()

tidemark_headers(window_test_headers HEADERS QTest QtWidgets nlohmann/json.hpp
                 LINKS Qt6::Test Qt6::Widgets)
add_library(tidemark_driver STATIC ui/driver.cpp)
target_link_libraries(tidemark_driver PUBLIC tidemark_testing tidemark_ui)
target_precompile_headers(tidemark_driver REUSE_FROM window_test_headers)

tidemark_suites(engine test_headers)
tidemark_suites(app window_test_headers Qt6::Widgets)
tidemark_suites(ui window_test_headers tidemark_driver)
set_tests_properties(examples longevity PROPERTIES LABELS slow TIMEOUT 3600)

add_library(guarded_heap MODULE app/guarded_heap.cpp)
add_dependencies(test_faults guarded_heap)
set_property(TEST faults APPEND PROPERTY ENVIRONMENT
    TIDEMARK_GUARDED_HEAP=$<TARGET_FILE:guarded_heap>)

# The fuzzer's own files are here too, so that the usual build and the linters check them.
add_library(tidemark_parsers STATIC fuzz/parsers.cpp fuzz/entry.cpp fuzz/mutator.cpp)
target_link_libraries(tidemark_parsers PUBLIC tidemark_interop)
target_link_libraries(test_parsers PRIVATE tidemark_parsers)
if(TIDEMARK_SANITIZERS MATCHES fuzzer)
    add_executable(fuzz_parsers fuzz/entry.cpp fuzz/mutator.cpp)
    target_link_libraries(fuzz_parsers PRIVATE tidemark_parsers -fsanitize=fuzzer)
endif()

# tidemark_label(<label> <suite>...) also makes a target <label>_suites that builds them.
function(tidemark_label label)
    set_property(TEST ${ARGN} APPEND PROPERTY LABELS ${label})
    list(TRANSFORM ARGN PREPEND test_ OUTPUT_VARIABLE programs)
    add_custom_target(${label}_suites DEPENDS ${programs})
endfunction()

tidemark_label(kernel allocations blocks fusion kernels)
tidemark_label(threaded engine_thread)
# Those that count the heap cannot stand beside ASan's malloc.
list(REMOVE_ITEM engine_suites allocations)
list(REMOVE_ITEM ui_suites longevity)
tidemark_label(engine ${engine_suites})
tidemark_label(window ${ui_suites})
add_dependencies(window_suites tidemark)

if(Cuda_FOUND)
    add_subdirectory(cuda)
    # The fake comes first, so its calls hide the real ones from the module too.
    tidemark_suite(cuda/test_cuda.cpp test_headers fake_cuda tidemark_parity Cuda::dnn)
    add_dependencies(test_cuda tidemark)
    add_dependencies(test_desktop fake_cuda tidemark-cuda)
    set_property(TEST cuda desktop APPEND PROPERTY ENVIRONMENT
        TIDEMARK_CUDA_MODULE=$<TARGET_FILE:tidemark-cuda>
        TIDEMARK_FAKE_CUDA=$<TARGET_FILE:fake_cuda>)
endif()

# Other processors get other kernels. SSE4 has four lanes, as NEON does.
foreach(capped allocations/AVX2 kernels/AVX2 kernels/SSE41)
    cmake_path(GET capped PARENT_PATH name)
    cmake_path(GET capped FILENAME limit)
    add_test(NAME ${name}_${limit} COMMAND test_${name} -silent)
    set_tests_properties(${name}_${limit} PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=${limit})
endforeach()

# Scratch, and so the gaps, depend on the instruction set. These figures are those of docs/memory.md.
set_property(TEST planner APPEND PROPERTY ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)
