find_package(Qt6 REQUIRED COMPONENTS Test)
# Qt would define the checkout's path in every suite, so that no two clones could share a ccache.
set_target_properties(Qt6::Test PROPERTIES INTERFACE_COMPILE_DEFINITIONS QT_TESTLIB_LIB)

tidemark_layer(testing FOLDER tests/support USES runtime LINKS PkgConfig::Zip ZLIB::ZLIB)
target_link_libraries(tidemark_testing PUBLIC Qt6::Test)
target_compile_definitions(tidemark_testing PRIVATE TIDEMARK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# tidemark_suite(<folder>/<name> [<library or source>...]) builds <folder>/test_<name>.cpp.
function(tidemark_suite path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET path FILENAME name)
    add_executable(test_${name} ${folder}/test_${name}.cpp)
    target_link_libraries(test_${name} PRIVATE tidemark_testing ${ARGN})
    set_target_properties(test_${name} PROPERTIES
        AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME ${name} COMMAND test_${name} -silent)
    set_tests_properties(${name} PROPERTIES TIMEOUT 900
        ENVIRONMENT "QT_QPA_PLATFORM=offscreen;TIDEMARK=$<TARGET_FILE:tidemark>")
endfunction()

# tidemark_suites(<folder> [<library>...]) builds every suite in a folder, and lists them in
# <folder>_suites.
function(tidemark_suites folder)
    file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/test_*.cpp)
    list(TRANSFORM sources REPLACE "/test_(.*)\\.cpp" "/\\1")
    foreach(path IN LISTS sources)
        tidemark_suite(${path} ${ARGN})
    endforeach()
    list(TRANSFORM sources REPLACE ".*/" "")
    set(${folder}_suites ${sources} PARENT_SCOPE)
endfunction()

add_library(tidemark_driver STATIC ui/driver.cpp)
target_link_libraries(tidemark_driver PUBLIC tidemark_testing tidemark_ui)

tidemark_suites(engine)
tidemark_suites(app Qt6::Gui)
tidemark_suites(ui tidemark_driver)
set_tests_properties(examples longevity PROPERTIES LABELS slow TIMEOUT 3600)

add_library(guarded_heap MODULE app/guarded_heap.cpp)
add_dependencies(test_faults guarded_heap)
set_property(TEST faults APPEND PROPERTY ENVIRONMENT
    TIDEMARK_GUARDED_HEAP=$<TARGET_FILE:guarded_heap>)

# The fuzzer's own files are here too, so that the usual build and the linters check them.
add_library(tidemark_parsers STATIC fuzz/parsers.cpp fuzz/entry.cpp fuzz/mutator.cpp)
target_link_libraries(tidemark_parsers PUBLIC tidemark_handover)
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

tidemark_label(kernel allocations blocks kernels sweeps)
tidemark_label(threaded engine_thread)
# Those that count the heap cannot stand beside ASan's malloc.
list(REMOVE_ITEM engine_suites allocations)
list(REMOVE_ITEM ui_suites longevity)
tidemark_label(engine ${engine_suites})
tidemark_label(window ${ui_suites})
add_dependencies(window_suites tidemark)

if(Cuda_FOUND)
    add_subdirectory(cuda)
    # The double comes first, so its calls hide the real ones from the module too.
    tidemark_suite(cuda/cuda cuda_double tidemark_parity Cuda::dnn)
    add_dependencies(test_cuda tidemark)
    add_dependencies(test_desktop cuda_double tidemark-cuda)
    set_property(TEST cuda desktop APPEND PROPERTY ENVIRONMENT
        TIDEMARK_CUDA_MODULE=$<TARGET_FILE:tidemark-cuda>
        TIDEMARK_CUDA_DOUBLE=$<TARGET_FILE:cuda_double>)
endif()

foreach(name scale window)
    add_executable(bench_${name} bench/${name}.cpp)
    target_link_libraries(bench_${name} PRIVATE tidemark_driver)
endforeach()

add_executable(bench_depthwise bench/depthwise.cpp)
add_executable(bench_limit bench/limit.cpp)
foreach(name depthwise limit)
    target_link_libraries(bench_${name} PRIVATE
        tidemark_cpu OneDNN::OneDNN OpenMP::OpenMP_CXX PkgConfig::Highway)
endforeach()

# Other processors get other kernels. SSE4 has four lanes, as NEON does.
foreach(capped allocations/AVX2 kernels/AVX2 kernels/SSE41)
    cmake_path(GET capped PARENT_PATH name)
    cmake_path(GET capped FILENAME limit)
    add_test(NAME ${name}_${limit} COMMAND test_${name} -silent)
    set_tests_properties(${name}_${limit} PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=${limit})
endforeach()

# Scratch, and so the gaps, depend on the instruction set. These figures are those of docs/memory.md.
set_property(TEST planner APPEND PROPERTY ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)
