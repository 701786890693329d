# cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/onnxruntime/is && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(lssl_edge_demo CXX)

find_path(ONNXRUNTIME_INCLUDE onnxruntime_cxx_api.h
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
find_library(ONNXRUNTIME_LIBRARY onnxruntime)
if(NOT ONNXRUNTIME_INCLUDE OR NOT ONNXRUNTIME_LIBRARY)
  message(FATAL_ERROR "ONNX Runtime was not found. Install conda-forge's onnxruntime-cpp, or "
                      "unpack a release, and give its folder as -DCMAKE_PREFIX_PATH.")
endif()

add_executable(match match.cpp)
target_compile_features(match PRIVATE cxx_std_17)
target_include_directories(match SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE})
target_link_libraries(match PRIVATE ${ONNXRUNTIME_LIBRARY})
# conda-forge's build needs the newer libstdc++ that lies beside it.
get_filename_component(ONNXRUNTIME_FOLDER ${ONNXRUNTIME_LIBRARY} DIRECTORY)
target_link_directories(match PRIVATE ${ONNXRUNTIME_FOLDER})
