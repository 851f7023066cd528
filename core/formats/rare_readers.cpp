#include "formats/rare_readers.h"

namespace weft {

#ifdef WEFT_LINKS_RARE_READERS_LATER
const RareReaders* rareReaders = nullptr;
#else
const RareReaders* rareReaders = &kRareReaders;
#endif

}  // namespace weft
