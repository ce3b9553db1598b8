// Kaldi's path for this header.

#pragma once

#include "kaldicompat/decodable-cumatrix.h"
