# The hotloop program: a small front that starts fast, and hotloop-main behind it.

# Each looks for the other parts relative to itself, so that an installed tree works under any prefix.
file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/hotloop)
set_source_files_properties(../record/installation.c TARGET_DIRECTORY record
  PROPERTIES COMPILE_DEFINITIONS HOTLOOP_LIBRARY_FOLDER="${library_folder}")

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(commands STATIC ${sources})
target_link_libraries(commands PUBLIC analyze render)
hotloop_sanitize(commands)

add_executable(hotloop front/main.c)
add_executable(hotloop-main main.c)
foreach(program hotloop hotloop-main)
  target_link_libraries(${program} PRIVATE commands)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  hotloop_sanitize(${program})
endforeach()
target_link_options(hotloop PRIVATE LINKER:--gc-sections,--as-needed)
add_dependencies(hotloop hotloop-main hotloop-agent)

install(TARGETS hotloop)
install(TARGETS hotloop-main RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/hotloop)
