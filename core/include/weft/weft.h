#pragma once

#include "weft/debugging.h"
#include "weft/error.h"
#include "weft/formats.h"
#include "weft/inspection.h"
#include "weft/network.h"
#include "weft/optimize.h"
#include "weft/runtime.h"
