// Kaldi's path for this header.

#pragma once

#include "feat/endpoint-rules.h"
