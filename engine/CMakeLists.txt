tidemark_layer(support FOLDER engine/support)
target_link_libraries(tidemark_support PUBLIC fmt::fmt nlohmann_json::nlohmann_json)

tidemark_layer(ir FOLDER engine/ir USES support)
tidemark_layer(model FOLDER engine/model USES ir)
tidemark_layer(blocks FOLDER engine/blocks USES model)

tidemark_layer(backend FOLDER engine/backends FLAT USES ir)
tidemark_layer(reference FOLDER engine/backends/reference USES backend)
tidemark_layer(selftest FOLDER engine/selftest USES reference)
tidemark_layer(compiler FOLDER engine/compiler USES blocks backend)
tidemark_layer(exchange FOLDER engine/exchange USES ir)

if(Cuda_FOUND)
    add_subdirectory(backends/cuda)
endif()

# The part of the runtime that trains on batches it is given. It needs no data and no CPU back end.
set(session_files allocator benchmark cuda_module divergence feeds loss_tally recipe reconstruction
                  reports residents schedule session trainer watch workspace)
tidemark_layer(session FOLDER engine/runtime ONLY ${session_files}
               USES compiler exchange selftest LINKS ${CMAKE_DL_LIBS})
file(RELATIVE_PATH modules_from_program ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBDIR}/tidemark)
target_compile_definitions(tidemark_session PRIVATE
    TIDEMARK_CUDA_MODULE_NAME="libtidemark-cuda.so"
    TIDEMARK_MODULES_FROM_PROGRAM="${modules_from_program}")

if(TIDEMARK_CARD_ONLY)
    return()
endif()

tidemark_layer(cpu FOLDER engine/backends/cpu USES backend
               LINKS OneDNN::OneDNN OpenMP::OpenMP_CXX PkgConfig::Highway)
# Highway includes these files again for each instruction set. Those without vectors of a fixed size
# cannot keep them in arrays, and SSSE3 is not worth its compile time.
file(GLOB simd_sources CONFIGURE_DEPENDS backends/cpu/simd/*.cpp)
set_source_files_properties(${simd_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Only when asked does GCC interleave independent chains of arithmetic on x86.
set_source_files_properties(backends/cpu/simd/elements.cpp backends/cpu/simd/lstm.cpp PROPERTIES
    COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns>")
target_compile_definitions(PkgConfig::Highway INTERFACE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# Qt decodes images and text here, and needs no display for it.
find_package(Nifti2 REQUIRED)
tidemark_layer(data FOLDER engine/data USES model
               LINKS Nifti2::Nifti2 PkgConfig::Zip Qt6::Gui Threads::Threads ZLIB::ZLIB)
target_link_libraries(tidemark_data PRIVATE PkgConfig::Uchardet)
target_compile_definitions(tidemark_data PRIVATE ZLIB_CONST)
target_link_libraries(tidemark_data PRIVATE PkgConfig::Codecs)
tidemark_layer(runtime FOLDER engine/runtime EXCEPT ${session_files} USES session cpu data
               LINKS Threads::Threads)
