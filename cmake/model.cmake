# npuc_add_model(<name> MODEL <file>
#                [ACCELERATOR_CONFIG <npu>] [SYSTEM_CONFIG <section>] [MEMORY_MODE <section>]
#                [CONFIGS <file>...] [CALIBRATION <file>...] [ACTIVATIONS <type>] [FLAGS <argument>...]
#                [C_NAME <identifier>] [COMMAND <target or file>])
#
# Compiles a model at build time into the static library <name>, whose header is <C_NAME>_model.h. C_NAME is <name>
# by default. The target's property NPUC_COMPILED_MODEL is the path of the compiled .tflite file.
function(npuc_add_model name)
  set(settings ACCELERATOR_CONFIG SYSTEM_CONFIG MEMORY_MODE ACTIVATIONS C_NAME)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;COMMAND;${settings}" "CONFIGS;CALIBRATION;FLAGS")
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    list(GET arg_UNPARSED_ARGUMENTS 0 word)
    message(FATAL_ERROR "npuc_add_model(${name}): '${word}' is no keyword; the command's own flags follow FLAGS")
  elseif("${arg_KEYWORDS_MISSING_VALUES}" MATCHES "MODEL|COMMAND|ACTIVATIONS|[A-Z]+_[A-Z]+") # a list may be empty
    message(FATAL_ERROR "npuc_add_model(${name}): ${CMAKE_MATCH_0} has no value")
  elseif(NOT DEFINED arg_MODEL)
    message(FATAL_ERROR "npuc_add_model(${name}) needs MODEL and a file")
  elseif(NOT "CXX" IN_LIST languages)
    message(FATAL_ERROR "npuc_add_model(${name}) makes a C++ source: add CXX to the project's languages")
  endif()
  if(NOT DEFINED arg_C_NAME)
    string(MAKE_C_IDENTIFIER "${name}" arg_C_NAME)
  elseif(NOT arg_C_NAME MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
    message(FATAL_ERROR "npuc_add_model(${name}): C_NAME is '${arg_C_NAME}', which is no identifier")
  endif()
  if(NOT DEFINED arg_COMMAND)
    set(arg_COMMAND npuc::command)
  elseif(NOT TARGET "${arg_COMMAND}")
    cmake_path(ABSOLUTE_PATH arg_COMMAND)
  endif()

  cmake_path(ABSOLUTE_PATH arg_MODEL)
  set(inputs "${arg_MODEL}")
  set(arguments "${arg_MODEL}")
  foreach(setting IN LISTS settings)
    if(DEFINED arg_${setting})
      string(TOLOWER "--${setting}" flag)
      string(REPLACE "_" "-" flag "${flag}")
      list(APPEND arguments "${flag}" "${arg_${setting}}")
    endif()
  endforeach()
  _npuc_pass_files(--config ${arg_CONFIGS})
  _npuc_pass_files(--calibration ${arg_CALIBRATION})

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.npuc")
  set(sources "${folder}/${arg_C_NAME}_model.h" "${folder}/${arg_C_NAME}_model.cc")
  cmake_path(GET arg_MODEL STEM LAST_ONLY stem)
  set(compiled "${folder}/${stem}_vela.tflite")
  add_custom_command(
    OUTPUT ${sources} "${compiled}"
    COMMAND "${arg_COMMAND}" ${arguments} ${arg_FLAGS} --emit-c --output-dir "${folder}"
    DEPENDS "${arg_COMMAND}" ${inputs}
    COMMENT "Compiling the model ${name}"
    VERBATIM)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC "${folder}")
  set_target_properties(${name} PROPERTIES NPUC_COMPILED_MODEL "${compiled}")
endfunction()

# Adds each file to the caller's `inputs`, and to its `arguments` behind `flag`.
function(_npuc_pass_files flag)
  foreach(file IN LISTS ARGN)
    # The command has Arm/vela.ini built in.
    if(NOT file STREQUAL "Arm/vela.ini" OR EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
      cmake_path(ABSOLUTE_PATH file)
      list(APPEND inputs "${file}")
    endif()
    list(APPEND arguments "${flag}" "${file}")
  endforeach()
  set(inputs "${inputs}" PARENT_SCOPE)
  set(arguments "${arguments}" PARENT_SCOPE)
endfunction()

# Defines npuc::command as a file that this project does not compile itself.
function(_npuc_import_command file)
  if(NOT TARGET npuc::command)
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_SOURCE_DIR}")
    add_executable(npuc::command IMPORTED GLOBAL)
    set_target_properties(npuc::command PROPERTIES IMPORTED_LOCATION "${file}")
  endif()
endfunction()
