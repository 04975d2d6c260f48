# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# One libFuzzer program for each file. `make fuzz` builds them with clang.
add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE ibpma_cli ibpma::netlink ibpma::sysfs ibpma::mad)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
    add_dependencies(fuzzers fuzz_${name})
endforeach()
