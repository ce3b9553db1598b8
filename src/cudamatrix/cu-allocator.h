// Kaldi's path for this header.

#pragma once

#include "device/cu-allocator.h"
