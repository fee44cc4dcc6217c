// Managed code is not named on macOS, so no embedded PDB is ever read there.
#include "collector/symbols/dotnet/portable_pdb.h"

namespace tracelens::jit::dotnet {

std::string inflate_exactly(std::string_view /*packed*/, size_t /*size*/) { return {}; }

}  // namespace tracelens::jit::dotnet
