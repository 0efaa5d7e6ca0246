add_compile_options(${TIDEMARK_LIGHT_OPTIMIZATION})

foreach(name scale screenshots window)
    add_executable(bench_${name} ${name}.cpp)
    target_link_libraries(bench_${name} PRIVATE tidemark_driver)
    target_precompile_headers(bench_${name} REUSE_FROM window_headers)
endforeach()

foreach(name convolutions depthwise limit)
    add_executable(bench_${name} ${name}.cpp)
    target_link_libraries(bench_${name} PRIVATE
        tidemark_cpu OneDNN::OneDNN OpenMP::OpenMP_CXX PkgConfig::Highway)
endforeach()
# It measures what the processor can do, with loops of its own.
target_compile_options(bench_limit PRIVATE -O2)
