# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The program's own objects again, linked with the static libraries that libraries.sh put in IBPMA_LIBRARIES.

# The program refers to libmicrohttpd only weakly, which takes nothing out of an archive.
set(archives -Wl,--whole-archive ${IBPMA_LIBRARIES}/static/libmicrohttpd.a -Wl,--no-whole-archive)
foreach(library csv ncursesw tinfo utf8proc z sqlite3 ibumad nl-3)
    list(APPEND archives ${IBPMA_LIBRARIES}/static/lib${library}.a)
endforeach()

add_library(ibpma_portability OBJECT portable.cpp)
target_include_directories(ibpma_portability PRIVATE ${IBPMA_LIBRARIES}/include)

# ibsim works by LD_PRELOAD, so it is tested with a twin that differs only in sharing libc, and in
# showing ibsim its libibumad.
foreach(program ibpma_portable ibpma_portable_twin)
    add_executable(${program} $<TARGET_OBJECTS:ibpma> $<TARGET_OBJECTS:ibpma_portability>)
    add_dependencies(${program} ibpma)
    set_target_properties(${program} PROPERTIES LINKER_LANGUAGE CXX RUNTIME_OUTPUT_DIRECTORY .)
    target_link_libraries(${program} PRIVATE $<TARGET_FILE:ibpma_cli> $<TARGET_FILE:ibpma_internal> ${archives})
    target_link_options(${program} PRIVATE -s LINKER:--gc-sections,--wrap=newterm,-Map=${program}.map)
endforeach()
# glibc warns of getaddrinfo, which portable.cpp makes safe, and of dlopen and two calls in libnl, which never run.
target_link_options(ibpma_portable PRIVATE -static-pie)
target_link_options(ibpma_portable_twin PRIVATE -static-libstdc++ -static-libgcc LINKER:--export-dynamic-symbol=umad_*)
