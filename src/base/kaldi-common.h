// What code written for Kaldi expects of this header.

#pragma once

#include <iostream>
#include <string>
#include <vector>

#include "base/io-funcs.h"
#include "base/kaldi-error.h"
#include "base/kaldi-types.h"
#include "base/timer.h"
