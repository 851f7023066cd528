#pragma once

// Include the generated schema only through this, since its inline functions must be the same throughout a program.

#include <flatbuffers/flatbuffers.h>

// The verifier would go through a shared list of strings again for each table that refers to it, and count none of
// that. So it checks only the list, and the reader checks the strings of those that it reads.
#define VerifyVectorOfStrings VerifyVector  // NOLINT(readability-identifier-naming)
#include "weft_generated.h"
#undef VerifyVectorOfStrings
