// What code written for Kaldi expects of this header.

#pragma once

#include "base/kaldi-common.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/text-utils.h"
