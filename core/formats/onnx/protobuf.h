// Include protozero only through this, since its inline functions must be the same throughout a program.
#pragma once

#include <protozero/exception.hpp>

// protozero asserts on what a damaged file can cause.
#define protozero_assert(condition) ((condition) ? void() : throw protozero::exception())
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
